//! What was measured of candidates during their import, kept until their runs are made.

use std::collections::HashMap;
use std::sync::Arc;

use evalvault_cas::{Batch, Digest};
use serde_json::json;

use super::scores::Measured;
use crate::base::json;
use crate::model::Candidate;
use crate::model::run::{Design, Method};

#[derive(Debug, Clone)]
pub(crate) struct EarlyScores {
    /// Where the verdicts are staged.
    pub(super) batch: Batch,
    by_key: Arc<HashMap<Digest, Measured>>,
}

impl EarlyScores {
    /// Each measurement comes with the number of reps that it assumed.
    pub(super) fn new<'a>(batch: &Batch, measured: impl Iterator<Item = (&'a Candidate, (u32, Measured))>) -> Self {
        let keyed = measured.map(|(Candidate { stored, .. }, (reps, measured))| {
            (key([stored.cases.digest, stored.outputs.digest], reps, &measured.method), measured)
        });
        Self { batch: batch.clone(), by_key: Arc::new(keyed.collect()) }
    }

    pub(super) fn find(&self, design: &Design, method: &Method) -> Option<&Measured> {
        self.by_key.get(&key([design.cases.digest(), design.outputs.digest()], design.reps, method))
    }
}

/// A digest of everything that a measurement depends on.
fn key(tables: [Digest; 2], reps: u32, method: &Method) -> Digest {
    json::digest(&json!([tables, reps, method]))
}

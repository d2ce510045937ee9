//! What was measured of candidates during their import, kept until their runs are made.

use std::collections::HashMap;
use std::sync::Arc;

use evalvault_cas::Digest;
use jiff::Timestamp;
use serde_json::json;

use super::scores::Measured;
use crate::base::json;
use crate::model::Candidate;
use crate::model::run::{Design, Method};

/// Their verdicts are in the store.
#[derive(Debug, Clone)]
pub(crate) struct EarlyScores(Arc<HashMap<Digest, Measured>>);

impl EarlyScores {
    /// Each measurement comes with the number of reps that it assumed.
    pub(super) fn new<'a>(measured: impl Iterator<Item = (&'a Candidate, (u32, Measured))>) -> Self {
        let keyed = measured.map(|(Candidate { stored, .. }, (reps, measured))| {
            (key([stored.cases.digest, stored.outputs.digest], reps, &measured.method), measured)
        });
        Self(Arc::new(keyed.collect()))
    }

    /// The measurement of `design` by `method`, as that of an execution which ends now.
    pub(super) fn find(&self, design: &Design, method: &Method) -> Option<Measured> {
        let mut measured =
            self.0.get(&key([design.cases.digest(), design.outputs.digest()], design.reps, method))?.clone();
        measured.execution.finished_at = Timestamp::now();
        Some(measured)
    }
}

/// A digest of everything that a measurement depends on.
fn key(tables: [Digest; 2], reps: u32, method: &Method) -> Digest {
    json::digest(&json!([tables, reps, method]))
}

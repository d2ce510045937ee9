//! How to score.

use std::collections::BTreeSet;

use evalvault_cas::Batch;

use super::attest::ReceiptOptions;
use super::early::EarlyScores;
use crate::base::{Error, Result};
use crate::calls::dispatch::{DispatchOptions, Dispatcher};
use crate::model::Cases;
use crate::model::evaluator::OnError;
use crate::stages::judge::Judge;
use crate::storage::Vault;

/// How to score.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ScoreOptions {
    /// A cell's score is the mean over these.
    pub judges: Vec<Judge>,
    /// Cases to use in place of those that each candidate came with.
    pub cases: Option<Cases>,
    /// How errors are counted.
    pub on_error: OnError,
    /// The seed that the campaign records.
    pub seed: u32,
    /// The values of k for which to report pass@k and pass^k.
    pub pass_k: Vec<u32>,
    /// What receipts say beside the result.
    pub receipt: ReceiptOptions,
    /// The dispatcher that calls external judges. Its owner must [finish](Dispatcher::finish) it. By default, each call
    /// to [`Vault::score`] makes its own, without limits.
    pub dispatcher: Option<Dispatcher>,
    /// The set to list the runs in, if they are not to become their candidates' latest.
    pub(crate) listed_in: Option<String>,
    /// The names that [`Vault::gather`] staged. They are committed once scoring has proved to work.
    #[doc(hidden)]
    pub pending: Option<Batch>,
    /// What [`Vault::gather`] has scored already.
    pub(crate) early: Option<EarlyScores>,
}

impl ScoreOptions {
    pub(crate) async fn commit_pending(&self) -> Result<()> {
        let Some(pending) = &self.pending else { return Ok(()) };
        Ok(pending.commit().await?)
    }

    /// Scoring by these judges, with the defaults for all else.
    pub fn new(judges: impl IntoIterator<Item = Judge>) -> Self {
        Self { judges: judges.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn sorted_pass_k(&self) -> Vec<u32> {
        BTreeSet::from_iter(self.pass_k.iter().copied()).into_iter().collect()
    }

    pub(crate) fn dispatcher_in(&self, vault: &Vault) -> Dispatcher {
        self.dispatcher.clone().unwrap_or_else(|| Dispatcher::new(vault, DispatchOptions::default()))
    }

    /// Stores the answers that `dispatcher` has paid for. A dispatcher that the caller did not supply is finished too,
    /// and a fault that stopped it is returned as an error.
    pub(crate) async fn conclude(&self, dispatcher: Dispatcher) -> Result<()> {
        if self.dispatcher.is_some() {
            return dispatcher.flush().await;
        }
        let stop = dispatcher.allowance().stopped().map(|stop| Error::invalid(stop.to_string()));
        dispatcher.finish().await.and(stop.map_or(Ok(()), Err))
    }
}

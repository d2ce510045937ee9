//! Turns the verdicts that shards have cached into runs.

use evalvault_cas::{Batch, Link};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::base::Result;
use crate::base::task::boxed;
use crate::calls::dispatch::{CacheUse, DispatchOptions, Dispatcher};
use crate::model::Candidate;
use crate::model::lookup;
use crate::model::run::Design;
use crate::model::run::{Execution, Run, RunRecord};
use crate::stages::import::check_order;
use crate::stages::judge::{Judge, JudgeSet};
use crate::stages::score;
use crate::stages::score::ScoreOptions;
use crate::storage::reference::READS_AT_ONCE;
use crate::storage::{Vault, sets};

impl Vault {
    /// Like [`score`](Self::score), but calls no command or model: a verdict that is not cached leaves its cell
    /// missing.
    ///
    /// Built-in judges have no cache. If all judges are built in, it reuses the verdicts of a stored run with the same
    /// cases and settings, so that the outputs need not be fetched. Otherwise the built-in judges run on this host.
    pub async fn merge(&self, candidates: &[Candidate], options: &ScoreOptions) -> Result<Vec<Run>> {
        merge(self, candidates, options).await
    }
}

#[boxed]
pub(crate) async fn merge(vault: &Vault, candidates: &[Candidate], options: &ScoreOptions) -> Result<Vec<Run>> {
    if options.judges.iter().any(Judge::is_paid) {
        let dispatcher = Dispatcher::new(vault, DispatchOptions { cache: CacheUse::Only, ..Default::default() });
        return score::score(vault, candidates, &ScoreOptions { dispatcher: Some(dispatcher), ..options.clone() })
            .await;
    }
    let (judge_set, batch) = (JudgeSet::new(&options.judges, options.on_error)?, vault.store.batch().await?);
    let lookups: Vec<_> = candidates.iter().map(|it| reuse_run(vault, it, &judge_set, options, &batch)).collect();
    let reused: Vec<_> = stream::iter(lookups).buffered(READS_AT_ONCE).try_collect().await?;
    let unscored = candidates.iter().zip(&reused).filter(|(_, run)| run.is_none());
    let unscored: Vec<_> = unscored.map(|(candidate, _)| candidate.clone()).collect();
    let mut scored = score::score(vault, &unscored, options).await?.into_iter();
    batch.commit().await?;
    Ok(reused.into_iter().filter_map(|run| run.or_else(|| scored.next())).collect())
}

/// Stages a run with the verdicts of an earlier one, if there is one, and with the receipt that `options` ask for.
async fn reuse_run(
    vault: &Vault,
    candidate: &Candidate,
    judge_set: &JudgeSet,
    options: &ScoreOptions,
    batch: &Batch,
) -> Result<Option<Run>> {
    let runs = vault.store.members(&sets::runs_of(candidate.name(), &candidate.digest()), None).await?;
    let mut matching = matching_runs(vault, runs, candidate, judge_set, options).await?.into_iter();
    let Some(earlier) = matching.rfind(|run| run.corrections().is_empty()) else { return Ok(None) };
    let execution = Execution {
        finished_at: Timestamp::now(),
        duration_ms: 0,
        judged: 0,
        cached: earlier.execution().judged + earlier.execution().cached,
        ..earlier.execution().clone()
    };
    let record = RunRecord { execution, ..earlier.stored.record };
    check_order(&vault.archive, candidate, options.cases.as_ref()).await?;
    let design = Design::of(&vault.archive, candidate, options.cases.as_ref()).await?;
    score::issue(&vault.archive, record, candidate, &design, options, batch).await.map(Some)
}

/// Loads `runs`, and keeps those that have the same cases, judges and settings as `options`.
pub(super) async fn matching_runs(
    vault: &Vault,
    runs: Vec<Link>,
    candidate: &Candidate,
    judge_set: &JudgeSet,
    options: &ScoreOptions,
) -> Result<Vec<Run>> {
    let cases = options.cases.as_ref().map_or(candidate.stored.cases, |cases| cases.0.link);
    let mut runs = lookup::load_runs(&vault.archive, &runs).await?;
    runs.retain(|run| {
        let RunRecord { method, .. } = &run.stored.record;
        (run.candidate(), run.stored.cases) == (candidate.digest(), cases)
            && (method.seed, &method.pass_k) == (options.seed, &options.sorted_pass_k())
            && method.evaluator.digest() == judge_set.evaluator.digest()
    });
    Ok(runs)
}

//! What scoring would do and cost, found without a call.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use evalvault_cas::Digest;
use futures::TryStreamExt;
use serde::Serialize;

use super::options::ScoreOptions;
use crate::base::task::boxed;
use crate::base::{Result, task};
use crate::calls::definition::Source;
use crate::calls::dispatch::Dispatcher;
use crate::model::Candidate;
use crate::model::run::{Design, Join, Row};
use crate::pure::cost::{Cost, Spend};
use crate::stages::judge::{Cache, CacheKeys, JudgeSet, Method};
use crate::storage::Vault;

/// What is left to do for one candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The candidate's name.
    pub candidate: String,
    /// Cases times reps.
    pub cells: u64,
    /// Outputs that an earlier execution generated.
    pub resumed: u64,
    /// Outputs that a runner would be asked for.
    pub to_generate: u64,
    /// Cells whose external verdicts are all in the cache.
    pub cached: u64,
    /// Cells that would be judged.
    pub to_judge: u64,
    /// Cells that cannot be judged: they have no output, or cannot fill in a rubric.
    pub blocked: u64,
    /// Calls that would be made, without retries. A call that several candidates need counts for the first.
    pub calls: u64,
    /// What they would cost.
    pub cost: Cost,
}

/// Builds the plans of several candidates, one after another.
pub(crate) struct Planner<'a> {
    judge_set: Option<JudgeSet>,
    /// For each external judge: how it is called, and the mean cost of its cached verdicts.
    judges: Vec<(Arc<Source>, Method, Option<f64>)>,
    dispatcher: &'a Dispatcher,
    /// The keys of the verdicts whose calls have been counted.
    counted: HashSet<Digest>,
    pub(crate) plan: Plan,
    spend: Spend,
}

impl<'a> Planner<'a> {
    pub(crate) async fn new(judge_set: Option<JudgeSet>, dispatcher: &'a Dispatcher) -> Result<Self> {
        let mut judges = Vec::new();
        for (source, scope) in judge_set.iter().flat_map(JudgeSet::paid) {
            let cache = Cache::of(dispatcher).await?;
            cache.refresh(scope).await?;
            judges.push((source.clone(), Method::new(&source.definition)?, cache.mean_usd(scope).await?));
        }
        let (plan, spend) = Default::default();
        Ok(Self { judge_set, judges, dispatcher, counted: HashSet::new(), plan, spend })
    }

    pub(crate) fn add_call(&mut self, usd: Option<f64>) {
        self.spend.add(&usd.map_or(Cost::UNKNOWN, Cost::Estimated).into(), false);
    }

    /// Counts the judging of `rows`.
    #[boxed]
    pub(crate) async fn add(&mut self, mut rows: Vec<Row>) -> Result<()> {
        self.plan.cells += rows.len() as u64;
        let Some(judge_set) = self.judge_set.clone() else { return Ok(()) };
        let (rows, all_requests) =
            task::blocking(move || judge_set.prepare(&mut rows).map(|all_requests| (rows, all_requests))).await?;
        let mut states: Vec<_> = rows.iter().map(|row| row.judgeable().is_none().then_some(State::Blocked)).collect();
        for (requests, (source, method, mean_usd)) in all_requests.into_iter().zip(&self.judges) {
            let keys: Vec<_> = requests.questions.iter().map(|(key, _)| key.clone()).collect();
            let cache = Cache::of(self.dispatcher).await?;
            let held = CacheKeys::new(&source.definition, self.dispatcher.options()).stored(&cache, &keys).await?;
            for ((row, (key, question)), held) in requests.rows.into_iter().zip(&requests.questions).zip(held) {
                let state = match held.is_none().then(|| method.likely_usd(&source.definition, question)) {
                    None => State::Cached,
                    Some(Err(_)) => State::Blocked,
                    Some(Ok(usd)) => {
                        if self.counted.insert(key.digest) {
                            // What its verdicts have cost is better evidence than a price.
                            self.spend.add(&mean_usd.or(usd).map_or(Cost::UNKNOWN, Cost::Estimated).into(), false);
                        }
                        State::ToJudge
                    }
                };
                states[row] = states[row].max(Some(state));
            }
        }
        for state in states {
            *match state.unwrap_or(State::ToJudge) {
                State::Cached => &mut self.plan.cached,
                State::ToJudge => &mut self.plan.to_judge,
                State::Blocked => &mut self.plan.blocked,
            } += 1;
        }
        Ok(())
    }

    /// Ends one candidate's plan, and starts the next.
    pub(crate) fn take(&mut self, candidate: &str) -> Plan {
        let (plan, spend) = (std::mem::take(&mut self.plan), std::mem::take(&mut self.spend));
        Plan { candidate: candidate.to_owned(), calls: spend.calls, cost: spend.cost(), ..plan }
    }
}

/// With several judges, a cell's state is the greatest of theirs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Cached,
    ToJudge,
    Blocked,
}

impl Vault {
    /// What [`score`](Self::score) would do for each candidate. It starts no judge, and needs no key.
    pub async fn plan_score(&self, candidates: &[Candidate], options: &ScoreOptions) -> Result<Vec<Plan>> {
        let (judge_set, dispatcher) = (JudgeSet::new(&options.judges, options.on_error)?, options.dispatcher_in(self));
        let (mut planner, mut plans) = (Planner::new(Some(judge_set), &dispatcher).await?, Vec::new());
        for candidate in candidates {
            let design = Design::of(&self.archive, candidate, options.cases.as_ref()).await?;
            let mut batches = pin!(Join::new(&self.archive, &design, options.on_error)?.batches());
            while let Some(batch) = batches.try_next().await? {
                planner.add(batch).await?;
            }
            plans.push(planner.take(candidate.name()));
        }
        Ok(plans)
    }
}

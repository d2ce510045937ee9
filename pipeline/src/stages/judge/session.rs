//! Judges batches of rows: first with the built-in judges on a thread, then with all the external judges at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::try_join_all;

use super::external::{ExternalJudge, JudgeCounts};
use super::set::JudgeSet;
use crate::base::progress::{Progress, Stage};
use crate::base::task::boxed;
use crate::base::{Result, task};
use crate::calls::dispatch::Dispatcher;
use crate::model::case::Case;
use crate::model::run::Row;

/// At least this many rows are read ahead for each worker, however large they are, so that no worker runs out of work.
const ROWS_AHEAD_PER_JOB: usize = 4;

/// Clones share the judges' workers.
#[derive(Clone)]
pub(crate) struct JudgeSession {
    pub(crate) judge_set: JudgeSet,
    pub(crate) dispatcher: Dispatcher,
    /// The external judges, in the order of the set.
    external: Arc<[ExternalJudge]>,
    progress: Arc<dyn Progress>,
}

impl JudgeSession {
    /// Prepares each external judge, and reads the verdicts that other hosts have stored for it. Makes no call.
    #[boxed]
    pub(crate) async fn open(
        judge_set: JudgeSet,
        dispatcher: &Dispatcher,
        progress: Arc<dyn Progress>,
    ) -> Result<Self> {
        let mut external = Vec::new();
        let records = judge_set.evaluator.judges.iter().filter(|record| record.setup.is_some());
        for ((source, _), record) in Vec::from_iter(judge_set.paid().zip(records)) {
            external.push(ExternalJudge::open(source, record, dispatcher).await?);
        }
        Ok(Self { judge_set, dispatcher: dispatcher.clone(), external: external.into(), progress })
    }

    /// The most cells that any one judge works on at once.
    pub(crate) fn jobs(&self) -> usize {
        let jobs = self.judge_set.paid().map(|(source, _)| self.dispatcher.options().cells_at_once(&source.definition));
        jobs.max().unwrap_or(0)
    }

    /// How many rows to keep in flight.
    pub(crate) fn rows_ahead(&self) -> usize {
        ROWS_AHEAD_PER_JOB * self.jobs()
    }

    /// Whether an `exec` judge passes an empty output for `case`.
    pub(crate) async fn passes_empty_output(&self, case: &Case) -> Result<bool> {
        let tried = Vec::from_iter(self.external.iter().map(|judge| judge.passes_empty_output(case)));
        Ok(try_join_all(tried).await?.contains(&true))
    }

    /// Gives each row that has an output its verdicts. A verdict is `None` if it needs a call and none may be made.
    ///
    /// Run it as a task of its own: it holds call permits, so other work would wait whenever it is not polled.
    #[boxed]
    pub(crate) async fn judge(self, mut rows: Vec<Row>, counts: Arc<JudgeCounts>) -> Result<Vec<Row>> {
        let judge_set = self.judge_set.clone();
        let (mut rows, all_requests) =
            task::blocking(move || judge_set.prepare(&mut rows).map(|all_requests| (rows, all_requests))).await?;
        counts.judged.fetch_add(self.judge_set.builtin_verdicts(&rows) as u64, Relaxed);

        // With n external judges, every nth verdict counts as a cell done.
        let (verdicts, judges) = (AtomicU64::new(0), all_requests.len().max(1) as u64);
        let done = || {
            if (verdicts.fetch_add(1, Relaxed) + 1).is_multiple_of(judges) {
                self.progress.advance(Stage::Judge, 1);
            }
        };
        let asked = self
            .external
            .iter()
            .zip(&all_requests)
            .map(|(external, requests)| external.judge(&counts, &requests.questions, &done));
        for (answers, requests) in try_join_all(asked).await?.into_iter().zip(&all_requests) {
            for (&row, verdict) in requests.rows.iter().zip(answers) {
                rows[row].verdicts[requests.judge] = verdict;
            }
        }
        self.progress.advance(Stage::Judge, rows.len() as u64 - verdicts.into_inner() / judges);
        Ok(rows)
    }
}

//! Measures the judged rows of one run, and stores their verdicts.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use evalvault_cas::{Batch, Link};
use jiff::Timestamp;

use super::checks::Checker;
use crate::base::task::boxed;
use crate::base::{Result, task};
use crate::calls::dispatch::Dispatcher;
use crate::model::run::flow::Sink;
use crate::model::run::{Check, Digests, Execution, Measure, Method, Row, Summary};
use crate::stages::judge::JudgeCounts;
use crate::storage::Vault;
use crate::storage::record::Record;
use crate::storage::table::{TableKind, TableWriter};

pub(crate) struct Scores {
    batch: Batch,
    started: Instant,
    method: Method,
    measure: Measure,
    checker: Checker,
    /// The check that was raised before the first row.
    pub(super) passes_empty: Option<Check>,
    verdicts: TableWriter,
}

/// All that a run's record takes from its judged rows.
#[derive(Debug, Clone)]
pub(super) struct Measured {
    pub(super) method: Method,
    pub(super) summary: Summary,
    pub(super) digests: Digests,
    pub(super) checks: Vec<Check>,
    /// The table of verdicts.
    pub(super) verdicts: Link,
    pub(super) execution: Execution,
}

impl Scores {
    /// The verdicts are staged in `batch`.
    pub(super) fn new(vault: &Vault, batch: &Batch, method: Method, reps: u32) -> Self {
        Self {
            batch: batch.clone(),
            started: Instant::now(),
            measure: Measure::new(&method, reps, &vault.archive.scratch),
            checker: Checker::new(&method.evaluator),
            method,
            passes_empty: None,
            verdicts: TableWriter::new(batch, TableKind::Verdicts, vault.segment_bytes),
        }
    }

    #[boxed]
    pub(super) async fn finish(self, counts: &JudgeCounts, dispatcher: &Dispatcher) -> Result<Measured> {
        let Self { batch, started, method, measure, checker, passes_empty, verdicts } = self;
        let ((summary, digests), verdicts) =
            futures::try_join!(task::blocking(|| measure.finish()), verdicts.finish())?;
        let checks = passes_empty.into_iter().chain(checker.finish(&summary)).collect();
        let verdicts = verdicts.put(&batch).await?.link;
        Ok(Measured { method, summary, digests, checks, verdicts, execution: execution(started, counts, dispatcher) })
    }
}

impl Sink for Scores {
    fn push(&mut self, row: &Row) -> Result<()> {
        if row.verdicts.iter().any(Option::is_some) {
            self.verdicts.push(row.key(), |out| row.write_verdicts(out));
        }
        self.checker.push(row);
        self.measure.push(row)
    }

    async fn settle(&mut self) -> Result<()> {
        self.verdicts.settle().await
    }
}

/// What an execution that began at `started`, and ends now, has done.
pub(crate) fn execution(started: Instant, counts: &JudgeCounts, dispatcher: &Dispatcher) -> Execution {
    let spend = counts.spend_counter.spend();
    Execution {
        finished_at: Timestamp::now(),
        duration_ms: started.elapsed().as_millis() as u64,
        judged: counts.judged.load(Relaxed),
        cached: counts.cached.load(Relaxed),
        ledger: (spend.calls > 0).then(|| dispatcher.id().to_owned()),
        spend,
    }
}

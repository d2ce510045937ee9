//! Streams a candidate through the judges into a stored run.

use std::time::Duration;

use evalvault_cas::Batch;

use super::checks::try_empty_output;
use super::method::method;
use super::options::ScoreOptions;
use super::scores::{Measured, Scores};
use crate::base::Result;
use crate::base::progress::Stage;
use crate::base::task::boxed;
use crate::calls::dispatch::Dispatcher;
use crate::model::Candidate;
use crate::model::run::{ADDED_FIGURES, Design, Join, Method, Run, RunRecord, flow};
use crate::stages::import::check_order;
use crate::stages::judge::{JudgeCounts, JudgeSession, JudgeSet};
use crate::storage::archive::Archive;
use crate::storage::record::Record;
use crate::storage::{Vault, sets};

/// Pending names are set once scoring has gone on this long. Set hours later, they would undo imports made meanwhile.
const NAMES_WAIT: Duration = Duration::from_secs(60);

impl Vault {
    /// Scores each candidate, and issues a receipt for each run in which every cell is scored.
    ///
    /// On return the runs and receipts are durable. After a cancellation none of them is visible, but the
    /// verdicts that were paid for are cached. A cell that the dispatcher did not judge counts as missing.
    ///
    /// If a fault or a signal stops the calls before any of them was answered, the incomplete run is returned but is
    /// listed nowhere, so it does not become the latest run.
    pub async fn score(&self, candidates: &[Candidate], options: &ScoreOptions) -> Result<Vec<Run>> {
        score(self, candidates, options).await
    }
}

#[boxed]
pub(crate) async fn score(vault: &Vault, candidates: &[Candidate], options: &ScoreOptions) -> Result<Vec<Run>> {
    let dispatcher = options.dispatcher_in(vault);
    let runs: Result<_> = async {
        let scorer = &Scorer::new(vault, options, &dispatcher, &vault.store.batch().await?).await?;
        let mut work = Vec::new();
        for candidate in candidates {
            work.push((candidate.cells(), async {
                scorer.score(candidate).await.map_err(|it| it.at(candidate.name()))
            }));
        }
        let mut scoring = Box::pin(flow::each_candidate(work, scorer.session.rows_ahead()));
        let runs = match tokio::time::timeout(NAMES_WAIT, &mut scoring).await {
            Ok(runs) => runs?,
            Err(_) if dispatcher.allowance().is_cut_short() => scoring.await?,
            Err(_) => futures::try_join!(scoring, options.commit_pending())?.0,
        };
        if !runs.iter().any(|run| scorer.is_void(&run.stored)) {
            options.commit_pending().await?;
        }
        scorer.batch.commit().await?;
        Ok(runs)
    }
    .await;
    let concluded = options.conclude(dispatcher).await;
    runs.and_then(|runs| concluded.map(|()| runs))
}

/// Stages `record` as a run, with a receipt if the run is complete.
pub(crate) async fn issue(
    archive: &Archive,
    mut record: RunRecord,
    candidate: &Candidate,
    design: &Design,
    options: &ScoreOptions,
    batch: &Batch,
) -> Result<Run> {
    // The record may be a copy of one that was made before the candidate was renamed.
    candidate.name().clone_into(&mut record.name);
    let identity = candidate.stored.identity(&design.outputs);
    record.attested = options.receipt.attest(&record, identity, candidate.backend())?;
    let run = Run::new(archive, record.put(batch).await?)?;
    match &options.listed_in {
        Some(set) => run.publish_in(set, batch).await?,
        None => run.publish(batch).await?,
    }
    if let Some(whole) = candidate.stored.whole().filter(|_| options.listed_in.is_none()) {
        batch.add_as_latest(&sets::runs_of(run.name(), &whole), run.stored.link).await?;
    }
    run.signed(options.receipt.key.as_ref(), batch).await
}

/// Stages runs in one batch.
pub(crate) struct Scorer<'a> {
    vault: &'a Vault,
    batch: Batch,
    options: &'a ScoreOptions,
    pub(crate) session: JudgeSession,
}

impl<'a> Scorer<'a> {
    pub(crate) async fn new(
        vault: &'a Vault,
        options: &'a ScoreOptions,
        dispatcher: &Dispatcher,
        batch: &Batch,
    ) -> Result<Self> {
        let judge_set = JudgeSet::new(&options.judges, options.on_error)?;
        judge_set.put_files(batch).await?;
        let session = JudgeSession::open(judge_set, dispatcher, vault.archive.progress.clone()).await?;
        Ok(Self { vault, batch: batch.clone(), options, session })
    }

    #[boxed]
    pub(crate) async fn score(&self, candidate: &Candidate) -> Result<Run> {
        check_order(&self.vault.archive, candidate, self.options.cases.as_ref()).await?;
        let (archive, design) =
            (&self.vault.archive, Design::of(&self.vault.archive, candidate, self.options.cases.as_ref()).await?);
        let method = method(archive, &self.session.judge_set, &design, self.options).await?;
        if let Some(measured) = self.options.early.as_ref().and_then(|early| early.find(&design, &method)) {
            archive.progress.expect(Stage::Judge, design.cells());
            archive.progress.advance(Stage::Judge, design.cells());
            return self.stage_run(candidate, &design, measured).await;
        }
        let (scores, tally) = (self.sink(&design, method).await?, JudgeCounts::new(candidate.name()));
        let batches = Join::new(archive, &design, self.options.on_error)?.batches();
        archive.progress.expect(Stage::Judge, design.cells());
        let judge = |batch| self.session.clone().judge(batch, tally.clone());
        let scores = flow::pump(batches, self.session.rows_ahead(), judge, scores).await?;
        self.record(candidate, &design, scores, &tally).await
    }

    /// Checks the options against `design`, and returns the sink for its judged rows.
    pub(crate) async fn start(&self, design: &Design) -> Result<Scores> {
        let method = method(&self.vault.archive, &self.session.judge_set, design, self.options).await?;
        self.sink(design, method).await
    }

    async fn sink(&self, design: &Design, method: Method) -> Result<Scores> {
        let mut scores = Scores::new(self.vault, &self.batch, method, design.reps);
        scores.passes_empty = try_empty_output(&self.vault.archive, design, &self.session).await?;
        Ok(scores)
    }

    /// Stages the run once all its rows have gone to `scores`, with a receipt if the run is complete.
    pub(crate) async fn record(
        &self,
        candidate: &Candidate,
        design: &Design,
        scores: Scores,
        tally: &JudgeCounts,
    ) -> Result<Run> {
        self.stage_run(candidate, design, scores.finish(tally, &self.session.dispatcher).await?).await
    }

    #[boxed]
    async fn stage_run(&self, candidate: &Candidate, design: &Design, measured: Measured) -> Result<Run> {
        let Measured { method, summary, digests, checks, verdicts, execution } = measured;
        let record = RunRecord {
            name: candidate.name().to_owned(),
            candidate: candidate.stored.link,
            cases: design.cases.link,
            subset: design.cases.subset,
            verdicts,
            method,
            checks,
            summary,
            figures: ADDED_FIGURES.iter().map(ToString::to_string).collect(),
            digests,
            execution,
            corrected: None,
            attested: None,
        };
        if self.is_void(&record) {
            return Run::new(&self.vault.archive, record.put(&self.batch).await?);
        }
        issue(&self.vault.archive, record, candidate, design, self.options, &self.batch).await
    }

    /// Whether the run has gaps because calls were cut short before any was answered, as when a judge cannot start.
    fn is_void(&self, run: &RunRecord) -> bool {
        let (spend, budget) = (&run.execution.spend, self.session.dispatcher.allowance());
        budget.is_cut_short() && run.summary.missing > 0 && spend.failed_calls == spend.calls
    }
}

//! Generates the outputs of several surfaces, and passes them to the judges as they arrive.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evalvault_cas::Batch;
use futures::TryFutureExt;
use futures::future::{join_all, try_join_all};

use super::attempt::Attempt;
use super::lockstep::Lockstep;
use super::options::GenerateOptions;
use super::runner::Generator;
use super::sink::Outputs;
use super::surface::{NamedSurface, Staged};
use crate::base::Result;
use crate::base::progress::{Progress, Stage};
use crate::base::task::boxed;
use crate::calls::dispatch::Dispatcher;
use crate::calls::log::Journal;
use crate::model::Candidate;
use crate::model::candidate::{CandidateRecord, SurfaceRef};
use crate::model::run::{Design, Join, Row, Run, Seeds, flow};
use crate::pure::cost::Spend;
use crate::stages::judge::{JudgeCounts, JudgeSession};
use crate::stages::score::Scorer;
use crate::storage::Vault;
use crate::storage::record::Record;
use crate::storage::table::{TableKind, TableWriter};

/// Outputs go to the judges in batches of this many.
const BATCH_ROWS: usize = 32;

/// Some outputs take far longer than most. Each other worker does up to this many cells before it waits for one.
const ROWS_AHEAD_PER_JOB: usize = 32;

/// The result of generating from one surface.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Generated {
    /// Its outputs, under its name. If there are no outputs, the name keeps what it named before.
    pub candidate: Candidate,
    /// Their scores, if there were judges.
    pub run: Option<Run>,
    /// Cells that the runner was asked for now.
    pub generated: u64,
    /// Cells that an earlier execution had finished.
    pub resumed: u64,
    /// Cells whose generation failed.
    pub errors: u64,
    /// Cells that were not reached before calls stopped.
    pub missing: u64,
    /// What this execution spent on it, judging included.
    pub spend: Spend,
}

impl Vault {
    /// Generates the outputs of each surface, archives them under its name, and scores them if there are judges.
    ///
    /// On return the candidates and runs are durable, even if calls were stopped and they are incomplete. After an error
    /// or a crash no name has changed, but the outputs are kept for [`GenerateOptions::resume`].
    pub async fn generate(&self, surfaces: &[NamedSurface], options: &GenerateOptions) -> Result<Vec<Generated>> {
        generate(self, surfaces, options).await
    }
}

/// See [`Vault::generate`].
#[boxed]
pub(crate) async fn generate(
    vault: &Vault,
    surfaces: &[NamedSurface],
    options: &GenerateOptions,
) -> Result<Vec<Generated>> {
    options.check()?;
    let dispatcher = options.score.dispatcher_in(vault);
    let generator = Arc::new(Generator::new(&options.runner, &options.cases, &dispatcher)?);
    let generated = generate_with(vault, &generator, &dispatcher, surfaces, options).await;
    let (concluded, ()) = tokio::join!(options.score.conclude(dispatcher), generator.close());
    generated.and_then(|generated| concluded.map(|()| generated))
}

/// Whether there is an execution for [`GenerateOptions::resume`] to continue.
pub(crate) async fn can_resume(vault: &Vault, named: &NamedSurface, options: &GenerateOptions) -> Result<bool> {
    Attempt::exists(options.resume_key(named), &vault.store).await
}

async fn generate_with(
    vault: &Vault,
    generator: &Arc<Generator>,
    dispatcher: &Dispatcher,
    surfaces: &[NamedSurface],
    options: &GenerateOptions,
) -> Result<Vec<Generated>> {
    Journal::recover(&vault.store).await?;
    let batch = vault.store.batch().await?;
    let design = Design::blank(&options.cases, options.reps, &batch).await?;
    let scorer = match options.score.judges.is_empty() {
        true => None,
        false => Some(Scorer::new(vault, &options.score, dispatcher, &batch).await?),
    };
    if let Some(scorer) = &scorer {
        // Check the options before beginning an attempt, since `resume` only finds the latest attempt.
        scorer.start(&design).await?;
    }
    let mut attempts = Vec::new();
    for named in surfaces {
        let key = options.resume_key(named);
        attempts.push(match options.resume {
            true => Attempt::resume(key, vault).await.map_err(|error| error.at(named.name()))?,
            false => Attempt::begin(key, dispatcher.id(), &batch).await?,
        });
    }
    options.runner.0.put_files(&batch).await?;
    batch.commit().await?;

    let jobs = dispatcher.options().cells_at_once(&options.runner.0.definition);
    let jobs = jobs.max(scorer.as_ref().map_or(0, |scorer| scorer.session.jobs()));
    let lockstep = options.in_step.then(|| Arc::new(Lockstep::new(surfaces.len(), jobs as u64)));
    let job = Job { vault, options, batch, design, scorer, generator, dispatcher, jobs };
    let mut work = Vec::new();
    for (place, (named, attempt)) in surfaces.iter().zip(attempts).enumerate() {
        let lockstep = lockstep.clone().map(|lockstep| (lockstep, place));
        vault.archive.progress.expect(Stage::Generate, job.design.cells());
        // Boxed, because each combinator below would copy this large future onto the stack.
        let generating = job.generate(named, attempt, lockstep).map_err(|error| error.at(named.name()));
        work.push((job.design.cells(), Box::pin(generating)));
    }
    let generated = match options.in_step {
        true => try_join_all(work.into_iter().map(|(_, work)| work)).await?,
        false => flow::each_candidate(work, 4 * jobs).await?,
    };
    job.batch.commit().await?;
    Ok(generated)
}

/// What all the surfaces of one call to [`generate`] share.
struct Job<'a> {
    vault: &'a Vault,
    options: &'a GenerateOptions,
    batch: Batch,
    design: Design,
    scorer: Option<Scorer<'a>>,
    generator: &'a Arc<Generator>,
    dispatcher: &'a Dispatcher,
    jobs: usize,
}

impl Job<'_> {
    #[boxed]
    async fn generate(
        &self,
        named: &NamedSurface,
        attempt: Attempt,
        lockstep: Option<(Arc<Lockstep>, usize)>,
    ) -> Result<Generated> {
        let Self { vault, options, batch, design, .. } = self;
        let job = Arc::new(SurfaceJob {
            generator: self.generator.clone(),
            dispatcher: self.dispatcher.clone(),
            session: self.scorer.as_ref().map(|scorer| scorer.session.clone()),
            surface: named.stage(&vault.store).await?,
            attempt,
            lockstep,
            judge_counts: JudgeCounts::new(named.name()),
            resumed: AtomicU64::new(0),
            progress: vault.archive.progress.clone(),
        });
        let scores = match &self.scorer {
            Some(scorer) => Some(scorer.start(design).await?),
            None => None,
        };
        if scores.is_some() {
            vault.archive.progress.expect(Stage::Judge, design.cells());
        }
        let (mut seeds, mut started) = (Seeds::new(options.score.seed, options.reps), 0);
        let work = |rows: Vec<Row>| {
            let seeds = rows.iter().map(|row| seeds.next(&row.case, row.rep)).collect();
            let first = started;
            started += rows.len() as u64;
            job.clone().work(rows, seeds, first)
        };
        let sink = Outputs::new(TableWriter::new(batch, TableKind::Outputs, vault.segment_bytes), scores);
        let rows = Join::new(&vault.archive, design, options.score.on_error)?.with_batch_rows(BATCH_ROWS).batches();
        let Outputs { table, scores, counts } = flow::pump(rows, ROWS_AHEAD_PER_JOB * self.jobs, work, sink).await?;
        counts.warn(named.name(), &options.runner);

        let outputs = table.finish().await?.put(batch).await?;
        let record = CandidateRecord {
            cases: design.cases.link,
            outputs: outputs.link,
            cells: outputs.rows,
            reps: options.reps,
            surface: Some(SurfaceRef::put(named.surface(), batch).await?),
            attachments: named.tree().into_iter().collect(),
            runner: Some(options.runner.record(counts.backend())),
            part: None,
            subset_of: None,
            pair_of: None,
        };
        let name = named.name().to_owned();
        let is_void =
            outputs.rows == 0 || (outputs.rows == counts.errors && self.dispatcher.allowance().is_cut_short());
        let candidate = match is_void {
            // Leave the name alone, so that a mistyped runner or a refused key does not hide earlier outputs.
            true => Candidate { name, stored: record.put(batch).await? },
            false => record.put_as(name, batch).await?,
        };
        let (resumed, cells) = (job.resumed.load(Relaxed), outputs.rows);
        let run = match self.scorer.as_ref().zip(scores) {
            Some((scorer, scores)) => {
                Some(scorer.record(&candidate, &Design { outputs, ..design.clone() }, scores, &job.judge_counts).await?)
            }
            None => None,
        };
        let (errors, missing, spend) = (counts.errors, design.cells() - cells, job.judge_counts.spend_counter.spend());
        Ok(Generated { candidate, run, generated: cells - resumed, resumed, errors, missing, spend })
    }
}

/// Generates and judges the batches of one surface.
struct SurfaceJob {
    generator: Arc<Generator>,
    dispatcher: Dispatcher,
    session: Option<JudgeSession>,
    surface: Staged,
    attempt: Attempt,
    /// What keeps it in step with the other surfaces, and its place among them.
    lockstep: Option<(Arc<Lockstep>, usize)>,
    judge_counts: Arc<JudgeCounts>,
    resumed: AtomicU64,
    progress: Arc<dyn Progress>,
}

impl SurfaceJob {
    /// `first` is the index of the first row's cell.
    async fn work(self: Arc<Self>, mut rows: Vec<Row>, seeds: Vec<u64>, first: u64) -> Result<Vec<Row>> {
        self.resumed.fetch_add(self.attempt.recall(&mut rows).await?, Relaxed);
        let cells: Vec<_> = rows
            .iter_mut()
            .zip(seeds)
            .zip(first..)
            .map(|((row, seed), cell)| self.fill_in_turn(row, seed, cell))
            .collect();
        join_all(cells).await;
        match self.session.clone() {
            Some(session) => session.judge(rows, self.judge_counts.clone()).await,
            None => Ok(rows),
        }
    }

    async fn fill_in_turn(&self, row: &mut Row, seed: u64, cell: u64) {
        match &self.lockstep {
            Some((lockstep, place)) => lockstep.in_turn(*place, cell, Box::pin(self.fill(row, seed))).await,
            None => self.fill(row, seed).await,
        }
    }

    async fn fill(&self, row: &mut Row, seed: u64) {
        if row.cell.is_none() {
            let journal = &self.dispatcher.log().journal;
            row.cell = self
                .generator
                .generate(&self.surface, &row.case, row.rep, seed, &self.judge_counts.spend_counter)
                .await;
            row.cell.iter().for_each(|cell| self.attempt.keep(journal, cell));
        }
        self.progress.advance(Stage::Generate, 1);
    }
}

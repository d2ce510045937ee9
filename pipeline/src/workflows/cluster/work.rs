//! Judges one shard's cells into the verdict cache.

use std::sync::atomic::Ordering::Relaxed;

use futures::TryStreamExt;
use serde::Serialize;

use super::shard::Shard;
use super::split::KeyRange;
use crate::base::progress::Stage;
use crate::base::task::boxed;
use crate::base::{Result, json, task};
use crate::calls::dispatch::Dispatcher;
use crate::model::Candidate;
use crate::model::run::Design;
use crate::model::run::flow::{self, Sink};
use crate::model::run::{Join, Row, Status};
use crate::pure::cost::Spend;
use crate::stages::judge::{JudgeCounts, JudgeSession, JudgeSet};
use crate::stages::score;
use crate::stages::score::ScoreOptions;
use crate::storage::Vault;

/// What a shard did for one candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ShardReport {
    /// The candidate's name.
    pub candidate: String,
    /// Its cells that need a paid verdict and fall to this shard.
    pub cells: u64,
    /// How many verdicts the judges were asked for.
    pub judged: u64,
    /// How many verdicts came from the cache.
    pub cached: u64,
    /// Cells that a judge failed on. A failure is not cached.
    pub errors: u64,
    /// The case and the reason of the first error.
    pub first_error: Option<String>,
    /// Cells that were not judged because calls had stopped.
    pub missing: u64,
    /// What the calls used.
    pub spend: Spend,
}

impl ShardReport {
    /// Whether the cache has the verdicts on all of its cells.
    pub fn is_complete(&self) -> bool {
        self.errors == 0 && self.missing == 0
    }
}

impl Sink for ShardReport {
    fn push(&mut self, row: &Row) -> Result<()> {
        self.cells += 1;
        self.missing += u64::from(row.status() == Status::Missing);
        self.errors += u64::from(row.status() == Status::JudgeError);
        if self.first_error.is_none() {
            let reason = row.verdicts.iter().flatten().find_map(|verdict| verdict.error.as_deref());
            self.first_error = reason.map(|reason| format!("case {}: {reason}", json::clip(&row.case.id, 80)));
        }
        Ok(())
    }

    async fn settle(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Vault {
    /// Runs the paid judges on `shard`'s part of the cells and caches the verdicts, for [`merge`](Self::merge) to find.
    ///
    /// Every shard must be given the same candidates. It stores no run, and running it again pays only for what is
    /// missing. On return the verdicts are durable on this host; see [`deliver`](evalvault_cas::Store::deliver). After
    /// an interruption or a fault, the candidates that were not begun have no report.
    pub async fn judge_shard(
        &self,
        candidates: &[Candidate],
        options: &ScoreOptions,
        shard: Shard,
    ) -> Result<Vec<ShardReport>> {
        let dispatcher = options.dispatcher_in(self);
        let reports = judge_pieces(self, &dispatcher, shard.pieces(candidates), options).await;
        let concluded = options.conclude(dispatcher).await;
        reports.and_then(|reports| concluded.map(|()| reports))
    }
}

#[boxed]
async fn judge_pieces(
    vault: &Vault,
    dispatcher: &Dispatcher,
    pieces: Vec<(&Candidate, KeyRange)>,
    options: &ScoreOptions,
) -> Result<Vec<ShardReport>> {
    let judge_set = JudgeSet::new(&options.judges, options.on_error)?;
    let session = &JudgeSession::open(judge_set, dispatcher, vault.archive.progress.clone()).await?;
    let mut work = Vec::new();
    for (candidate, keys) in pieces {
        work.push((keys.part_of(candidate.cells()), async move {
            if dispatcher.allowance().is_cut_short() {
                return Ok(None);
            }
            let report = judge_piece(vault, session, candidate, keys, options).await;
            report.map(Some).map_err(|error| error.at(candidate.name()))
        }));
    }
    Ok(flow::each_candidate(work, session.rows_ahead()).await?.into_iter().flatten().collect())
}

async fn judge_piece(
    vault: &Vault,
    session: &JudgeSession,
    candidate: &Candidate,
    keys: KeyRange,
    options: &ScoreOptions,
) -> Result<ShardReport> {
    let (design, counts) =
        (Design::of(&vault.archive, candidate, options.cases.as_ref()).await?, JudgeCounts::new(candidate.name()));
    score::method(&vault.archive, &session.judge_set, &design, options).await?;
    // The merge calls no judge, so it can raise this check only from the cache.
    score::try_empty_output(&vault.archive, &design, session).await?;
    let narrow = |rows| {
        let (judge_set, keys) = (session.judge_set.clone(), keys.clone());
        task::blocking(move || rows_in_range(&keys, rows, &judge_set))
    };
    let batches = Join::new(&vault.archive, &design, options.on_error)?.batches();
    let batches = batches.map_ok(narrow).try_buffered(task::cores());
    let judge = |rows: Vec<Row>| {
        vault.archive.progress.expect(Stage::Judge, rows.len() as u64);
        session.clone().judge(rows, counts.clone())
    };
    let report = flow::pump(batches, session.rows_ahead(), judge, ShardReport::default()).await?;
    let (judged, cached) = (counts.judged.load(Relaxed), counts.cached.load(Relaxed));
    Ok(ShardReport {
        candidate: candidate.name().to_owned(),
        judged,
        cached,
        spend: counts.spend_counter.spend(),
        ..report
    })
}

/// Keeps the rows whose first paid verdict has a key in `keys`, so that one shard makes all of a cell's verdicts.
fn rows_in_range(keys: &KeyRange, mut rows: Vec<Row>, judge_set: &JudgeSet) -> Result<Vec<Row>> {
    let mut within = vec![None; rows.len()];
    for requests in judge_set.prepare(&mut rows)? {
        for (&row, (key, _)) in requests.rows.iter().zip(&requests.questions) {
            within[row].get_or_insert(keys.contains(&key.digest));
        }
    }
    Ok(rows.into_iter().zip(within).filter_map(|(row, within)| within?.then_some(row)).collect())
}

//! Scores rows while they are being imported, so that their tables need not be read back.
//!
//! The digests start with the number of reps, which is certain only when the import ends. So the first case's number
//! is assumed, as it holds for any run that can earn a receipt. If it proves wrong, or anything else fails, the
//! candidate is left to be scored from its tables. That pass also reports the error, if there is one.

use std::sync::Arc;

use evalvault_cas::Batch;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use tokio::sync::mpsc;

use super::early::EarlyScores;
use super::method::{check_pass_k, unchecked_method};
use super::options::ScoreOptions;
use super::scores::{Measured, Scores};
use crate::base::progress::Unwatched;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::run::{Join, Method, flow};
use crate::model::{Candidate, Cases};
use crate::stages::import::{ImportOptions, Input, NewRows, Report, StagedImport};
use crate::stages::judge::{JudgeCounts, JudgeSession, JudgeSet};
use crate::storage::Vault;
use crate::storage::table::Cursor;

/// The import feeds one candidate at a time. The others only have their last rows left.
const CANDIDATES_AT_ONCE: usize = 4;

/// Does what [`Vault::import_pending`] does, and scores the rows meanwhile. No judge may be a paid one, since the
/// import may still fail.
#[boxed]
pub(crate) async fn import_and_score(
    vault: &Vault,
    files: Vec<Input>,
    import: &ImportOptions,
    options: &ScoreOptions,
    pending: &Batch,
) -> Result<(Vec<Candidate>, Report, EarlyScores)> {
    let judge_set = JudgeSet::new(&options.judges, options.on_error)?;
    let method = unchecked_method(&judge_set, options);
    let session = JudgeSession::open(judge_set, &options.dispatcher_in(vault), Arc::new(Unwatched)).await?;
    let batch = &vault.store.batch().await?;
    let scorer = RowScorer { vault, batch, cases: import.cases.as_ref(), method, session };
    let (reader, mut new_rows) = mpsc::channel(1);
    let scoring = stream::poll_fn(move |context| new_rows.poll_recv(context))
        .map(|rows| scorer.score(rows))
        .buffered(CANDIDATES_AT_ONCE)
        .collect::<Vec<_>>();
    let importing = StagedImport::new(vault, files, import, batch, Some(reader));
    let (staged, scored) = futures::try_join!(importing, scoring.map(Ok))?;
    let (candidates, report) = staged.commit(pending).await?;
    let measured = candidates.iter().zip(scored).filter_map(|(candidate, scored)| Some((candidate, scored.ok()?)));
    let early = EarlyScores::new(measured);
    Ok((candidates, report, early))
}

struct RowScorer<'a> {
    vault: &'a Vault,
    batch: &'a Batch,
    /// The cases, if they come from elsewhere.
    cases: Option<&'a Cases>,
    method: Method,
    session: JudgeSession,
}

impl RowScorer<'_> {
    /// The number of reps that was assumed, and what was measured with it.
    #[boxed]
    async fn score(&self, rows: NewRows) -> Result<(u32, Measured)> {
        let NewRows { cases, mut cells } = rows;
        let cases = match self.cases {
            Some(given) => Cursor::new(&self.vault.archive, &given.0)?,
            None => cases.ok_or_else(|| Error::invalid("there are no cases"))?,
        };
        let reps = cells.peek().await?.chunk_by(|a, b| a.id == b.id).next().map_or(1, <[_]>::len) as u32;
        check_pass_k(&self.method, reps)?;
        // Stopping at the first gap bounds the work by the number of outputs.
        let batches = Join::over(cases, cells, reps, self.method.evaluator.on_error()).batches().and_then(|rows| {
            let is_whole = rows.iter().all(|row| row.cell.is_some());
            future::ready(if is_whole { Ok(rows) } else { Err(Error::invalid("a cell is missing")) })
        });
        let (scores, counts) = (Scores::new(self.vault, self.batch, self.method.clone(), reps), JudgeCounts::new(""));
        let scores = flow::pump(batches, 0, |rows| self.session.clone().judge(rows, counts.clone()), scores).await?;
        Ok((reps, scores.finish(&counts, &self.session.dispatcher).await?))
    }
}

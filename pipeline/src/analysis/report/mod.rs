//! Leaderboards: runs side by side, with their intervals, coverage, costs and differences.
//!
//! ```no_run
//! # fn example(vault: evalvault_pipeline::Vault) -> impl Future<Output = evalvault_pipeline::Result<()>> + Send { async move {
//! let report = vault.report(&vault.runs(None, Some(10)).await?).await?;
//! println!("{}", report.to_markdown("The latest runs")?);
//! # Ok(()) } }
//! ```

mod csv;
mod examples;
mod leaderboard;
mod matrix;
mod model;
mod options;
mod page;
mod pivot;
mod shortfall;

use std::collections::HashSet;
use std::sync::Arc;

pub use crate::analysis::scores::ScoreInterval;
pub use model::{Entry, Leaderboard, Model, Pivot, Report};
pub use options::ReportOptions;

use crate::analysis::select::align_versions;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::run::Run;
use crate::storage::Vault;
use matrix::ScoreMatrix;
pub(crate) use shortfall::shortfalls;

/// About how many outputs a report quotes, over all its leaderboards. It keeps the page to a few megabytes.
const MAX_QUOTED_OUTPUTS: usize = 1600;

impl Vault {
    /// Sets runs side by side. A run that is given twice counts once. Memory does not grow with the number of cells.
    pub async fn report(&self, runs: &[Run]) -> Result<Report> {
        self.report_with(runs, &ReportOptions::default()).await
    }

    /// The same, with options.
    ///
    /// Runs with different judges get different leaderboards. A run that only has an older version of a built-in judge
    /// is scored again first, which [`Report::notes`] says.
    pub async fn report_with(&self, runs: &[Run], options: &ReportOptions) -> Result<Report> {
        if runs.is_empty() {
            return Err(Error::invalid("there is no run to report on"));
        }
        let mut runs = runs.to_vec();
        let (notes, mut seen) = (align_versions(self, &mut runs).await?, HashSet::new());
        runs.retain(|run| seen.insert(run.digest()));
        Ok(Report { notes, ..build(self, &runs, options, MAX_QUOTED_OUTPUTS).await? })
    }
}

/// A report on some distinct `runs` as they are. It quotes no output, and stores nothing.
pub(crate) async fn leaderboards(vault: &Vault, runs: &[Run], options: &ReportOptions) -> Result<Report> {
    build(vault, runs, options, 0).await
}

#[boxed]
async fn build(vault: &Vault, runs: &[Run], options: &ReportOptions, quoted_outputs: usize) -> Result<Report> {
    let (matrix, columns) = ScoreMatrix::of(runs, options, &vault.archive.scratch).await?;
    let (matrix, groups) = (Arc::new(matrix), pivot::by_task_and_judges(columns));
    let (quoted_outputs, mut boards) = (quoted_outputs.div_ceil(groups.len()), Vec::new());
    for group in groups {
        boards.push(Leaderboard::new(group, &matrix, quoted_outputs, options).await?);
    }
    Ok(Report { pivot: Pivot::of(&boards), boards, notes: Vec::new(), by: options.by.clone() })
}

#[doc(hidden)]
#[deprecated(note = "renamed to `Leaderboard`")]
pub type Board = Leaderboard;

#[doc(hidden)]
#[deprecated(note = "renamed to `ScoreInterval`")]
pub type Figure = ScoreInterval;

//! Where a candidate fails: a run's mean for each value of a field, and the cells that meet a condition.
//!
//! ```no_run
//! # async fn example(run: evalvault_pipeline::run::Run) -> evalvault_pipeline::Result<()> {
//! use evalvault_pipeline::slice::{Filter, SliceOptions};
//!
//! for slice in run.slices(&SliceOptions::by("category")).await? {
//!     println!("{}: {:?}", slice.slice, slice.score.mean);
//! }
//! let mut misses = run.cells_where(&Filter::new(["category=history".parse()?]).failed()).await?;
//! while let Some(cell) = misses.next().await? {
//!     println!("{}", cell.id);
//! }
//! # Ok(()) }
//! ```

use std::fmt;

use serde::Serialize;

use super::scores::{CaseScores, Field, Groups, Tally};
pub use super::scores::{Condition, Filter, ScoreInterval};
use crate::base::Result;
use crate::base::task::boxed;
use crate::model::evaluator::OnError;
use crate::model::run::{Design, Join, Row, Run, ScoredCell};
use crate::model::{Candidate, Cases};
use crate::pure::stats::{Power, Preflight};
use crate::storage::Vault;

/// Each slice takes about 300 bytes.
const MAX_SLICES: usize = 100_000;

/// How to slice a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SliceOptions {
    /// The dotted path of a field of the row or the case. Without one, all the cells that are taken make one slice.
    pub by: Option<String>,
    /// The field within whose values related cases are averaged first: `unit` by default, and `id` for none.
    pub unit: Option<String>,
    /// The cells to take.
    pub filter: Filter,
}

impl SliceOptions {
    /// A slice for each value of the field at `path`.
    pub fn by(path: impl Into<String>) -> Self {
        Self { by: Some(path.into()), ..Self::default() }
    }
}

/// The cells that have one value of a field. A cell whose field is a list is in the slice of each item.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Slice {
    /// The value as text, or `(none)` for the cells that lack the field.
    pub slice: String,
    /// The mean of those cells.
    #[serde(flatten)]
    pub score: ScoreInterval,
    /// How many cases have a score.
    pub cases: u64,
    /// How many units those cases make, if some share one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<u64>,
}

impl Slice {
    pub(crate) fn new((slice, tally): (String, Tally)) -> Self {
        Self { slice, score: tally.interval(), cases: tally.cases, units: tally.units() }
    }
}

impl Run {
    /// The mean of each slice, in natural order of their names. Nothing is judged or stored.
    ///
    /// It is an error if no row has the field, or if it has more than 100,000 values.
    pub async fn slices(&self, options: &SliceOptions) -> Result<Vec<Slice>> {
        let (whole, mut slices) = self.tally(options).await.map_err(|error| error.at(self.name()))?;
        if options.by.is_none() {
            slices.push((if options.filter.is_empty() { "all".to_owned() } else { options.filter.to_string() }, whole));
        }
        Ok(slices.into_iter().map(Slice::new).collect())
    }

    /// What a comparison with this run as its baseline could detect. Cases without a score are left out.
    pub async fn power(&self, preflight: &Preflight) -> Result<Power> {
        self.power_by_unit(preflight, None).await
    }

    /// The same, with related cases told by the field at `unit` and not by the field called `unit`.
    pub async fn power_by_unit(&self, preflight: &Preflight, unit: Option<&str>) -> Result<Power> {
        let assess = async {
            let (tally, _) = self.tally(&SliceOptions { unit: unit.map(str::to_owned), ..Default::default() }).await?;
            let mut power = preflight.assess_sample(&tally.sample)?;
            power.by_unit = tally.units().is_some();
            Ok(power)
        };
        assess.await.map_err(|error: crate::base::Error| error.at(self.name()))
    }

    #[boxed]
    async fn tally(&self, SliceOptions { by, unit, filter }: &SliceOptions) -> Result<(Tally, Vec<(String, Tally)>)> {
        let mut cases = CaseScores::new(self).await?.grouped(unit.as_deref(), by.as_deref());
        cases.filter = filter.clone();
        let mut groups = Groups::new(Tally::default(), MAX_SLICES, &self.archive.scratch);
        while let Some(case) = cases.next().await? {
            groups.push_case(&case)?;
        }
        cases.check_fields()?;
        groups.finish().await
    }

    /// The cells that `filter` takes, missing ones included.
    pub async fn cells_where(&self, filter: &Filter) -> Result<FilteredCells> {
        let judges = self.evaluator().names().map(str::to_owned).collect();
        Ok(FilteredCells { rows: self.rows().await?, judges, filter: filter.clone() })
    }
}

impl Vault {
    /// Checks that some row of `candidate`, or some case, has the field at `path`, before a run is paid for.
    pub async fn check_field(&self, candidate: &Candidate, cases: Option<&Cases>, path: &str) -> Result<()> {
        let mut rows = Join::new(&self.archive, &Design::of(&self.archive, candidate, cases).await?, OnError::Fail)?;
        let mut field = Field::new(path);
        while let Some(row) = rows.next().await?
            && field.labels(&row)?.is_empty()
        {}
        field.check_found().map_err(|error| error.at(candidate.name()))
    }
}

/// Reads some of the cells of a run in order of case id and rep, in constant memory.
pub struct FilteredCells {
    rows: Join,
    judges: Vec<String>,
    filter: Filter,
}

impl FilteredCells {
    /// The next cell, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<ScoredCell>> {
        self.next_row().await?.map(|row| ScoredCell::new(row, &self.judges)).transpose()
    }

    pub(crate) async fn next_row(&mut self) -> Result<Option<Row>> {
        while let Some(row) = self.rows.next().await? {
            if self.filter.takes(&row)? {
                return Ok(Some(row));
            }
        }
        self.filter.finish().map(|()| None)
    }
}

impl fmt::Debug for FilteredCells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilteredCells").finish_non_exhaustive()
    }
}

//! Merges the tables of a run into one stream: a row for every case and rep, in table order.

use std::sync::Arc;

use evalvault_cas::{Batch, Digest, Link};
use futures::{Stream, stream};

use super::row::{Row, Verdicts};
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::candidate::Candidate;
use crate::model::case::{Case, Cases};
use crate::model::cell::{Cell, MAX_REPS};
use crate::model::evaluator::OnError;
use crate::storage::archive::Archive;
use crate::storage::record::{Record, Stored};
use crate::storage::table::{Cursor, SEGMENT_BYTES, Table, TableKind, TableWriter, key_cmp};

/// A batch ends when it reaches either of these limits.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;

/// The cases, outputs and number of reps of a run.
#[derive(Debug, Clone)]
pub(crate) struct Design {
    pub(crate) cases: Stored<Table>,
    pub(crate) outputs: Stored<Table>,
    pub(crate) reps: u32,
}

impl Design {
    /// The outputs of `candidate` against `cases` or, by default, the cases that it came with.
    pub(crate) async fn of(archive: &Archive, candidate: &Candidate, cases: Option<&Cases>) -> Result<Self> {
        Self::load(archive, cases.map_or(candidate.stored.cases, |cases| cases.0.link), candidate).await
    }

    pub(crate) async fn load(archive: &Archive, cases: Link, candidate: &Candidate) -> Result<Self> {
        let outputs = &candidate.stored.outputs.digest;
        let (cases, outputs) = futures::try_join!(archive.load(&cases.digest), archive.load(outputs))?;
        Ok(Self { cases, outputs, reps: candidate.reps() })
    }

    /// The cases and reps, with no output yet.
    pub(crate) async fn blank(cases: &Cases, reps: u32, batch: &Batch) -> Result<Self> {
        if !(1..=MAX_REPS).contains(&reps) {
            return Err(Error::invalid(format!("the number of reps must be from 1 to {MAX_REPS}")));
        }
        let outputs = TableWriter::new(batch, TableKind::Outputs, SEGMENT_BYTES).finish().await?.put(batch).await?;
        Ok(Self { cases: cases.0.clone(), outputs, reps })
    }

    /// How many cells a complete run has.
    pub(crate) fn cells(&self) -> u64 {
        self.cases.rows.saturating_mul(self.reps.into())
    }

    /// Refuses a design in which nearly every cell is missing. Visiting those cells would take far longer than the data
    /// warrants.
    fn check(&self) -> Result<()> {
        let (cases, reps, outputs) = (self.cases.rows, self.reps, self.outputs.rows);
        let max_cells = outputs.saturating_add(cases).saturating_mul(100).max(1_000_000);
        if (1..=MAX_REPS).contains(&reps) && self.cells() <= max_cells {
            return Ok(());
        }
        let message = format!("one case has {reps} reps, but there are only {outputs} outputs for {cases} cases");
        Err(Error::invalid(message).with_hint("name the field that tells cases apart").with_options(&["id"]))
    }
}

pub(crate) struct Join {
    cases: Cursor<Case>,
    cells: Cursor<Cell>,
    verdicts: Option<StoredVerdicts>,
    reps: u32,
    on_error: OnError,
    /// The case under way, and its next rep.
    current: Option<(Arc<Case>, u32)>,
    /// The id of the last case to read, unless that is the last of all.
    last: Option<String>,
    batch_rows: usize,
}

struct StoredVerdicts {
    cursor: Cursor<Verdicts>,
    table: Digest,
    /// How many each row has.
    judges: usize,
}

impl StoredVerdicts {
    fn stray(&self) -> Error {
        Error::corrupt(format!("the verdicts in {} do not fit the run's outputs and judges", self.table))
    }
}

impl Join {
    /// Joins cases and outputs into rows that have no verdicts yet.
    pub(crate) fn new(archive: &Archive, design: &Design, on_error: OnError) -> Result<Self> {
        design.check()?;
        let (cases, cells) = (Cursor::new(archive, &design.cases)?, Cursor::new(archive, &design.outputs)?);
        Ok(Self::over(cases, cells, design.reps, on_error))
    }

    /// The same for any two cursors. The caller must bound the work, since `reps` may make nearly every cell missing.
    pub(crate) fn over(cases: Cursor<Case>, cells: Cursor<Cell>, reps: u32, on_error: OnError) -> Self {
        Self { cases, cells, verdicts: None, reps, on_error, current: None, last: None, batch_rows: BATCH_ROWS }
    }

    /// Adds the stored verdicts to the rows. Each row has one for each of the `judges`.
    pub(crate) fn with_verdicts(self, archive: &Archive, verdicts: &Stored<Table>, judges: usize) -> Result<Self> {
        let verdicts = StoredVerdicts { cursor: Cursor::new(archive, verdicts)?, table: verdicts.digest(), judges };
        Ok(Self { verdicts: Some(verdicts), ..self })
    }

    /// Makes smaller batches, for work that is slow for each row.
    pub(crate) fn with_batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    /// Sets how many segments of each table are read ahead. Fewer take less memory, and give the first row sooner.
    pub(crate) fn set_prefetch(&mut self, segments: usize) {
        self.cases.set_prefetch(segments);
        self.cells.set_prefetch(segments);
        if let Some(verdicts) = &mut self.verdicts {
            verdicts.cursor.set_prefetch(segments);
        }
    }

    /// Checks, once the last row has been read, that each table's rows hash to its identity.
    pub(crate) fn demand_identities(&mut self) {
        self.cases.demand_identity();
        self.cells.demand_identity();
        if let Some(verdicts) = &mut self.verdicts {
            verdicts.cursor.demand_identity();
        }
    }

    /// Leaves only the rows of the case `id`.
    pub(crate) async fn narrow_to(&mut self, id: &str) -> Result<()> {
        self.narrow(id, Some(id)).await
    }

    /// Leaves only the rows of the cases from `first` to `last`, or to the end.
    #[boxed]
    pub(crate) async fn narrow(&mut self, first: &str, last: Option<&str>) -> Result<()> {
        let verdicts = async {
            match &mut self.verdicts {
                Some(verdicts) => verdicts.cursor.narrow(first, last).await,
                None => Ok(()),
            }
        };
        futures::try_join!(self.cases.narrow(first, last), self.cells.narrow(first, last), verdicts)?;
        self.last = last.map(str::to_owned);
        Ok(())
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Row>> {
        let Some((case, rep)) = self.next_key().await? else { return Ok(None) };
        let key = (case.id.as_str(), rep);
        let cell = self.cells.next_if(|other| key_cmp(other, key).is_le()).await?;
        if let Some(stray) = cell.as_ref().filter(|cell| (cell.id.as_str(), cell.rep) != key) {
            return Err(without_case(stray));
        }
        let mut row = Row { case, rep, cell, verdicts: Vec::new(), on_error: self.on_error };
        if let Some(stored) = &mut self.verdicts
            && row.judgeable().is_some()
            && let Some(verdicts) = stored.cursor.next_if(|other| other == row.key()).await?
        {
            if verdicts.judges.len() != stored.judges {
                return Err(stored.stray());
            }
            row.verdicts = verdicts.judges;
        }
        Ok(Some(row))
    }

    /// The next batch of rows, which is empty at the end.
    pub(crate) async fn next_batch(&mut self) -> Result<Vec<Row>> {
        let (mut rows, mut bytes) = (Vec::with_capacity(self.batch_rows), 0);
        while rows.len() < self.batch_rows
            && bytes < BATCH_BYTES
            && let Some(row) = self.next().await?
        {
            bytes += row.weight();
            rows.push(row);
        }
        Ok(rows)
    }

    /// All the remaining rows, as [`next_batch`](Self::next_batch) gives them.
    pub(crate) fn batches(self) -> impl Stream<Item = Result<Vec<Row>>> + use<> {
        stream::try_unfold(self, |mut rows| async {
            let batch = rows.next_batch().await?;
            Ok((!batch.is_empty()).then_some((batch, rows)))
        })
    }

    async fn next_key(&mut self) -> Result<Option<(Arc<Case>, u32)>> {
        if let Some((case, rep)) = &mut self.current
            && *rep < self.reps
        {
            *rep += 1;
            return Ok(Some((case.clone(), *rep - 1)));
        }
        let is_wanted = |id: &str| self.last.as_deref().is_none_or(|last| json::utf16_cmp(id, last).is_le());
        let Some(case) = self.cases.next_if(|(id, _)| is_wanted(id)).await? else {
            return self.check_nothing_is_left().await.map(|()| None);
        };
        let case = Arc::new(case);
        self.current = Some((case.clone(), 1));
        Ok(Some((case, 0)))
    }

    async fn check_nothing_is_left(&mut self) -> Result<()> {
        if self.last.is_some() {
            return Ok(());
        }
        if let Some(stray) = self.cells.next().await? {
            return Err(without_case(&stray));
        }
        if let Some(stored) = &mut self.verdicts
            && stored.cursor.next().await?.is_some()
        {
            return Err(stored.stray());
        }
        Ok(())
    }
}

pub(crate) fn without_case(cell: &Cell) -> Error {
    Error::invalid(format!("there is an output for the id `{}`, but no such case", json::clip(&cell.id, 80)))
        .with_hint(
            "outputs and cases are matched by id; name the id field, select rows, or score only the ids in common",
        )
        .with_options(&["id", "conditions", "common"])
}

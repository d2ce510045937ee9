//! Copies the rows of one split to tables of their own, in one pass that also checks all the splits.

use evalvault_cas::Batch;
use futures::future;

use super::label::Label;
use super::leaks::Leaks;
use crate::base::task::boxed;
use crate::base::{Error, Result, task};
use crate::model::case::{Case, parse_stored, the_case};
use crate::model::evaluator::OnError;
use crate::model::run::flow::{self, Sink};
use crate::model::run::{Design, Join, Row};
use crate::model::split::Split;
use crate::storage::Vault;
use crate::storage::table::{Subset, Table, TableKind, TableWriter};

/// The tables of one split. Their rows are staged in the batch; the caller stores the records that it needs.
pub(crate) struct Partition {
    pub(crate) cases: Table,
    pub(super) outputs: Table,
    pub(super) reps: u32,
    /// The cases of the other splits if they were asked for, and otherwise none.
    pub(crate) rest: Table,
}

/// Stages the cases and outputs of `split`, which may be empty.
///
/// It is an error if a case has no split, or if a unit or a case's content occurs in two splits.
#[boxed]
pub(crate) async fn partition(
    vault: &Vault,
    design: &Design,
    split: Split,
    keep_rest: bool,
    batch: &Batch,
) -> Result<Partition> {
    let writer = SplitWriter {
        split,
        leaks: Leaks::new(vault.archive.scratch.clone()),
        current: split,
        cases: CaseWriter::new(vault, batch),
        rest: CaseWriter::new(vault, batch),
        keep_rest,
        outputs: TableWriter::new(batch, TableKind::Outputs, vault.segment_bytes),
        reps: 1,
    };
    let batches = Join::new(&vault.archive, design, OnError::Fail)?.batches();
    let SplitWriter { leaks, cases, rest, outputs, reps, .. } = flow::pump(batches, 0, future::ok, writer).await?;
    task::blocking(|| leaks.check()).await?;
    let rest = rest.finish(&design.cases).await?;
    Ok(Partition { cases: cases.finish(&design.cases).await?, outputs: outputs.finish().await?, reps, rest })
}

struct SplitWriter {
    split: Split,
    leaks: Leaks,
    /// The split of the case whose reps are being read.
    current: Split,
    cases: CaseWriter,
    rest: CaseWriter,
    keep_rest: bool,
    outputs: TableWriter,
    reps: u32,
}

impl SplitWriter {
    fn begin_case(&mut self, case: &Case, label: &Label) -> Result<()> {
        self.current = label.required_split(&case.id)?;
        if self.current == self.split {
            self.cases.push(case, &case.json);
        } else if self.keep_rest {
            self.rest.push(case, &case.json);
        }
        self.leaks.push(&case.id, self.current, label)
    }
}

impl Sink for SplitWriter {
    fn push(&mut self, row: &Row) -> Result<()> {
        let (case, fields) = (&row.case, row.cell.as_ref().and_then(|cell| cell.fields.as_deref()));
        if row.rep == 0 || fields.is_some() {
            let fields = fields.map(parse_stored).transpose()?.unwrap_or_default();
            let label = Label::read(&case.id, &case.to_value()?, &fields)?;
            if row.rep == 0 {
                self.begin_case(case, &label)?;
            } else if let Some(other) = label.split.filter(|other| *other != self.current) {
                let message = format!("{} is in two splits: {} and {other}", the_case(&case.id), self.current);
                return Err(Error::invalid(message).with_hint("give the cases of each split ids of their own"));
            }
        }
        if let Some(cell) = row.cell.as_ref().filter(|_| self.current == self.split) {
            self.outputs.push(row.key(), |out| cell.write(out));
            self.reps = self.reps.max(row.rep + 1);
        }
        Ok(())
    }

    async fn settle(&mut self) -> Result<()> {
        self.rest.table.settle().await?;
        self.cases.table.settle().await?;
        self.outputs.settle().await
    }
}

/// Writes cases that come from another table.
pub(crate) struct CaseWriter {
    pub(crate) table: TableWriter,
    targets: u64,
}

impl CaseWriter {
    pub(crate) fn new(vault: &Vault, batch: &Batch) -> Self {
        Self { table: TableWriter::new(batch, TableKind::Cases, vault.segment_bytes), targets: 0 }
    }

    /// Adds `case`, spelled as the canonical `json`.
    pub(crate) fn push(&mut self, case: &Case, json: &[u8]) {
        self.table.push((&case.id, 0), |out| out.extend_from_slice(json));
        self.targets += u64::from(case.target.is_some());
    }

    pub(crate) async fn finish(self, from: &Table) -> Result<Table> {
        let table = self.table.finish().await?;
        let subset = from.subset.map(|subset| Subset { cases: table.rows, ..subset });
        Ok(Table { targets: Some(self.targets), target_from: from.target_from.clone(), subset, ..table })
    }
}

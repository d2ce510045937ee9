//! Builds each candidate's tables from its templates, which arrive in table order.

use evalvault_cas::Batch;
use tokio::sync::mpsc;

use super::collect::SortedRows;
use super::feed::{Feed, NewRows};
use super::seen::Seen;
use crate::base::progress::Stage;
use crate::base::{Error, Result, json, task};
use crate::model::case::the_case;
use crate::model::cell::MAX_REPS;
use crate::stages::import::fields::{Role, template};
use crate::stages::import::options::Purpose;
use crate::stages::import::report::{Place, Report, Reporter};
use crate::stages::import::sort::{RowKey, Sorted};
use crate::storage::Vault;
use crate::storage::table::{Table, TableKind, TableWriter};

/// The tables of one candidate. Their segments are staged in the batch, but their nodes are not yet.
pub(crate) struct Tables {
    pub(crate) label: Option<String>,
    pub(crate) cases: Option<Table>,
    pub(crate) outputs: Option<Table>,
    pub(crate) reps: u32,
    /// The first id that has `reps` reps.
    most_repeated: String,
}

pub(crate) struct Assembler {
    batch: Batch,
    vault: Vault,
    purpose: Purpose,
    sorted: Option<Sorted>,
    seen: Seen,
    reporter: Reporter,
    current: Option<Builder>,
    complete: Vec<Builder>,
    reader: Option<mpsc::Sender<NewRows>>,
}

impl Assembler {
    pub(crate) fn new(vault: &Vault, batch: &Batch, purpose: Purpose, rows: SortedRows) -> Self {
        let SortedRows { sorted, seen, reporter } = rows;
        let (vault, batch, sorted) = (vault.clone(), batch.clone(), Some(sorted));
        Self { vault, batch, purpose, sorted, seen, reporter, current: None, complete: Vec::new(), reader: None }
    }

    /// Passes the rows of each candidate to `reader` too, if there is one.
    pub(crate) fn feeding(self, reader: Option<mpsc::Sender<NewRows>>) -> Self {
        Self { reader, ..self }
    }

    pub(crate) async fn run(mut self) -> Result<(Vec<Tables>, Report)> {
        let mut finishing = Vec::new();
        while self.sorted.is_some() {
            self = task::step(self, Self::take_rows).await?;
            for builder in std::mem::take(&mut self.complete) {
                let label = self.seen.labels.get(&builder.candidate).cloned();
                finishing.push(task::spawn(builder.finish(label, self.target_field())));
            }
            if let Some(builder) = &mut self.current {
                builder.settle().await?;
            }
        }
        let tables = futures::future::try_join_all(finishing).await?;
        if tables.is_empty() {
            return Err(self.reporter.no_rows());
        }
        if self.seen.field(Role::Rep).is_none()
            && !self.seen.counts.has_samples
            && let Some(Tables { reps, most_repeated, .. }) = tables.iter().find(|tables| tables.reps > 1)
        {
            self.reporter.note(format_args!(
                "ids repeat and there is no rep field, so rows with one id are its reps, in file order; `{}` has {reps}",
                json::clip(most_repeated, 80)
            ));
        }
        Ok((tables, self.reporter.finish()))
    }

    /// Takes rows until the store or the reader needs time to catch up, a candidate is complete, or none is left.
    fn take_rows(&mut self) -> Result<()> {
        let Some(mut sorted) = self.sorted.take() else { return Ok(()) };
        let mut rows = 0;
        while let Some((row, template)) = sorted.next()? {
            rows += 1;
            if let Err(fault) = self.check_complete(&row).and_then(|()| self.builder(row.candidate).push(row, template))
            {
                self.reporter.bad_row(row.place, fault)?;
            }
            if !self.complete.is_empty() || self.current.as_ref().is_some_and(Builder::is_backed_up) {
                self.sorted = Some(sorted);
                break;
            }
        }
        if self.sorted.is_none() {
            self.complete.extend(self.current.take());
        }
        self.vault.archive.progress.advance(Stage::Archive, rows);
        Ok(())
    }

    /// Refuses a row that lacks an id or a rep when other rows have one.
    fn check_complete(&self, row: &RowKey<'_>) -> Result<()> {
        let lacking = [(Role::Id, row.numbered), (Role::Rep, row.rep.is_none())];
        match lacking.into_iter().find_map(|(role, lacks)| self.seen.field(role).filter(|_| lacks)) {
            Some((path, place)) => Err(Error::invalid(format!("no field `{path}`, which {place} has"))),
            None => Ok(()),
        }
    }

    fn builder(&mut self, candidate: u32) -> &mut Builder {
        self.complete.extend(self.current.take_if(|current| current.candidate != candidate));
        let writer = |holds| TableWriter::new(&self.batch, holds, self.vault.segment_bytes);
        self.current.get_or_insert_with(|| Builder {
            candidate,
            cases: self.purpose.has_cases().then(|| writer(TableKind::Cases)),
            outputs: self.purpose.has_outputs().then(|| writer(TableKind::Outputs)),
            feed: self.reader.as_ref().and_then(|reader| Feed::open(reader, self.purpose.has_cases())),
            ..Builder::default()
        })
    }

    /// The name that the target had in a file of cases. Such a case keeps that field as well as `target`.
    fn target_field(&self) -> Option<String> {
        let (path, _) = self.seen.field(Role::Target).filter(|_| self.purpose == Purpose::Cases)?;
        Some(path.to_string()).filter(|path| path != "target")
    }
}

#[derive(Default)]
struct Builder {
    candidate: u32,
    cases: Option<TableWriter>,
    outputs: Option<TableWriter>,
    feed: Option<Feed>,
    case: OpenCase,
    reps: u32,
    most_repeated: String,
    targets: u64,
}

/// The case whose rows are arriving.
#[derive(Default)]
struct OpenCase {
    id: String,
    template: Vec<u8>,
    has_target: bool,
    /// The row that the template came from.
    place: Place,
    rows: u32,
    last_row: (Option<i64>, Place),
}

impl Builder {
    fn is_backed_up(&self) -> bool {
        self.cases.iter().chain(&self.outputs).any(TableWriter::is_backed_up)
            || self.feed.as_ref().is_some_and(Feed::is_backed_up)
    }

    async fn settle(&mut self) -> Result<()> {
        if let Some(feed) = self.feed.take() {
            self.feed = feed.settle().await;
        }
        for writer in self.cases.iter_mut().chain(&mut self.outputs) {
            writer.settle().await?;
        }
        Ok(())
    }

    /// Adds a row. After an error the row is not added, and the builder can take more.
    fn push(&mut self, row: RowKey<'_>, template: &[u8]) -> Result<()> {
        let (case, cell) = template::case_and_cell(template);
        if row.id == self.case.id {
            self.check_another_rep(&row, case)?;
        } else {
            self.close_case();
            row.id.clone_into(&mut self.case.id);
        }
        let open = &mut self.case;
        if open.rows == 0 || template::is_bare(&open.template) {
            case.clone_into(&mut open.template);
            (open.place, open.has_target) = (row.place, row.has_target);
        }
        let key = (row.id, open.rows);
        let write = |out: &mut Vec<u8>| template::fill(out, cell, key);
        if let Some(outputs) = &mut self.outputs {
            outputs.push(key, write);
        }
        if let Some(feed) = &mut self.feed {
            feed.push_cell(write);
        }
        open.rows += 1;
        open.last_row = (row.rep, row.place);
        Ok(())
    }

    fn check_another_rep(&self, row: &RowKey<'_>, case: &[u8]) -> Result<()> {
        let (open, id) = (&self.case, || json::clip(row.id, 80));
        let (last_rep, last_place) = open.last_row;
        let fault = if self.outputs.is_none() {
            format!("{} is also at {last_place}", the_case(row.id))
        } else if let Some(rep) = row.rep.filter(|_| row.rep == last_rep && !row.is_later_sample) {
            format!("the id `{}` with rep {rep} is also at {last_place}", id())
        } else if case != open.template && !template::is_bare(case) && !template::is_bare(&open.template) {
            format!("the id `{}` has another input or target at {}", id(), open.place)
        } else if open.rows == MAX_REPS {
            format!("the id `{}` has more than the limit of {MAX_REPS} reps", id())
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault)
            .with_hint("name the fields that tell rows apart, or select some rows")
            .with_options(&["id", "rep", "conditions"]))
    }

    fn close_case(&mut self) {
        let rows = std::mem::take(&mut self.case.rows);
        if rows == 0 {
            return;
        }
        if rows > self.reps {
            (self.reps, self.most_repeated) = (rows, self.case.id.clone());
        }
        let key = (self.case.id.as_str(), 0);
        let write = |out: &mut Vec<u8>| template::fill(out, &self.case.template, key);
        if let Some(cases) = &mut self.cases {
            cases.push(key, write);
            self.targets += u64::from(self.case.has_target);
        }
        if let Some(feed) = &mut self.feed {
            feed.end_case(write);
        }
    }

    async fn finish(mut self, label: Option<String>, target_from: Option<String>) -> Result<Tables> {
        self.close_case();
        if let Some(feed) = self.feed {
            feed.finish().await;
        }
        let finish = async |writer: Option<TableWriter>| match writer {
            Some(writer) => writer.finish().await.map(Some),
            None => Ok(None),
        };
        let (cases, outputs) = futures::try_join!(finish(self.cases), finish(self.outputs))?;
        let cases = cases.map(|cases| Table { targets: Some(self.targets), target_from, ..cases });
        Ok(Tables { label, cases, outputs, reps: self.reps, most_repeated: self.most_repeated })
    }
}

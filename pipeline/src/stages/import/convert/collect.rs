//! Reads a file, maps its rows on every core, and collects them in the sorter.

use std::collections::BTreeMap;

use tokio::sync::mpsc;

use super::entry::{Entry, Mapped, Template};
use super::mapper::Mapper;
use super::matcher::{self, Matcher};
use super::seen::Seen;
use crate::base::progress::Stage;
use crate::base::task::{self, Task};
use crate::base::{Error, Remedy, Result, json};
use crate::model::Cases;
use crate::model::case::Case;
use crate::stages::import::logs::promptfoo::{self, Column};
use crate::stages::import::options::{ImportOptions, Mapping, Purpose};
use crate::stages::import::readers::Reader;
use crate::stages::import::report::{Place, Reporter};
use crate::stages::import::sort::{RowKey, Sorted, Sorter};
use crate::stages::import::source::Source;
use crate::storage::archive::Archive;
use crate::storage::table::Cursor;

/// The mapped rows of one file, in table order.
pub(crate) struct SortedRows {
    pub(super) sorted: Sorted,
    pub(super) seen: Seen,
    pub(super) reporter: Reporter,
}

/// Reads, maps and sorts the rows of `source`.
pub(crate) async fn sorted_rows(
    archive: &Archive,
    source: &Source,
    options: &ImportOptions,
    purpose: Purpose,
) -> Result<SortedRows> {
    let opening = (archive.clone(), source.clone(), options.clone());
    let reader = task::blocking(move || Reader::new(opening.0, opening.1, opening.2, purpose)).await?;
    let (is_line_aligned, cases) =
        (reader.plan.is_line_aligned(), options.cases.clone().filter(|_| !purpose.has_cases()));
    let may_be_lines = reader.plan.may_be_lines;
    let collector = Collector {
        archive: archive.clone(),
        sorter: Sorter::new(archive.scratch.clone()),
        seen: Seen::default(),
        reporter: Reporter::new(&source.path, options.skip_bad),
        columns: BTreeMap::new(),
        outputs: options.mapping.named_outputs.len().max(1) as u32,
        next_number: 0,
        cases: cases.clone(),
        matcher: None,
        keep_unmatched: options.keep_unmatched,
    };
    let Collector { sorter, mut seen, mut reporter, columns, next_number, .. } =
        collect(reader, collector).await.map_err(|error| {
            let hint = "it was read as CSV; name its fields or, if it has one answer on each line, its format";
            if may_be_lines {
                error.with_hint(hint).with_remedy(Remedy::option("format").value("lines"))
            } else {
                error
            }
        })?;
    if let Some(count) = cases.as_ref().map(Cases::count).filter(|count| is_line_aligned && *count != next_number) {
        return Err(Error::invalid(format!("{source} has {next_number} lines, but there are {count} cases"))
            .with_hint("line-aligned files need the same number of lines, and an empty line counts"));
    }
    let mut case = None;
    if let Some(cases) = cases.filter(|_| seen.counts.first_row.is_some()) {
        case = Cursor::<Case>::new(archive, &cases.0)?.next().await?.as_ref().map(Case::to_value).transpose()?;
    }
    // One mapping serves the outputs and their cases, so only the outputs can tell that a part of it is unused.
    let for_cases = Mapping { conditions: options.mapping.conditions.clone(), ..Mapping::default() };
    seen.check_options(source, if purpose.has_outputs() { &options.mapping } else { &for_cases }, case.as_ref())?;
    seen.labels = labels(&columns, &options.mapping.named_outputs);
    seen.report(&mut reporter, is_line_aligned);
    archive.progress.expect(Stage::Archive, seen.templates);
    Ok(SortedRows { sorted: task::blocking(|| sorter.finish()).await?, seen, reporter })
}

async fn collect(reader: Reader, mut collector: Collector) -> Result<Collector> {
    // The channel carries work that has already started, so its capacity is the number of chunks in flight.
    let (started, mut in_order) = mpsc::channel::<Task<Mapped>>(task::cores() + 1);
    let mapper = Mapper::new(&reader)?;
    let read = task::blocking(move || {
        reader.read(&mut |chunk| {
            let mapper = mapper.clone();
            let mapping = task::blocking(|| Ok(mapper.map(chunk)));
            started.blocking_send(mapping).map_err(|_| Error::invalid("the import was given up"))
        })
    });
    let collect = task::blocking(move || {
        while let Some(mapping) = in_order.blocking_recv() {
            collector.take(futures::executor::block_on(mapping)?)?;
        }
        Ok(collector)
    });
    // A bad row also stops the reader. Its error is the more useful one, so the collector is awaited first.
    let mut collector = collect.await?;
    collector.reporter.absorb(read.await?);
    Ok(collector)
}

/// The label of each candidate, by its number: a log's columns, a wide file's outputs, or each output of each column.
fn labels(columns: &BTreeMap<u32, Column>, outputs: &[(String, String)]) -> BTreeMap<u32, String> {
    let (of_columns, width) = (promptfoo::labels(columns), outputs.len() as u32);
    if outputs.is_empty() {
        return of_columns;
    }
    let mut labels = BTreeMap::new();
    for column in columns.keys().chain(columns.is_empty().then_some(&0)) {
        for (number, (name, _)) in (column * width..).zip(outputs) {
            labels.insert(number, of_columns.get(column).map_or_else(|| name.clone(), |it| format!("{it}/{name}")));
        }
    }
    labels
}

/// Takes mapped rows in the order of the file.
struct Collector {
    archive: Archive,
    sorter: Sorter,
    seen: Seen,
    reporter: Reporter,
    columns: BTreeMap<u32, Column>,
    /// How many outputs each row has.
    outputs: u32,
    next_number: u64,
    /// The cases, if they come from elsewhere.
    cases: Option<Cases>,
    /// The index of those cases, built when the first row needs it.
    matcher: Option<Matcher>,
    keep_unmatched: bool,
}

impl Collector {
    fn take(&mut self, mapped: Mapped) -> Result<()> {
        self.seen.counts.add(mapped.counts);
        let mut digits = itoa::Buffer::new();
        for (place, entry) in mapped.rows {
            let number = digits.format(self.next_number);
            let entry = entry.and_then(|entry| self.seen.check_layout(&entry.layout, place).map(|()| entry));
            if let Ok(entry) = &entry {
                self.load_matcher_for(entry)?;
            }
            match entry.and_then(|entry| Ok((self.case_id(&entry, number)?, entry))) {
                Ok((id, entry)) => {
                    let id = id.as_deref().or(entry.id.as_deref()).unwrap_or(number);
                    self.insert(place, id, &entry, &mapped.cells[entry.cells.clone()], &mapped.templates)?
                }
                Err(fault) => self.reporter.bad_row(place, fault)?,
            }
            // A skipped row keeps its number, so that those after it still line up with another file's.
            self.next_number += 1;
        }
        Ok(())
    }

    fn load_matcher_for(&mut self, entry: &Entry) -> Result<()> {
        let Some(cases) = self.cases.as_ref().filter(|_| self.matcher.is_none()) else { return Ok(()) };
        if !entry.inputs.is_empty() || entry.id.as_ref().is_some_and(|id| matcher::may_be_respelled(id, cases)) {
            self.matcher = Some(Matcher::load(&self.archive, &cases.0)?);
        }
        Ok(())
    }

    /// The id of the case that `entry` answers, or `None` if the row's own id or `number` stands.
    fn case_id(&mut self, entry: &Entry, number: &str) -> Result<Option<String>> {
        let Some(matcher) = &mut self.matcher else { return Ok(None) };
        let respelled = entry.id.as_ref().and_then(|id| matcher.respelled(id));
        let Some(input) = entry.inputs.first() else { return Ok(respelled) };
        let own = respelled.as_deref().or(entry.id.as_deref()).unwrap_or(number);
        match matcher.find(own, entry.id.is_some(), &entry.inputs)? {
            Some(id) => {
                self.seen.reordered += u64::from(id != own);
                Ok(Some(id))
            }
            None if self.keep_unmatched => Ok(Some(format!("unmatched-{number}"))),
            None => {
                Err(Error::invalid(format!("the row has no id, and no case has its input: {}", json::clip(input, 80)))
                    .with_hint(
                        "give the outputs and the cases ids, name the input that they share, or leave such rows out",
                    )
                    .with_options(&["id", "input", "skip_bad"]))
            }
        }
    }

    fn insert(&mut self, place: Place, id: &str, entry: &Entry, cells: &[Template], templates: &[u8]) -> Result<()> {
        let column =
            entry.column.as_deref().map_or(0, |it| self.columns.entry(it.index).or_insert_with(|| it.clone()).index);
        let (rep, numbered, has_target) = (entry.rep, entry.id.is_none(), entry.has_target);
        for Template { output, is_later_sample, range } in cells {
            let (candidate, is_later_sample) = (column * self.outputs + output, *is_later_sample);
            self.sorter.insert(
                RowKey { candidate, id, rep, place, numbered, has_target, is_later_sample },
                &templates[range.clone()],
            )?;
            self.seen.templates += 1;
        }
        Ok(())
    }
}

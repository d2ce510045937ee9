//! Runs the reader that a file's plan calls for.

use super::detect::{Container, Plan};
use super::document::{self, RowsAt};
use super::lm_eval::Filters;
use super::sink::{Deliver, Sink};
use super::{columnar, eval_zip, jsonl, lines, table};
use crate::base::progress::Stage;
use crate::base::{ErrorKind, Result};
use crate::model::Cases;
use crate::stages::import::format::Format;
use crate::stages::import::logs::inspect;
use crate::stages::import::options::{ImportOptions, Purpose};
use crate::stages::import::report::Report;
use crate::stages::import::source::{Source, compression, text};
use crate::storage::archive::Archive;

/// One file, about to be read.
pub(crate) struct Reader {
    archive: Archive,
    pub(crate) source: Source,
    pub(crate) plan: Plan,
    /// The caller's options, with a log's own mapping filled in.
    pub(crate) options: ImportOptions,
    pub(crate) purpose: Purpose,
}

impl Reader {
    /// Looks at the start of the file to decide how to read it. Blocks.
    pub(crate) fn new(archive: Archive, source: Source, mut options: ImportOptions, purpose: Purpose) -> Result<Self> {
        let plan = Plan::of(&source, &options, purpose, &archive.scratch)?;
        options.mapping = plan.log.map(|log| log.mapping(&options.mapping)).unwrap_or(options.mapping);
        Ok(Self { archive, source, plan, options, purpose })
    }

    /// Sends the rows, in chunks and in order, and returns the notes and warnings about the file. Blocks.
    pub(crate) fn read(&self, send: Deliver<'_>) -> Result<Report> {
        self.archive.progress.expect(Stage::Read, self.source.len);
        if self.plan.log != Some(Format::LmEval) {
            return self.read_rows(send);
        }
        let mut filters = Filters::new(self.archive.scratch.clone(), &self.options.mapping);
        let report = self.read_rows(&mut |mut chunk| filters.take(&mut chunk).and_then(|()| send(chunk)))?;
        let mut sink = Sink::new(&self.source, send);
        filters.finish(&mut sink)?;
        sink.flush().map(|()| report)
    }

    fn read_rows(&self, send: Deliver<'_>) -> Result<Report> {
        let (source, mut sink) = (&self.source, Sink::new(&self.source, send));
        if matches!(self.plan.container, Container::Document(RowsAt::Keys(_))) && self.options.format.is_none() {
            sink.reporter.note("the file is one object, so its keys are taken as ids");
        }
        self.plan.warning.iter().for_each(|warning| sink.reporter.warn(warning));
        let file = |source: &Source| source.reader().with_progress(&self.archive.progress);
        // The listing of a folder is UTF-8 already.
        let encoding = self.options.encoding.as_deref().filter(|_| source.folder.is_none());
        let encoding = encoding.map(text::encoding).transpose()?;
        let bytes = || compression::expanded(file(source), source.len).map_err(|error| source.unreadable(error));
        let text = || bytes().map(|bytes| text::decoded(bytes, encoding));
        let outcome = match &self.plan.container {
            Container::Jsonl => jsonl::read(text()?, &mut sink),
            Container::Document(rows) => document::read(text()?, rows, &mut sink),
            Container::Table(dialect) => table::read_csv(text()?, dialect, self.options.decimal_comma, &mut sink),
            Container::Lines => {
                // Without cases to go by, a blank last output may be a real one.
                let unknown = if self.purpose.has_outputs() { u64::MAX } else { 0 };
                let expected = self.options.cases.as_ref().map_or(unknown, Cases::count);
                lines::read(text()?, self.purpose.lone_field(), expected, &mut sink)
            }
            Container::Columnar => columnar::read(&self.archive, &mut sink),
            Container::EvalZip(zip) => eval_zip::read(file(zip), &mut sink),
            Container::Workbook(zip) => table::read_workbook(zip, &self.options, self.purpose, &mut sink),
        };
        let is_empty = outcome.as_ref().map_or_else(|error| error.kind() == ErrorKind::Missing, |()| sink.rows == 0);
        if is_empty && self.plan.log == Some(Format::Inspect) {
            return Err(inspect::no_samples(source));
        }
        outcome.and_then(|()| sink.flush()).map(|()| sink.reporter.finish())
    }
}

//! The entry points of import: reads each input, then commits all the candidates and their names at once.

use evalvault_cas::{Batch, Link};
use tokio::sync::mpsc;

use super::convert::{Assembler, NewRows, Tables, collect};
use super::options::{ImportOptions, Purpose};
use super::report::{Report, no_rows_in};
use super::source::naming::{self, Names};
use super::source::{Input, Source, folder, text};
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::model::candidate::{CandidateRecord, SurfaceRef};
use crate::model::source::SourceRecord;
use crate::model::{Candidate, Cases, lookup};
use crate::storage::record::{Record, Stored};
use crate::storage::reference::locate;
use crate::storage::table::{Table, TableKind};
use crate::storage::{Vault, sets};

impl Vault {
    /// Archives the outputs in each input, and points a name at each candidate.
    ///
    /// On return all of them are durable. After an error or a cancellation no name has changed.
    pub async fn import(&self, inputs: Vec<Input>, options: &ImportOptions) -> Result<(Vec<Candidate>, Report)> {
        let pending = self.store.batch().await?;
        let imported = self.import_pending(inputs, options, &pending, None).await?;
        Ok(pending.commit().await.map(|()| imported)?)
    }

    /// Like [`import`](Self::import), but only stages the names in `pending`, so that the caller can first see whether
    /// its own work succeeds. The candidates can be read at once. Unless `pending` is committed, nothing refers to
    /// them, and garbage collection removes them.
    ///
    /// `reader` gets the rows of each candidate while they are written, in the order of the result.
    #[boxed]
    pub(crate) async fn import_pending(
        &self,
        inputs: Vec<Input>,
        options: &ImportOptions,
        pending: &Batch,
        reader: Option<mpsc::Sender<NewRows>>,
    ) -> Result<(Vec<Candidate>, Report)> {
        let mut names =
            Names::new(&Vec::from_iter(inputs.iter().map(|input| input.path.as_path())), options.name.as_deref());
        // A label from a log keeps the file's stem as a prefix. Otherwise the tool's next log would take the same names.
        names.bare_labels &= !options.mapping.named_outputs.is_empty();
        let mut import = Import { reader, ..Import::new(self, options).await? };
        if options.mapping.output.is_some() && !options.mapping.named_outputs.is_empty() {
            return Err(Error::invalid("an output and named outputs were both given").with_options(&["output"]));
        }
        let purpose = if options.cases.is_some() { Purpose::Outputs } else { Purpose::OutputsAndCases };
        let mut read = Vec::new();
        for (index, input) in inputs.into_iter().enumerate() {
            let source = import.open(input).await?;
            let (tables, archived) = import.read(&source, purpose).await?;
            for tables in tables {
                let name = names.take(index, tables.label.as_deref())?;
                read.push((name, import.candidate(tables, &source).await?, archived.clone()));
            }
        }
        let mut staged = Vec::new();
        for (name, record, archived) in read {
            let candidate = Candidate { name, stored: record.put(&import.batch).await? };
            staged.push((candidate, import.put_source(archived).await?));
        }
        import.batch.commit().await?;
        let mut candidates = Vec::new();
        for (candidate, source) in staged {
            pending.set_name(candidate.name(), Some(candidate.stored.link)).await?;
            if let Some(source) = source {
                pending.add_to_set(&sets::sources_of(&candidate.digest()), source).await?;
            }
            import.note_move(&candidate).await?;
            candidates.push(candidate);
        }
        Ok((candidates, import.report))
    }

    /// Archives a file of cases, each with all the fields of its row, under [`ImportOptions::name`] if that is set.
    pub async fn import_cases(&self, input: Input, options: &ImportOptions) -> Result<(Cases, Report)> {
        let mut import = Import::new(self, options).await?;
        let source = input.open(self.archive.scratch.clone()).await?;
        let (mut tables, archived) = import.read(&source, Purpose::Cases).await?;
        let cases = tables.pop().and_then(|tables| tables.cases).ok_or_else(|| no_rows_in(&source.path))?;
        let cases = cases.put(&import.batch).await?;
        if let Some(source) = import.put_source(archived).await? {
            import.batch.add_to_set(&sets::sources_of(&cases.digest()), source).await?;
        }
        import.batch.add_to_set(sets::CASES, cases.link).await?;
        if let Some(name) = &options.name {
            import.batch.set_name(name, Some(cases.link)).await?;
        }
        import.batch.commit().await?;
        Ok((Cases(cases), import.report))
    }

    /// The stored cases with this name or digest, or those of this candidate or run. A file that was stored as it is
    /// is imported with `options`.
    pub async fn cases(&self, reference: &str, options: &ImportOptions) -> Result<(Cases, Report)> {
        let (name, link) = locate(&self.store, reference).await?;
        if !link.node {
            return self.import_cases(Input::stored(name, &self.store, &link.digest).await?, options).await;
        }
        let (link, node) = self.archive.node(&link.digest).await?;
        let table = if Table::is_kind_of(&node.schema) {
            Stored::<Table>::from_node(link, node)?
        } else {
            self.archive.load(&lookup::cases_behind(self, reference).await?.digest).await?
        };
        match table.holds {
            TableKind::Cases => Ok((Cases(table), Report::default())),
            _ => Err(Error::invalid(format!("{name} is a table, but not of cases"))),
        }
    }
}

struct Import<'a> {
    vault: &'a Vault,
    batch: Batch,
    options: &'a ImportOptions,
    report: Report,
    reader: Option<mpsc::Sender<NewRows>>,
}

impl<'a> Import<'a> {
    async fn new(vault: &'a Vault, options: &'a ImportOptions) -> Result<Self> {
        Ok(Self { vault, batch: vault.store.batch().await?, options, report: Report::default(), reader: None })
    }

    async fn open(&mut self, input: Input) -> Result<Source> {
        let scratch = &self.vault.archive.scratch;
        let encoding = self.options.encoding.as_deref().map(text::encoding).transpose()?;
        if input.is_folder() && !input.is_dataset() {
            folder::open(&input.path, (&self.vault.store, &self.batch), (scratch, encoding), &mut self.report).await
        } else {
            input.open(scratch.clone()).await
        }
    }

    /// Stages the segments of each candidate in `source`.
    async fn tables(&self, source: &Source, purpose: Purpose) -> Result<(Vec<Tables>, Report)> {
        let rows = collect::sorted_rows(&self.vault.archive, source, self.options, purpose).await?;
        Assembler::new(self.vault, &self.batch, purpose, rows).feeding(self.reader.clone()).run().await
    }

    /// Stages the tables of `source`, and archives the file itself at the same time.
    #[boxed]
    async fn read(&mut self, source: &Source, purpose: Purpose) -> Result<(Vec<Tables>, Option<SourceRecord>)> {
        let archive = async {
            if self.options.no_source || source.batches.is_some() {
                return Ok(None);
            }
            let file = match source.folder {
                Some(folder) => folder.tree,
                None if !source.shards.is_empty() => self.batch.put_path(&source.path).await?,
                None => {
                    let source = source.clone();
                    self.batch.put_rereadable(move || source.reader()).await?
                }
            };
            Ok(Some(SourceRecord { name: naming::file_name(&source.path), file }))
        };
        let ((tables, report), archived) = futures::try_join!(self.tables(source, purpose), archive)?;
        self.report.absorb(report);
        if archived.is_some() && !self.options.mapping.conditions.is_empty() {
            let note = format!("{source}: the whole file is archived, with the rows that were left out");
            self.report.note(note, [Remedy::option("no_source")]);
        }
        Ok((tables, archived))
    }

    async fn candidate(&self, tables: Tables, source: &Source) -> Result<CandidateRecord> {
        let cases = match tables.cases {
            Some(own) => Some(own.put(&self.batch).await?.link),
            None => self.options.cases.as_ref().map(|given| given.0.link),
        };
        let (cases, outputs) = cases.zip(tables.outputs).ok_or_else(|| Error::invalid("there are no outputs"))?;
        let (cells, reps, outputs) = (outputs.rows, tables.reps, outputs.put(&self.batch).await?.link);
        let surface = match &self.options.surface {
            Some(surface) => Some(SurfaceRef::put(surface, &self.batch).await?),
            None => None,
        };
        let attachments = source.folder.iter().filter(|it| it.has_workspaces).map(|it| it.tree).collect();
        Ok(CandidateRecord {
            cases,
            outputs,
            cells,
            reps,
            surface,
            attachments,
            runner: None,
            part: None,
            subset_of: None,
            pair_of: None,
        })
    }

    /// Notes that a name moves, since two unrelated files called `results.jsonl` would take the same name.
    async fn note_move(&mut self, candidate: &Candidate) -> Result<()> {
        let before = self.vault.store.name(candidate.name()).await?.and_then(|entry| entry.target);
        if let Some(before) = before.filter(|before| before.digest != candidate.digest()) {
            let (name, before) = (candidate.name(), before.digest.short());
            let note = format!("the name {name} moves to these outputs, and can be moved back");
            self.report.note(note, [Remedy::operation("log").on(name).with("use").value(before)]);
        }
        Ok(())
    }

    /// Stages the record of the file that was imported, if the file was archived.
    async fn put_source(&self, source: Option<SourceRecord>) -> Result<Option<Link>> {
        let Some(source) = source else { return Ok(None) };
        Ok(Some(source.put(&self.batch).await?.link))
    }
}

//! Reads each input into tables and records, and commits them all at once.

use evalvault_cas::{Batch, Link};
use tokio::sync::mpsc;

use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::model::candidate::{CandidateRecord, SurfaceRef};
use crate::model::source::SourceRecord;
use crate::model::{Candidate, Cases};
use crate::stages::import::convert::{Assembler, NewRows, Tables, collect};
use crate::stages::import::options::{ImportOptions, Purpose};
use crate::stages::import::report::{Report, no_rows_in};
use crate::stages::import::source::naming::{self, Names};
use crate::stages::import::source::{Input, Source, folder, text};
use crate::storage::record::Record;
use crate::storage::{Vault, sets};

/// Candidates whose objects are staged in a batch, and that have no names yet.
pub(crate) struct StagedImport<'a> {
    import: Import<'a>,
    /// Each with the record of its file, if that was archived.
    candidates: Vec<(Candidate, Option<Link>)>,
}

impl<'a> StagedImport<'a> {
    /// `reader` gets the rows of each candidate while they are written, in the order of the candidates.
    pub(crate) async fn new(
        vault: &'a Vault,
        inputs: Vec<Input>,
        options: &'a ImportOptions,
        batch: &Batch,
        reader: Option<mpsc::Sender<NewRows>>,
    ) -> Result<Self> {
        let mut names =
            Names::new(&Vec::from_iter(inputs.iter().map(|input| input.path.as_path())), options.name.as_deref());
        // A label from a log keeps the file's stem as a prefix. Otherwise the tool's next log would take the same names.
        names.bare_labels &= !options.mapping.named_outputs.is_empty();
        let mut import = Import { vault, batch: batch.clone(), options, report: Report::default(), reader };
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
        Ok(Self { import: Import { reader: None, ..import }, candidates: staged })
    }

    /// Commits the batch, and stages the names in `pending`.
    pub(crate) async fn commit(self, pending: &Batch) -> Result<(Vec<Candidate>, Report)> {
        let (mut import, mut candidates) = (self.import, Vec::new());
        import.batch.commit().await?;
        for (candidate, source) in self.candidates {
            pending.set_name(candidate.name(), Some(candidate.stored.link)).await?;
            if let Some(source) = source {
                pending.add_to_set(&sets::sources_of(&candidate.digest()), source).await?;
            }
            import.note_move(&candidate).await?;
            candidates.push(candidate);
        }
        Ok((candidates, import.report))
    }
}

#[boxed]
pub(super) async fn import_cases(vault: &Vault, input: Input, options: &ImportOptions) -> Result<(Cases, Report)> {
    let batch = vault.store.batch().await?;
    let mut import = Import { vault, batch, options, report: Report::default(), reader: None };
    let source = input.open(vault.archive.scratch.clone()).await?;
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

struct Import<'a> {
    vault: &'a Vault,
    batch: Batch,
    options: &'a ImportOptions,
    report: Report,
    reader: Option<mpsc::Sender<NewRows>>,
}

impl Import<'_> {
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

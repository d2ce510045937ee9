//! Overrides verdicts by hand, in a new run whose evidence says who changed what, and why.
//!
//! ```no_run
//! # async fn example(vault: evalvault_pipeline::Vault) -> evalvault_pipeline::Result<()> {
//! use evalvault_pipeline::correct::{CorrectOptions, Override};
//!
//! let change = Override::new("q17", 1.0, "the target has a typo");
//! let corrected = vault.correct(&vault.run("outputs").await?, &[change], &CorrectOptions::new("ada")).await?;
//! assert_eq!(corrected.corrected_cells(), 1);
//! # Ok(()) }
//! ```

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Instant;

use futures::future;
use jiff::Timestamp;
use serde_json::Value;

use crate::base::json::{self, Path as FieldPath};
use crate::base::task::boxed;
use crate::base::{Error, Result, task};
use crate::model::case::the_case;
pub use crate::model::run::Correction;
use crate::model::run::flow::{self, Sink};
use crate::model::run::{ADDED_FIGURES, Corrected, Corrector, Execution, Measure, Row, Run, RunRecord};
use crate::stages::import::read_rows;
use crate::stages::judge::{label_id, label_rep, label_score};
use crate::stages::score::{ReceiptOptions, ScoreOptions, issue};
use crate::storage::Vault;
use crate::storage::record::Record;
use crate::storage::table::{TableKind, TableWriter};

/// Corrections are kept in the run's own record, which is read whenever runs are listed.
const MAX_CORRECTIONS: usize = 10_000;
pub(crate) const MAX_NOTE_BYTES: usize = 1000;
const MAX_AUTHOR_BYTES: usize = 200;

/// A verdict to override.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Override {
    /// The id of the case.
    pub id: String,
    /// The rep. It may be left out if the case has only one output.
    pub rep: Option<u32>,
    /// The judge whose verdict to override. By default, all the run's judges give the new score.
    pub judge: Option<String>,
    /// The right score.
    pub score: f64,
    /// Why, in at most 1,000 bytes.
    pub note: String,
}

/// Who corrects a run, and what its new receipt says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CorrectOptions {
    /// The person who stands behind the corrections. It is a claim: only a signature on the receipt proves it.
    pub author: String,
    /// What the receipt says beside the result. Nothing is inherited from the run that is corrected.
    pub receipt: ReceiptOptions,
}

impl CorrectOptions {
    /// Corrections by `author`, with a self-reported receipt.
    pub fn new(author: impl Into<String>) -> Self {
        Self { author: author.into(), receipt: ReceiptOptions::default() }
    }
}

impl Override {
    /// Gives the case `id` this score.
    pub fn new(id: impl Into<String>, score: f64, note: impl Into<String>) -> Self {
        Self { id: id.into(), rep: None, judge: None, score, note: note.into() }
    }

    /// Reads a table with the columns `id`, `score` and `note`, and perhaps `rep` and `judge`, in any format that can
    /// be imported. Rows with a blank score are passed over, and a blank note becomes `default_note`.
    pub async fn read(path: &Path, default_note: Option<&str>) -> Result<Vec<Self>> {
        let default_note = default_note.map(str::to_owned);
        let overrides = read_rows(path, Some("score"), Vec::new(), move |all, id, row| {
            let field =
                |name| FieldPath::new(name).get(row).filter(|it| !it.is_null() && json::is_text(&json::as_text(it)));
            let text = |name| field(name).map(|value: &Value| json::as_text(value).into_owned());
            let score = FieldPath::new("score")
                .get(row)
                .ok_or_else(|| Error::invalid(FieldPath::new("score").not_found(row)))?;
            let Some(score) = label_score(score)? else { return Ok(()) };
            let id =
                id.ok_or_else(|| Error::invalid(format!("there is no id; the row has {}", json::contents(row))))?;
            let note = ["note", "notes", "reason", "comment"].into_iter().find_map(text).or(default_note.clone());
            all.push(Self {
                id: label_id(id),
                rep: label_rep(row)?,
                judge: text("judge"),
                score,
                note: note.unwrap_or_default(),
            });
            if all.len() > MAX_CORRECTIONS { Err(too_many()) } else { Ok(()) }
        });
        overrides.await
    }

    fn check(&self, run: &Run) -> Result<()> {
        let judges = Vec::from_iter(run.evaluator().names());
        let fault = match &self.judge {
            _ if !self.score.is_finite() => "the score is not a finite number".to_owned(),
            _ if !json::is_text(&self.note) => "a correction needs a note that says why".to_owned(),
            _ if self.note.len() > MAX_NOTE_BYTES => {
                format!("the note is longer than the limit of {MAX_NOTE_BYTES} bytes")
            }
            Some(judge) if !judges.contains(&judge.as_str()) => {
                format!("the run has no judge `{}`; it has: {}", json::clip(judge, 80), judges.join(", "))
            }
            _ => return Ok(()),
        };
        Err(self.error(fault))
    }

    fn error(&self, fault: impl Into<String>) -> Error {
        Error::invalid(fault).at(the_case(&self.id))
    }

    /// The one row, of the `rows` of its case, that this is about.
    fn choose<'r>(&self, rows: &'r [Row]) -> Result<&'r Row> {
        let mut rows = rows.iter().filter(|row| row.cell.is_some() && self.rep.is_none_or(|rep| rep == row.rep));
        match (rows.next(), rows.next()) {
            (Some(row), None) if row.judgeable().is_some() => Ok(row),
            (Some(_), None) => Err(self.error("generating its output failed, so there is no verdict to correct")),
            (Some(_), Some(_)) => Err(self.error("it has several reps").with_hint("name one").with_options(&["rep"])),
            (None, _) => {
                Err(self
                    .error(self.rep.map_or("it has no output".into(), |it| format!("it has no output in rep {it}"))))
            }
        }
    }
}

impl Vault {
    /// Stores a copy of `run` with these verdicts overridden. The copy has the same judges, so it still compares with
    /// their other runs, and it becomes its candidate's latest run. On return it is durable.
    ///
    /// Correcting a corrected run adds to its corrections. A run can have 10,000.
    pub async fn correct(&self, run: &Run, overrides: &[Override], options: &CorrectOptions) -> Result<Run> {
        let author = json::trim(&options.author);
        if author.is_empty() || author.len() > MAX_AUTHOR_BYTES {
            return Err(Error::invalid(format!("the author needs a name of 1 to {MAX_AUTHOR_BYTES} bytes"))
                .with_options(&["author"]));
        } else if overrides.is_empty() {
            return Err(Error::invalid("there is no score to correct"));
        }
        overrides.iter().try_for_each(|it| it.check(run))?;
        let (cases, at) = (rows_of(run, overrides).await?, Timestamp::now());
        let (mut corrections, mut seen) = (run.corrections().to_vec(), BTreeSet::new());
        for it in overrides {
            let row = it.choose(&cases[it.id.as_str()])?;
            for judge in run.evaluator().names().filter(|name| it.judge.as_deref().is_none_or(|judge| judge == *name)) {
                if !seen.insert((row.key(), judge)) {
                    return Err(it.error("it is corrected twice"));
                }
                let (id, judge, note, author) = (it.id.clone(), judge.to_owned(), it.note.clone(), author.to_owned());
                corrections.push(Correction {
                    id,
                    rep: row.rep,
                    judge,
                    before: None,
                    score: it.score,
                    note,
                    author,
                    at,
                });
            }
        }
        if corrections.len() > MAX_CORRECTIONS {
            return Err(too_many());
        }
        let options = ScoreOptions { receipt: options.receipt.clone(), ..ScoreOptions::default() };
        store(self, run.name(), &run.uncorrected().await?, corrections, &options).await
    }
}

fn too_many() -> Error {
    Error::invalid(format!("a run takes at most {MAX_CORRECTIONS} corrections"))
        .with_hint("score it with `labels:FILE` instead")
}

/// The rows of each case that `overrides` name. It is an error if the run lacks one, and a warning if a new score seems
/// to be on another scale.
#[boxed]
async fn rows_of<'o>(run: &Run, overrides: &'o [Override]) -> Result<HashMap<&'o str, Vec<Row>>> {
    let mut cases: HashMap<_, Vec<Row>> = overrides.iter().map(|it| (it.id.as_str(), Vec::new())).collect();
    let (mut rows, mut examples, mut bounded) = (run.rows().await?, Vec::new(), true);
    let is_bounded = |score: f64| (0.0..=1.0).contains(&score);
    while let Some(row) = rows.next().await? {
        bounded &= row.score().is_none_or(is_bounded);
        if row.rep == 0 && examples.len() < 5 {
            examples.push(json::clip(&row.case.id, 80).into_owned());
        }
        cases.get_mut(row.case.id.as_str()).into_iter().for_each(|rows| rows.push(row.clone()));
    }
    if let Some(Override { score, .. }) = overrides.iter().find(|it| bounded && !is_bounded(it.score)) {
        tracing::warn!("every score of {} is from 0 to 1, but a correction gives {score}", run.name());
    }
    match overrides.iter().find(|it| cases[it.id.as_str()].is_empty()) {
        Some(it) => {
            Err(it.error(format!("{} has no such case; its first ids are: {}", run.name(), examples.join(", "))))
        }
        None => Ok(cases),
    }
}

/// `rescored` with the corrections of `old`, if that has any.
pub(crate) async fn carry_over(vault: &Vault, old: &Run, rescored: Run, options: &ScoreOptions) -> Result<Run> {
    if old.corrections().is_empty() {
        Ok(rescored)
    } else {
        store(vault, old.name(), &rescored, old.corrections().to_vec(), options).await
    }
}

/// Stores `original`, which has no corrections, with these, as a run of the candidate that is now called `name`.
#[boxed]
async fn store(
    vault: &Vault,
    name: &str,
    original: &Run,
    corrections: Vec<Correction>,
    options: &ScoreOptions,
) -> Result<Run> {
    let (started, batch, design) = (Instant::now(), vault.store.batch().await?, original.design().await?);
    let mut corrected = Corrected { of: original.stored.link, corrections };
    let sink = CorrectedRows {
        corrector: corrected.corrector(original.evaluator()),
        measure: Measure::new(&original.stored.method, design.reps, &vault.archive.scratch),
        verdicts: TableWriter::new(&batch, TableKind::Verdicts, vault.segment_bytes),
    };
    let CorrectedRows { corrector, measure, verdicts } =
        flow::pump(original.rows().await?.batches(), 0, future::ok, sink).await?;
    corrected.corrections = corrector.finish()?;
    let (summary, digests) = task::blocking(|| measure.finish()).await?;
    let (finished_at, duration_ms) = (Timestamp::now(), started.elapsed().as_millis() as u64);
    let record = RunRecord {
        name: name.to_owned(),
        verdicts: verdicts.finish().await?.put(&batch).await?.link,
        summary,
        figures: ADDED_FIGURES.iter().map(ToString::to_string).collect(),
        digests,
        execution: Execution {
            finished_at,
            duration_ms,
            judged: 0,
            cached: 0,
            spend: Default::default(),
            ledger: None,
        },
        corrected: Some(corrected),
        ..original.stored.record.clone()
    };
    let run = issue(&vault.archive, record, &original.scored_candidate().await?, &design, options, &batch).await?;
    batch.commit().await?;
    Ok(run)
}

/// Corrects the rows of a run, measures them and stores their verdicts.
struct CorrectedRows {
    corrector: Corrector,
    measure: Measure,
    verdicts: TableWriter,
}

impl Sink for CorrectedRows {
    fn push(&mut self, row: &Row) -> Result<()> {
        let row = self.corrector.apply(row.clone());
        if row.verdicts.iter().any(Option::is_some) {
            self.verdicts.push(row.key(), |out| row.write_verdicts(out));
        }
        self.measure.push(&row)
    }

    async fn settle(&mut self) -> Result<()> {
        self.verdicts.settle().await
    }
}

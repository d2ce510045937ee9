//! One cell of a run, with its case, output and verdicts.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::base::error::Cause;
use crate::base::json;
use crate::model::case::Case;
use crate::model::cell::Cell;
use crate::model::evaluator::OnError;
use crate::model::verdict::Verdict;
use crate::storage::table::{Key, TableKind, TableRow};

/// Whether a cell was scored and, if not, why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Every judge gave it a score, right or wrong.
    Scored,
    /// A judge found no answer in the output, and scored it 0.
    NoAnswer,
    /// The candidate failed to produce an output.
    GenerationError,
    /// A judge failed to produce a score.
    JudgeError,
    /// There is no output, or a judge has not been asked.
    Missing,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scored => "scored",
            Self::NoAnswer => "no answer",
            Self::GenerationError => "generation error",
            Self::JudgeError => "judge error",
            Self::Missing => "missing",
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub(crate) case: Arc<Case>,
    pub(crate) rep: u32,
    pub(crate) cell: Option<Cell>,
    /// One for each of the run's judges, in their order. Empty if none of them has been asked.
    pub(crate) verdicts: Vec<Option<Verdict>>,
    pub(crate) on_error: OnError,
}

impl Row {
    pub(crate) fn key(&self) -> Key<'_> {
        (&self.case.id, self.rep)
    }

    /// The cell, if it has an output to judge.
    pub(crate) fn judgeable(&self) -> Option<&Cell> {
        self.cell.as_ref().filter(|cell| cell.error.is_none())
    }

    pub(crate) fn status(&self) -> Status {
        let verdicts = || self.verdicts.iter().flatten();
        match &self.cell {
            None => Status::Missing,
            Some(cell) if cell.error.is_some() => Status::GenerationError,
            _ if self.verdicts.is_empty() || self.verdicts.iter().any(Option::is_none) => Status::Missing,
            _ if verdicts().any(|verdict| verdict.score.is_none()) => Status::JudgeError,
            _ if verdicts().any(|verdict| verdict.no_answer) => Status::NoAnswer,
            _ => Status::Scored,
        }
    }

    pub(crate) fn verdict(&self, judge: usize) -> Option<&Verdict> {
        self.verdicts.get(judge)?.as_ref()
    }

    /// The score from one judge. An error has no score, except under [`OnError::Zero`], where it is 0.
    pub(crate) fn score_by(&self, judge: usize) -> Option<f64> {
        let for_error = (self.on_error == OnError::Zero).then_some(0.0);
        match self.cell.as_ref()?.error {
            Some(_) => for_error,
            None => self.verdict(judge)?.score.or(for_error),
        }
    }

    /// The mean over the judges, if each of them has a score.
    pub(crate) fn score(&self) -> Option<f64> {
        let judges = self.verdicts.len().max(1);
        let scores = || (0..judges).map(|judge| self.score_by(judge));
        let mean = scores().sum::<Option<f64>>()? / judges as f64;
        // If the sum overflowed, divide first. That is less exact, so it is only the fallback.
        Some(if mean.is_finite() { mean } else { scores().flatten().map(|score| score / judges as f64).sum() })
    }

    /// Whether the cell scored 1 or more.
    pub(crate) fn passed(&self) -> bool {
        self.score().is_some_and(|score| score >= 1.0)
    }

    /// About how much memory the row keeps alive.
    pub(crate) fn weight(&self) -> usize {
        let cell = self.cell.as_ref().map_or(0, |cell| cell.output.len() + cell.fields.as_ref().map_or(0, Bytes::len));
        self.case.json.len() + cell
    }

    /// Appends the row of the verdict table: `{id, judges: [verdict or null], rep}`.
    pub(crate) fn write_verdicts(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"id\":");
        json::write_string(out, &self.case.id);
        out.extend_from_slice(b",\"judges\":");
        json::write_array(out, &self.verdicts, |out, verdict| match verdict {
            Some(verdict) => verdict.write(out),
            None => out.extend_from_slice(b"null"),
        });
        out.extend_from_slice(b",\"rep\":");
        json::write_number(out, self.rep.into());
        out.push(b'}');
    }
}

/// A row of the verdict table.
#[derive(Debug, Deserialize)]
pub(crate) struct Verdicts {
    id: String,
    rep: u32,
    pub(crate) judges: Vec<Option<Verdict>>,
}

impl TableRow for Verdicts {
    const KIND: TableKind = TableKind::Verdicts;

    fn decode(line: &str, _: &Bytes) -> Result<Self, Cause> {
        let mut row: Self = serde_json::from_str(line)?;
        row.judges.shrink_to_fit();
        Ok(row)
    }

    fn key(&self) -> Key<'_> {
        (&self.id, self.rep)
    }
}

//! Verdicts that a person has overridden.

use std::collections::{BTreeSet, HashMap};

use evalvault_cas::Link;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::{Error, Result, json};
use crate::model::case::the_case;
use crate::model::evaluator::Evaluator;
use crate::model::run::rows::row::Row;
use crate::model::verdict::Verdict;

/// The member of a receipt's provenance that says that its run was corrected.
pub(crate) const CORRECTED: &str = "corrected";

/// One judge's verdict on one cell, overridden by hand.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Correction {
    /// The id of the case.
    pub id: String,
    /// The rep.
    pub rep: u32,
    /// The name of the judge.
    pub judge: String,
    /// The score that it replaces, unless the judge had given none.
    pub before: Option<f64>,
    /// The new score.
    pub score: f64,
    /// Why.
    pub note: String,
    /// Who claims to have made it.
    pub author: String,
    /// When.
    pub at: Timestamp,
}

/// How a run was made from another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Corrected {
    /// The run as its judges scored it. It has no corrections itself.
    pub(crate) of: Link,
    /// Oldest first. A later correction of the same verdict replaces an earlier one, which stays on record.
    pub(crate) corrections: Vec<Correction>,
}

impl Corrected {
    pub(crate) fn cells(&self) -> u64 {
        BTreeSet::from_iter(self.corrections.iter().map(|it| (&it.id, it.rep))).len() as u64
    }

    /// What a receipt states. It leaves out the ids and the notes, since a redacted bundle holds the receipt.
    pub(crate) fn statement(&self) -> Value {
        let authors = BTreeSet::from_iter(self.corrections.iter().map(|it| &it.author));
        json!({ "authors": authors, "cells": self.cells(), "of": self.of.digest })
    }

    pub(crate) fn corrector(&self, evaluator: &Evaluator) -> Corrector {
        let mut pending = HashMap::<_, Vec<_>>::new();
        self.corrections
            .iter()
            .enumerate()
            .for_each(|(index, it)| pending.entry(it.id.clone()).or_default().push(index));
        Corrector {
            corrections: self.corrections.clone(),
            pending,
            judges: evaluator.names().map(str::to_owned).collect(),
        }
    }
}

/// A receipt's [statement](Corrected::statement) as a sentence, such as `2 cells were corrected by hand, by ada`.
pub(crate) fn describe_corrected(statement: &Value) -> String {
    let authors = statement["authors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let cells = statement["cells"].as_u64().unwrap_or_default();
    let (authors, noun) = (Vec::from_iter(authors).join(", "), if cells == 1 { "cell was" } else { "cells were" });
    format!("{cells} {noun} corrected by hand, by {}", json::clip(&authors, 400))
}

/// Applies corrections to the rows of the original run. Correcting and auditing share it.
pub(crate) struct Corrector {
    corrections: Vec<Correction>,
    /// By case id, the indexes of the corrections that have not been applied.
    pending: HashMap<String, Vec<usize>>,
    judges: Vec<String>,
}

impl Corrector {
    pub(crate) fn apply(&mut self, mut row: Row) -> Row {
        let Some(pending) = self.pending.get_mut(&row.case.id).filter(|_| row.judgeable().is_some()) else {
            return row;
        };
        pending.retain(|&index| {
            let it = &mut self.corrections[index];
            let Some(judge) = self.judges.iter().position(|name| *name == it.judge && it.rep == row.rep) else {
                return true;
            };
            row.verdicts.resize(self.judges.len(), None);
            let old = row.verdicts[judge].take().unwrap_or_default();
            it.before = old.score;
            // The notes are part of `resultDigest`, so it commits to who made the correction and why.
            let notes = format!("corrected by {} from {}: {}", it.author, json::as_text(&json!(it.before)), it.note);
            let Verdict { answer, counts, dimensions, .. } = old;
            row.verdicts[judge] = Some(Verdict { answer, counts, dimensions, notes, ..Verdict::scored(it.score) });
            false
        });
        row
    }

    /// The corrections, each with the score that it replaced. It is an error if one fitted no verdict.
    pub(crate) fn finish(self) -> Result<Vec<Correction>> {
        match self.pending.into_iter().find(|(_, pending)| !pending.is_empty()) {
            Some((id, _)) => Err(Error::corrupt(format!("a correction of {} fits no verdict", the_case(&id)))),
            None => Ok(self.corrections),
        }
    }
}

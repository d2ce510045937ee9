//! Selects cells of a stored run by their fields.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::field::Field;
use crate::base::{Error, Result, json};
use crate::model::run::{Row, Status};

/// The name of the slice of the cells that lack a field, or have it null or blank.
pub(crate) const NO_VALUE: &str = "(none)";

const MAX_LISTED_VALUES: usize = 20;

/// Which cells of a run to read. The default takes them all.
///
/// Reading a run to its end is an error if no row has the path of some condition.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    conditions: Vec<Condition>,
    failed_only: bool,
}

/// A test of one field of a cell's row or case. It parses from `PATH=VALUE` or `PATH!=VALUE`.
///
/// A list equals each of its items, and a field that is absent or blank equals `(none)`.
#[derive(Debug, Clone)]
pub struct Condition {
    field: Field,
    value: String,
    negated: bool,
    /// Some of the values that the field has had, until one of them equals `value`.
    other_values: Option<BTreeSet<String>>,
}

impl Filter {
    /// Takes the cells that meet all of `conditions`.
    pub fn new(conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self { conditions: conditions.into_iter().collect(), failed_only: false }
    }

    /// Also leaves out the cells that scored 1 or more.
    pub fn failed(self) -> Self {
        Self { failed_only: true, ..self }
    }

    /// Whether it takes every cell.
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty() && !self.failed_only
    }

    pub(crate) fn takes(&mut self, row: &Row) -> Result<bool> {
        self.takes_any([row].into_iter())
    }

    /// For the rows that several runs have for one cell: a condition holds if it holds in any of them.
    pub(crate) fn takes_any<'r>(&mut self, rows: impl Iterator<Item = &'r Row> + Clone) -> Result<bool> {
        let mut takes = !(self.failed_only && rows.clone().all(Row::passed));
        // Every condition sees every row, so that each can tell whether its path exists.
        for condition in &mut self.conditions {
            let mut labels = rows.clone().map(|row| condition.labels(row)).collect::<Result<Vec<_>>>()?;
            // A field such as a topic describes the case even if only one run recorded it. A score is each run's own.
            if condition.field.path() != "score" && labels.iter().any(|labels| !labels.is_empty()) {
                labels.retain(|labels| !labels.is_empty());
            }
            takes &= labels.into_iter().fold(false, |holds, labels| condition.holds(labels) | holds);
        }
        Ok(takes)
    }

    /// Call it after the last row. A path that no row had is an error, and a value that none had is a warning.
    pub(crate) fn finish(&mut self) -> Result<()> {
        for Condition { field, value, other_values, .. } in &mut self.conditions {
            field.check_found()?;
            if let Some(others) = other_values.take() {
                let more = if others.len() == MAX_LISTED_VALUES { ", …" } else { "" };
                let (path, others) = (field.path(), Vec::from_iter(others).join(", "));
                tracing::warn!("`{path}` is never `{value}`; its values are: {others}{more}");
            }
        }
        Ok(())
    }
}

impl Condition {
    fn labels(&mut self, row: &Row) -> Result<Vec<String>> {
        let mut labels = self.field.labels(row)?;
        if self.field.path() == "status" {
            labels.extend(other_words_for_status(row));
        }
        Ok(labels)
    }

    fn holds(&mut self, mut labels: Vec<String>) -> bool {
        if labels.is_empty() {
            labels.push(NO_VALUE.to_owned());
        }
        let equal = labels.iter().any(|label| self.equals(label));
        match &mut self.other_values {
            _ if equal => self.other_values = None,
            Some(others) if others.len() < MAX_LISTED_VALUES => _ = others.insert(json::clip(&labels[0], 40).into()),
            _ => {}
        }
        equal != self.negated
    }

    /// `1.0` equals `1`, and `True` equals `true`, as they do when they come from another kind of file.
    fn equals(&self, label: &str) -> bool {
        without_zero_fraction(label) == without_zero_fraction(&self.value)
            || ["true", "false"].iter().any(|it| it.eq_ignore_ascii_case(label) && it.eq_ignore_ascii_case(&self.value))
    }
}

/// What tables and the viewer call a row's status, where JSON has `no-answer` or `scored`.
fn other_words_for_status(row: &Row) -> Vec<String> {
    let words: &[&str] = match (row.status(), row.score()) {
        _ if row.passed() => &["passed"],
        (Status::Scored, Some(score)) if score > 0.0 => &["failed", "partial"],
        (Status::Scored, _) => &["failed", "wrong"],
        _ => &["failed"],
    };
    words.iter().map(ToString::to_string).chain([row.status().to_string()]).collect()
}

/// `5.0` as `5`. Other trailing zeros stay, since version `3.10` is not `3.1`.
fn without_zero_fraction(text: &str) -> &str {
    text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(text)
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || Error::invalid("a condition is PATH=VALUE or PATH!=VALUE, such as category=history");
        let (path, value) = text.split_once('=').filter(|(path, _)| json::is_text(path)).ok_or_else(malformed)?;
        let value = Some(json::trim(value)).filter(|value| !value.is_empty()).unwrap_or(NO_VALUE).to_owned();
        let field = Field::new(path.trim_end_matches('!').trim());
        Ok(Self { field, value, negated: path.ends_with('!'), other_values: Some(BTreeSet::new()) })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |it: &Condition| format!("{}{}={}", it.field.path(), if it.negated { "!" } else { "" }, it.value);
        let parts = self.conditions.iter().map(spell).chain(self.failed_only.then(|| "failed".to_owned()));
        f.write_str(&Vec::from_iter(parts).join(" and "))
    }
}

//! Finds lists that were judged as if they were one text.

use serde_json::Value;

use super::detector::{Detector, MATERIAL_SHARE, Matches, quote_start};
use crate::base::json;
use crate::model::case::parse_stored;
use crate::model::run::{Check, Row, Summary};

/// A model may write a list now and then. A file of samples has one in most rows.
const MIN_LIST_SHARE: f64 = 0.25;

/// Outputs that are lists of samples.
#[derive(Default)]
pub(super) struct OutputIsList {
    matches: Matches,
    /// Some are written as text, and have to be parsed first.
    as_text: bool,
}

impl Detector for OutputIsList {
    fn push(&mut self, row: &Row) {
        let Some(output) = row.judgeable().map(|cell| &cell.output[..]) else { return };
        // Where the target is a list written as text, such an output is more likely one answer to match it.
        let as_text = is_list_as_text(output) && !row.case.target.as_deref().is_some_and(is_list_as_text);
        if is_list_of_samples(output) || (as_text && !row.passed()) {
            self.as_text |= as_text;
            self.matches.add(row, || format!("has the output {}", quote_start(output)));
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::OUTPUT_IS_LIST).then_some(self.matches.cells)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let finding = "outputs are lists, and each list was judged as one output";
        let suggested = self.as_text.then(|| "output".to_owned());
        self.matches
            .reach(MIN_LIST_SHARE, summary)
            .then(|| Check { suggested, ..self.matches.into_check(Check::OUTPUT_IS_LIST, summary, finding) })
    }
}

/// Targets that are lists of accepted answers, written as text, as pandas saves them in a CSV file.
#[derive(Default)]
pub(super) struct TargetIsList(Matches);

impl Detector for TargetIsList {
    fn push(&mut self, row: &Row) {
        let Some(target) = row.case.target.as_deref().filter(|target| is_list_as_text(target)) else { return };
        if !row.passed() && row.judgeable().is_some_and(|cell| !is_list_as_text(&cell.output)) {
            self.0.add(row, || format!("has the target {}", quote_start(target)));
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::TARGET_IS_LIST).then_some(self.0.cells)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let finding = "cells failed against a target that is a list written as text";
        self.0.reach(MATERIAL_SHARE, summary).then(|| self.0.into_check(Check::TARGET_IS_LIST, summary, finding))
    }
}

/// Whether stored JSON is an array of strings or numbers. A list of chat messages is not.
fn is_list_of_samples(stored: &[u8]) -> bool {
    let texts = |items: &Vec<Value>| !items.is_empty() && items.iter().all(|it| it.is_string() || it.is_number());
    stored.starts_with(b"[")
        && !stored.starts_with(b"[{")
        && parse_stored(stored).is_ok_and(|value| value.as_array().is_some_and(texts))
}

/// Whether stored JSON is a string such as `['Oslo', 'Christiania']`. Bare numbers do not count: `[1, 2]` is as
/// likely an interval.
fn is_list_as_text(stored: &[u8]) -> bool {
    let parse = |text: Value| json::parse_python(text.as_str()?);
    let has_texts = |items: &Vec<Value>| items.first().is_some_and(Value::is_string);
    stored.starts_with(b"\"[")
        && parse_stored(stored).ok().and_then(parse).is_some_and(|list| list.as_array().is_some_and(has_texts))
}

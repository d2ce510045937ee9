//! Finds outputs whose answer is doubtful: there are several, there is none, or the output was cut short.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::detector::{Detector, MATERIAL_SHARE, Matches, quote_ending};
use crate::calls::llm::finish::Finish;
use crate::model::evaluator::Evaluator;
use crate::model::run::{CaseMeans, Check, Row, Status, Summary};

/// The choice between the first and the last answer matters once it moves the mean by a point.
const MATERIAL_SHIFT: f64 = 0.01;

/// Every model leaves out a few answers. More than this share suggests that they are there, and were not found.
const LARGE_SHARE: f64 = 0.15;

/// A longer text is seldom meant as an answer to match exactly.
const MAX_ANSWER_BYTES: usize = 200;

/// Outputs that mark several answers, of which some are right and some wrong.
pub(super) struct Ambiguous {
    matches: Matches,
    /// The marked answer that the judges do not take: `first` or `last`.
    other: &'static str,
    mean_if: CaseMeans,
    cases: u64,
}

impl Ambiguous {
    pub(super) fn new(evaluator: &Evaluator) -> Self {
        let takes_first = evaluator.definitions().any(|(_, definition)| definition["reading"]["answer"] == "first");
        let other = if takes_first { "last" } else { "first" };
        Self { matches: Matches::default(), other, mean_if: CaseMeans::default(), cases: 0 }
    }
}

impl Detector for Ambiguous {
    fn push(&mut self, row: &Row) {
        self.cases += u64::from(row.rep == 0);
        let Some(score) = row.score() else { return };
        let verdicts = row.verdicts.iter().flatten();
        let shift: f64 = verdicts.filter_map(|verdict| Some(verdict.other_score? - verdict.score?)).sum();
        let other_score = score + shift / row.verdicts.len().max(1) as f64;
        self.mean_if.push(self.cases, Some(other_score));
        if shift != 0.0 {
            let other = self.other;
            self.matches.add(row, || format!("scores {score}, but {other_score} by its {other} answer"));
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::AMBIGUOUS_ANSWER).then_some(self.matches.cells)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let Self { matches, other, mean_if, .. } = *self;
        let (mean, mean_if) = (summary.mean?, mean_if.finish().mean?);
        let finding = format!(
            "outputs state several answers: the mean is {mean:.4}, and would be {mean_if:.4} if the {other} one counted"
        );
        ((mean - mean_if).abs() >= MATERIAL_SHIFT).then(|| Check {
            mean_if: Some(mean_if),
            suggested: Some(other.to_owned()),
            ..matches.into_check(Check::AMBIGUOUS_ANSWER, summary, &finding)
        })
    }
}

/// Outputs in which a judge found no answer, although they were not cut short.
pub(super) struct NoAnswer {
    matches: Matches,
    /// Where an output marks no answer, `exact` compares all of it. A page of prose has then given none.
    is_exact: bool,
}

impl NoAnswer {
    pub(super) fn new(is_exact: bool) -> Self {
        Self { matches: Matches::default(), is_exact }
    }
}

impl Detector for NoAnswer {
    fn push(&mut self, row: &Row) {
        let has_none = match row.status() {
            Status::Scored => self.is_exact && !row.passed() && is_prose(row),
            status => status == Status::NoAnswer,
        };
        if has_none && !is_cut_short(row) {
            self.matches.add(row, || format!("ends with {}", quote_ending(row)));
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::NO_ANSWER).then_some(self.matches.cells)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let finding = "outputs have no answer that could be read, and score 0";
        self.matches.reach(LARGE_SHARE, summary).then(|| self.matches.into_check(Check::NO_ANSWER, summary, finding))
    }
}

/// Whether the text that was judged is long, and several times as long as the target.
fn is_prose(row: &Row) -> bool {
    let answer = row.verdict(0).and_then(|verdict| verdict.answer.as_ref());
    let judged = answer.map_or(row.cell.as_ref().map_or(0, |cell| cell.output.len()), String::len);
    judged > MAX_ANSWER_BYTES.max(3 * row.case.target.as_ref().map_or(0, Bytes::len))
}

/// Outputs that ended at a token limit, or inside their reasoning.
#[derive(Default)]
pub(super) struct CutShort {
    /// A base model is always stopped by the limit, long after it has answered. So only failures raise the check.
    failed: Matches,
    passed: u64,
}

impl Detector for CutShort {
    fn push(&mut self, row: &Row) {
        match is_cut_short(row) {
            true if row.passed() => self.passed += 1,
            true if row.judgeable().is_some() => self.failed.add(row, || format!("ends with {}", quote_ending(row))),
            _ => {}
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::CUT_SHORT).then_some(self.failed.cells + self.passed)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let Self { mut failed, passed } = *self;
        let finding = format!(
            "outputs ended at a token limit or inside their reasoning, and {} of those did not pass",
            failed.cells
        );
        let is_material = failed.reach(MATERIAL_SHARE, summary);
        failed.cells += passed;
        is_material.then(|| failed.into_check(Check::CUT_SHORT, summary, &finding))
    }
}

fn is_cut_short(row: &Row) -> bool {
    let fields = row.cell.as_ref().and_then(|cell| cell.fields.as_deref());
    row.verdicts.iter().flatten().any(|verdict| verdict.cut_short) || fields.is_some_and(says_token_limit)
}

/// Whether a row's fields say that it ended at a token limit: as runners and logs mark it, or as APIs report it.
fn says_token_limit(fields: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Ending {
        #[serde(default)]
        cut: Value,
        #[serde(default)]
        finish_reason: Value,
        #[serde(default)]
        stop_reason: Value,
    }
    let is_limit = |reason: &Value| reason.as_str().map(Finish::of) == Some(Finish::Cut);
    // Most rows have none of these fields, and searching for them is far quicker than parsing.
    [&b"\"cut\":"[..], b"_reason\":"].iter().any(|key| memchr::memmem::find(fields, key).is_some())
        && serde_json::from_slice::<Ending>(fields)
            .is_ok_and(|it| it.cut == true || is_limit(&it.finish_reason) || is_limit(&it.stop_reason))
}

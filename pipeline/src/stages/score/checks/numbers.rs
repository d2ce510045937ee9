//! Finds numbers that were compared as text.

use super::detector::{Detector, MATERIAL_SHARE, Matches};
use crate::model::run::{Check, Row, Summary};
use crate::pure::math::{Number, Tolerance};

/// Answers that `exact` failed although they are the target's number. pandas, for one, saves 7 as `7.0` in a column
/// that has a blank.
#[derive(Default)]
pub(super) struct SameNumber(Matches);

impl Detector for SameNumber {
    fn push(&mut self, row: &Row) {
        let Some((answer, target)) = compared(row) else { return };
        let are_equal = || Some(Number::whole(target)?.matches(&Number::whole(answer)?, &Tolerance::default()));
        if are_equal() == Some(true) {
            self.0.add(row, || format!("has the answer {answer} and the target {target}"));
        }
    }

    fn cells_of(&self, check: &Check) -> Option<u64> {
        (check.code == Check::SAME_NUMBER).then_some(self.0.cells)
    }

    fn finish(self: Box<Self>, summary: &Summary) -> Option<Check> {
        let finding = "cells failed although the answer is the target's number, written another way";
        self.0.reach(MATERIAL_SHARE, summary).then(|| self.0.into_check(Check::SAME_NUMBER, summary, finding))
    }
}

/// The answer and the target of a row that failed, if they are short enough to be numbers. A number has no escapes, so
/// taking the quotes off is enough.
fn compared(row: &Row) -> Option<(&str, &str)> {
    fn text(stored: &[u8]) -> Option<&str> {
        Some(stored)
            .filter(|it| it.len() < 40)
            .and_then(|it| str::from_utf8(it).ok())
            .map(|it| it.trim_matches('"').trim())
    }
    let verdict = row.verdict(0).filter(|verdict| verdict.score == Some(0.0))?;
    let answer = verdict.answer.as_ref().map_or(&row.cell.as_ref()?.output[..], String::as_bytes);
    text(answer).zip(text(row.case.target.as_ref()?))
}

//! Looks at each judged row of a run for what would make its mean doubtful.
//!
//! To add a check, give it a code and advice in [`Check`], implement [`Detector`], and list it in [`Checker::new`].

mod answers;
mod detector;
mod exec;
mod lists;
mod numbers;
mod recorded;

pub(crate) use detector::Detector;
pub(crate) use exec::try_empty_output;

use crate::model::evaluator::Evaluator;
use crate::model::run::{Check, Row, Summary};

/// Runs every detector that applies to a run's judges.
pub(crate) struct Checker(Vec<Box<dyn Detector>>);

impl Checker {
    pub(crate) fn new(evaluator: &Evaluator) -> Self {
        let is_exact = evaluator
            .definitions()
            .all(|(_, definition)| definition["builtin"].as_str().is_some_and(|spec| spec.starts_with("exact")));
        let mut detectors: Vec<Box<dyn Detector>> = vec![
            Box::new(answers::Ambiguous::new(evaluator)),
            Box::new(answers::NoAnswer::new(is_exact)),
            Box::<answers::CutShort>::default(),
        ];
        if is_exact {
            detectors.push(Box::<numbers::SameNumber>::default());
        }
        if !evaluator.repeats_recorded_scores() {
            detectors.push(Box::<recorded::RecordedDiffers>::default());
        }
        let mut builtins = evaluator.definitions().filter_map(|(_, definition)| definition["builtin"].as_str());
        // A command or a model may well expect a list, and `json` compares lists as values.
        if builtins.any(|spec| !["json", "field", "labels"].iter().any(|name| spec.starts_with(name))) {
            detectors.extend([Box::<lists::OutputIsList>::default() as _, Box::<lists::TargetIsList>::default() as _]);
        }
        detectors.extend(exec::detectors(evaluator));
        Self(detectors)
    }

    pub(crate) fn push(&mut self, row: &Row) {
        self.0.iter_mut().for_each(|detector| detector.push(row));
    }

    /// Whether `row` is one of the cells of `check`, which its run raised.
    pub(crate) fn concerns(&mut self, check: &Check, row: &Row) -> bool {
        let cells = |checker: &Self| checker.0.iter().filter_map(|detector| detector.cells_of(check)).sum::<u64>();
        let before = cells(self);
        self.push(row);
        cells(self) > before
    }

    pub(crate) fn finish(self, summary: &Summary) -> Vec<Check> {
        self.0.into_iter().filter_map(|detector| detector.finish(summary)).collect()
    }
}

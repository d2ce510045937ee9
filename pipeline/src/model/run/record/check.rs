//! Checks: the findings that make a run's mean doubtful.

use serde::{Deserialize, Serialize};

use crate::base::Remedy;

/// A finding that makes a run's mean doubtful, such as many outputs without an answer.
///
/// A run records its checks when it is scored. They are not part of any digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// What was found: one of the constants of this type, or a code that a later release added.
    pub code: String,
    /// How many cells it concerns.
    pub cells: u64,
    /// What was found, in a sentence.
    pub message: String,
    /// The mean that the run would have if the other marked answer were taken. Only `ambiguous-answer` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_if: Option<f64>,
    /// The value to give the option that mends it, such as `first`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) suggested: Option<String>,
    /// One of the cells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<CheckExample>,
}

/// A cell that shows what a [`Check`] found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckExample {
    /// The id of the case.
    pub case: String,
    /// The rep.
    pub rep: u32,
    /// What to notice in it. It completes a sentence that starts with the case, such as `ends with "so the"`.
    pub detail: String,
}

impl Check {
    /// Outputs state several different answers, and which one is taken matters to the mean.
    pub const AMBIGUOUS_ANSWER: &str = "ambiguous-answer";
    /// A large share of the outputs has no answer.
    pub const NO_ANSWER: &str = "no-answer";
    /// Outputs ended at a token limit, or inside their reasoning.
    pub const CUT_SHORT: &str = "cut-short";
    /// The scores that were imported with the outputs disagree with ours.
    pub const RECORDED_SCORE_DIFFERS: &str = "recorded-score-differs";
    /// An `exec` judge passes an empty output, so its tests may never run.
    pub const JUDGE_PASSES_EMPTY: &str = "judge-passes-empty";
    /// Many failures of an `exec` judge end in one error that points at the environment, such as a missing module.
    pub const SAME_FAILURE: &str = "same-failure";
    /// Cells ran out of time in an `exec` judge.
    pub const TIMEOUTS: &str = "timeouts";
    /// Outputs are lists of samples, and each list was judged as one output.
    pub const OUTPUT_IS_LIST: &str = "output-is-list";
    /// Targets are lists written as text, and each was taken for one answer.
    pub const TARGET_IS_LIST: &str = "target-is-list";
    /// Cells failed an exact match although the answer and the target are the same number, such as `7` and `7.0`.
    pub const SAME_NUMBER: &str = "same-number";

    pub(crate) fn new(code: &str, cells: u64, message: String, example: Option<CheckExample>) -> Self {
        Self { code: code.to_owned(), cells, message, mean_if: None, suggested: None, example }
    }

    /// What to do about it, as a sentence without its full stop, and the options that do it.
    pub fn advice(&self) -> Option<(&'static str, Vec<Remedy>)> {
        let option = |name, usual| Remedy::option(name).value(self.suggested.as_deref().unwrap_or(usual));
        Some(match self.code.as_str() {
            Self::AMBIGUOUS_ANSWER => (
                "Read the example, then choose the answer that counts or cut off the text that should not",
                vec![option("answer", "first"), Remedy::option("stop").value("TEXT")],
            ),
            Self::NO_ANSWER => {
                ("If the answers are there, give a pattern that finds them", vec![option("extract", "REGEX")])
            }
            Self::CUT_SHORT => (
                "Generate them again with a higher token limit, or judge the unfinished reasoning too",
                vec![Remedy::option("keep_reasoning")],
            ),
            Self::RECORDED_SCORE_DIFFERS => (
                "Read the example to see which is right; the recorded scores can be used as they are",
                vec![option("judge", "field:score")],
            ),
            Self::JUDGE_PASSES_EMPTY => ("make sure that the tests are called, and not only defined", Vec::new()),
            Self::SAME_FAILURE => (
                "install what is missing, or list its path under `read` in the judge's file, and score again",
                Vec::new(),
            ),
            Self::TIMEOUTS => ("raise `timeout` in the judge's file, unless these programs never end", Vec::new()),
            Self::OUTPUT_IS_LIST => {
                let parsed = self.suggested.as_ref().map(|field| Remedy::option("parse").value(field).with("explode"));
                ("Import each sample as a rep of its own", vec![parsed.unwrap_or(Remedy::option("explode"))])
            }
            Self::TARGET_IS_LIST => ("Read the target's field as a list", vec![option("parse", "target")]),
            Self::SAME_NUMBER => ("Compare them as numbers", vec![option("judge", "numeric")]),
            _ => return None,
        })
    }

    /// The message, the example and the advice as one text. `spell` writes a remedy as the front end's own option.
    pub fn describe(&self, spell: impl Fn(&Remedy) -> String) -> String {
        let mut text = self.message.clone();
        if let Some(CheckExample { case, detail, .. }) = &self.example {
            text += &format!(". For example, case {case} {detail}");
        }
        if let Some((advice, remedies)) = self.advice() {
            text += &format!(". {advice}");
            text.extend(
                (!remedies.is_empty())
                    .then(|| format!(": {}", Vec::from_iter(remedies.iter().map(spell)).join(" or "))),
            );
        }
        text
    }
}

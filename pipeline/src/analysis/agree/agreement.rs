//! What is reported about two sets of scores for the same cells.

use serde::Serialize;

use crate::base::json;
use crate::pure::stats::{Alpha, CorrectedMean, Kappa, RatingTable};

/// With more different scores than this, the confusion table has ranges.
const MAX_LEVELS: usize = 11;
const RANGES: usize = 5;

/// How to measure agreement.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AgreeOptions {
    /// How many of the worst disagreements to list: 10 by default.
    pub max_disagreements: usize,
    /// The field that tells which cases are related, for the corrected mean: `unit` by default, and `id` for none.
    pub unit: Option<String>,
}

impl Default for AgreeOptions {
    fn default() -> Self {
        Self { max_disagreements: 10, unit: None }
    }
}

/// How two judges, or a judge and people, agree on the cells that both have scored.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Agreement {
    /// How many cells both have scored.
    pub n: u64,
    /// The share of those with equal scores.
    pub agreement: f64,
    /// The first one's mean on those cells.
    pub first_mean: f64,
    /// The second one's.
    pub second_mean: f64,
    /// Some score is neither 0 nor 1, so the rank correlation and the weighted kappas say more than plain kappa.
    pub graded: bool,
    /// Cohen's kappa. `None` if both always give the same single score.
    pub kappa: Option<f64>,
    /// Its standard error, and its weighted forms.
    pub kappa_details: Option<Kappa>,
    /// Krippendorff's alpha.
    pub alpha: Option<Alpha>,
    /// Spearman's rho. `None` if either always gives the same score.
    pub spearman: Option<f64>,
    /// Its two-sided p-value.
    pub spearman_p_value: Option<f64>,
    /// How often each pair of scores occurs.
    pub confusion: Confusion,
    /// The cells with the largest differences, largest first.
    pub disagreements: Vec<Disagreement>,
    /// The first one's mean corrected by the second's scores, if those are a sample and it looks random.
    pub corrected_mean: Option<CorrectedMean>,
}

/// A table of counts, with a row for each score of the first judge and a column for each of the second.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The scores or, if there are more than 11 different ones, five equal ranges.
    pub levels: Vec<String>,
    /// The rows.
    pub counts: Vec<Vec<u64>>,
}

/// A cell that got two different scores.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Disagreement {
    /// The id of the case.
    pub id: String,
    /// The rep.
    pub rep: u32,
    /// The first judge's score.
    pub first: f64,
    /// The second's.
    pub second: f64,
    /// The start of the target.
    pub target: Option<String>,
    /// The start of the output.
    pub output: String,
}

impl Confusion {
    /// `table` is not empty.
    pub(super) fn of(table: &RatingTable) -> Self {
        let mut scores: Vec<_> = table.counts().flat_map(|(scores, _)| scores).collect();
        scores.sort_unstable_by(f64::total_cmp);
        scores.dedup();
        let spell = |score: f64| json::rounded(score, 4);
        let levels: Vec<_> = if scores.len() <= MAX_LEVELS {
            scores.iter().copied().map(spell).collect()
        } else {
            let (least, most) = (scores[0], scores[scores.len() - 1]);
            let between = |share: f64| least * (1.0 - share) + most * share;
            let bound = |index: usize| between(index as f64 / RANGES as f64);
            scores = (0..RANGES).map(bound).collect();
            (0..RANGES).map(|index| format!("{} to {}", spell(bound(index)), spell(bound(index + 1)))).collect()
        };
        let mut counts = vec![vec![0; levels.len()]; levels.len()];
        for (pair, count) in table.counts() {
            let [row, column] = pair.map(|score| scores.partition_point(|start| *start <= score).saturating_sub(1));
            counts[row][column] += count;
        }
        Self { levels, counts }
    }
}

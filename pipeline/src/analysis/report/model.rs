//! What a report holds.

use std::collections::BTreeMap;

use evalvault_cas::Digest;
use serde::Serialize;

use super::examples::Examples;
use crate::analysis::scores::ScoreInterval;
use crate::analysis::slice::Slice;
use crate::model::run::{Check, Subset};

/// Runs side by side. Its intervals and tests are at 95% confidence.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// A leaderboard for each task and set of judges.
    pub boards: Vec<Leaderboard>,
    /// Models against tasks, if the names are like `model/task`.
    pub pivot: Option<Pivot>,
    /// Caveats about the whole report. A caller may add its own, such as the notes of a selection.
    pub notes: Vec<String>,
    /// The field that the runs are sliced by.
    pub by: Option<String>,
}

/// One leaderboard.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Leaderboard {
    /// The task, which is the part of its runs' names after the last `/`, in a report with a [`Pivot`].
    pub task: Option<String>,
    /// The judges, if the task has other leaderboards with other judges.
    pub judged_by: Option<String>,
    /// Complete runs from best to worst, then incomplete ones.
    pub entries: Vec<Entry>,
    /// The dimensions that some entry has: the first 12 by name.
    pub dimensions: Vec<String>,
    /// Caveats for the reader, such as what was left out.
    pub notes: Vec<String>,
    /// What makes a mean doubtful: why a run is incomplete, its checks, its subset and its corrections by hand.
    pub warnings: Vec<String>,
    /// Every slice that some entry has, in natural order.
    pub slices: Vec<String>,
    pub(super) pairs: Vec<Pair>,
    #[serde(skip)]
    pub(super) examples: Examples,
}

/// One run on a leaderboard.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Entry {
    /// Its place, from 1. An incomplete run has none.
    pub rank: Option<usize>,
    /// The candidate's name, and the start of the run's digest if another run has that name too.
    pub candidate: String,
    /// The run's digest.
    pub run: Digest,
    /// Its receipt, if it is complete.
    pub receipt: Option<Digest>,
    /// The names of its judges.
    pub judges: Vec<String>,
    /// Its score.
    #[serde(flatten)]
    pub figure: ScoreInterval,
    /// How many scored cells held no answer.
    pub no_answer: u64,
    /// The mean on each dimension, that from each judge if there are several, and figures such as `corpus bleu`.
    pub dimensions: BTreeMap<String, f64>,
    /// What generating the outputs cost, if the cost of every one is known.
    pub cost_usd: Option<f64>,
    /// Some of that cost is an estimate.
    pub cost_estimated: bool,
    /// The ranks that it is significantly ahead of.
    pub beats: Vec<usize>,
    /// How its cases were cut down, if it is on only a part of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subset: Option<Subset>,
    /// How many units its cases make, if some share one. Its mean and interval are then over units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<u64>,
    /// What the run found doubtful about its own mean.
    pub checks: Vec<Check>,
    /// How many of its cells were corrected by hand.
    pub corrected: u64,
    /// Its slices, in the order of the leaderboard's. A slice that it lacks is `None`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<Option<Slice>>,
}

/// A paired test of the run at rank `first` less the run at rank `second`.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Pair {
    pub(super) first: usize,
    pub(super) second: usize,
    pub(super) delta: f64,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) significant: bool,
}

impl Pair {
    pub(super) fn reversed(self) -> Self {
        Self { first: self.second, second: self.first, delta: -self.delta, low: -self.high, high: -self.low, ..self }
    }
}

/// Models against tasks.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Pivot {
    /// The tasks, in natural order.
    pub tasks: Vec<String>,
    /// Checkpoints in natural order. Other models from best to worst, then those that lack a task or a cell.
    pub models: Vec<Model>,
    /// Most of the models' names differ only in a number, as `step8000` and `step16000` do.
    pub checkpoints: bool,
}

/// One row of a [`Pivot`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Model {
    /// The part of the names before the last `/`.
    pub model: String,
    /// The mean of the tasks' means, if it has them all.
    #[serde(flatten)]
    pub figure: ScoreInterval,
    /// Its score on each task that it was run on.
    pub tasks: Vec<Option<ScoreInterval>>,
    /// The codes of the checks that any of its runs has.
    pub checks: Vec<String>,
    /// How many of its cells were corrected by hand.
    pub corrected: u64,
    /// Some of its runs are on only a part of their cases.
    pub subset: bool,
}

//! Counts the failures and flips of some runs, and chooses those to quote.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::report::matrix::{Column, ScoreMatrix};
use crate::analysis::scores::Failures;
use crate::base::Result;
use crate::model::run::Status;

/// The page lists the ids of this many cases that it leaves out, so that a search for one can say so.
const MAX_LEFT_OUT_IDS: usize = 20_000;

/// A case that some run does not pass.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pick {
    /// Which case it is, in table order.
    pub(super) index: u64,
    /// The runs differ on it.
    pub(super) flip: bool,
    /// How its cells fail, in any run.
    pub(super) failures: Failures,
    /// The kind of failure that it was chosen to show.
    pub(super) shows: Option<Status>,
}

/// True counts, over all the cases.
#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct Counts {
    total: u64,
    flips: u64,
    failures: u64,
    /// What the page's filters would match: for each status that occurs, and for any under the empty name.
    statuses: BTreeMap<String, Matches>,
}

#[derive(Debug, Clone, Serialize)]
struct Matches {
    /// Cases on which the runs fail alike.
    alike: u64,
    /// Cases that are worse in the run of the row than in that of the column. The last of each stands for any run.
    worse: Vec<Vec<u64>>,
}

pub(super) struct Choice {
    pub(super) counts: Counts,
    /// In table order.
    pub(super) picks: Vec<Pick>,
    /// How many failures and flips are not among them, and the indexes of the first.
    pub(super) left_out: (u64, Vec<u64>),
}

/// Chooses about `room` cases. Half of it is shared among the kinds of failure, so that a rare kind is not crowded out,
/// and the rest between flips and other failures. Within each, the first by id are taken. It blocks on a file.
pub(super) fn choose(matrix: &ScoreMatrix, columns: &[Column], room: usize) -> Result<Choice> {
    let (mut counts, mut first, share) = (Counts::default(), Vec::new(), (room / 2 / Failures::KINDS.len()).max(1));
    let mut matches = vec![Matches::new(columns.len()); Failures::KINDS.len() + 1];
    let (mut by_kind, mut flips, mut alike) = (Failures::KINDS.map(|_| Vec::new()), Vec::new(), Vec::new());
    let lists = columns.iter().map(|column| &column.by_case).chain(columns.iter().map(|column| &column.failures));
    matrix.zip(&Vec::from_iter(lists), |values| {
        let (scores, failures) = values.split_at(columns.len());
        let failures = failures.iter().flatten().map(|bits| Failures::from_number(*bits)).collect::<Failures>();
        let flip = scores.iter().any(|score| Some(score) != scores.first());
        let pick = Pick { index: counts.total, flip, failures, shows: None };
        counts.total += 1;
        if !flip && failures.is_empty() {
            return;
        }
        let keep = |kept: &mut Vec<Pick>, room, pick| kept.extend((kept.len() < room).then_some(pick));
        keep(if flip { &mut flips } else { &mut alike }, room, pick);
        keep(&mut first, MAX_LEFT_OUT_IDS + room, pick);
        *(if flip { &mut counts.flips } else { &mut counts.failures }) += 1;
        matches[Failures::KINDS.len()].add(scores, flip);
        for (index, kind) in Failures::KINDS.into_iter().enumerate().filter(|(_, kind)| failures.has(*kind)) {
            matches[index].add(scores, flip);
            keep(&mut by_kind[index], share, Pick { shows: Some(kind), ..pick });
        }
    })?;
    let names = Failures::KINDS.map(Failures::name).into_iter().chain([String::new()]);
    counts.statuses = names.zip(matches).filter(|(name, it)| name.is_empty() || !it.is_empty()).collect();

    // Of two kinds that chose one case, the later counts. Wrong answers come first, and are seldom rare.
    let mut picks = BTreeMap::from_iter(by_kind.concat().into_iter().map(|pick| (pick.index, pick)));
    let in_turn = (0..room).flat_map(|place| flips.get(place).into_iter().chain(alike.get(place)));
    for pick in in_turn {
        if picks.len() < room {
            picks.entry(pick.index).or_insert(*pick);
        }
    }
    let left_out = first.iter().map(|pick| pick.index).filter(|index| !picks.contains_key(index));
    let left_out = (counts.flips + counts.failures - picks.len() as u64, left_out.collect());
    Ok(Choice { counts, picks: picks.into_values().collect(), left_out })
}

impl Matches {
    fn new(runs: usize) -> Self {
        Self { alike: 0, worse: vec![vec![0; runs + 1]; runs + 1] }
    }

    fn is_empty(&self) -> bool {
        self.alike == 0 && self.worse.iter().flatten().all(|count| *count == 0)
    }

    /// A missing score ranks below all others.
    fn add(&mut self, scores: &[Option<f64>], flip: bool) {
        if !flip {
            self.alike += 1;
            return;
        }
        let ranks = || scores.iter().map(|score| score.unwrap_or(f64::NEG_INFINITY));
        let (least, most) = (ranks().reduce(f64::min), ranks().reduce(f64::max));
        for (row, low) in self.worse.iter_mut().zip(ranks().chain(least)) {
            row.iter_mut().zip(ranks().chain(most)).for_each(|(count, high)| *count += u64::from(low < high));
        }
    }
}

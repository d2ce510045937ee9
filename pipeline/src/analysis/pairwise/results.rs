//! Turns the verdicts of a pairwise judge into win rates and measures of its bias.

use std::collections::BTreeMap;

use evalvault_cas::Digest;
use serde::Serialize;

use super::matchups::{Matchup, Matchups};
use super::ratings::{Rating, ratings};
use crate::analysis::scores::UnitField;
use crate::base::{Error, Result, json};
use crate::model::case::{parse_stored, the_case};
use crate::model::run::{Row, Run};
use crate::pure::stats::{Games, Moments, Sample, TIE};

/// What a pairwise judge found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PairwiseResults {
    /// Each pair.
    pub pairs: Vec<PairResult>,
    /// With three or more candidates, their ratings from best to worst.
    pub ratings: Vec<Rating>,
}

/// Two candidates head to head. Only cases with a verdict in both orders count.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PairResult {
    /// The first candidate's name.
    pub a: String,
    /// The second's.
    pub b: String,
    /// The mean over both orders of 1 for a win of `a`, 0.5 for a tie and 0 for a loss.
    pub win_rate: Option<f64>,
    /// Its standard error, over cases or their units.
    pub stderr: Option<f64>,
    /// The lower end of its 95% interval.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
    /// The share of cases on which both orders give the same winner, or both a tie. Each rep counts as a case here.
    pub consistency: Option<f64>,
    /// Of the verdicts that name a winner, the share that name the output shown first. Without bias it is 0.5.
    pub first_position_rate: Option<f64>,
    /// Of those with outputs of different lengths, the share that name the longer output.
    pub longer_output_rate: Option<f64>,
    /// How many cases count.
    pub cases: u64,
    /// How many pairs of outputs lack a verdict in one order or both, through an error or a limit.
    pub unjudged: u64,
    /// How many cases lack an output from one candidate or both.
    pub left_out: u64,
    /// The digest of the run.
    pub run: Option<Digest>,
    /// Its receipt, if it is complete.
    pub receipt: Option<Digest>,
}

/// A unit's name, or the id of a case that has none.
type UnitKey = (bool, String);

impl Matchups {
    /// The results, given the runs of [`candidates`](Self::candidates) in their order. Later runs may be absent.
    ///
    /// Related cases are averaged within the field `unit`, or the default one. Memory grows by 32 bytes for each pair
    /// and case.
    pub async fn results(&self, runs: &[Run], unit: Option<&str>) -> Result<PairwiseResults> {
        let (mut pairs, mut games) = (Vec::new(), BTreeMap::<UnitKey, Vec<Games>>::new());
        for ((matchup, candidate), run) in self.pairs.iter().zip(self.candidates()).zip(runs) {
            if run.candidate() != candidate.digest() {
                return Err(Error::invalid(format!("the run {} is not of {}", run.digest().short(), candidate.name())));
            }
            let Matchup { a, b, left_out } = *matchup;
            let (counts, mut sample) =
                (Counts::of(run, unit).await.map_err(|it| it.at(run.name()))?, Sample::default());
            for (unit, cases) in counts.units {
                let a_wins = cases.mean().unwrap_or_default();
                sample.push(a_wins);
                games.entry(unit).or_default().push(Games { a, b, a_wins, b_wins: 1.0 - a_wins });
            }
            let (low, high) = sample.interval().unzip();
            pairs.push(PairResult {
                a: self.names[a].clone(),
                b: self.names[b].clone(),
                win_rate: sample.moments.mean(),
                stderr: sample.moments.stderr(),
                low,
                high,
                consistency: counts.consistent.mean(),
                first_position_rate: counts.first_won.mean(),
                longer_output_rate: counts.longer_won.mean(),
                cases: counts.cases,
                unjudged: counts.unjudged,
                left_out,
                run: Some(run.digest()),
                receipt: run.receipt().map(|receipt| receipt.digest()),
            });
        }
        let games = Vec::from_iter(games.into_values());
        Ok(PairwiseResults {
            pairs,
            ratings: if self.names.len() > 2 { ratings(&self.names, &games) } else { Vec::new() },
        })
    }
}

#[derive(Default)]
struct Counts {
    /// The win rate of `a` on each case, by unit.
    units: BTreeMap<UnitKey, Moments>,
    consistent: Moments,
    first_won: Moments,
    longer_won: Moments,
    cases: u64,
    unjudged: u64,
}

impl Counts {
    async fn of(run: &Run, unit: Option<&str>) -> Result<Self> {
        let (mut counts, mut unit, mut rows) = (Self::default(), UnitField::new(unit), run.rows().await?);
        let (reps, mut case) = (run.scored_candidate().await?.reps(), Moments::default());
        let mut key = UnitKey::default();
        while let (Some(straight), Some(swapped)) = (rows.next().await?, rows.next().await?) {
            if straight.rep == 0 {
                key = unit.of(&straight)?.map_or_else(|| (false, straight.case.id.clone()), |unit| (true, unit));
            }
            case.extend(counts.push(&straight, &swapped)?);
            if swapped.rep + 1 == reps
                && let Some(win_rate) = std::mem::take(&mut case).mean()
            {
                counts.cases += 1;
                counts.units.entry(std::mem::take(&mut key)).or_default().push(win_rate);
            }
        }
        unit.check_found().map(|()| counts)
    }

    /// Counts one pair of outputs, and returns how far `a` won it.
    fn push(&mut self, straight: &Row, swapped: &Row) -> Result<Option<f64>> {
        let Some(cell) = &straight.cell else { return Ok(None) };
        let (Some(first), Some(second)) = (preference(straight)?, preference(swapped)?) else {
            self.unjudged += 1;
            return Ok(None);
        };
        let outputs = parse_stored(&cell.output)?;
        let [a, b] = ["a", "b"].map(|side| json::as_text(&outputs[side]).chars().count());
        // `Some(true)` if the output shown first won.
        let winners = [first, second].map(|score| ((score - 0.5).abs() >= TIE).then_some(score > 0.5));
        self.consistent.push(f64::from(winners[0] == winners[1].map(|first_won| !first_won)));
        for (first_won, first_is_longer) in winners.into_iter().zip([a > b, b > a]) {
            self.first_won.extend(first_won.map(f64::from));
            self.longer_won.extend(first_won.filter(|_| a != b).map(|won| f64::from(won == first_is_longer)));
        }
        Ok(Some((first + 1.0 - second) / 2.0))
    }
}

/// The judge's score for the output that was shown first. An error never counts, since 0 would be a win for the other.
fn preference(row: &Row) -> Result<Option<f64>> {
    match row.score().filter(|_| row.verdicts.iter().flatten().all(|verdict| verdict.is_grade())) {
        Some(score) if !(0.0..=1.0).contains(&score) => {
            let message = format!("the judge gave {score} for {}", the_case(&row.case.id));
            Err(Error::invalid(message)
                .with_hint("a pairwise judge gives 1 if `a` is better, 0 if `b` is, and 0.5 for a tie"))
        }
        score => Ok(score),
    }
}

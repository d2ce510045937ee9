//! Pairs two runs by case, and decides on the whole and on each slice.

use std::cmp::Ordering;

use super::eligible;
use super::options::{CompareOptions, Guard};
use super::outcome::{Guarded, Outcome};
use crate::analysis::scores::{CaseScore, CaseScores, Dimension, Groups, Totals, WHOLE, inputs_differ, target_text};
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result, json, task};
use crate::model::case::{Case, the_case};
use crate::model::run::Run;
use crate::pure::stats::{Moments, Pairs, TIE};

const MAX_QUOTED_CHARS: usize = 80;

/// Each slice is an outcome in the stored decision.
const MAX_SLICES: usize = 1000;

/// Two runs to compare.
pub(super) struct RunPair {
    pub(super) baseline: Run,
    pub(super) candidate: Run,
    /// The name of the candidate's suite, and the task.
    pub(super) task: Option<(String, String)>,
}

/// Takes the pairs one at a time, so that memory does not grow with their number.
///
/// Without `by_unit` every case stands alone, as in the decisions of release 0.1.0. Also returns whether any case had
/// a unit.
#[boxed]
pub(super) async fn outcomes(
    pairs: &[RunPair],
    options: &CompareOptions,
    by_unit: bool,
) -> Result<(Vec<Outcome>, bool)> {
    options.check_ranges()?;
    pairs.iter().try_for_each(|pair| eligible::check(&pair.baseline, &pair.candidate, options))?;
    let (mut outcomes, mut has_units) = (Vec::new(), false);
    for pair in pairs {
        let pairing = Pairing { pair, options, unit: if by_unit { options.unit.as_deref() } else { Some("id") } };
        let (groups, left_out) = pairing.read().await?;
        has_units |= groups.has_units();
        let (whole, slices) = groups.finish().await?;
        outcomes.push(Outcome {
            left_out: options.common.then_some(left_out),
            ..pairing.decide(whole, pairs.len()).await?
        });
        let tests = pairs.len() * slices.len();
        for (slice, totals) in slices {
            outcomes.push(Outcome { slice: Some(slice), ..pairing.decide(totals, tests).await? });
        }
    }
    Ok((outcomes, has_units))
}

struct Pairing<'a> {
    pair: &'a RunPair,
    options: &'a CompareOptions,
    unit: Option<&'a str>,
}

/// Running totals over paired units. The scores of each are the baseline's, the candidate's, and then the difference
/// on each guarded dimension.
#[derive(Clone)]
struct Paired {
    pairs: Pairs,
    means: Vec<Moments>,
    cases: u64,
    wins: u64,
    losses: u64,
    differing_inputs: u64,
}

impl Totals for Paired {
    fn add(&mut self, means: &[Option<f64>], cases: u64) {
        let [Some(old), Some(new), ..] = *means else { return };
        self.pairs.push(old, new);
        self.means.iter_mut().zip(means).for_each(|(all, mean)| all.extend(*mean));
        self.cases += cases;
        self.wins += u64::from(new - old >= TIE);
        self.losses += u64::from(old - new >= TIE);
    }
}

impl Pairing<'_> {
    /// Decides with the confidence corrected for this many `tests`.
    async fn decide(&self, totals: Paired, tests: usize) -> Result<Outcome> {
        let Paired { pairs, means, cases, wins, losses, differing_inputs } = totals;
        let mut decision = task::blocking(move || Ok(pairs.decide_among(tests))).await?;
        let means: Vec<_> = means.iter().map(|it| it.mean().unwrap_or_default()).collect();
        let guard = |(guard, &delta): (&Guard, &f64)| Guarded {
            dimension: guard.dimension.clone(),
            delta,
            blocks: falls_past(delta, guard.max_drop),
        };
        let guards: Vec<_> = self.options.guards.iter().zip(&means[2..]).map(guard).collect();
        let figures = [decision.delta, decision.low, decision.high].into_iter();
        let figures = figures.chain(decision.bootstrap.iter().flat_map(|it| [it.mean, it.median]));
        if !figures.chain(guards.iter().map(|guard| guard.delta)).all(f64::is_finite) {
            return Err(self.refusal("have scores too large to subtract"));
        }
        let blocked = guards.iter().any(|guard| guard.blocks);
        decision.promote &= !blocked;
        let within = |drop| !blocked && !falls_past(means[1] - means[0], drop);
        let (RunPair { baseline, candidate, .. }, (suite, task)) = (self.pair, self.pair.task.clone().unzip());
        Ok(Outcome {
            baseline: baseline.name().to_owned(),
            baseline_run: baseline.digest(),
            baseline_mean: means[0],
            candidate: candidate.name().to_owned(),
            run: candidate.digest(),
            mean: means[1],
            suite,
            task,
            slice: None,
            cases: (cases > decision.n).then_some(cases),
            left_out: None,
            wins,
            losses,
            differing_inputs,
            passed: self.options.max_drop.map_or(decision.promote, within),
            decision,
            guards,
        })
    }

    /// Reads both runs. Also returns how many cases were left out because only one run has them.
    async fn read(&self) -> Result<(Groups<Paired>, u64)> {
        let RunPair { baseline, candidate, .. } = self.pair;
        let (pairs, means) = (Pairs::new(self.options.rule), vec![Moments::default(); 2 + self.options.guards.len()]);
        let empty = Paired { pairs, means, cases: 0, wins: 0, losses: 0, differing_inputs: 0 };
        let mut groups = Groups::new(empty, MAX_SLICES, &baseline.archive.scratch);
        groups.totals(WHOLE).pairs.reserve(baseline.summary().cases);

        let (mut old, mut new) = (self.cases(baseline).await?, self.cases(candidate).await?);
        let (mut before, mut after, mut paired, mut left_out) = (old.next().await?, new.next().await?, 0, 0);
        loop {
            let order = match (&before, &after) {
                (Some(before), Some(after)) => json::utf16_cmp(&before.case().id, &after.case().id),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => break,
            };
            match (before.as_ref().filter(|_| order.is_le()), after.as_ref().filter(|_| order.is_ge())) {
                (Some(before), Some(after)) if before.score().and(after.score()).is_some() => {
                    self.add(&mut groups, before, after).map(|()| paired += 1)?;
                }
                _ if self.options.common => left_out += 1,
                (Some(extra), None) => return Err(self.only_in(baseline, extra.case())),
                (None, Some(extra)) => return Err(self.only_in(candidate, extra.case())),
                _ => return Err(Error::corrupt("a run that claims to be complete has a case without a score")),
            }
            if order.is_le() {
                before = old.next().await?;
            }
            if order.is_ge() {
                after = new.next().await?;
            }
        }
        // One of the runs is enough to say which unit and slice a case is in.
        old.check_fields().or_else(|error| new.check_fields().map_err(|_| error.at(baseline.name())))?;
        if paired == 0 { Err(self.refusal("have no scored case in common")) } else { Ok((groups, left_out)) }
    }

    async fn cases(&self, run: &Run) -> Result<CaseScores> {
        let mut cases = CaseScores::new(run).await?.grouped(self.unit, self.options.by.as_deref());
        let guarded = self.options.guards.iter().map(|guard| Dimension::named(run, &guard.dimension));
        cases.dimensions = guarded.collect::<Result<_>>()?;
        Ok(cases)
    }

    fn add(&self, groups: &mut Groups<Paired>, before: &CaseScore, after: &CaseScore) -> Result<()> {
        self.check_same_target(before.case(), after.case())?;
        let mut scores = vec![before.score(), after.score()];
        for (guard, (old, new)) in self.options.guards.iter().zip(before.dimensions.iter().zip(&after.dimensions)) {
            // Skipping such a case would let a candidate pass a guard by not being scored on its dimension.
            if old.is_some() != new.is_some() {
                let (dimension, case) = (&guard.dimension, the_case(&after.case().id));
                return Err(self.refusal(format_args!("cannot be held to `{dimension}`: only one has it for {case}")));
            }
            scores.push(old.zip(*new).map(|(old, new)| new - old));
        }
        let (unit, differs) =
            (before.unit.as_ref().or(after.unit.as_ref()), inputs_differ(before.case(), after.case())?);
        let push = |groups: &mut Groups<Paired>, group| {
            groups.totals(group).differing_inputs += u64::from(differs);
            groups.push(group, unit.map(String::as_str), &scores)
        };
        push(groups, WHOLE)?;
        let sliced = if before.has_slice() { before } else { after };
        for (slice, reps) in &sliced.slices {
            if reps.scores.count() < sliced.reps.scores.count() {
                let case = the_case(&after.case().id);
                return Err(
                    self.refusal(format_args!("are paired by case, but the reps of {case} are in several slices"))
                );
            }
            groups.of_slice(slice).and_then(|group| push(groups, group))?;
        }
        Ok(())
    }

    fn check_same_target(&self, before: &Case, after: &Case) -> Result<()> {
        if target_text(before) == target_text(after) {
            return Ok(());
        }
        let [old, new] = [before, after].map(|case| String::from_utf8_lossy(case.target.as_deref().unwrap_or(b"none")));
        let [old, new] = [&old, &new].map(|target| json::clip(target, MAX_QUOTED_CHARS));
        Err(self
            .refusal(format_args!("have different targets for {}: {old} and {new}", the_case(&after.id)))
            .with_hint("score both against one file of cases; if the ids are row numbers, name a real id field")
            .with_remedy(Remedy::operation("score").with("cases").with("id")))
    }

    fn only_in(&self, run: &Run, case: &Case) -> Error {
        self.refusal(format_args!("have different case ids: only {} has {}", run.name(), the_case(&case.id)))
            .with_hint("run both on the same cases, or use the cases that both have")
            .with_options(&["common"])
    }

    fn refusal(&self, why: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{} and {} {why}", self.pair.baseline.name(), self.pair.candidate.name()))
    }
}

/// Whether a change is a fall of more than `allowed`, and not just by rounding.
pub(super) fn falls_past(change: f64, allowed: f64) -> bool {
    change < -allowed - TIE
}

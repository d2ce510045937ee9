//! Compares runs or suites, and stores the decision.

use super::comparison::{Comparison, ComparisonRecord};
use super::options::CompareOptions;
use super::outcome::Outcome;
use super::pairing::{self, RunPair};
use super::reason::reason;
use crate::analysis::select::{Suite, align_versions};
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::run::Run;
use crate::storage::record::Record;
use crate::storage::{Vault, sets};

impl Vault {
    /// Pairs each candidate with the baseline by case, decides, and stores the decision with links to the runs.
    ///
    /// Runs that are incomplete, or that differ in judges, case ids or targets, are refused unless `options` allow it.
    /// A run that only has an older version of a built-in judge is scored again first, with a warning. On return the
    /// decision is durable.
    pub async fn compare(&self, baseline: &Run, candidates: &[Run], options: &CompareOptions) -> Result<Comparison> {
        compare(self, baseline, candidates, options).await
    }

    /// As [`compare`](Self::compare), for each task of `baseline`. The confidence holds for all the tasks together.
    ///
    /// A suite that lacks one of the baseline's tasks is refused, unless [`CompareOptions::common`] is set.
    pub async fn compare_suites(
        &self,
        baseline: &Suite,
        suites: &[Suite],
        options: &CompareOptions,
    ) -> Result<Comparison> {
        options.check()?;
        suites.iter().try_for_each(|suite| check_tasks(baseline, suite, options))?;
        let mut pairs = Vec::new();
        for (task, run) in &baseline.tasks {
            let others =
                suites.iter().filter_map(|suite| Some((suite.run_of(task)?, (suite.name.clone(), task.clone()))));
            let (candidates, tasks): (Vec<_>, Vec<_>) = others.map(|(run, task)| (run.clone(), task)).unzip();
            let of_task = pair(self, run, &candidates, options).await?.into_iter().zip(tasks);
            pairs.extend(of_task.map(|(pair, task)| RunPair { task: Some(task), ..pair }));
        }
        decide(self, &baseline.name, &pairs, options).await
    }
}

#[boxed]
pub(crate) async fn compare(
    vault: &Vault,
    baseline: &Run,
    candidates: &[Run],
    options: &CompareOptions,
) -> Result<Comparison> {
    options.check()?;
    decide(vault, baseline.name(), &pair(vault, baseline, candidates, options).await?, options).await
}

/// The outcome for two runs as they are, and its reason. Nothing is scored again or stored.
pub(crate) async fn preview(baseline: Run, candidate: Run, options: &CompareOptions) -> Result<(Outcome, String)> {
    let (mut outcomes, _) = pairing::outcomes(&[RunPair { baseline, candidate, task: None }], options, true).await?;
    let outcome = outcomes.swap_remove(0);
    let reason = reason(options, &outcome);
    Ok((outcome, reason))
}

fn check_tasks(baseline: &Suite, suite: &Suite, options: &CompareOptions) -> Result<()> {
    let only_in = |one: &Suite, other: &Suite| {
        let tasks = one.tasks.iter().map(|(task, _)| task.as_str()).filter(|task| other.run_of(task).is_none());
        Some(Vec::from_iter(tasks).join(", ")).filter(|it| !it.is_empty()).map(|it| json::clip(&it, 600).into_owned())
    };
    let (old, new) = (&baseline.name, &suite.name);
    if let Some(added) = only_in(suite, baseline) {
        tracing::warn!("{new} has tasks that {old} lacks, which are left out: {added}");
    }
    let Some(lacking) = only_in(baseline, suite) else { return Ok(()) };
    if !options.common || baseline.tasks.iter().all(|(task, _)| suite.run_of(task).is_none()) {
        return Err(Error::invalid(format!("{new} lacks tasks that {old} has: {lacking}"))
            .with_hint("score it on those tasks, or use the tasks that both have")
            .with_options(&["common"]));
    }
    tracing::warn!("{old} has tasks that {new} lacks, which are left out: {lacking}");
    Ok(())
}

#[boxed]
async fn pair(vault: &Vault, baseline: &Run, candidates: &[Run], options: &CompareOptions) -> Result<Vec<RunPair>> {
    let mut runs = [std::slice::from_ref(baseline), candidates].concat();
    if !options.allow_different_judges {
        align_versions(vault, &mut runs).await?.iter().for_each(|note| tracing::warn!("{note}"));
    }
    let baseline = runs.remove(0);
    Ok(runs.into_iter().map(|candidate| RunPair { baseline: baseline.clone(), candidate, task: None }).collect())
}

#[boxed]
async fn decide(vault: &Vault, baseline: &str, pairs: &[RunPair], options: &CompareOptions) -> Result<Comparison> {
    if pairs.is_empty() {
        return Err(Error::invalid(format!("there is no candidate to compare with {baseline}")));
    }
    let (outcomes, by_unit) = pairing::outcomes(pairs, options, true).await?;
    for Outcome { baseline, candidate, differing_inputs, decision, cases, slice, .. } in &outcomes {
        if *differing_inputs > 0 && slice.is_none() {
            let cases = cases.unwrap_or(decision.n);
            tracing::warn!("{candidate} and {baseline} had different inputs in {differing_inputs} of {cases} cases");
        }
    }
    let mut bootstraps = outcomes.iter().filter_map(|outcome| outcome.decision.bootstrap);
    if bootstraps.any(|it| f64::from(it.resamples) * (1.0 - it.confidence) < 2.0) {
        tracing::warn!(options = "resamples", "intervals are too narrow, as this confidence takes more resamples");
    }
    let batch = vault.store.batch().await?;
    let stored = ComparisonRecord::new(pairs, options, by_unit, outcomes).put(&batch).await?;
    batch.add_to_set(sets::COMPARISONS, stored.link).await?;
    batch.commit().await?;
    Ok(Comparison(stored))
}

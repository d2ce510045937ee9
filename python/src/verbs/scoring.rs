//! Importing, scoring and generating.

use std::num::NonZero;

use evalvault_pipeline::Cases;
use evalvault_pipeline::dispatch::{CacheUse, Dispatcher};
use evalvault_pipeline::gather::GatherOptions;
use evalvault_pipeline::generate::GenerateOptions;
use evalvault_pipeline::judge::Judge;
use evalvault_pipeline::score::Plan;
use evalvault_pipeline::split::{Split, SplitOptions};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::args::data::Data;
use crate::args::handles::{CandidateHandle, RunHandle, VaultHandle};
use crate::args::importing::{self, CaseSource, Importing, SurfaceSource};
use crate::args::judging::{self, Callee, Judging, paying};
use crate::args::keywords::Keywords;
use crate::bridge::error::{Error, Result};
use crate::bridge::job::Job;
use crate::bridge::value::Json;

#[pyfunction]
pub(crate) fn import_outputs(vault: &VaultHandle, keywords: Keywords<'_>) -> Result<Vec<CandidateHandle>> {
    let job = Job::new(keywords.py())?;
    let data = Data::list(&keywords.required("data")?, &job.caller)?;
    let importing = Importing::take(&keywords, importing::task(&keywords)?.as_ref(), &job.caller)?;
    keywords.finish()?;
    vault.write(job, async move |vault, caller| {
        let (inputs, stored) = Data::resolve(data, vault).await?;
        if let Some(candidate) = stored.first() {
            return Err(Error::invalid(format_args!("{} is not a file, but a stored candidate", candidate.name())));
        }
        let (candidates, report) = vault.import(inputs, &importing.options(vault, caller).await?).await?;
        caller.report_import(&report);
        Ok(candidates.into_iter().map(CandidateHandle).collect())
    })
}

#[pyfunction]
pub(crate) fn import_cases(vault: &VaultHandle, keywords: Keywords<'_>) -> Result<Json> {
    let job = Job::new(keywords.py())?;
    let mut source = CaseSource::take(&keywords, importing::task(&keywords)?.as_ref(), &job.caller)?;
    source.options.name = keywords.take("name")?;
    keywords.finish()?;
    vault.write(job, async move |vault, caller| Ok(describe(&source.load(vault, caller).await?, json!({}))))
}

#[pyfunction]
pub(crate) fn split(vault: &VaultHandle, keywords: Keywords<'_>) -> Result<Json> {
    let job = Job::new(keywords.py())?;
    let mut options = SplitOptions::default();
    let source = CaseSource::take(&keywords, importing::task(&keywords)?.as_ref(), &job.caller)?;
    keywords.set("ratios", &mut options.ratios)?;
    keywords.set("seed", &mut options.seed)?;
    options.unit = keywords.take("unit")?;
    options.name = keywords.take("name")?;
    options.reassign = keywords.switch("reassign")?;
    keywords.finish()?;
    vault.write(job, async move |vault, caller| {
        let (cases, sizes) = vault.assign_splits(&source.load(vault, caller).await?, &options).await?;
        Ok(describe(&cases, json!(sizes)))
    })
}

fn describe(cases: &Cases, splits: serde_json::Value) -> Json {
    Json(json!({"digest": cases.digest(), "count": cases.count(), "splits": splits}))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Rejudge {
    All,
    Failed,
}

/// The runs or, for a dry run, the plans.
#[derive(IntoPyObject)]
pub(crate) enum Scored {
    Runs(Vec<RunHandle>),
    Plans(Json),
}

#[pyfunction]
pub(crate) fn score(vault: &VaultHandle, keywords: Keywords<'_>) -> Result<Scored> {
    let job = Job::new(keywords.py())?;
    let mut gather = GatherOptions::default();
    let data = Data::list(&keywords.required("data")?, &job.caller)?;
    let judging = Judging::take(&keywords, &job.caller)?;
    if judging.judges.is_empty() {
        return Err(Error::invalid("there is no judge to score with").with_hint("give judge=... or task=..."));
    }
    let importing = Importing::take(&keywords, judging.judges.task.as_ref(), &job.caller)?;
    gather.common = keywords.switch("common")?;
    gather.split = keywords.take("split")?;
    gather.limit = keywords.take("limit")?;
    let mut calls = judging::calls(&keywords)?;
    let rejudge = keywords.take::<Rejudge>("rejudge")?;
    calls.cache = match rejudge {
        Some(_) if calls.cache != CacheUse::Fill => return Err(Error::invalid("give either rejudge or no_cache")),
        Some(Rejudge::All) => CacheUse::RejudgeAll,
        Some(Rejudge::Failed) => CacheUse::RejudgeFailed,
        None => calls.cache,
    };
    let only_one = keywords.switch("_only_one")?;
    let dry_run = keywords.switch("_dry_run")?;
    gather.score_early = !dry_run;
    keywords.finish()?;
    vault.write(job, async move |vault, caller| {
        let vault = &if dry_run { vault.for_dry_run() } else { vault.clone() };
        let mut options = judging.options(vault).await?;
        let (inputs, stored) = Data::resolve(data, vault).await?;
        if importing.maps_rows && !stored.is_empty() {
            return Err(Error::invalid(
                "a stored candidate is scored whole, with the fields that it was imported with",
            )
            .with_hint("leave out the keywords that choose fields and rows, or pass the data itself"));
        }
        gather.import = importing.options(vault, caller).await?;
        let (candidates, report) = vault.gather(inputs, stored, &gather, &mut options).await?;
        caller.report_import(&report);
        if only_one && candidates.len() != 1 {
            return Err(Error::invalid(format_args!(
                "the data holds {} candidates, and score() takes one",
                candidates.len()
            ))
            .with_hint("use score_all()"));
        }
        let dispatcher = options.dispatcher.insert(Dispatcher::new(vault, calls)).clone();
        if dry_run {
            return Ok(Scored::Plans(plans(vault.plan_score(&candidates, &options).await?)));
        }
        let scoring = vault.score_all(&candidates, &options, false);
        let runs = match options.judges.iter().any(Judge::is_paid) {
            true => paying(dispatcher, caller, scoring).await?,
            false => scoring.await?,
        };
        Ok(Scored::Runs(runs.into_iter().map(RunHandle::from).collect()))
    })
}

fn plans(plans: Vec<Plan>) -> Json {
    let describe = |plan: &Plan| {
        let mut described = json!(plan);
        described["cost"] = plan.cost.usd().into();
        described
    };
    Json(plans.iter().map(describe).collect())
}

/// Returns the outputs, their run if there were judges, and the counts of what was generated.
#[pyfunction]
pub(crate) fn generate(
    vault: &VaultHandle,
    keywords: Keywords<'_>,
) -> Result<(CandidateHandle, Option<RunHandle>, Json)> {
    let job = Job::new(keywords.py())?;
    let surface = SurfaceSource::of(&keywords.required("surface")?)?;
    let name = keywords.take::<String>("name")?;
    let runner = Callee::of(&keywords.required("runner")?, &job.caller)?;
    let judging = Judging::take(&keywords, &job.caller)?;
    if keywords.switch("_scored")? && judging.judges.is_empty() {
        return Err(Error::invalid("there is no judge to score with")
            .with_hint("give judge=... or task=..., or use generate()"));
    }
    let source = CaseSource::take(&keywords, judging.judges.task.as_ref(), &job.caller)?;
    let split = keywords.take::<Split>("split")?;
    let limit = keywords.take::<NonZero<u64>>("limit")?;
    let reps = keywords.take("reps")?;
    let resume = keywords.switch("resume")?;
    let calls = judging::calls(&keywords)?;
    keywords.finish()?;
    vault.write(job, async move |vault, caller| {
        let runner = runner.runner().await?;
        let mut score = judging.options(vault).await?;
        let mut cases = source.load(vault, caller).await?;
        if let Some(split) = split {
            cases = vault.narrow_cases(&cases, split).await?;
        }
        if let Some(count) = limit {
            cases = vault.sample_cases(&cases, count, score.seed).await?;
        }
        let dispatcher = score.dispatcher.insert(Dispatcher::new(vault, calls)).clone();
        let mut options = GenerateOptions::new(runner, cases);
        options.reps = reps.unwrap_or(options.reps);
        options.resume = resume;
        options.score = score;
        let surfaces = [surface.load(vault, name.as_deref()).await?];
        let it = paying(dispatcher, caller, vault.generate(&surfaces, &options)).await?.remove(0);
        let counts = json!({"errors": it.errors, "missing": it.missing});
        Ok((CandidateHandle(it.candidate), it.run.map(RunHandle::from), Json(counts)))
    })
}

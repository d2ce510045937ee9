//! What a claim checks and sets up before it uses the test cases.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::plan::ClaimOptions;
use crate::analysis::compare::Guard;
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result, json};
use crate::calls::budget::Budget;
use crate::calls::definition::Source;
use crate::model::Cases;
use crate::stages::generate::{GenerateOptions, Runner};
use crate::stages::judge::Judge;
use crate::storage::{Vault, sets};
use crate::workflows::search::local_state::LocalState;
use crate::workflows::search::log::SearchSummary;
use crate::workflows::search::record::Search;

/// A budget that all the claims of `search` share, so that one that is killed and resumed stays within its limits.
pub(crate) async fn budget(
    vault: &Vault,
    search: &Search,
    max_calls: Option<u64>,
    max_usd: Option<f64>,
) -> Result<Budget> {
    Budget::leased(vault, sets::claim_leases_of(&search.0.key()), Budget::new(max_calls, max_usd).limits()).await
}

/// How to run the test cases: all the surfaces in step, with the runner and judges of the search.
pub(super) async fn generate_options(
    vault: &Vault,
    search: &Search,
    test: Cases,
    options: &ClaimOptions,
) -> Result<GenerateOptions> {
    let (runner, judges) = match &options.spec {
        Some(spec) => (spec.runner.clone(), search.0.judges_of(spec)?),
        None => restore(vault, search, options.allow_exec).await?,
    };
    let mut generate = GenerateOptions { reps: options.reps, in_step: true, ..GenerateOptions::new(runner, test) };
    let score = &mut generate.score;
    score.judges = judges;
    score.on_error = search.evaluator().on_error();
    score.seed = search.0.seed;
    score.receipt = options.receipt.clone();
    score.dispatcher = options.dispatcher.clone();
    Ok(generate)
}

/// The runner and judges from the user's own files if those are unchanged, or else from the stored copies.
#[boxed]
async fn restore(vault: &Vault, search: &Search, allow_exec: bool) -> Result<(Runner, Vec<Judge>)> {
    let local = LocalState::new(&vault.store, search.name()).recall(search).await?;
    let Some(local) = local.or(allow_exec.then(Vec::new)) else {
        let message = format!("{} was served on another host, which chose what a claim would run", search.name());
        return Err(Error::invalid(message)
            .with_hint("read its stored runner and judges, and allow them to run if you trust them")
            .with_remedy(Remedy::operation("get").on(search.digest().short()))
            .with_options(&["allow_exec"]));
    };
    let prefer_local = |stored: Arc<Source>| {
        local.iter().find(|local| local.decisive() == stored.decisive()).cloned().unwrap_or_else(|| {
            tracing::warn!("{} is not here as it was during the search, so its stored copy runs", stored.name());
            stored
        })
    };
    let runner = Runner(prefer_local(Runner::restore(&search.0.runner, &vault.archive).await?.0));
    let judges = search.evaluator().restore(&vault.archive).await?;
    Ok((runner, judges.into_iter().map(|judge| judge.map_source(prefer_local)).collect()))
}

/// Refuses a guard on a dimension that the judges did not report during the search. A comparison would refuse it too,
/// but only once the test cases were spent.
pub(super) async fn check_guards(
    vault: &Vault,
    search: &Search,
    summary: &SearchSummary,
    guards: &[Guard],
) -> Result<()> {
    let mut known: BTreeSet<_> = search.evaluator().names().map(str::to_owned).collect();
    let mut owners = BTreeSet::new();
    for result in summary.sample_results.iter().filter(|_| !guards.is_empty()) {
        let result = json::parse(&vault.store.read(&result.digest).await?)?;
        for (judge, verdict) in result["judges"].as_object().into_iter().flatten() {
            let keys = verdict.get("dimensions").and_then(Value::as_object).into_iter().flatten();
            owners.extend(keys.map(|(key, _)| (key.clone(), judge.clone())));
        }
    }
    for (key, judge) in &owners {
        known.insert(format!("{judge}.{key}"));
        known.extend((owners.iter().filter(|(other, _)| other == key).count() == 1).then(|| key.clone()));
    }
    let Some(unknown) = guards.iter().find(|guard| !known.contains(&guard.dimension)) else { return Ok(()) };
    let known = Vec::from_iter(known).join(", ");
    Err(Error::invalid(format!(
        "the search has no dimension `{}` to guard; it has: {}",
        unknown.dimension,
        json::clip(&known, 600)
    )))
}

//! Runs a whole optimization: splits the cases, searches, and claims.

use std::convert::Infallible;

use evalvault_cas::Digest;

use super::driver::{Driver, Ended};
use super::options::OptimizeOptions;
use super::outcome::Optimized;
use crate::analysis::split::{Label, SplitOptions};
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::calls::budget::Budget;
use crate::calls::dispatch::{DispatchOptions, Dispatcher};
use crate::model::Cases;
use crate::model::case::Case;
use crate::model::split::Split;
use crate::pure::evidence::Surface;
use crate::stages::generate::NamedSurface;
use crate::storage::Vault;
use crate::storage::table::Cursor;
use crate::workflows::search::claim::{self, ClaimOptions, ClaimOutcome, ClaimState, power, with_tree};
use crate::workflows::search::evaluate::{Session, SessionOptions};
use crate::workflows::search::log::{Finish, Money, ProposerKind, Stopped};
use crate::workflows::search::record::SearchSpec;

/// Unsplit cases give selection no more than this many. The baseline and each finalist have to run them all, so more
/// would take the budget of most searches.
const MAX_SELECTION_CASES: f64 = 100.0;

impl Vault {
    /// Begins or resumes the search `name`, looks for a candidate that beats the baseline, and claims its finalists.
    ///
    /// Cases without a split are given one. The log is the only checkpoint: after an interruption or a crash the same
    /// call resumes, and a higher limit extends a search that has ended, unless its finalists have been claimed.
    pub async fn optimize(&self, name: &str, spec: &SearchSpec, options: &OptimizeOptions) -> Result<Optimized> {
        Box::pin(optimize(self, name, spec, options)).await
    }
}

#[boxed]
async fn optimize(vault: &Vault, name: &str, spec: &SearchSpec, options: &OptimizeOptions) -> Result<Optimized> {
    options.check()?;
    let spec = &SearchSpec { cases: Box::pin(with_splits(vault, &spec.cases, options)).await?, ..spec.clone() };
    let (mut optimized, money) = loop {
        let session = Box::pin(Session::open(vault, name, spec, session_options(options))).await?;
        let searched = tokio::select! {
            searched = Box::pin(search(vault, &session, options)) => searched,
            never = drain_when_stopped(&session) => match never {},
        };
        // An outside optimizer may have left requests behind.
        session.drain().await;
        let search = session.service.search.clone();
        let money = session.service.log.money();
        let (Finish { stopped, finalists }, claim) = match session.close().await.and(searched)? {
            Err(weakness) => (nothing(Stopped::Underpowered), Some(ClaimOutcome::Underpowered(weakness))),
            Ok(Ended::Finished(finish)) => (finish, None),
            Ok(Ended::Interrupted) => (nothing(Stopped::Interrupted), None),
            Ok(Ended::Reopen) => continue,
        };
        let finalists = load(vault, &finalists, options).await?;
        break (Optimized { search, stopped, finalists, claim, winner: None, diff: None }, money);
    };
    if optimized.stopped == Stopped::BaselineFailed {
        return Err(Error::invalid("the baseline got no score on any selection case that it ran")
            .with_hint("fix the cause of the errors above, then resume the search"));
    }
    let winner = match &options.claim {
        _ if optimized.finalists.is_empty() => None,
        None => optimized.finalists.first(),
        Some(_) if options.dispatch.allowance.stopped().is_some() => None,
        Some(claim) => {
            let outcome = Box::pin(claim_finalists(vault, spec, options, claim, &optimized, &money)).await?;
            let winner = if let ClaimOutcome::Decided(claim) = &outcome { claim.winner() } else { None };
            optimized.claim = Some(outcome);
            optimized.finalists.iter().find(|finalist| Some(finalist.surface().identity()) == winner)
        }
    };
    if let Some(winner) = winner.cloned() {
        optimized.diff = Some(Box::pin(claim::unified_diff(vault, &options.baseline, &winner)).await);
        optimized.winner = Some(winner);
    }
    Ok(optimized)
}

fn nothing(stopped: Stopped) -> Finish {
    Finish { stopped, finalists: Vec::new() }
}

fn session_options(options: &OptimizeOptions) -> SessionOptions {
    // The loop holds back the money for the claim by itself. An outside optimizer has to be stopped.
    let claim = options.claim.as_ref().filter(|_| options.has(ProposerKind::Optimizer));
    let surfaces = |claim: &ClaimOptions| 1 + claim::MAX_FINALISTS as u64 + u64::from(claim.placebo);
    SessionOptions {
        max_evaluations: options.max_evaluations,
        max_cost_usd: options.max_cost_usd,
        scores_only: options.scores_only,
        dispatch: options.dispatch.clone(),
        optimizing: true,
        exclusive: !options.force,
        held_back_per_case: claim.map_or(0, |claim| u64::from(claim.reps) * surfaces(claim)),
    }
}

async fn drain_when_stopped(session: &Session) -> Infallible {
    session.until_drained().await;
    std::future::pending().await
}

/// Checks all that can be checked before anything is spent, and then searches. The inner error is a lack of power.
async fn search(vault: &Vault, session: &Session, options: &OptimizeOptions) -> Result<Result<Ended, String>> {
    let Session { service, summary, .. } = session;
    let baseline = options.baseline.surface().identity();
    if let Some(first) = summary.baseline.filter(|first| *first != baseline) {
        return Err(Error::invalid(format!("the search began with another baseline, {}", first.short()))
            .with_hint("use that one again, or begin a search of another name"));
    }
    let is_empty = |split: &Split| service.examples.of(*split).next().is_none();
    if let Some(split) = [Split::Train, Split::Selection].into_iter().find(is_empty) {
        return Err(Error::invalid(format!("no case is in the {split} split, and optimizing needs one")));
    }
    let selection = service.examples.of(Split::Selection).count() as u64;
    if options.max_evaluations <= 2 * selection && !options.has(ProposerKind::Optimizer) {
        tracing::warn!(
            options = "max_evaluations",
            "the baseline and one finalist take {} evaluations on the {selection} selection cases, which leaves none \
             to search with; allow several times that",
            2 * selection
        );
    }
    let mut claim_cells = 0;
    if let Some(claim) = &options.claim {
        let test = Cases(vault.archive.load(&service.search.0.test.digest).await?);
        if test.count() == 0 {
            return Err(Error::invalid("no case is in the test split, so the search could make no claim")
                .with_hint("add test cases, or stop at the finalists")
                .with_options(&["no_claim"]));
        }
        let units = power::count_units(&vault.archive, &test, claim.unit.as_deref()).await?;
        let weakness = claim.min_effect.and_then(|effect| power::misses(effect, claim.rule, summary, None, units));
        if let Some(weakness) = weakness.filter(|_| !claim.allow_underpowered) {
            return Ok(Err(weakness));
        }
        power::too_few(claim.rule, units)?.inspect(|weakness| tracing::warn!("{weakness}"));
        if let Some(earlier) = claim::use_by_others(vault, &service.search, &test).await?.filter(|_| !claim.force) {
            tracing::warn!(options = "no_claim force", "{earlier}, so the claim will be refused");
        }
        claim_cells = test.count().saturating_mul(claim.reps.into());
    }
    let mut driver = Driver::start(vault, session, options, claim_cells).await?;
    if let Some(finish) = claimed_finish(vault, session, options).await? {
        if !driver.has_ended() {
            tracing::warn!(
                options = "no_claim",
                "a claim has used the test cases on the finalists, so the search keeps them and is not extended"
            );
        }
        return Ok(Ok(Ended::Finished(finish)));
    }
    driver.run().await.map(Ok)
}

/// How the search ended, if a claim on its finalists has begun. A higher limit then only pays for that claim, since a
/// claim on other finalists would be refused.
async fn claimed_finish(vault: &Vault, session: &Session, options: &OptimizeOptions) -> Result<Option<Finish>> {
    let Session { service, summary, .. } = session;
    let (Some(claim), Some(stopped)) = (&options.claim, summary.stopped) else { return Ok(None) };
    let is_final = match claim::claim_state(vault, &service.search, &summary.finalists).await? {
        ClaimState::Unclaimed => false,
        ClaimState::Begun => true,
        ClaimState::Decided => !claim.force,
    };
    Ok(is_final.then(|| Finish { stopped, finalists: summary.finalists.clone() }))
}

/// The cases, with a split assigned to each that has none. The same cases always get the same splits.
async fn with_splits(vault: &Vault, cases: &Cases, options: &OptimizeOptions) -> Result<Cases> {
    let mut rows = Cursor::<Case>::new(&vault.archive, &cases.0)?;
    while let Some(case) = rows.next().await? {
        if Label::of(&case)?.split.is_none() {
            let unit = options.split_by.clone().or_else(|| options.claim.as_ref()?.unit.clone());
            let selection = (100.0 * MAX_SELECTION_CASES / cases.count() as f64).min(20.0);
            let options = SplitOptions { ratios: [80.0 - selection, selection, 20.0], unit, ..SplitOptions::default() };
            let (assigned, sizes) = vault.assign_splits(cases, &options).await?;
            let sizes = Vec::from_iter(sizes.iter().map(|(split, cases)| format!("{cases} {split}"))).join(", ");
            tracing::warn!(
                operation = "split",
                "some cases had no split, so they were split into {sizes}; to choose other sizes"
            );
            return Ok(assigned);
        }
    }
    Ok(cases.clone())
}

async fn load(vault: &Vault, finalists: &[Digest], options: &OptimizeOptions) -> Result<Vec<NamedSurface>> {
    let mut surfaces = Vec::new();
    for finalist in finalists {
        let named = NamedSurface::new(finalist.short(), Surface::from_material(&vault.store.read(finalist).await?)?);
        surfaces.push(if options.baseline.tree().is_some() { with_tree(&vault.store, &named).await? } else { named });
    }
    Ok(surfaces)
}

/// Claims with the money that the search has left. If the claim's budget stops, the caller's stops for the same reason.
async fn claim_finalists(
    vault: &Vault,
    spec: &SearchSpec,
    options: &OptimizeOptions,
    claim: &ClaimOptions,
    Optimized { search, finalists, .. }: &Optimized,
    money: &Money,
) -> Result<ClaimOutcome> {
    let switch = &options.dispatch.allowance;
    let budget = claim::budget(vault, search, options.max_claim_calls, money.left_usd()).await?;
    let dispatcher = Dispatcher::new(vault, DispatchOptions { allowance: budget.clone(), ..options.dispatch.clone() });
    // The smallest effect was checked before the search. To refuse now, by a noisy estimate, would waste it.
    let claim = ClaimOptions {
        dispatcher: Some(dispatcher.clone()),
        spec: Some(spec.clone()),
        min_effect: None,
        ..claim.clone()
    };
    let outcome = tokio::select! {
        outcome = claim::claim(vault, search, &options.baseline, finalists, &claim) => outcome,
        never = relay_interrupts(switch, &budget) => match never {},
    };
    dispatcher.finish().await?;
    budget.stopped().into_iter().for_each(|reason| switch.stop(reason.clone()));
    outcome
}

async fn relay_interrupts(from: &Budget, to: &Budget) -> Infallible {
    from.until_stopped().await;
    to.interrupt();
    from.unless_abandoned(std::future::pending::<()>()).await;
    to.abandon();
    std::future::pending().await
}

//! Deep verification of a search: the loop's decisions, and a claim from its log and runs to its provenance record.

use std::collections::HashSet;

use evalvault_cas::{Digest, Link};

use super::claim::{self, Claim, Entry, Exposure, Facts, Fingerprints, HELD_OUT, power};
use super::evaluate::Examples;
use super::log::{self, Event, SearchSummary};
use super::policy::{self, State, Step};
use super::record::{Search, SearchRecord};
use crate::analysis::compare::audit_comparison;
use crate::analysis::split::{Label, Leaks};
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result, json, task};
use crate::model::Cases;
use crate::model::case::Case;
use crate::model::run::Run;
use crate::model::split::Split;
use crate::storage::Vault;
use crate::storage::archive::Archive;
use crate::storage::record::Record;
use crate::storage::table::Cursor;

impl Vault {
    /// Checks the evidence behind a claim: its log, its splits, its runs, its decision and its provenance record.
    ///
    /// The error is of the kind `Corrupt` or `Missing` if the evidence does not hold.
    pub async fn audit_claim(&self, claim: &Claim) -> Result<()> {
        audit_comparison(self, &claim.comparison).await?;
        audit_claim(self, claim).await.map(drop)
    }
}

/// Audits a claim whose comparison has already passed its own audit.
#[boxed]
pub(crate) async fn audit_claim(vault: &Vault, claim: &Claim) -> Result<Decisions> {
    let Claim { stored, exposure, comparison, runs, placebo } = claim;
    let archive = &vault.archive;
    let plan = &exposure.plan;
    let require = |holds: bool, what: &str| match holds {
        true => Ok(()),
        false => Err(Error::corrupt(format!("the claim {} does not hold: {what}", claim.digest()))),
    };
    archive.check_reachable(stored.link, HashSet::from([comparison.digest()])).await?;
    let facts = Facts::gather(archive, exposure, comparison, placebo.as_ref(), runs, &stored.spend).await?;
    let search = &facts.search.0;
    let summary = &facts.summary;
    require(search.key() == plan.search, "its log is that of another search")?;
    require(summary.log == Some(exposure.log.digest), "its log is not made of its pages")?;

    let test = Cases(archive.load(&search.test.digest).await?);
    let held_out = audit_splits(archive, search).await?;
    let mut tried = summary.candidates.iter().flat_map(|candidate| candidate.case_ids());
    require(!tried.any(|id| held_out.contains(id)), "the search evaluated a test case")?;
    let fingerprints = Digest::of(Fingerprints::of(archive, &test).await?.to_bytes());
    require(fingerprints == exposure.fingerprints.digest, "it recorded the use of other cases")?;
    require(
        power::assess(plan, summary, exposure.units.unwrap_or(test.count()))?.0 == exposure.power,
        "its power is misstated",
    )?;

    let units = power::count_units(archive, &test, plan.unit.as_deref()).await?;
    require(exposure.units.is_none_or(|stated| stated == units), "its number of units is misstated")?;

    let options = plan.compare_options();
    require(*comparison.options() == options, "it was decided by another rule than it announced")?;
    let measured = facts.entries.iter().map(|entry| entry.surface.identity());
    require(measured.eq(plan.surfaces()), "it measured other surfaces than it announced")?;
    require(placebo.is_some() == (plan.placebo && comparison.winner().is_some()), "its placebo is not as announced")?;
    let mut control = None;
    if let Some(placebo) = placebo {
        audit_comparison(vault, placebo).await?;
        let links = placebo.0.links();
        let baseline = runs[0].stored.link;
        require(
            links.len() == 2 && links[0] == baseline && *placebo.options() == options,
            "its placebo has another baseline or rule",
        )?;
        control = Some(Run::load(archive, &links[1].digest).await?);
    }
    let control = match &control {
        Some(run) => Some(Entry::of(archive, run).await?),
        None => None,
    };
    let is_placebo = |entry: &Entry<'_>| claim::placebo(facts.compared()[1]).is_ok_and(|it| it == entry.surface);
    require(control.as_ref().is_none_or(is_placebo), "its placebo is not that of its winner")?;
    for entry in facts.entries.iter().chain(&control) {
        let run = &entry.run.stored;
        let matches_search = run.cases == search.test
            && (entry.runner, entry.reps, run.method.seed) == (search.runner.identity(), plan.reps, search.seed)
            && run.method.evaluator.digest() == search.evaluator.digest();
        require(matches_search, "a run has other cases, reps, runner or judges than the search")?;
        let is_bound = entry.run.receipt().is_some_and(|receipt| {
            receipt.binding().observer_digest == Some(claim.log().to_string())
                && receipt.provenance().get(HELD_OUT) == Some(&Exposure::statement(exposure))
        });
        require(is_bound, "a receipt names another log or another use of the test cases")?;
    }

    let record = archive.objects.read(&claim.provenance()).await?;
    let diff = json::parse(&record).ok().and_then(|record| Some(record["diff"].as_str()?.to_owned()));
    let expected =
        diff.filter(|diff| facts.is_diff(diff)).map(|diff| facts.record(&diff, stored.execution)).transpose()?;
    require(expected.is_some_and(|it| json::canonical(&it) == record), "its provenance record says something else")?;
    retake_decisions(archive, &facts.search, archive.load::<log::Log>(&claim.log()).await?.record.pages).await
}

/// What an audit found of the loop's decisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decisions {
    /// The search was only served, so the decisions were made elsewhere.
    None,
    /// This many were taken again, and came out the same.
    Retaken(u64),
    /// Several hosts ran the search at once. Each decided on its own part of the log, so none can be taken again.
    Branched,
}

/// Audits the log of `search` as it is now.
pub(crate) async fn audit_log(vault: &Vault, search: &Search) -> Result<Decisions> {
    let archive = &vault.archive;
    let pages = log::pages(&vault.store, search, false).await?;
    let mut checked = HashSet::new();
    for page in &pages {
        checked = archive.check_reachable(*page, checked).await?;
    }
    audit_splits(archive, &search.0).await?;
    retake_decisions(archive, search, pages).await
}

/// Whether the log of `search` has grown since `claim` was announced.
pub(crate) async fn has_gone_on(vault: &Vault, search: &Search, claim: &Claim) -> Result<bool> {
    let claimed = vault.archive.load::<log::Log>(&claim.log()).await?.pages.len();
    Ok(log::pages(&vault.store, search, false).await?.len() > claimed)
}

/// Replays the log, and checks before each request, decision and finish that the policy would take that very step.
async fn retake_decisions(archive: &Archive, search: &Search, pages: Vec<Link>) -> Result<Decisions> {
    let examples = Examples::load(archive, search).await?;
    let mut state = State::new(search.0.seed, examples.layout());
    let mut seq = 0;
    let mut retaken = 0;
    let mut first_wrong = None;
    let mut has_other_case = false;
    let (summary, log) = SearchSummary::visiting(archive, search, pages, |event| {
        seq += 1;
        let logged = match &event {
            Event::Request(request) => Some(Step::Ask(request.clone())),
            Event::Decision(decision) => Some(Step::Decide(decision.clone())),
            Event::Finish(finish) => Some(Step::Finish(finish.clone())),
            _ => None,
        };
        if logged.is_some() && first_wrong.is_none() {
            retaken += 1;
            first_wrong = (policy::next(&state) != logged).then_some(seq);
        }
        has_other_case |= matches!(&event, Event::Start { case, .. } if !examples.by_id.contains_key(case));
        state.apply(&event);
    })
    .await?;
    let broken = |what: String| Err(Error::corrupt(format!("the log of {} does not hold: {what}", search.name())));
    match first_wrong {
        _ if has_other_case => broken("it evaluated a case that is not a train or selection case".to_owned()),
        None if summary.baseline.is_none() => Ok(Decisions::None),
        None => Ok(Decisions::Retaken(retaken)),
        Some(_) if summary.observations > log.last => Ok(Decisions::Branched),
        Some(seq) => broken(format!("observation {seq} is not the step that follows from those before it")),
    }
}

/// Checks that the splits do not overlap, and returns the ids of the test cases.
async fn audit_splits(archive: &Archive, search: &SearchRecord) -> Result<HashSet<String>> {
    let mut leaks = Leaks::new(archive.scratch.clone());
    let mut held_out = HashSet::new();
    for (table, split) in [(search.open, Split::Train), (search.test, Split::Test)] {
        let mut cases = Cursor::<Case>::new(archive, &archive.load(&table.digest).await?)?;
        while let Some(case) = cases.next().await? {
            leaks.push(&case.id, split, &Label::of(&case)?)?;
            held_out.extend((split == Split::Test).then_some(case.id));
        }
    }
    match task::blocking(|| leaks.check()).await {
        Err(leak) if leak.kind() == ErrorKind::Invalid => Err(Error::corrupt(leak.to_string())),
        checked => checked.map(|()| held_out),
    }
}

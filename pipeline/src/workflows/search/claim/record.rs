//! A decided claim, as it is stored.

use evalvault_cas::{Digest, Link};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exposure::Exposure;
use super::plan::{ClaimPlan, MAX_FINALISTS};
use crate::analysis::compare::{Comparison, Outcome};
use crate::base::task::boxed;
use crate::base::{Result, json};
use crate::model::run::Run;
use crate::pure::cost::Spend;
use crate::pure::stats::Power;
use crate::storage::archive::Archive;
use crate::storage::record::{Record, Stored};
use crate::storage::{Vault, sets};
use crate::workflows::search::record::Search;

/// A stored decision on the finalists of a search.
#[derive(Debug, Clone)]
pub struct Claim {
    pub(crate) stored: Stored<ClaimRecord>,
    pub(crate) exposure: Stored<Exposure>,
    pub(crate) comparison: Comparison,
    /// The baseline's, then each finalist's.
    pub(crate) runs: Vec<Run>,
    pub(crate) placebo: Option<Comparison>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ClaimRecord {
    pub(crate) exposure: Link,
    pub(crate) comparison: Link,
    pub(crate) provenance: Link,
    /// Every call on the test cases, those of interrupted executions too.
    pub(crate) spend: Spend,
    /// The comparison of the winner's placebo with the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) placebo: Option<Link>,
    /// Version 1 has none, and its provenance record lacks the members that came with version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) execution: Option<Execution>,
}

/// What a provenance record states that neither the log nor the runs hold.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Execution {
    /// The ledger's calls for the search and its claims, as a JSON array in order of time.
    pub(crate) calls: Link,
    /// From the exposure to the decision.
    pub(crate) duration_ms: u64,
}

/// Whether a placebo has kept half the gain of the finalist that it was made from.
pub(super) fn keeps_the_gain(placebo: &Comparison, winner: &Outcome) -> bool {
    placebo.outcomes().iter().any(|it| it.decision.delta > 0.0 && it.decision.delta >= winner.decision.delta / 2.0)
}

impl Record for ClaimRecord {
    const SCHEMA: &'static str = "evalvault.claim/2";

    fn links(&self) -> Vec<Link> {
        let added = self.placebo.into_iter().chain(self.execution.map(|execution| execution.calls));
        [self.exposure, self.comparison, self.provenance].into_iter().chain(added).collect()
    }
}

impl Claim {
    /// The most finalists that a claim may have.
    pub const MAX_FINALISTS: usize = MAX_FINALISTS;

    pub(crate) async fn load(archive: &Archive, stored: Stored<ClaimRecord>) -> Result<Self> {
        let exposure = archive.load(&stored.exposure.digest).await?;
        let comparison = Comparison(archive.load(&stored.comparison.digest).await?);
        let mut runs = Vec::new();
        for run in comparison.0.links() {
            runs.push(Run::load(archive, &run.digest).await?);
        }
        let placebo = match stored.placebo {
            Some(placebo) => Some(Comparison(archive.load(&placebo.digest).await?)),
            None => None,
        };
        Ok(Self { stored, exposure, comparison, runs, placebo })
    }

    /// The digest by which the store knows it.
    pub fn digest(&self) -> Digest {
        self.stored.digest()
    }

    /// The decision on each finalist.
    pub fn comparison(&self) -> &Comparison {
        &self.comparison
    }

    /// The identity of the baseline and then of each finalist, with its run on the test cases.
    pub fn runs(&self) -> impl Iterator<Item = (Digest, &Run)> {
        self.exposure.plan.surfaces().zip(&self.runs)
    }

    /// The identity of the promoted finalist.
    pub fn winner(&self) -> Option<Digest> {
        let winner = self.comparison.winner()?;
        if self.placebo.as_ref().is_some_and(|placebo| keeps_the_gain(placebo, winner)) {
            return None;
        }
        self.runs().find(|(_, run)| run.digest() == winner.run).map(|(identity, _)| identity)
    }

    /// How the placebo of the best finalist did against the baseline, if one was run.
    pub fn placebo(&self) -> Option<&Outcome> {
        self.placebo.as_ref()?.outcomes().first()
    }

    /// The digest of the search's log when the claim began: the `observerDigest` of the receipts.
    pub fn log(&self) -> Digest {
        self.exposure.log.digest
    }

    /// The digest of the loop-provenance record, which is a stored file.
    pub fn provenance(&self) -> Digest {
        self.stored.provenance.digest
    }

    /// How many claims and searches had used some of its test cases before it.
    pub fn earlier_uses(&self) -> usize {
        self.exposure.earlier.len()
    }

    /// What the test cases were expected to detect, if the search had scored the baseline on three cases.
    pub fn power(&self) -> Option<&Power> {
        self.exposure.power.as_ref()
    }

    /// What it cost to run the test cases.
    pub fn spend(&self) -> &Spend {
        &self.stored.spend
    }
}

impl Vault {
    /// The decided claims of `search`, oldest first.
    pub async fn claims(&self, search: &Search) -> Result<Vec<Claim>> {
        claims(self, search).await
    }

    /// The arguments of each claim of `search` that has exposed its test cases and has no decision yet.
    pub async fn undecided_claims(&self, search: &Search) -> Result<Vec<String>> {
        let decided = claims(self, search).await?;
        let mut plans = exposed_plans(self, search).await?;
        plans.retain(|plan| decided.iter().all(|claim| claim.exposure.plan != *plan));
        plans.dedup();
        Ok(plans.iter().map(ClaimPlan::to_string).collect())
    }
}

/// How far the claims on some finalists have come.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ClaimState {
    Unclaimed,
    /// The test cases are exposed, and there is no decision yet.
    Begun,
    Decided,
}

pub(crate) async fn claim_state(vault: &Vault, search: &Search, finalists: &[Digest]) -> Result<ClaimState> {
    let mut finalists = finalists.to_vec();
    finalists.sort_unstable();
    if claims(vault, search).await?.iter().any(|claim| claim.exposure.plan.finalists == finalists) {
        return Ok(ClaimState::Decided);
    }
    let has_begun = exposed_plans(vault, search).await?.iter().any(|plan| plan.finalists == finalists);
    Ok(if has_begun { ClaimState::Begun } else { ClaimState::Unclaimed })
}

/// The plan of each claim of `search` that has exposed its test cases.
#[boxed]
async fn exposed_plans(vault: &Vault, search: &Search) -> Result<Vec<ClaimPlan>> {
    let mut plans = Vec::new();
    for member in vault.store.members(sets::EXPOSURES, None).await? {
        let Exposure { plan, .. } = vault.archive.load(&member.digest).await?.record;
        if plan.search == search.0.key() {
            plans.push(plan);
        }
    }
    Ok(plans)
}

#[boxed]
pub(crate) async fn claims(vault: &Vault, search: &Search) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    for claim in vault.store.members(&sets::claims_of(&search.0.key()), None).await?.into_iter().rev() {
        claims.push(Claim::load(&vault.archive, vault.archive.load(&claim.digest).await?).await?);
    }
    Ok(claims)
}

/// The claim in this store whose provenance record is `record`.
pub(crate) async fn claim_behind(vault: &Vault, record: &Value) -> Result<Option<Claim>> {
    let Some(search) = record["evidence"]["search"]["record"].as_str().and_then(|it| it.parse().ok()) else {
        return Ok(None);
    };
    let claims = claims(vault, &Search(vault.archive.load(&search).await?)).await?;
    let digest = json::digest(record);
    Ok(claims.into_iter().find(|claim| claim.provenance() == digest))
}

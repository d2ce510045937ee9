//! Finds candidates and runs by name, pattern or digest.

use evalvault_cas::{Digest, Link, NameEntry, NameQuery, Node};
use futures::{StreamExt, TryStreamExt, stream};

use super::candidate::{Candidate, CandidateRecord};
use super::run::{Run, RunRecord};
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::pure::evidence::Receipt;
use crate::storage::archive::Archive;
use crate::storage::record::{Record, Stored};
use crate::storage::reference::{READS_AT_ONCE, locate, unknown, unless_lost};
use crate::storage::renames::{current_names, renames};
use crate::storage::{Vault, sets};

/// No receipt is larger, so a larger object need not be read to see that it is not one.
const MAX_RECEIPT_BYTES: u64 = 1 << 20;

impl Vault {
    /// The candidate with this name or digest. Given the digest of a run or a receipt, the candidate that was scored.
    pub async fn candidate(&self, reference: &str) -> Result<Candidate> {
        candidate(self, reference).await
    }

    /// The candidate that `run` scored, under the name that it had then.
    pub async fn candidate_of(&self, run: &Run) -> Result<Candidate> {
        run.scored_candidate().await
    }

    /// The run with this digest, the run behind the receipt with this digest, or the latest run of this candidate.
    pub async fn run(&self, reference: &str) -> Result<Run> {
        run(self, reference).await
    }

    /// The candidates whose names match `pattern`, in order of name. `*` and `?` are wildcards, and a pattern without
    /// them is a name or a digest. It is an error if nothing matches.
    pub async fn select(&self, pattern: &str) -> Result<Vec<Candidate>> {
        select(self, pattern).await
    }

    /// The candidates, newest first. With a `pattern`, only those whose names match it.
    ///
    /// One whose record is lost is left out with a warning, here and in [`runs`](Self::runs).
    pub async fn candidates(&self, pattern: Option<&str>, limit: Option<usize>) -> Result<Vec<Candidate>> {
        readable_candidates(self, pattern, limit).await
    }

    /// The runs, newest first. With a `pattern`, only those of the candidates whose names match it.
    pub async fn runs(&self, pattern: Option<&str>, limit: Option<usize>) -> Result<Vec<Run>> {
        let (members, renames) =
            (self.store.members(sets::RUNS, limit.filter(|_| pattern.is_none())).await?, renames(self).await?);
        let load = |run: Link| async move { unless_lost("a run", Run::load(&self.archive, &run.digest).await) };
        let runs = read_all(members.into_iter().map(load).collect()).await?.into_iter().flatten();
        let names = current_names(&renames);
        let runs = runs.map(|run| match names.get(&run.digest()) {
            Some(name) => run.listed_as(name),
            None => run,
        });
        let pattern = wildmatch::WildMatch::new(pattern.unwrap_or("*"));
        Ok(runs.filter(|run| pattern.matches(run.name())).take(limit.unwrap_or(usize::MAX)).collect())
    }

    /// The [latest run](Self::latest_run) of each candidate. One that is lost gives `None` and a warning.
    pub async fn latest_runs(&self, candidates: &[Candidate]) -> Result<Vec<Option<Run>>> {
        let latest = read_all(candidates.iter().map(|it| readable_runs_of(self, it, Some(1))).collect()).await?;
        Ok(latest.into_iter().map(|runs| runs?.pop()).collect())
    }

    /// The last run of `candidate` under its name, whichever judges it had.
    pub async fn latest_run(&self, candidate: &Candidate) -> Result<Option<Run>> {
        Ok(runs_of(self, candidate, Some(1)).await?.pop())
    }

    /// The run that `receipt` was issued for. It is an error if that run issued a different receipt.
    pub async fn run_behind(&self, receipt: &Receipt) -> Result<Run> {
        Run::behind(&self.archive, receipt).await
    }
}

/// The two parts of a name such as `gpt/gsm8k`.
pub(crate) fn model_and_task(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('/').filter(|(model, task)| !model.is_empty() && !task.is_empty())
}

/// Whether `reference` can match several names.
pub(crate) fn is_pattern(reference: &str) -> bool {
    reference.contains(['*', '?'])
}

#[boxed]
pub(crate) async fn select(vault: &Vault, pattern: &str) -> Result<Vec<Candidate>> {
    if !is_pattern(pattern) || vault.store.name(pattern).await?.is_some() {
        return Ok(vec![candidate(vault, pattern).await?]);
    }
    let mut candidates = load_candidates(&vault.archive, names(vault, Some(pattern), None).await?).await?;
    candidates.sort_by(|a, b| a.name.cmp(&b.name));
    if candidates.is_empty() { Err(unknown("no candidate's name matches", pattern)) } else { Ok(candidates) }
}

/// The candidates, newest first. One whose record is lost is left out with a warning.
#[boxed]
pub(crate) async fn readable_candidates(
    vault: &Vault,
    pattern: Option<&str>,
    limit: Option<usize>,
) -> Result<Vec<Candidate>> {
    let load = |(name, digest): (String, Digest)| async move {
        let stored = unless_lost(format!("the candidate {name}"), vault.archive.load(&digest).await)?;
        Ok(stored.map(|stored| Candidate { name, stored }))
    };
    let loads = names(vault, pattern, limit).await?.into_iter().map(load).collect();
    Ok(read_all(loads).await?.into_iter().flatten().collect())
}

async fn names(vault: &Vault, pattern: Option<&str>, limit: Option<usize>) -> Result<Vec<(String, Digest)>> {
    let query = NameQuery::default().any_version_of(CandidateRecord::SCHEMA);
    let query = limit.into_iter().fold(pattern.into_iter().fold(query, NameQuery::glob), NameQuery::limit);
    let entries = vault.store.names(&query).await?.into_iter();
    Ok(entries.filter_map(|NameEntry { name, target, .. }| Some((name, target?.digest))).collect())
}

/// What a reference refers to, as far as this layer can tell.
#[allow(clippy::large_enum_variant, reason = "one is looked up at a time")]
pub(crate) enum Found {
    Candidate(Candidate),
    Run(Run),
    Receipt(Receipt),
    /// A record of another kind, with what to call it in messages.
    Other(String, Link, Node),
}

pub(crate) async fn find(vault: &Vault, reference: &str) -> Result<Found> {
    let (name, link) = locate(&vault.store, reference).await?;
    if !link.node && link.bytes > MAX_RECEIPT_BYTES {
        return Err(unusable(&name));
    }
    let bytes = vault.store.read(&link.digest).await?;
    let Ok(node) = Node::decode(&bytes) else {
        return Receipt::parse(&bytes).map(Found::Receipt).map_err(|_| unusable(&name));
    };
    let link = Link { node: true, ..link };
    Ok(if CandidateRecord::is_kind_of(&node.schema) {
        Found::Candidate(Candidate { name, stored: Stored::from_node(link, node)? })
    } else if RunRecord::is_kind_of(&node.schema) {
        Found::Run(Run::new(&vault.archive, Stored::from_node(link, node)?)?)
    } else {
        Found::Other(name, link, node)
    })
}

pub(crate) fn unusable(name: &str) -> Error {
    Error::invalid(format!("{name} is not a candidate, a run or a receipt"))
}

#[boxed]
pub(crate) async fn candidate(vault: &Vault, reference: &str) -> Result<Candidate> {
    match find(vault, reference).await? {
        Found::Candidate(candidate) => Ok(candidate),
        found => run_for(vault, found).await?.scored_candidate().await,
    }
}

#[boxed]
pub(crate) async fn run(vault: &Vault, reference: &str) -> Result<Run> {
    run_for(vault, find(vault, reference).await?).await
}

/// The table of cases that a candidate came with, or that a run used.
pub(crate) async fn cases_behind(vault: &Vault, reference: &str) -> Result<Link> {
    Ok(match find(vault, reference).await? {
        Found::Candidate(candidate) => candidate.stored.cases,
        found => run_for(vault, found).await?.stored.cases,
    })
}

async fn run_for(vault: &Vault, found: Found) -> Result<Run> {
    match found {
        Found::Run(run) => Ok(run),
        Found::Receipt(receipt) => Run::behind(&vault.archive, &receipt).await,
        Found::Candidate(it) => runs_of(vault, &it, Some(1)).await?.pop().ok_or_else(|| never_scored(&it)),
        Found::Other(name, _, node) => Err(match node.schema.split(['.', '/']).nth(1) {
            Some(kind @ ("comparison" | "search" | "claim")) => {
                Error::invalid(format!("{name} is a {kind}, not a run"))
                    .with_hint("name one of its runs instead")
                    .with_remedy(Remedy::operation("show").on(&name))
            }
            _ => unusable(&name),
        }),
    }
}

fn never_scored(candidate: &Candidate) -> Error {
    let name = candidate.name();
    if name == candidate.digest().to_string() {
        return Error::missing(format!("{name} is a candidate, whose runs are found by its name"))
            .with_hint("give its name, or the digest of a run")
            .with_remedy(Remedy::operation("ls").on("runs"));
    }
    Error::missing(format!("{name} has not been scored since its outputs were imported"))
        .with_hint("score it")
        .with_remedy(Remedy::operation("score").on(name).with("judge").value("JUDGE"))
}

/// The runs of `candidate` under its name, newest first.
#[boxed]
pub(crate) async fn runs_of(vault: &Vault, candidate: &Candidate, limit: Option<usize>) -> Result<Vec<Run>> {
    let members = vault.store.members(&sets::runs_of(candidate.name(), &candidate.digest()), limit).await?;
    Ok(load_runs(&vault.archive, &members).await?.into_iter().map(|run| run.listed_as(candidate.name())).collect())
}

/// Like [`runs_of`], but a lost run is left out with a warning. If the latest is lost this gives `None`, because an older
/// run must not pass for it.
pub(crate) async fn readable_runs_of(
    vault: &Vault,
    candidate: &Candidate,
    limit: Option<usize>,
) -> Result<Option<Vec<Run>>> {
    let (name, members) =
        (candidate.name(), vault.store.members(&sets::runs_of(candidate.name(), &candidate.digest()), limit).await?);
    let load = |(age, run): (usize, Link)| async move {
        let what = if age == 0 { "the latest run" } else { "a run" };
        unless_lost(format!("{what} of {name}"), Run::load(&vault.archive, &run.digest).await)
    };
    let runs = read_all(members.into_iter().enumerate().map(load).collect()).await?;
    let has_latest = !matches!(runs.first(), Some(None));
    Ok(has_latest.then(|| runs.into_iter().flatten().map(|run| run.listed_as(name)).collect()))
}

#[boxed]
pub(crate) async fn load_runs(archive: &Archive, members: &[Link]) -> Result<Vec<Run>> {
    read_all(members.iter().map(|run| Run::load(archive, &run.digest)).collect()).await
}

#[boxed]
pub(crate) async fn load_candidates(archive: &Archive, named: Vec<(String, Digest)>) -> Result<Vec<Candidate>> {
    let load = |(name, digest)| async move { Ok(Candidate { name, stored: archive.load(&digest).await? }) };
    read_all(named.into_iter().map(load).collect()).await
}

async fn read_all<T>(reads: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
}

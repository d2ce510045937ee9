//! Choosing the entries and markers that go with a name or a digest.

use std::collections::{BTreeSet, HashMap, HashSet};

use evalvault_cas::internal::{Graph, LiveRoot};
use evalvault_cas::{Digest, Link, Node};

use super::copies::copies_of_cases;
use super::load::{members, name_of, owner_of, records_among, runs_among, set_of, targets, unless_lost};
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::calls::log::LEDGER;
use crate::model::Candidate;
use crate::model::candidate::CandidateRecord;
use crate::model::run::Run;
use crate::storage::record::Stored;
use crate::storage::reference::unknown;
use crate::storage::renames::{Rename, entry_owners, renames};
use crate::storage::{Vault, sets};

/// The set of unnamed puts, and the schema of the node that stands in it for several paths.
const PUTS: &str = "puts";
const PUT_GROUP: &str = "evalvault.puts.v1";

/// Every root of the store, split into those that go and those that stay.
pub(super) struct Selection {
    pub(super) graph: Graph,
    pub(super) going: Vec<LiveRoot>,
    pub(super) staying: Vec<LiveRoot>,
    /// For each entry that a rename has moved, the name that it is part of now.
    pub(super) owners: HashMap<Digest, String>,
    /// What the user asked for: the targets of the name, or the one object.
    pub(super) asked: Vec<Link>,
    /// The candidates among those that no other name points at, and the candidates that were made from them.
    pub(super) candidates: Vec<Candidate>,
    pub(super) runs: Vec<Run>,
    pub(super) other_runs: Vec<Run>,
    /// The tables that stay although they hold only cases that go.
    pub(super) copies: Vec<Link>,
    /// The groups of unnamed puts that have to be stored again, without the forgotten file.
    pub(super) regrouped: Vec<(&'static str, Node)>,
}

fn refers_to(root: &LiveRoot, digests: &HashSet<Digest>) -> bool {
    root.target.is_some_and(|target| digests.contains(&target.digest))
}

impl Selection {
    pub(super) async fn of(vault: &Vault, reference: &str) -> Result<Self> {
        let roots = evalvault_cas::internal::all_roots(&vault.store).await?;
        let renames = renames(vault).await?;
        let owners = entry_owners(&renames);
        let is_asked = |root: &LiveRoot| root.target.is_some() && owner_of(root, &owners) == Some(reference);
        let (going, staying): (Vec<_>, Vec<_>) = roots.into_iter().partition(is_asked);
        let name = (!going.is_empty()).then_some(reference);
        let former = staying.iter().rfind(|root| root.target.is_some() && name_of(root) == Some(reference));
        if name.is_none()
            && let Some(new) = former.and_then(|root| owner_of(root, &owners))
        {
            let error = Error::invalid(format!("{reference} has been renamed to {new}"));
            return Err(error.with_hint("forget that instead").with_remedy(Remedy::operation("forget").on(new)));
        }
        let asked = if name.is_some() { targets(&going) } else { vec![locate(vault, reference, &staying).await?] };
        let graph = Graph::of(&vault.store, [targets(&staying), asked.clone()].concat()).await?;
        let other_runs = runs_among(vault, members(&staying, sets::RUNS)).await?;
        let (candidates, runs, copies, regrouped) = Default::default();
        let mut selection =
            Self { graph, going, staying, owners, asked, candidates, runs, other_runs, copies, regrouped };
        let mut unnamed = selection.take_entries(vault, name).await?;
        selection.find_candidates(vault, &mut unnamed).await?;
        selection.take_runs(name, &unnamed);
        selection.take_markers(name, &unnamed);
        selection.take_renames(name, &renames);
        selection.take_copies(vault).await?;
        if name.is_none() {
            selection.take_from_groups(vault, &unnamed).await?;
        }
        Ok(selection)
    }

    pub(super) fn take(&mut self, goes: impl Fn(&LiveRoot) -> bool) {
        self.going.extend(self.staying.extract_if(.., |root| goes(root)));
    }

    /// Takes the other entries that point at what was asked for: all of them for a digest, and for a name those of
    /// names that have been removed. Returns the objects that no entry points at any more.
    async fn take_entries(&mut self, vault: &Vault, name: Option<&str>) -> Result<HashSet<Digest>> {
        let mut asked: HashSet<_> = self.asked.iter().map(|link| link.digest).collect();
        let current = vault.store.names(&Default::default()).await?;
        let current: HashSet<_> = current.iter().map(|entry| entry.name.as_str()).collect();
        self.going.extend(self.staying.extract_if(.., |root| {
            let owner = owner_of(root, &self.owners);
            refers_to(root, &asked) && owner.is_some_and(|owner| name.is_none() || !current.contains(owner))
        }));
        // A name with nothing left but the entry that removed it goes whole.
        let mut emptied: BTreeSet<_> = self.going.iter().filter_map(name_of).map(str::to_owned).collect();
        for root in &self.staying {
            if let (Some(name), Some(target)) = (name_of(root), root.target) {
                emptied.remove(name);
                asked.remove(&target.digest);
            }
        }
        self.take(|root| name_of(root).is_some_and(|name| emptied.contains(name)));
        Ok(asked)
    }

    /// Finds the candidates among the `unnamed` objects, and adds those that were made from them to both.
    async fn find_candidates(&mut self, vault: &Vault, unnamed: &mut HashSet<Digest>) -> Result<()> {
        let links: HashSet<_> = self.asked.iter().copied().chain(members(&self.staying, sets::PARTS)).collect();
        let mut others = records_among::<CandidateRecord>(vault, links.into_iter().collect()).await?;
        let named: HashSet<_> =
            targets(self.staying.iter().filter(|root| name_of(root).is_some())).iter().map(|it| it.digest).collect();
        loop {
            let going = others.extract_if(.., |it| {
                let is_derived = it.origins().any(|origin| unnamed.contains(&origin));
                unnamed.contains(&it.digest()) || (is_derived && !named.contains(&it.digest()))
            });
            let going: Vec<_> = going.map(|stored| Candidate { name: stored.digest().to_string(), stored }).collect();
            if going.is_empty() {
                return Ok(());
            }
            unnamed.extend(going.iter().map(Candidate::digest));
            self.candidates.extend(going);
        }
    }

    /// Finds the runs that go: those asked for, those of candidates that go, those that only `name` lists, and the
    /// runs that were made from any of these. A run that was corrected again has a copy of the earlier corrections.
    fn take_runs(&mut self, name: Option<&str>, unnamed: &HashSet<Digest>) {
        let sets_of = |roots: &[LiveRoot]| -> HashSet<_> {
            let set = |root: &LiveRoot| Some(sets::runs_of(owner_of(root, &self.owners)?, &root.target?.digest));
            roots.iter().filter_map(set).collect()
        };
        let (going_sets, staying_sets) = (sets_of(&self.going), sets_of(&self.staying));
        let members_of = |sets: &HashSet<String>| -> HashSet<_> {
            let markers = self.staying.iter().filter(|root| set_of(root).is_some_and(|set| sets.contains(set)));
            targets(markers).iter().map(|link| link.digest).collect()
        };
        let orphaned = &members_of(&going_sets) - &members_of(&staying_sets);
        let asked = self.other_runs.iter().filter(|run| unnamed.contains(&run.digest()));
        let corrected_at: HashSet<_> = asked.filter_map(|run| Some(run.corrections().last()?.at)).collect();
        let goes = |run: &&Run| {
            unnamed.contains(&run.digest())
                || unnamed.contains(&run.candidate())
                || run.corrections().iter().any(|correction| corrected_at.contains(&correction.at))
                || (name.is_some() && orphaned.contains(&run.digest()))
        };
        let going = self.graph.above(self.other_runs.iter().filter(goes).map(Run::digest));
        self.runs = self.other_runs.extract_if(.., |run| going.contains(&run.digest())).collect();
        self.take(|root| set_of(root).is_some_and(|set| going_sets.contains(set) && !staying_sets.contains(set)));
    }

    /// Takes the markers of the objects and runs that go, and those of their receipts, signatures and source files.
    fn take_markers(&mut self, name: Option<&str>, unnamed: &HashSet<Digest>) {
        let runs: HashSet<_> = self.runs.iter().map(Run::digest).collect();
        let (above_runs, gone) = (self.graph.above(runs.iter().copied()), &runs | unnamed);
        let signatures = self.runs.iter().filter_map(|run| Some(sets::signatures_on(&run.receipt()?.digest())));
        let whole_sets: HashSet<_> = signatures.chain(unnamed.iter().map(sets::sources_of)).collect();
        self.take(|root| match set_of(root) {
            Some(sets::RECEIPTS) => refers_to(root, &above_runs),
            // The same bytes were also put without a name, and that is another thing to keep.
            Some(PUTS) if name.is_some() => false,
            Some(set) => {
                !sets::is_permanent(set) && set != LEDGER && (whole_sets.contains(set) || refers_to(root, &gone))
            }
            None => false,
        });
    }

    /// Takes the records of renames to `name`, and of those whose last entries and runs go. Each holds a name's text.
    fn take_renames(&mut self, name: Option<&str>, renames: &[Stored<Rename>]) {
        let digests = |roots: &[LiveRoot], runs: &[Run]| -> HashSet<_> {
            roots.iter().filter_map(LiveRoot::entry).chain(runs.iter().map(Run::digest)).collect()
        };
        let (going, staying) = (digests(&self.going, &self.runs), digests(&self.staying, &self.other_runs));
        let goes = |rename: &&Stored<Rename>| {
            let moved: HashSet<_> = rename.entries.iter().chain(&rename.runs).copied().collect();
            name == Some(rename.name.as_str()) || (!moved.is_disjoint(&going) && moved.is_disjoint(&staying))
        };
        let records = renames.iter().filter(goes).map(Stored::digest).collect();
        self.take(|root| refers_to(root, &records));
    }

    /// Takes the tables that hold only cases that go, with their source files, unless they are named or in use.
    async fn take_copies(&mut self, vault: &Vault) -> Result<()> {
        let going = &self.graph.below([targets(&self.going), self.asked.clone()].concat())
            - &self.graph.below(targets(&self.staying));
        self.copies = copies_of_cases(vault, &self.graph, &going).await?;
        let in_use = self.graph.below(targets(self.staying.iter().filter(|root| set_of(root) != Some(sets::CASES))));
        let unused: HashSet<_> = self.copies.extract_if(.., |it| !in_use.contains(it)).map(|it| it.digest).collect();
        let sources: HashSet<_> = unused.iter().map(sets::sources_of).collect();
        self.take(|root| refers_to(root, &unused) || set_of(root).is_some_and(|set| sources.contains(set)));
        Ok(())
    }

    /// One `put` of several paths is one member. To forget one of the paths, the member is replaced.
    async fn take_from_groups(&mut self, vault: &Vault, unnamed: &HashSet<Digest>) -> Result<()> {
        let (above, mut groups) = (self.graph.above(unnamed.iter().copied()), HashSet::new());
        for link in targets(self.staying.iter().filter(|root| set_of(root) == Some(PUTS) && refers_to(root, &above))) {
            let mut node = vault.store.node(&link.digest).await?;
            if node.schema == PUT_GROUP && node.links.extract_if(.., |link| unnamed.contains(&link.digest)).count() > 0
            {
                groups.insert(link.digest);
                self.regrouped.push((PUTS, node));
            }
        }
        self.take(|root| set_of(root) == Some(PUTS) && refers_to(root, &groups));
        Ok(())
    }
}

/// The object with this digest or prefix. A receipt stands for its run.
#[boxed]
async fn locate(vault: &Vault, reference: &str, roots: &[LiveRoot]) -> Result<Link> {
    let digest = vault.store.expand(reference).await?.ok_or_else(|| unknown("no name or digest is", reference))?;
    let mut markers = roots.iter().filter(|root| root.target.is_some_and(|target| target.digest == digest));
    if markers.clone().filter_map(set_of).any(|set| sets::is_permanent(set) || set == LEDGER) {
        return Err(Error::invalid(format!(
            "{digest} records a budget spent or test cases used, and cannot be forgotten"
        )));
    }
    if let Some(link) = markers.find_map(|root| root.target) {
        return Ok(link);
    }
    let link = vault.store.link(&digest).await?;
    for wrapper in members(roots, sets::RECEIPTS).into_iter().filter(|_| !link.node) {
        let links =
            unless_lost(vault.archive.node(&wrapper.digest).await)?.map(|(_, node)| node.links).unwrap_or_default();
        if links.contains(&link) {
            return Ok(links.into_iter().find(|link| link.node).unwrap_or(link));
        }
    }
    Ok(link)
}

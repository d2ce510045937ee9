//! Renames a candidate, with its runs.

use std::collections::BTreeSet;

use evalvault_cas::{Digest, Link, NameEntry};

use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::model::candidate::CandidateRecord;
use crate::storage::record::{Record, Stored};
use crate::storage::reference::unknown;
use crate::storage::renames::{Rename, current_names, entry_owners, renames};
use crate::storage::{Vault, sets};

impl Vault {
    /// Renames the candidate `old` to `new`, and returns how many runs went with it. Receipts do not change.
    ///
    /// It is an error if `new` names something else, or if there is a bucket and it cannot be asked for the runs. After
    /// a crash both names may exist, and the same call finishes the job.
    pub async fn rename(&self, old: &str, new: &str) -> Result<usize> {
        rename(self, old, new).await
    }
}

#[boxed]
async fn rename(vault: &Vault, old: &str, new: &str) -> Result<usize> {
    let candidate = current_candidate(old, vault.store.name(old).await?.as_ref())?;
    let history = vault.store.history(old).await?;
    let holder = vault.store.name(new).await?.and_then(|entry| entry.target);
    let is_taken = match holder {
        Some(holder) => holder != candidate || has_own_runs(vault, old, new, candidate).await?,
        None => false,
    };
    if old == new || is_taken {
        let error = Error::invalid(format!("the name {new} is in use")).with_hint("choose another, or remove it first");
        return Err(error.with_remedy(Remedy::operation("rm").on(new)));
    }
    let (batch, mut runs) = (vault.store.batch().await?, Vec::new());
    batch.set_name(new, Some(candidate)).await?;
    // Each version of the outputs has its own set of runs, whether the name pointed at it or an earlier rename brought it.
    let renames = renames(vault).await?;
    let brought = renames.iter().filter(|rename| rename.name == old).flat_map(|rename| rename.versions.iter().copied());
    let versions: BTreeSet<_> = history.iter().filter_map(|entry| Some(entry.target?.digest)).chain(brought).collect();
    let names = current_names(&renames);
    for version in &versions {
        // The oldest run is added first, so that the latest stays the latest.
        for run in vault.store.members_strict(&sets::runs_of(old, version)).await?.into_iter().rev() {
            // A run stays in its old set after a rename, but no longer belongs to that name.
            if names.get(&run.digest).is_none_or(|name| [old, new].contains(name)) {
                batch.add_to_set(&sets::runs_of(new, version), run).await?;
                runs.push(run.digest);
            }
        }
    }
    let moved = runs.len();
    let entries = moving_entries(&history, &renames, old, new);
    Rename::new(new, runs, Vec::from_iter(versions), entries).publish(&batch).await?;
    // Two commits, so that no crash leaves the candidate without a name.
    batch.commit().await?;
    batch.set_name(old, None).await?;
    batch.commit().await?;
    Ok(moved)
}

/// The entries of `old` that no earlier rename took elsewhere, and those that earlier renames brought to it.
fn moving_entries(history: &[NameEntry], renames: &[Stored<Rename>], old: &str, new: &str) -> Vec<Digest> {
    let owners = entry_owners(renames);
    let own = history.iter().filter(|entry| entry.target.is_some()).map(|entry| entry.digest);
    let mut entries: BTreeSet<_> = own.filter(|entry| owners.get(entry).is_none_or(|owner| owner == new)).collect();
    entries.extend(owners.iter().filter(|(_, owner)| *owner == old).map(|(entry, _)| *entry));
    Vec::from_iter(entries)
}

/// Whether `new` has runs of these outputs that did not come from `old`. Those of `old` would displace its latest.
async fn has_own_runs(vault: &Vault, old: &str, new: &str, candidate: Link) -> Result<bool> {
    let of_old = vault.store.members_strict(&sets::runs_of(old, &candidate.digest)).await?;
    let of_new = vault.store.members_strict(&sets::runs_of(new, &candidate.digest)).await?;
    Ok(of_new.iter().any(|run| !of_old.contains(run)))
}

fn current_candidate(name: &str, latest: Option<&NameEntry>) -> Result<Link> {
    match latest {
        Some(NameEntry { conflict: true, .. }) => Err(Error::invalid(format!("the name {name} is in conflict"))
            .with_hint("choose its target first")
            .with_remedy(Remedy::operation("log").on(name))),
        Some(NameEntry { target: Some(target), schema: Some(schema), .. }) if CandidateRecord::is_kind_of(schema) => {
            Ok(*target)
        }
        _ => Err(unknown("no candidate's name is", name)),
    }
}

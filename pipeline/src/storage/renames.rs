//! The record of a rename. A run record cannot change, so this says what its candidate is called now.

use std::collections::HashMap;

use evalvault_cas::{Batch, Digest, Link};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::{Record, Stored};
use super::reference::{READS_AT_ONCE, unless_lost};
use super::sets;
use super::vault::Vault;
use crate::base::Result;
use crate::base::task::boxed;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Rename {
    /// The new name.
    pub(crate) name: String,
    /// These are not links, so that the record does not keep a run that is to be forgotten.
    pub(crate) runs: Vec<Digest>,
    /// The versions of the candidate that those runs are listed under.
    pub(crate) versions: Vec<Digest>,
    /// The entries that were the candidate's history under its former names. They are forgotten with the new name.
    pub(crate) entries: Vec<Digest>,
    /// Makes a rename differ from an earlier one to the same name.
    time: Timestamp,
}

impl Record for Rename {
    const SCHEMA: &'static str = "evalvault.rename/1";

    fn links(&self) -> Vec<Link> {
        Vec::new()
    }
}

impl Rename {
    pub(crate) fn new(name: &str, runs: Vec<Digest>, versions: Vec<Digest>, entries: Vec<Digest>) -> Self {
        Self { name: name.to_owned(), runs, versions, entries, time: Timestamp::now() }
    }

    /// Stages the record, and adds it to the set through which any host finds it.
    pub(crate) async fn publish(self, batch: &Batch) -> Result<()> {
        Ok(batch.add_to_set(sets::RENAMES, self.put(batch).await?.link).await?)
    }
}

/// Every rename, oldest first.
#[boxed]
pub(crate) async fn renames(vault: &Vault) -> Result<Vec<Stored<Rename>>> {
    let load = |link: Link| async move { unless_lost("a rename", vault.archive.load(&link.digest).await) };
    let loads: Vec<_> = vault.store.members(sets::RENAMES, None).await?.into_iter().rev().map(load).collect();
    let renames: Vec<_> = stream::iter(loads).buffered(READS_AT_ONCE).try_collect().await?;
    Ok(renames.into_iter().flatten().collect())
}

/// The name that each renamed run goes by now.
pub(crate) fn current_names(renames: &[Stored<Rename>]) -> HashMap<Digest, &str> {
    renames.iter().flat_map(|rename| rename.runs.iter().map(|run| (*run, rename.name.as_str()))).collect()
}

/// The name whose history each entry of a former name is now part of.
pub(crate) fn entry_owners(renames: &[Stored<Rename>]) -> HashMap<Digest, String> {
    renames.iter().flat_map(|rename| rename.entries.iter().map(|entry| (*entry, rename.name.clone()))).collect()
}

//! `sync`, `gc` and accepting a loss, with the steps that only the pipeline knows of.

use std::collections::{HashMap, HashSet};

use evalvault_cas::internal::{self, Forget};
use evalvault_cas::{Digest, FsckReport, GcOptions, GcReport, Link, Synced};

use super::load::{load_if, runs_among, set_of, targets, unless_lost};
use super::rows::Rewrites;
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result, task};
use crate::calls::log::index::Index;
use crate::calls::log::{Journal, LEDGER};
use crate::model::Candidate;
use crate::storage::{REVIEWS_FOLDER, Vault, packs, sets};

impl Vault {
    /// [`Store::sync`](evalvault_cas::Store::sync), which first stores the paid work of killed processes, without the
    /// rows of anything that has been forgotten meanwhile. It also merges small packs of verdicts.
    pub async fn sync(&self) -> Result<Synced> {
        let received = catch_up(self).await?;
        // A host with nothing to send has no such rows, and may not be allowed to write.
        if !self.store.status().await?.pending.is_empty() {
            // `gc` tries again, and trouble with the bucket is reported below.
            if let Err(error) = finish_forgetting(self).await {
                tracing::warn!("cached verdicts were not checked for what has been forgotten: {error}");
            }
            for set in packs::sets_starting(&self.store, sets::VERDICTS_PREFIX).await? {
                packs::merge_or_skip(&self.store, &set).await;
            }
        }
        let mut synced = self.store.sync().await?;
        synced.records_received += received;
        Ok(synced)
    }

    /// [`Store::gc`](evalvault_cas::Store::gc), which also clears what has been forgotten from the journals, the packs,
    /// the index of verdicts and the viewer's labels.
    pub async fn gc(&self, options: GcOptions) -> Result<GcReport> {
        if options.is_dry_run() {
            return Ok(self.store.gc(options).await?);
        }
        catch_up(self).await?;
        unless_disk_fails(finish_forgetting(self).await)?;
        let report = self.store.gc(options).await?;
        if !internal::may_have_orders(&self.store) {
            return Ok(report);
        }
        remove_reviews(self).await?;
        let markers = internal::markers_of(&self.store, sets::VERDICTS_PREFIX).await?;
        let (store, members) = (self.store.clone(), targets(&markers).iter().map(|link| link.digest).collect());
        task::blocking(move || Index::scrub(&store, &members)).await?;
        Ok(report)
    }

    /// Accepts the loss of the objects in `report` that neither tier can give, and returns them. No host reports them
    /// again. A name or a member that refers directly to one is forgotten; what only reaches one stays, incomplete.
    pub async fn accept_loss(&self, report: &FsckReport) -> Result<Vec<Digest>> {
        let mut lost = Vec::new();
        for digest in
            report.problems.iter().filter(|it| !it.repaired).filter_map(|it| it.digest).collect::<HashSet<_>>()
        {
            if unless_lost(self.store.stream(&digest).await.map(drop).map_err(Error::from))?.is_none() {
                lost.push(digest);
            }
        }
        if !lost.is_empty() {
            lost.sort_unstable();
            let mut roots = internal::all_roots(&self.store).await?;
            let is_lost = |target: Link| lost.binary_search(&target.digest).is_ok();
            roots.retain(|root| root.target.is_some_and(is_lost) && !set_of(root).is_some_and(sets::is_permanent));
            let batch = self.store.batch().await?;
            Forget { roots, lost: lost.clone(), ..Forget::default() }.stage(&batch);
            batch.commit().await?;
        }
        Ok(lost)
    }
}

/// Stores this host's journals, and fetches the orders of other hosts. Returns how many records arrived.
#[boxed]
async fn catch_up(vault: &Vault) -> Result<u64> {
    // The journals come first, so that their packs are still pending when the orders arrive.
    unless_disk_fails(Journal::recover(&internal::without_remote(&vault.store)).await)?;
    Ok(internal::hear_orders(&vault.store).await?)
}

/// Turns a failed write into a warning, because `sync` and `gc` have to work on a full disk.
fn unless_disk_fails(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::Io => {
            tracing::warn!("journals and cached verdicts were left as they are: {error}");
            Ok(())
        }
        result => result,
    }
}

/// Takes forgotten candidates out of the packs that the host which forgot them could not see: those from this host's
/// journals, and those that were pending or on their way. That is possible until `gc` removes the candidates.
#[boxed]
async fn finish_forgetting(vault: &Vault) -> Result<()> {
    let (subjects, store) = internal::forgotten_subjects(&vault.store).await?;
    let (vault, mut candidates, mut rewrites) = (&Vault::new(store), Vec::new(), Rewrites::default());
    for digest in subjects {
        let stored = load_if(vault, Link { digest, bytes: 0, node: true }).await?;
        candidates.extend(stored.map(|stored| Candidate { name: digest.to_string(), stored }));
    }
    if !candidates.is_empty() {
        let runs = internal::markers_of(&vault.store, &format!("{}/", sets::RUNS)).await?;
        rewrites.drop_verdicts(vault, &candidates, &[], &runs_among(vault, targets(&runs)).await?).await?;
        rewrites.drop_generations(vault, &candidates).await?;
        let mut pending = Vec::new();
        for pack in internal::markers_of(&vault.store, LEDGER).await? {
            if let Some(link) = pack.target
                && vault.store.is_member_pending(LEDGER, &link.digest).await?
            {
                pending.push(pack);
            }
        }
        let names: HashSet<_> =
            vault.store.names(&Default::default()).await?.into_iter().map(|entry| entry.name).collect();
        rewrites.blank_calls(vault, &candidates, pending, |name| !names.contains(name)).await?;
    }
    rewrites.drop_stale_merges(vault, &[]).await?;
    rewrites.commit(vault).await?;
    let mut copies = Rewrites::default();
    if !candidates.is_empty() {
        copies.join_ledger_copies(vault).await?;
    }
    copies.commit(vault).await
}

/// Removes the labels that the viewer has saved for runs that are now forgotten.
async fn remove_reviews(vault: &Vault) -> Result<()> {
    let folder = vault.store.root().join(REVIEWS_FOLDER);
    let failed = |error| Error::io("remove the labels of a forgotten run", error);
    let list = move || {
        let mut files = HashMap::new();
        if folder.exists() {
            for file in folder.read_dir().map_err(failed)? {
                let path = file.map_err(failed)?.path();
                if let Some(run) = path.file_stem().and_then(|stem| Digest::from_hex(stem.to_str()?).ok()) {
                    files.insert(run, path);
                }
            }
        }
        Ok(files)
    };
    let mut files = task::blocking(list).await?;
    let forgotten = internal::those_forgotten(&vault.store, files.keys().copied().collect()).await?;
    files.retain(|run, _| forgotten.contains(run));
    task::blocking(move || files.values().try_for_each(std::fs::remove_file).map_err(failed)).await
}

//! Keeping within the byte budget, by evicting objects that the bucket has just been seen to hold.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};

use crate::format::copy::{OBJECT_FOLDERS, StoredCopy};
use crate::format::digest::Digest;
use crate::format::error::Result;
use crate::format::layout;
use crate::index::flags::Flag;
use crate::index::roots::Roots;
use crate::local::handle::{Local, Safeguard};
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote};
use crate::remote::records::log::Freshness;
use crate::sys::sqlite::{Db, Fault};
use crate::sys::task::{locked, spawn};

/// The most that a batch gathers before it publishes, so that copies start while the rest is still being written.
const MAX_STAGED_BYTES: u64 = 32 << 20;
const EVICTIONS_PER_TRANSACTION: usize = 1024;

/// An upload, a download or a reading of the log this recent is evidence enough.
const RECENT: Duration = Duration::from_secs(10);
/// From this many objects on, listing the bucket may take fewer requests than a `HEAD` for each.
const LIST_FROM_OBJECTS: usize = 64;
/// The listing stops after this many keys for each object, a tenth of a request.
const LISTED_KEYS_PER_OBJECT: usize = 100;

impl Remote {
    /// How much a batch may gather. As much of the budget is kept free for it.
    pub(crate) fn staging_bytes(&self) -> u64 {
        self.options.budget().map_or(MAX_STAGED_BYTES, |budget| MAX_STAGED_BYTES.min(budget / 8))
    }

    /// How much the published objects may take.
    pub(crate) fn cache_bytes(&self) -> u64 {
        self.options.budget().map_or(u64::MAX, |budget| budget - self.staging_bytes())
    }

    /// Gets within the budget. If that takes objects which are still being copied, the writer waits for them.
    pub(crate) fn keep_to_budget(self: &Arc<Self>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let Some(budget) = self.options.budget() else { return Ok(()) };
            if self.make_room(0).await? <= self.cache_bytes() {
                return Ok(());
            }
            self.queue.copies_finished().await;
            let used = self.make_room(0).await?;
            if used > budget && !self.warned_over_budget.swap(true, Ordering::Relaxed) {
                let why = match self.query(|db| db.flag(Flag::Loss)).await? {
                    Some(loss) => format!("nothing is evicted until a sync succeeds, because {loss}"),
                    None => "nodes, and objects that the bucket is not seen to hold, are never evicted".to_owned(),
                };
                tracing::warn!("the store takes {used} bytes, over its budget of {budget}: {why}");
            }
            Ok(())
        })
    }

    /// Evicts until `incoming_bytes` more would fit or nothing else may go. Returns the bytes still in use, or 0 if
    /// there is no budget. A reader keeps its open file, so eviction never disturbs it.
    pub(crate) async fn make_room(self: &Arc<Self>, incoming_bytes: u64) -> Result<u64> {
        if self.options.budget().is_none() {
            return Ok(0);
        }
        let (remote, limit) = (self.clone(), self.cache_bytes().saturating_sub(incoming_bytes));
        // It is a task, so that a caller which is not being polled cannot hold the lock.
        let evict = async move {
            let _evicting = remote.evicting.lock().await;
            loop {
                let used = remote.query(Db::totals).await?.local_bytes;
                if used <= limit || !remote.evict_some(used - limit).await? {
                    return Ok(used);
                }
            }
        };
        spawn(evict).await
    }

    /// Notes that the bucket has just been seen to hold an object.
    pub(crate) fn note_proof(&self, digest: Digest) {
        if self.options.budget().is_some() {
            let mut proved = locked(&self.proved);
            proved.insert(digest, Instant::now());
            if proved.len().is_multiple_of(EVICTIONS_PER_TRANSACTION) {
                proved.retain(|_, when| when.elapsed() < RECENT);
            }
        }
    }

    /// Evicts the least recently used objects, up to `bytes`. Returns whether anything changed.
    async fn evict_some(self: &Arc<Self>, bytes: u64) -> Result<bool> {
        let (local, destination) = (self.local.clone(), self.destination.clone());
        let choose = move |db: &Db| {
            let Some(pinned) = pinned(&local, db)? else { return Ok((Vec::new(), false)) };
            let (mut copies, mut changed) = (Vec::new(), false);
            for digest in db.evictable(bytes, EVICTIONS_PER_TRANSACTION, &pinned)? {
                // The index only suggests. The receipt on disk decides.
                match local.receipted(&digest, &destination)? {
                    Some(copy) => copies.push(copy),
                    None => changed = db.mark_not_offloaded(&digest).map(|()| true)?,
                }
            }
            Ok((copies, changed))
        };
        let (copies, changed) = self.update(choose).await?;
        if copies.is_empty() {
            return Ok(changed);
        }
        let Ok(held) = self.if_reachable(self.still_held(copies)).await else { return Ok(false) };
        let local = self.local.clone();
        self.update(move |db| remove_objects(&local, db, &held)).await
    }

    /// Those of `copies` that the bucket is seen to hold now. The receipts of the others are revoked.
    async fn still_held(self: &Arc<Self>, copies: Vec<StoredCopy>) -> Result<Vec<Digest>> {
        if !self.local.keeps(Safeguard::Evidence) {
            return Ok(copies.iter().map(|copy| copy.key.digest).collect());
        }
        self.check_bucket(Freshness::Within(RECENT)).await?;
        let is_recent =
            |copy: &StoredCopy| locked(&self.proved).get(&copy.key.digest).is_some_and(|when| when.elapsed() < RECENT);
        let (recent, older): (Vec<_>, Vec<_>) = copies.into_iter().partition(is_recent);
        let mut held: Vec<_> = recent.iter().map(|copy| copy.key.digest).collect();
        for (copy, size) in self.sizes_in_bucket(older).await? {
            match size {
                Some(size) if size == copy.stored_bytes => held.push(copy.key.digest),
                // Another version of zstd may have written the same object. It is uploaded again, to be sure.
                Some(_) if copy.key.compressed => self.revoke(vec![copy.key.digest]).await?,
                _ => {
                    // `gc` on another host may have deleted it, and that is no loss.
                    self.check_bucket(Freshness::NOW).await?;
                    self.report_lost(copy.key.digest).await?;
                    break;
                }
            }
        }
        Ok(held)
    }

    /// The size that the bucket gives for each copy, if it has it.
    async fn sizes_in_bucket(&self, copies: Vec<StoredCopy>) -> Result<Vec<(StoredCopy, Option<u64>)>> {
        let (bucket, mut listed) = (self.bucket()?, HashMap::new());
        // A directory can only be listed whole, and looking at one file in it costs next to nothing.
        let is_directory = self.options.location().is_some_and(|location| location.directory().is_some());
        for folder in OBJECT_FOLDERS {
            let wanted: HashSet<_> =
                copies.iter().map(|copy| copy.key.path()).filter(|key| layout::parent(key) == folder).collect();
            if wanted.len() >= LIST_FROM_OBJECTS && !is_directory {
                let mut listing = bucket.list(&format!("{folder}/"), None).take(wanted.len() * LISTED_KEYS_PER_OBJECT);
                while let Some(entry) = listing.try_next().await? {
                    listed.extend(wanted.contains(&entry.key).then_some((entry.key, entry.len)));
                }
            }
        }
        let listed = &listed;
        let size = |copy: StoredCopy| async move {
            match listed.get(&copy.key.path()) {
                Some(size) => Ok((copy, Some(*size))),
                None => Ok((copy, bucket.head(&copy.key.path()).await?)),
            }
        };
        stream::iter(copies).map(size).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await
    }
}

/// The objects that must stay although they have receipts, or `None` if all must, because of a loss.
///
/// Until a root is in the log, `gc` on another host cannot see it, and may delete what it reaches.
fn pinned(local: &Local, db: &Db) -> Result<Option<HashSet<Digest>>, Fault> {
    if db.flag(Flag::Loss)?.is_some() && local.keeps(Safeguard::Evidence) {
        return Ok(None);
    }
    let unsent = if db.flag(Flag::BucketHasLog)?.is_some() { db.roots(Roots::Unsent)? } else { Vec::new() };
    Ok(Some(local.trace_all(unsent)?.digests()))
}

/// Returns whether any was removed. Revoking a receipt and changing the remote are transactions too, so neither can
/// come between the checks here and the removal.
fn remove_objects(local: &Local, db: &Db, digests: &[Digest]) -> Result<bool, Fault> {
    let Some(pinned) = pinned(local, db)? else { return Ok(false) };
    let mut removed = Vec::new();
    for digest in digests.iter().filter(|digest| !pinned.contains(digest)) {
        if db.object(digest)?.is_some_and(|known| known.offloaded && !known.link.node) {
            let path = layout::object(digest);
            local.disk.remove(&path)?;
            db.mark_absent(digest)?;
            removed.push(path);
        }
    }
    // A file that came back after a power cut would take space that the index does not count.
    local.sync(&layout::parents(removed.iter().map(String::as_str)))?;
    Ok(!removed.is_empty())
}

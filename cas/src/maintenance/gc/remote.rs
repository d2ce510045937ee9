//! Deleting forgotten objects from the bucket, in two steps and with no locks. `docs/forget.md` has the design.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;

use super::report::{GcOptions, GcReport};
use crate::format::copy::ObjectKey;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::layout;
use crate::format::records::bucket_format::Format;
use crate::format::records::order::Order;
use crate::format::remedy::Remedy;
use crate::index::flags::Flag;
use crate::index::roots::Roots;
use crate::local::handle::{Local, Safeguard};
use crate::remote::handle::Remote;
use crate::remote::records::exchange::Scope;
use crate::remote::records::log::Freshness;
use crate::store::handle::Store;
use crate::sys::task::boxed;

/// The folder of stamps: empty keys whose times say when each copy was condemned.
const STAMPS: &str = "gc/";
/// Written on each run, so that its time says what the bucket's clock shows now.
const CLOCK: &str = "gc/now";

/// A copy in the bucket that no root reaches.
struct Garbage {
    key: ObjectKey,
    stored_bytes: u64,
    /// The key of its stamp. That counts the orders which name the object, so forgetting it again starts a new period.
    stamp: String,
}

impl Store {
    #[boxed]
    pub(super) async fn collect_in_bucket(
        &self,
        remote: &Arc<Remote>,
        options: &GcOptions,
        report: &mut GcReport,
    ) -> Result<()> {
        let grace = options.grace_period();
        match remote.probe().await? {
            Format::Keys => return Err(remote.needs_upgrade()),
            Format::Empty => return Ok(()),
            Format::Log if options.dry_run => {}
            Format::Log => {
                remote.move_old_records(true).await?;
                send_orders(remote).await?;
            }
        }
        let mut live = self.live_in_bucket(remote).await?;
        let mut garbage = self.find_garbage(remote, &live, grace.is_zero()).await?;
        if !options.dry_run && !garbage.is_empty() {
            self.condemn(remote, &garbage).await?;
        }
        let ages = stamp_ages(remote, &garbage, !options.dry_run && !grace.is_zero()).await?;
        // A writer whose root this look misses is sure to see the condemnation, since it reads after it writes.
        if !garbage.is_empty() && self.local.keeps(Safeguard::SecondLook) {
            live = self.live_in_bucket(remote).await?;
        }
        garbage.retain(|copy| !live.contains(&copy.key.digest));
        let is_due = |copy: &Garbage| {
            ages.get(&copy.stamp).copied().unwrap_or_default() >= grace || !self.local.keeps(Safeguard::Grace)
        };
        let (due, waiting): (Vec<_>, Vec<_>) = garbage.into_iter().partition(is_due);
        report.remote_objects = due.len() as u64;
        report.remote_bytes = due.iter().map(|copy| copy.stored_bytes).sum();
        report.remote_waiting = waiting.len() as u64;
        if options.dry_run {
            return Ok(());
        }
        remote.delete_all(due.iter().map(|copy| copy.key.path()).collect()).await?;
        let needed: HashSet<_> = waiting.iter().map(|copy| &copy.stamp).collect();
        remote.delete_all(ages.into_keys().filter(|stamp| !needed.contains(stamp)).collect()).await?;
        remote.purge_log().await
    }

    /// Reads the whole log, and returns every object that a root reaches.
    async fn live_in_bucket(&self, remote: &Arc<Remote>) -> Result<HashSet<Digest>> {
        remote.refresh(Scope::Everything, Freshness::Strict).await?;
        let live = self.everything_in_use().await?;
        match self.look_up(|db| db.flag(Flag::Loss)).await? {
            Some(loss) => {
                Err(Error::new(ErrorKind::Corrupt, format!("gc deleted nothing from the bucket, because {loss}"))
                    .advising("send again what is lost, from every host", Remedy::operation("sync")))
            }
            None => Ok(live),
        }
    }

    /// The copies of forgotten objects that are not `live`, and with `all` the other compressed ones too. Other plain
    /// objects are never garbage: the reference implementation keeps objects that no root of ours reaches.
    async fn find_garbage(&self, remote: &Remote, live: &HashSet<Digest>, all: bool) -> Result<Vec<Garbage>> {
        let mut copies = remote.list_copies().await?;
        copies.retain(|(key, _)| !live.contains(&key.digest));
        let (orders, mut forgotten) = self.look_up(|db| Ok((db.orders()?, db.condemned()?))).await?;
        let mut times_named = HashMap::<Digest, usize>::new();
        orders.iter().flat_map(|order| &order.objects).for_each(|digest| *times_named.entry(*digest).or_default() += 1);
        // Two hosts may each forget one of the two roots that reach an object. Then neither order names it.
        let present: HashSet<_> = copies.iter().map(|(key, _)| key.digest).collect();
        let targets = orders.iter().flat_map(|order| &order.tombstones).filter_map(|tombstone| tombstone.target);
        let below =
            self.reach_what_is_left(targets.filter(|target| present.contains(&target.digest)).collect()).await?;
        forgotten.extend(below.digests().iter().chain(times_named.keys()));
        copies.retain(|(key, _)| forgotten.contains(&key.digest) || (all && key.compressed));
        let garbage = |(key, stored_bytes): (ObjectKey, u64)| {
            let stamp =
                format!("{STAMPS}{}.{}", key.path().replace('/', "."), times_named.get(&key.digest).unwrap_or(&0));
            Garbage { key, stored_bytes, stamp }
        };
        Ok(copies.into_iter().map(garbage).collect())
    }

    /// On return, an order in the bucket condemns each of these copies.
    async fn condemn(&self, remote: &Arc<Remote>, garbage: &[Garbage]) -> Result<()> {
        let mut keys: Vec<_> = garbage.iter().map(|copy| copy.key).collect();
        keys.sort_unstable();
        let highest: BTreeMap<_, _> = keys.into_iter().map(|key| (key.digest, key.generation)).collect();
        let write = move |local: &Arc<Local>| {
            let mut condemned = Vec::new();
            for (digest, generation) in highest {
                if local.query(|db| db.generation(&digest))? <= generation {
                    condemned.push((digest, generation));
                }
            }
            local.publish(local.stage_order(&Order { condemned, ..Order::default() })?)
        };
        self.local.run(write).await?;
        send_orders(remote).await
    }
}

/// Sends this host's pending orders, and fails unless they all arrive.
async fn send_orders(remote: &Arc<Remote>) -> Result<()> {
    remote.queue.copies_finished().await;
    let copied = remote.push_all(Ok(Format::Log)).await?;
    if remote.query(|db| db.roots_under(layout::ORDERS, Roots::Unsent)).await?.is_empty() {
        return Ok(());
    }
    let why = copied.failure.unwrap_or_else(|| Error::new(ErrorKind::Unavailable, "an order is still pending"));
    Err(why.about("gc deleted nothing from the bucket"))
}

/// The age of every stamp in the bucket. If it may `write`, it stamps the copies that have none.
async fn stamp_ages(remote: &Remote, garbage: &[Garbage], write: bool) -> Result<HashMap<String, Duration>> {
    let bucket = remote.bucket()?;
    if write && !garbage.is_empty() {
        bucket.put(CLOCK, Bytes::new()).await?;
    }
    let listing = bucket.list(STAMPS, None).map_ok(|entry| (entry.key, entry.modified));
    let mut times: HashMap<_, _> = listing.try_collect().await?;
    // A dry run writes nothing, so it has to guess the time from this host's clock.
    let clock = times.remove(CLOCK).flatten();
    let now = if write { clock } else { Some(remote.local.now()) };
    if write {
        let new = garbage.iter().filter(|copy| !times.contains_key(&copy.stamp));
        remote.put_all(new.map(|copy| (copy.stamp.clone(), Bytes::new())).collect()).await?;
    }
    let age = |time: Option<jiff::Timestamp>| {
        now.zip(time).and_then(|(now, time)| now.duration_since(time).try_into().ok()).unwrap_or_default()
    };
    Ok(times.into_iter().map(|(stamp, time)| (stamp, age(time))).collect())
}

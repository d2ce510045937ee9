//! Following links across both tiers, and refusing what has been forgotten.

use std::collections::HashSet;
use std::time::Duration;

use super::handle::Store;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::node::Link;
use crate::index::roots::Roots;
use crate::local::trace::Trace;
use crate::sys::sqlite::Db;
use crate::sys::task::boxed;

/// Before an object is fetched, orders are read if they have not been for this long.
pub(super) const ORDERS_MAX_AGE: Duration = Duration::from_secs(60);

impl Store {
    /// Follows `links`, fetching the nodes that this disk lacks. Also returns why any nodes could not be read, apart
    /// from those whose loss has been accepted.
    pub(crate) async fn reach(&self, links: Vec<Link>) -> Result<(Trace, Vec<Error>)> {
        let lost = self.look_up(Db::lost).await?;
        let (mut tried, mut failures) = (HashSet::new(), Vec::new());
        loop {
            let links = links.clone();
            let trace = self.local.run(|local| local.trace_all(links)).await?;
            let wanted: Vec<_> = trace.unread.iter().copied().filter(|digest| tried.insert(*digest)).collect();
            match self.remote().filter(|_| !wanted.is_empty()) {
                Some(remote) => {
                    // A host may have stored a lost node again.
                    let (accepted, others) = wanted.into_iter().partition(|digest| lost.contains(digest));
                    failures.extend(remote.fetch_nodes(accepted).await.into_iter().filter(|error| !is_loss(error)));
                    failures.extend(remote.fetch_nodes(others).await);
                }
                None => {
                    // This covers a store with no remote, and a node that was fetched but could not be kept.
                    if let Some(unread) = trace.unread.difference(&lost).next().copied().filter(|_| failures.is_empty())
                    {
                        failures.extend(self.local.run(move |local| local.node(&unread)).await.err());
                    }
                    return Ok((trace, failures));
                }
            }
        }
    }

    /// As [`reach`](Self::reach), for callers that can do without lost nodes but not without the bucket.
    #[boxed]
    pub(crate) async fn reach_what_is_left(&self, links: Vec<Link>) -> Result<Trace> {
        let (trace, failures) = self.reach(links).await?;
        failures.into_iter().find(|error| !is_loss(error)).map_or(Ok(trace), Err)
    }

    /// Fails if the object is [forgotten](Self::those_forgotten).
    #[boxed]
    pub(crate) async fn refuse_forgotten(&self, digest: Digest) -> Result<()> {
        if self.serves_forgotten
            || !self.local.may_have_orders()
            || self.those_forgotten(vec![digest]).await?.is_empty()
        {
            return Ok(());
        }
        Err(Error::forgotten(&digest))
    }

    /// Those of `digests` that an order has forgotten, unless a root reaches them all the same. That happens when the
    /// same bytes are stored again, or when a host used them before it had heard of the order.
    #[boxed]
    pub(crate) async fn those_forgotten(&self, digests: Vec<Digest>) -> Result<HashSet<Digest>> {
        let ordered = move |db: &Db| {
            digests.iter().filter_map(|it| db.is_forgotten(it).map(|yes| yes.then_some(*it)).transpose()).collect()
        };
        let ordered: HashSet<_> = self.look_up(ordered).await?;
        if ordered.is_empty() {
            return Ok(ordered);
        }
        // A reader that came down from a root has fetched the nodes on the way, so the local ones are tried first.
        let roots = self.look_up(|db| db.roots(Roots::All)).await?;
        let tops = roots.clone();
        let mut reached = self.local.run(|local| local.trace_all(tops)).await?.digests();
        if !ordered.is_subset(&reached) {
            reached = self.reach_what_is_left(roots).await?.digests();
        }
        let forgotten = &ordered - &reached;
        if forgotten.len() < ordered.len() {
            self.local.run(move |local| local.update(|db| db.unforget_reached(&reached))).await?;
        }
        Ok(forgotten)
    }
}

fn is_loss(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Missing | ErrorKind::Corrupt | ErrorKind::Invalid)
}

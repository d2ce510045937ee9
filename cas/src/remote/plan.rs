//! Working out what a round of copying has to send.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::handle::Remote;
use super::queue::Work;
use crate::format::error::{ErrorKind, Result};
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::bucket_format::Format;
use crate::index::flags::Flag;
use crate::index::roots::{Root, Roots};
use crate::local::handle::Local;
use crate::local::trace::Trace;
use crate::remote::records::log::Freshness;
use crate::sys::sqlite::Db;

impl Remote {
    /// Gets the bucket ready for writes, and brings this host's view of it up to date.
    pub(crate) fn prepare_to_write(self: &Arc<Self>, freshness: Freshness) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.check_bucket(freshness).await?;
            // After a loss, the key that gives the format may be gone too.
            let is_in_doubt = self.query(|db| db.flag(Flag::Audit)).await?.is_some();
            if (if is_in_doubt { self.probe().await } else { self.format().await })? == Format::Empty {
                self.start_bucket().await?;
            }
            if let Some(cause) = self.query(|db| db.flag(Flag::Audit)).await? {
                self.audit_receipts().await?;
                self.update(move |db| db.clear_flag(Flag::Audit, &cause)).await?;
            }
            self.unforget_needed().await
        })
    }

    /// The objects to upload, in levels, and then the roots to send.
    pub(super) async fn plan(self: &Arc<Self>, work: Work, online: bool) -> Result<(Trace, Vec<Root>)> {
        let mut tried = HashSet::new();
        loop {
            let work = work.clone();
            let (trace, roots, has_gaps) = self.local.run(move |local| plan(local, work)).await?;
            // Something below a node that this host lacks may be condemned, so the node has to be read.
            let wanted: Vec<_> =
                trace.unread.iter().copied().filter(|digest| has_gaps && online && tried.insert(*digest)).collect();
            if wanted.is_empty() {
                return Ok((trace, roots));
            }
            let failures = self.fetch_nodes(wanted).await;
            failures.into_iter().find(|error| error.kind() == ErrorKind::Unavailable).map_or(Ok(()), Err)?;
        }
    }

    /// The condemned objects that a root reaches, and that this host has not uploaded under a new key.
    pub(super) async fn condemned_but_needed(&self) -> Result<Vec<Link>> {
        let find = |local: &Arc<Local>| {
            let (roots, condemned) = local.query(|db| Ok((db.roots(Roots::All)?, db.condemned()?)))?;
            let needed: Vec<_> =
                local.trace_all(roots)?.links().filter(|link| condemned.contains(&link.digest)).copied().collect();
            local.update(|db| needed.iter().try_for_each(|link| db.unforget(&link.digest)))?;
            Ok(needed)
        };
        self.local.run(find).await
    }
}

fn plan(local: &Local, mut work: Work) -> Result<(Trace, Vec<Root>, bool)> {
    let orders = local.query(|db| db.roots_under(layout::ORDERS, Roots::Unsent))?;
    work.records.extend(orders.iter().flat_map(|order| order.waits_for().into_iter().chain([order.path.clone()])));
    work.records.sort_unstable();
    // A prefix sorts just before the longer ones that it includes.
    work.records.dedup_by(|longer, prefix| longer.starts_with(prefix.as_str()));
    let read = |db: &Db| {
        let (mut roots, mut tops) = (Vec::new(), Vec::new());
        for prefix in &work.records {
            roots.extend(db.roots_under(prefix, Roots::Unsent)?);
        }
        for link in &work.objects {
            tops.extend((!db.is_forgotten(&link.digest)?).then_some(*link));
        }
        tops.extend(roots.iter().filter_map(|root| root.target));
        // Normally an offloaded node is skipped with everything below it. If there may be gaps, look below it too.
        Ok((roots, tops, db.has_gaps()?, db.lost()?))
    };
    let (roots, tops, has_gaps, lost) = local.query(read)?;
    let is_settled = |link: &Link| {
        // An object whose loss was accepted is sent after all if this host has it.
        let is_lost = lost.contains(&link.digest) && local.dir.stat(&layout::object(&link.digest))?.is_none();
        Ok(is_lost || (!(has_gaps && link.node) && local.is_offloaded(link)?))
    };
    Ok((local.trace(tops, is_settled)?, roots, has_gaps))
}

//! What the pipeline needs in order to forget: every root, what each reaches, and a way to write an order.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::handle::Store;
use crate::format::digest::Digest;
use crate::format::error::Result;
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::bucket_format::Format;
use crate::format::records::order::{Order, Tombstone};
use crate::format::records::root::RootRecord;
use crate::index::flags::Flag;
use crate::index::roots::Roots;
use crate::local::handle::Local;
use crate::remote::records::exchange::Scope;
use crate::remote::records::log::Freshness;
use crate::store::write::batch::Batch;
use crate::sys::sqlite::Db;
use crate::sys::task::boxed;

/// The name or the set that a root belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Owner {
    /// An entry in the history of this name.
    Name(String),
    /// A member of this set.
    Set(String),
}

/// An entry or a marker.
#[derive(Debug, Clone)]
pub struct LiveRoot {
    /// What it belongs to.
    pub owner: Owner,
    /// What it keeps. An entry that removes a name keeps nothing.
    pub target: Option<Link>,
    tombstone: Tombstone,
}

impl LiveRoot {
    /// Tells it from every other root.
    pub fn path(&self) -> &str {
        &self.tombstone.path
    }

    /// The digest of the entry, if it is one.
    pub fn entry(&self) -> Option<Digest> {
        layout::digest_of(self.path()).filter(|_| matches!(self.owner, Owner::Name(_)))
    }
}

/// What to forget. The fields are those of the stored order.
#[derive(Debug, Clone, Default)]
pub struct Forget {
    /// The entries and markers to cancel.
    pub roots: Vec<LiveRoot>,
    /// The objects that only those reach.
    pub objects: Vec<Digest>,
    /// What the order is about.
    pub subjects: Vec<Digest>,
    /// The prefixes of the sets whose pending members, on any host, go too if they reach a subject.
    pub dependent_sets: Vec<String>,
    /// Objects whose loss is accepted.
    pub lost: Vec<Digest>,
}

impl Forget {
    /// Makes the order part of `batch`. It takes effect when that is committed.
    pub fn stage(self, batch: &Batch) {
        let Self { roots, objects, subjects, dependent_sets, lost } = self;
        let tombstones = roots.into_iter().map(|root| root.tombstone).collect();
        batch.add_order(Order { tombstones, objects, subjects, dependent_sets, lost, ..Order::default() });
    }
}

/// Every entry and marker of every host. It fails unless the store can forget, and knows all that the bucket does.
pub async fn all_roots(store: &Store) -> Result<Vec<LiveRoot>> {
    if let Some(remote) = store.remote() {
        match remote.probe().await? {
            Format::Keys => return Err(remote.needs_upgrade()),
            Format::Log => drop(remote.move_old_records(false).await?),
            Format::Empty => {}
        }
        remote.refresh(Scope::Everything, Freshness::Strict).await?;
    }
    roots_under(store, String::new()).await
}

/// The markers that this host knows in the sets whose names start with `prefix`.
pub async fn markers_of(store: &Store, prefix: &str) -> Result<Vec<LiveRoot>> {
    roots_under(store, layout::markers(prefix)).await
}

#[boxed]
async fn roots_under(store: &Store, prefix: String) -> Result<Vec<LiveRoot>> {
    let read = move |db: &Db| {
        let mut roots = Vec::new();
        for root in db.roots_under(&prefix, Roots::All)? {
            let record = root.record()?;
            let tombstone = record.tombstone(&root.path);
            let owner = match record {
                RootRecord::Entry(entry) => Owner::Name(entry.name),
                RootRecord::Marker(marker) => Owner::Set(marker.set),
                RootRecord::Order(_) => continue,
            };
            roots.push(LiveRoot { owner, target: root.target, tombstone });
        }
        Ok(roots)
    };
    store.look_up(read).await
}

/// Whether anything can have been forgotten in this store.
pub fn may_have_orders(store: &Store) -> bool {
    store.local.may_have_orders()
}

/// Whether the store is known to have a bucket of format 2.
pub async fn has_log_bucket(store: &Store) -> Result<bool> {
    Ok(store.has_remote() && store.look_up(|db| db.flag(Flag::BucketHasLog)).await?.is_some())
}

/// Fetches the orders of other hosts, if the bucket can be reached. Returns how many records arrived.
pub async fn hear_orders(store: &Store) -> Result<u64> {
    let known = store.look_up(Db::arrivals).await?;
    store.hear_orders(Duration::ZERO).await;
    Ok(store.look_up(Db::arrivals).await?.saturating_sub(known))
}

/// Those of `digests` that have been forgotten, and that no root reaches.
pub async fn those_forgotten(store: &Store, digests: Vec<Digest>) -> Result<HashSet<Digest>> {
    store.those_forgotten(digests).await
}

/// The subjects that are forgotten but still have a file here, and a handle that reads forgotten objects.
pub async fn forgotten_subjects(store: &Store) -> Result<(Vec<Digest>, Store)> {
    let named: HashSet<_> = store.look_up(Db::orders).await?.into_iter().flat_map(|order| order.subjects).collect();
    let mut subjects = Vec::new();
    for subject in named {
        subjects.extend(store.is_local(&subject).await?.then_some(subject));
    }
    let subjects = store.those_forgotten(subjects).await?.into_iter().collect();
    Ok((subjects, Store { serves_forgotten: true, ..store.clone() }))
}

/// A handle that leaves what it writes pending, so that the caller can look at it before it is sent.
pub fn without_remote(store: &Store) -> Store {
    Store { remote: Arc::default(), ..store.clone() }
}

/// The links between some objects, held in memory.
#[derive(Debug)]
pub struct Graph {
    /// Each node, its schema and its links. A node comes after all the nodes that it links to.
    nodes: Vec<(Link, String, Vec<Link>)>,
}

impl Graph {
    /// Reads all the nodes that `links` reach. A node that is lost counts as having no links.
    pub async fn of(store: &Store, links: Vec<Link>) -> Result<Self> {
        let trace = store.reach_what_is_left(links).await?;
        let read = move |local: &Arc<Local>| {
            let readable = trace.links().filter(|link| link.node && !trace.unread.contains(&link.digest));
            readable.map(|link| local.node(&link.digest).map(|node| (*link, node.schema, node.links))).collect()
        };
        Ok(Self { nodes: store.local.run(read).await? })
    }

    /// The nodes whose schemas pass `test`.
    pub fn nodes_where(&self, test: impl Fn(&str) -> bool) -> Vec<Link> {
        self.nodes.iter().filter(|(_, schema, _)| test(schema)).map(|(node, ..)| *node).collect()
    }

    /// `links`, and everything that they reach.
    pub fn below(&self, links: impl IntoIterator<Item = Link>) -> HashSet<Link> {
        let mut reached: HashSet<_> = links.into_iter().collect();
        let mut nodes: HashSet<_> = reached.iter().filter(|link| link.node).map(|link| link.digest).collect();
        for (node, _, links) in self.nodes.iter().rev() {
            if nodes.contains(&node.digest) {
                reached.extend(links);
                nodes.extend(links.iter().filter(|link| link.node).map(|link| link.digest));
            }
        }
        reached
    }

    /// `digests`, and every node that reaches one of them.
    pub fn above(&self, digests: impl IntoIterator<Item = Digest>) -> HashSet<Digest> {
        let mut reaching: HashSet<_> = digests.into_iter().collect();
        for (node, _, links) in &self.nodes {
            if links.iter().any(|link| reaching.contains(&link.digest)) {
                reaching.insert(node.digest);
            }
        }
        reaching
    }
}

//! Writing: objects are staged, then published together so that they share their syncs.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::mem;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::roots::StagedRoots;
use crate::format::digest::Digest;
use crate::format::error::{Error, Result};
use crate::format::layout;
use crate::format::node::{Link, MAX_READ_BYTES, Node};
use crate::format::records::intent::Kind;
use crate::format::records::name::check_name;
use crate::format::records::order::Order;
use crate::format::records::set::check_set;
use crate::format::secret::check_unmarked;
use crate::local::handle::Local;
use crate::local::publish::{Content, Staged};
use crate::local::temp::{CHUNK_BYTES, Temp, chunks, full_chunks};
use crate::remote::handle::Remote;
use crate::remote::queue::Work;
use crate::remote::records::exchange::Scope;
use crate::store::handle::Store;
use crate::sys::lock::{Lock, LockGuard};
use crate::sys::reserve::keep_reserve;
use crate::sys::task::{boxed, locked};
use crate::sys::write_through::Caching;

/// Objects up to this size wait in memory. Larger ones are written at once.
pub(crate) const SMALL_OBJECT_BYTES: usize = 256 << 10;

/// The usual unit in which a file system allocates.
const BLOCK_BYTES: u64 = 4096;

// A batch publishes what it has when it reaches any of these.
const MAX_STAGED_OBJECTS: usize = 4096;
const MAX_STAGED_MEMORY_BYTES: usize = 16 << 20;
const MAX_STAGED_OPEN_FILES: usize = 64;

/// What a batch writes from memory is often read next, so it stays in the page cache. Past this much it would only
/// push the rest out.
const MAX_CACHED_BYTES: u64 = 1 << 30;

/// A group of writes. Clones share it, and may be used from many tasks at once.
///
/// Nothing is promised before [`commit`](Self::commit) returns. A batch publishes objects by itself as it grows, so
/// its memory is bounded, but names and members only when it is committed. If it is dropped or its process dies first,
/// all that remains is unreferenced objects. Any of its futures may be dropped at any time.
///
/// `gc` waits until the last clone is gone.
#[derive(Debug, Clone)]
pub struct Batch {
    pub(crate) store: Store,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    stage: Mutex<Stage>,
    remote: Option<Arc<Remote>>,
    /// Held while publishing. It remembers the first failure and fails every later commit with it, because the caller
    /// already holds links to the objects that were lost.
    turn: Mutex<Result<()>>,
    _writing: LockGuard,
}

#[derive(Debug, Default)]
struct Stage {
    waiting: Waiting,
    /// The objects that are being published now.
    publishing: HashMap<Link, usize>,
    roots: StagedRoots,
    /// The nodes that were put in this batch, and those from the store that it refers to.
    own_nodes: HashSet<Digest>,
    used_nodes: HashSet<Digest>,
    /// The size of all the objects so far.
    total_bytes: u64,
}

#[derive(Debug, Default)]
struct Waiting {
    files: Vec<Staged>,
    levels: HashMap<Link, usize>,
    /// What the objects will take on disk.
    disk_bytes: u64,
    memory_bytes: usize,
    open_files: usize,
}

impl Store {
    /// Starts a batch of writes. It waits while `gc` is running.
    pub async fn batch(&self) -> Result<Batch> {
        let writing = Lock::Writing.wait(&self.local.dir).await?;
        let turn = Mutex::new(Ok(()));
        let remote = self.remote().filter(|_| !self.is_dry_run);
        Ok(Batch {
            store: self.clone(),
            shared: Arc::new(Shared { stage: Mutex::default(), remote, turn, _writing: writing }),
        })
    }
}

impl Batch {
    /// Stages `bytes` as an object.
    pub async fn put(&self, bytes: impl Into<Bytes>) -> Result<Link> {
        self.put_bytes(bytes.into(), None).await
    }

    /// Stages all that `reader` gives, which is read off the async runtime.
    pub async fn put_reader(&self, reader: impl Read + Send + 'static) -> Result<Link> {
        self.put_labelled(reader, "the input".to_owned()).await
    }

    /// Stages all that `stream` gives.
    pub async fn put_stream(&self, stream: impl Stream<Item = io::Result<Bytes>> + Send) -> Result<Link> {
        self.put_chunks(full_chunks(stream.map_err(|error| Error::io("read", "the input", error)))).await
    }

    /// Stages a node. Each of its links must be staged in this batch, or be in the store.
    pub async fn put_node(&self, node: &Node) -> Result<Link> {
        self.require(&node.links).await?;
        let bytes = node.encode();
        // Refuse a node that cannot be decoded, such as one nested too deeply: it would block `gc` for ever.
        Node::decode(&bytes)?;
        self.put_linking(bytes, &node.links).await
    }

    /// Points `name` at `target`, or removes it, when the batch is committed. Earlier targets stay in its history.
    ///
    /// This settles any conflict. If there is none and the name already points at `target`, no entry is made.
    pub async fn set_name(&self, name: &str, target: Option<Link>) -> Result<()> {
        check_name(name)?;
        self.require(target.as_slice()).await?;
        // The new entry replaces those that other hosts have made, so they have to be known.
        self.store.refresh(Scope::Folder(&layout::entries(name))).await;
        locked(&self.shared.stage).roots.names.insert(name.to_owned(), target);
        Ok(())
    }

    /// Adds `member` to a set when the batch is committed. A set's name is 1 to 128 of `a-z`, `0-9`, `.` and `-`.
    pub async fn add_to_set(&self, set: &str, member: Link) -> Result<()> {
        check_set(set)?;
        self.require(&[member]).await?;
        locked(&self.shared.stage).roots.members.push((set.to_owned(), member));
        Ok(())
    }

    /// As [`add_to_set`](Self::add_to_set), but first fetches the members that other hosts have added. A new member
    /// then sorts after all of those, even if their clocks were ahead.
    pub async fn add_as_latest(&self, set: &str, member: Link) -> Result<()> {
        self.add_to_set(set, member).await?;
        self.store.refresh(Scope::Folder(&layout::markers(set))).await;
        Ok(())
    }

    /// The remote that this batch is copied to.
    pub(super) fn remote(&self) -> Option<Arc<Remote>> {
        self.shared.remote.clone()
    }

    pub(crate) fn add_order(&self, order: Order) {
        locked(&self.shared.stage).roots.orders.push(order);
    }

    /// Makes all that was staged so far durable and readable. The batch can be used further.
    ///
    /// Copying to the bucket goes on in the background: see [`Store::flush`], before which nothing in an ephemeral
    /// store is durable. If the process dies meanwhile, each name and member either appears with all it reaches or
    /// does not appear.
    pub async fn commit(&self) -> Result<()> {
        if self.store.is_dry_run {
            locked(&self.shared.stage).roots = StagedRoots::default();
        }
        if self.store.local.may_have_orders() && !locked(&self.shared.stage).roots.is_empty() {
            // A member that was forgotten needs a new marker, and a forgotten node must not get a new root by accident.
            self.store.hear_orders(self.store.max_staleness).await;
            let used = locked(&self.shared.stage).used_nodes.clone();
            for node in used {
                self.store.refuse_forgotten(node).await?;
                locked(&self.shared.stage).used_nodes.remove(&node);
            }
        }
        self.publish(true).await
    }

    /// Stages an encoded node whose `links` are known to be good.
    #[boxed]
    pub(crate) async fn put_linking(&self, node: Vec<u8>, links: &[Link]) -> Result<Link> {
        if node.len() as u64 > MAX_READ_BYTES {
            return Err(Error::invalid(format!("a node has {} bytes; the limit is {MAX_READ_BYTES}", node.len())));
        }
        self.put_bytes(node.into(), Some(links)).await
    }

    /// Stages all that `reader` gives. Errors call it `label`.
    pub(crate) async fn put_labelled(&self, reader: impl Read + Send + 'static, label: String) -> Result<Link> {
        let mut chunks = Box::pin(chunks(reader, label.clone()).fuse());
        let first = chunks.try_next().await?.unwrap_or_default();
        check_unmarked(&first, label)?;
        self.put_chunks(stream::iter([Ok(first)]).chain(chunks)).await
    }

    /// Stages chunks that are full except for the last.
    pub(crate) async fn put_chunks(&self, chunks: impl Stream<Item = Result<Bytes>> + Send) -> Result<Link> {
        let mut chunks = std::pin::pin!(chunks);
        let first = chunks.try_next().await?.unwrap_or_default();
        if first.len() < CHUNK_BYTES {
            return self.put(first).await;
        }
        let (link, temp) = Temp::spool(&self.store.local, stream::iter([Ok(first)]).chain(chunks)).await?;
        self.stage(link, &[], Content::Spooled(temp)).await
    }

    /// Stages bytes. They are a node if `links` is `Some`, even with an empty list.
    #[boxed]
    async fn put_bytes(&self, bytes: Bytes, links: Option<&[Link]>) -> Result<Link> {
        let node = links.is_some();
        let (link, content) = if bytes.len() <= SMALL_OBJECT_BYTES {
            // Copy the bytes, so that a slice does not keep a much larger buffer alive.
            (Link::to(&bytes, node), Content::Memory(Bytes::copy_from_slice(&bytes)))
        } else {
            let is_small_batch = locked(&self.shared.stage).total_bytes < MAX_CACHED_BYTES;
            let caching = if is_small_batch { Caching::Keep } else { Caching::Bypass };
            self.store.local.run(move |local| write_large(local, &bytes, node, caching)).await?
        };
        self.stage(link, links.unwrap_or_default(), content).await
    }

    pub(crate) async fn stage(&self, link: Link, links: &[Link], content: Content) -> Result<Link> {
        let full = {
            let Stage { waiting, own_nodes, total_bytes, .. } = &mut *locked(&self.shared.stage);
            *total_bytes += link.bytes;
            own_nodes.extend(link.node.then_some(link.digest));
            let Store { compress, is_dry_run, .. } = self.store;
            waiting.add(link, links, content, Kind::Object { node: link.node, own: true, compress, is_dry_run });
            self.shared.is_full(waiting)
        };
        if full {
            self.publish(false).await?;
        }
        Ok(link)
    }

    /// Refuses links that would dangle, or that misdescribe their object.
    #[boxed]
    async fn require(&self, links: &[Link]) -> Result<()> {
        let unstaged: Vec<Link> = {
            let stage = &mut *locked(&self.shared.stage);
            let nodes = links.iter().filter(|link| link.node).map(|link| link.digest);
            stage.used_nodes.extend(nodes.filter(|node| !stage.own_nodes.contains(node)));
            let staged = |link: &Link| stage.waiting.levels.contains_key(link) || stage.publishing.contains_key(link);
            links.iter().filter(|link| !staged(link)).copied().collect()
        };
        if unstaged.is_empty() {
            return Ok(());
        }
        let look =
            |local: &Arc<Local>| unstaged.into_iter().map(|link| Ok((link, local.link(&link.digest)?))).collect();
        let found: Vec<(Link, Option<Link>)> = self.store.local.run(look).await?;
        for (link, found) in found {
            let found = match found.filter(|found| found.node || !link.node) {
                Some(found) => found,
                None => self.store.link_assuming(link.digest, link.node).await?,
            };
            if found.bytes != link.bytes {
                let (digest, said, has) = (link.digest, link.bytes, found.bytes);
                return Err(Error::invalid(format!("a link gives {said} bytes for object {digest}, which has {has}")));
            }
            if link.node && !found.node {
                return Err(Error::invalid(format!("a link calls object {} a node, but it is not one", link.digest)));
            }
            if link.node && self.shared.remote.is_some() && !self.store.is_local(&link.digest).await? {
                // A name's entry takes its schema from the local copy.
                self.store.node(&link.digest).await?;
            }
        }
        Ok(())
    }

    /// Publishes the waiting objects if the batch is full. A `commit` always publishes them, and then the roots.
    #[boxed]
    async fn publish(&self, commit: bool) -> Result<()> {
        let shared = self.shared.clone();
        // The closure owns the lock against `gc`, because it keeps running even if this future is dropped.
        let work = move |local: &Arc<Local>| {
            let mut turn = locked(&shared.turn);
            if turn.is_ok() {
                *turn = shared.publish(local, commit);
            }
            turn.clone()
        };
        self.store.local.run(work).await?;
        if let Some(remote) = &self.shared.remote {
            remote.keep_to_budget().await?;
        }
        Ok(())
    }
}

impl Shared {
    fn publish(&self, local: &Arc<Local>, commit: bool) -> Result<()> {
        let (files, roots) = {
            let mut stage = locked(&self.stage);
            if !commit && !self.is_full(&stage.waiting) {
                return Ok(());
            }
            let Waiting { files, levels, .. } = mem::take(&mut stage.waiting);
            stage.publishing = levels;
            (files, if commit { mem::take(&mut stage.roots) } else { StagedRoots::default() })
        };
        if !files.is_empty() && !local.is_ephemeral() {
            keep_reserve(&local.dir)?;
        }
        local.publish(files)?;
        let objects = mem::take(&mut locked(&self.stage).publishing).into_keys().collect();
        let records = roots.prefixes();
        roots.publish(local)?;
        if let Some(remote) = &self.remote {
            remote.offload(Work { objects, records });
        }
        Ok(())
    }

    fn is_full(&self, waiting: &Waiting) -> bool {
        waiting.files.len() >= MAX_STAGED_OBJECTS
            || waiting.memory_bytes >= MAX_STAGED_MEMORY_BYTES
            || waiting.open_files >= MAX_STAGED_OPEN_FILES
            || self.remote.as_ref().is_some_and(|remote| waiting.disk_bytes > remote.staging_bytes())
    }
}

impl Waiting {
    fn add(&mut self, link: Link, links: &[Link], content: Content, kind: Kind) {
        if self.levels.contains_key(&link) {
            return;
        }
        let level = links.iter().filter_map(|link| self.levels.get(link)).max().map_or(0, |highest| highest + 1);
        match &content {
            Content::Memory(bytes) => self.memory_bytes += bytes.len(),
            Content::Spooled(_) => self.open_files += 1,
            Content::InPlace => {}
        }
        self.disk_bytes += link.bytes.next_multiple_of(BLOCK_BYTES);
        self.levels.insert(link, level);
        self.files.push(Staged::object(link, level, content, kind));
    }
}

fn write_large(local: &Arc<Local>, bytes: &[u8], node: bool, caching: Caching) -> Result<(Link, Content)> {
    let link = Link::to(bytes, node);
    if local.has_bytes(&layout::object(&link.digest), bytes) {
        return Ok((link, Content::InPlace));
    }
    let mut temp = Temp::new(local)?;
    temp.append(bytes, caching)?;
    Ok((link, Content::Spooled(temp)))
}

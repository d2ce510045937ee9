//! Merged packs, which let a new host read a set of many small packs in a few requests.
//!
//! A merged pack is only a shortcut. The packs that it covers stay in their set, and it is ignored as soon as one of
//! them has been forgotten. So a merge that races with `forget` cannot bring a row back.

use std::collections::{BTreeSet, HashSet};

use evalvault_cas::internal::{self, Forget, LiveRoot, Owner, Pack, read_pack};
use evalvault_cas::{Digest, Link, Store};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::record::{Record, Stored};
use super::reference::READS_AT_ONCE;
use super::sets::MERGED_PREFIX;
use crate::base::task::boxed;
use crate::base::{Error, Result};

/// A set is merged when a new host would have to read more small packs than this.
const MAX_SMALL_PACKS: usize = 8;
/// A merge leaves at most this many of them alone.
const MAX_LEFT_ALONE: usize = 3;
/// A pack of this size is worth a request of its own.
const FULL_PACK_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Merged {
    pack: Link,
    /// The members whose rows it has. They are not links, or it would keep them from being forgotten.
    covers: BTreeSet<Digest>,
}

impl Record for Merged {
    const SCHEMA: &'static str = "evalvault.merged/1";

    fn links(&self) -> Vec<Link> {
        vec![self.pack]
    }
}

/// A pack to read, and the members of the set whose rows it has.
pub(crate) struct PackSource {
    pub(crate) pack: Link,
    pub(crate) covers: Vec<Digest>,
}

impl PackSource {
    /// The members that it covers, each to be read by itself.
    pub(crate) fn into_parts(self) -> impl Iterator<Item = Self> {
        self.covers.into_iter().map(move |digest| Self { pack: Link { digest, ..self.pack }, covers: vec![digest] })
    }
}

/// The fewest packs that have the rows of all `members` of `set` but those that the caller has `read` already.
pub(crate) async fn sources(
    store: &Store,
    set: &str,
    members: &[Link],
    read: &HashSet<Digest>,
) -> Result<Vec<PackSource>> {
    let all: HashSet<_> = members.iter().map(|member| member.digest).collect();
    let (mut unread, mut sources): (HashSet<_>, _) = (&all - read, Vec::new());
    let mut merges = if unread.len() > 1 { merges_in(store, set).await? } else { Vec::new() };
    merges.sort_by_key(|(_, merged)| std::cmp::Reverse(merged.covers.len()));
    for (_, Merged { pack, covers }) in merges {
        if covers.iter().all(|it| all.contains(it)) && covers.iter().filter(|it| unread.contains(it)).count() > 1 {
            unread.retain(|digest| !covers.contains(digest));
            sources.push(PackSource { pack, covers: covers.into_iter().collect() });
        }
    }
    let loose = members.iter().filter(|member| unread.contains(&member.digest));
    sources.extend(loose.map(|member| PackSource { pack: *member, covers: vec![member.digest] }));
    Ok(sources)
}

/// Merges the smallest packs of `set`, if there are too many and the bucket has format 2.
///
/// A merge only saves requests, so if it fails, the next one can do it.
pub(crate) async fn merge_or_skip(store: &Store, set: &str) {
    if let Err(error) = Box::pin(merge(store, set)).await {
        tracing::debug!(%error, "the packs of {set} were not merged");
    }
}

#[boxed]
async fn merge(store: &Store, set: &str) -> Result<()> {
    if !internal::has_log_bucket(store).await? {
        return Ok(());
    }
    let mut small = sources(store, set, &store.members(set, None).await?, &HashSet::new()).await?;
    small.retain(|source| source.pack.bytes < FULL_PACK_BYTES);
    if small.len() <= MAX_SMALL_PACKS {
        return Ok(());
    }
    small.sort_by_key(|source| (source.pack.bytes, source.pack.digest));
    // A pack joins when the smaller ones add up to half its size. So each row is rewritten only a few times.
    let (mut size, mut left) = (0, small.len());
    let joins = |source: &PackSource| {
        let joins = size < FULL_PACK_BYTES && (left > MAX_LEFT_ALONE || source.pack.bytes <= 2 * size);
        (size, left) = (size + source.pack.bytes, left - 1);
        joins
    };
    let inputs: Vec<_> = small.into_iter().take_while(joins).collect();
    let reads: Vec<_> = inputs.iter().map(|input| read_pack(store, input.pack.digest)).collect();
    let packs: Vec<Pack> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
    let (covers, mut seen): (BTreeSet<_>, _) =
        (inputs.into_iter().flat_map(|input| input.covers).collect(), HashSet::new());
    let text = Pack::text_of(packs.iter().flat_map(Pack::lines).filter(|line| seen.insert(*line)));
    let mut replaced = merges_in(store, set).await?;
    replaced.retain(|(_, old)| old.covers.len() < covers.len() && old.covers.is_subset(&covers));

    let batch = store.batch().await?;
    let merged = Merged { pack: batch.put(text).await?, covers }.put(&batch).await?;
    batch.add_to_set(&format!("{MERGED_PREFIX}{set}"), merged.link).await?;
    let objects = replaced
        .iter()
        .flat_map(|(root, old)| root.target.into_iter().chain([old.pack]))
        .map(|link| link.digest)
        .collect();
    Forget { objects, roots: replaced.into_iter().map(|(root, _)| root).collect(), ..Forget::default() }.stage(&batch);
    Ok(batch.commit().await?)
}

/// The markers of the merged packs that cover anything but these `members`.
pub(crate) async fn stale_merges(store: &Store, members: &HashSet<Digest>) -> Result<Vec<LiveRoot>> {
    let mut merges = merges_in(store, "").await?;
    merges.retain(|(_, merged)| !merged.covers.iter().all(|digest| members.contains(digest)));
    Ok(merges.into_iter().map(|(root, _)| root).collect())
}

/// The sets whose names start with `prefix`, as far as this host knows them.
pub(crate) async fn sets_starting(store: &Store, prefix: &str) -> Result<BTreeSet<String>> {
    let owners = internal::markers_of(store, prefix).await?.into_iter().map(|root| root.owner);
    Ok(owners.filter_map(|owner| if let Owner::Set(set) = owner { Some(set) } else { None }).collect())
}

/// The merged packs of the sets whose names start with `set`. One that cannot be read is left out.
#[boxed]
async fn merges_in(store: &Store, set: &str) -> Result<Vec<(LiveRoot, Merged)>> {
    let load = |root: LiveRoot| async move {
        let link = root.target?;
        let node = store.node(&link.digest).await.map_err(Error::from);
        Some((root, node.and_then(|node| Stored::<Merged>::from_node(link, node)).ok()?.record))
    };
    let loads: Vec<_> =
        internal::markers_of(store, &format!("{MERGED_PREFIX}{set}")).await?.into_iter().map(load).collect();
    Ok(stream::iter(loads).buffered(READS_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten().collect())
}

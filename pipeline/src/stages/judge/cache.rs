//! The verdict cache: for each judge, a set of packs in the store.
//!
//! Of several verdicts for one key, the one with the earliest `time` wins on every host. A writer that knows of a
//! verdict for the key takes its `time` from that verdict and not from its clock: see [`Precedence`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use evalvault_cas::internal::{Pack, read_pack};
use evalvault_cas::{Digest, Store};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::base::sync::lock;
use crate::base::{Error, ErrorKind, Result, task};
use crate::calls::dispatch::{CacheUse, Dispatcher};
use crate::calls::log::index::{Index, Row, Winner};
use crate::calls::log::{Journal, Subscriber};
use crate::model::verdict::Verdict;
use crate::storage::packs::{self, PackSource};
use crate::storage::sets;

const PACKS_IN_FLIGHT: usize = 8;

/// Names one verdict.
#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub(crate) digest: Digest,
    /// The digest of the plain key, if this one was made [`within`](Self::within) a condition.
    of: Option<Digest>,
    /// Its key in the index.
    place: Vec<u8>,
}

impl Key {
    /// The key of the same cell under a further `condition`, such as the sandbox that it ran in.
    pub(crate) fn within(&self, condition: &str) -> Self {
        let digest = Digest::of(format!("{} {condition}", self.digest));
        let prefix = &self.place[..self.place.len() - digest.as_bytes().len()];
        Self { digest, of: self.of.or(Some(self.digest)), place: [prefix, digest.as_bytes()].concat() }
    }
}

/// The verdicts of one judge.
#[derive(Debug, Clone)]
pub(crate) struct CacheScope {
    judge: Digest,
    set: String,
    /// How the text of each of its keys starts.
    opening: String,
}

impl CacheScope {
    pub(crate) fn of(judge: Digest) -> Self {
        Self { judge, set: sets::verdicts_of(&judge), opening: format!("[\"{judge}\",") }
    }

    /// The digest of the canonical array of the judge, the whole case, the output and its folder if it has one.
    pub(crate) fn key(&self, id: &str, case: &[u8], output: &[u8], tree: Option<Digest>) -> Key {
        let mut hasher = evalvault_cas::Hasher::default();
        let tree = tree.map(|tree| format!("\"{tree}\""));
        let tree = tree.as_deref().unwrap_or("null").as_bytes();
        [self.opening.as_bytes(), case, b",", output, b",", tree, b"]"]
            .into_iter()
            .for_each(|part| hasher.update(part));
        self.placed(id, hasher.finish())
    }

    /// The index is ordered by judge and case, as a run is. So a run reads and writes it from front to back, and its
    /// speed does not fall when the index outgrows memory.
    fn placed(&self, id: &str, digest: Digest) -> Key {
        const MAX_ID_BYTES: usize = 48;
        let id = &id.as_bytes()[..id.len().min(MAX_ID_BYTES)];
        Key { digest, of: None, place: [&self.judge.as_bytes()[..4], id, b"\0", digest.as_bytes()].concat() }
    }
}

/// A row of a pack.
#[derive(Serialize, Deserialize)]
struct Entry<V> {
    key: Digest,
    /// The plain key, if `key` is another. It lets `forget` find the row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    of: Option<Digest>,
    case: String,
    time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    usd: Option<f64>,
    verdict: V,
}

/// How a new verdict ranks against the others for its key. The times are in microseconds since 1970.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Precedence {
    /// Its writer knew of no other verdict, so the clock decides between it and any that another host wrote.
    First,
    /// It loses to the verdict with this time.
    Behind(i64),
    /// It beats the verdict with this time, and every verdict that is not a replacement.
    Replacing(i64),
}

impl Precedence {
    /// A replacement gets a negative time, below that of the verdict that it replaces. So it wins in release 0.1.0 too.
    fn time(self, now: Timestamp) -> Timestamp {
        let now = now.as_microsecond().max(0);
        let time = match self {
            Self::First => now,
            Self::Behind(known) => now.max(known.saturating_add(1)),
            Self::Replacing(known) => known.min(0).saturating_sub(1),
        };
        Timestamp::from_microsecond(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
    }
}

/// A verdict that is not in the index yet. All cells with its key share this, and only the first calls the judge.
pub(crate) type Pending = Arc<OnceCell<Option<Verdict>>>;

/// The cached verdict to use, or else the precedence that a new verdict gets.
type Usable = Result<Verdict, Precedence>;

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each cached verdict")]
pub(crate) enum Found {
    Verdict(Verdict),
    Pending(Pending, Precedence),
}

pub(crate) struct Cache {
    store: Store,
    mode: CacheUse,
    indexes: Mutex<Indexes>,
    /// Verdicts that are being judged, or are in the journal. Each leaves once the index has it.
    pending: Mutex<HashMap<Digest, Pending>>,
}

struct Indexes {
    stored: Index,
    /// This process's verdicts, kept apart in the modes that ignore stored ones, so that a key is still judged once.
    own: Option<Index>,
}

impl Cache {
    /// The cache that all work through `dispatcher` shares.
    pub(crate) async fn of(dispatcher: &Dispatcher) -> Result<Arc<Self>> {
        dispatcher.log().subscriber(Self::open(dispatcher.store(), dispatcher.options().cache)).await
    }

    async fn open(store: &Store, mode: CacheUse) -> Result<Arc<Self>> {
        Journal::recover(store).await?;
        let store = store.clone();
        task::blocking(move || {
            let own = (!matches!(mode, CacheUse::Fill | CacheUse::Only)).then(Index::temporary).transpose()?;
            let indexes = Mutex::new(Indexes { stored: Index::of(&store)?, own });
            Ok(Arc::new(Self { store, mode, indexes, pending: Mutex::default() }))
        })
        .await
    }

    /// Indexes the packs that other processes and hosts have added to `scope`. An unreadable pack is skipped.
    pub(crate) async fn refresh(self: &Arc<Self>, scope: &CacheScope) -> Result<()> {
        // The index is read first, so a pack that it has and the set lacks must have been forgotten.
        let set = scope.set.clone();
        let mut known = self.blocking(move |cache| lock(&cache.indexes).stored.packs(&set)).await?;
        let members = self.store.members(&scope.set, None).await?;
        if !known.is_subset(&members.iter().map(|link| link.digest).collect()) {
            let set = scope.set.clone();
            self.blocking(move |cache| lock(&cache.indexes).stored.remove(&set)).await?;
            known.clear();
        }
        let mut sources = packs::sources(&self.store, &scope.set, &members, &known).await?;
        while !sources.is_empty() {
            sources = self.read(scope, sources).await?;
        }
        Ok(())
    }

    /// Indexes packs. Returns the packs to read in place of any merged ones that could not be read.
    async fn read(self: &Arc<Self>, scope: &CacheScope, sources: Vec<PackSource>) -> Result<Vec<PackSource>> {
        let read = |source: PackSource| async move { (read_pack(&self.store, source.pack.digest).await, source) };
        let (mut packs, mut instead) = (stream::iter(sources).map(read).buffered(PACKS_IN_FLIGHT), Vec::new());
        while let Some((pack, source)) = packs.next().await {
            let (scope, covers) = (scope.clone(), source.covers.clone());
            let parsed = task::blocking(move || Ok((parse(&scope, &pack?)?, scope)));
            match parsed.await {
                Ok(((_, rows), scope)) => {
                    self.blocking(move |cache| lock(&cache.indexes).stored.add(&scope.set, &covers, &rows)).await?;
                }
                Err(error) if matches!(error.kind(), ErrorKind::NewerFormat | ErrorKind::Io) => return Err(error),
                Err(_) if source.covers.len() > 1 => instead.extend(source.into_parts()),
                Err(error) => tracing::warn!(
                    operation = "fsck",
                    options = "accept_loss",
                    "some cached verdicts are out of reach, and are judged again: {error}; a loss for good can be accepted"
                ),
            }
        }
        Ok(instead)
    }

    /// For each key, its verdict or a pending entry. An entry that gets no score must be [released](Self::release).
    pub(crate) async fn look_up(self: &Arc<Self>, keys: Vec<Key>) -> Result<Vec<Found>> {
        self.blocking(move |cache| {
            // The indexes stay locked, so no verdict can move from `pending` to one of them between the look-ups.
            let indexes = lock(&cache.indexes);
            let found = cache.find(&indexes, &keys)?.into_iter().zip(&keys).map(|(usable, key)| match usable {
                Ok(verdict) => Found::Verdict(verdict),
                Err(precedence) => {
                    Found::Pending(lock(&cache.pending).entry(key.digest).or_default().clone(), precedence)
                }
            });
            Ok(found.collect())
        })
        .await
    }

    /// Like [`look_up`](Self::look_up), but makes no pending entry.
    pub(crate) async fn get(self: &Arc<Self>, keys: Vec<Key>) -> Result<Vec<Usable>> {
        self.blocking(move |cache| cache.find(&lock(&cache.indexes), &keys)).await
    }

    fn find(&self, indexes: &Indexes, keys: &[Key]) -> Result<Vec<Usable>> {
        let places = keys.iter().map(|key| key.place.as_slice());
        let mut own = indexes.own.as_ref().map(|own| own.get(places.clone())).transpose()?.into_iter().flatten();
        let choose = |(key, stored): (&Key, Option<Winner>)| {
            let decode = |row: &Winner| {
                serde_json::from_slice::<Verdict>(&row.value).map_err(|error| {
                    Error::corrupt(format!("the cached verdict {}: {error}", key.digest)).with_source(error)
                })
            };
            if let Some(own) = own.next().flatten() {
                return decode(&own).map(Ok);
            }
            Ok(match (self.mode, stored) {
                (CacheUse::RejudgeAll, stored) => Err(Precedence::Replacing(stored.map_or(0, |row| row.time))),
                (_, None) => Err(Precedence::First),
                (CacheUse::Afresh, Some(row)) => Err(Precedence::Behind(row.time)),
                (CacheUse::RejudgeFailed, Some(row)) => match decode(&row)? {
                    verdict if verdict.score >= Some(1.0) => Ok(verdict),
                    _ => Err(Precedence::Replacing(row.time)),
                },
                (CacheUse::Fill | CacheUse::Only, Some(row)) => Ok(decode(&row)?),
            })
        };
        keys.iter().zip(indexes.stored.get(places)?).map(choose).collect()
    }

    /// Writes a verdict that has a score to the journal.
    pub(crate) fn record(
        journal: &Journal,
        scope: &CacheScope,
        (key, precedence): (&Key, Precedence),
        id: &str,
        usd: Option<f64>,
        verdict: &Verdict,
    ) {
        let time = precedence.time(Timestamp::now());
        journal.append(&scope.set, &Entry { key: key.digest, of: key.of, case: id.to_owned(), time, usd, verdict });
    }

    pub(crate) fn release(&self, key: &Key) {
        lock(&self.pending).remove(&key.digest);
    }

    /// What a verdict in `scope` has cost on average, where that is known.
    pub(crate) async fn mean_usd(self: &Arc<Self>, scope: &CacheScope) -> Result<Option<f64>> {
        let set = scope.set.clone();
        self.blocking(move |cache| lock(&cache.indexes).stored.mean_usd(&set)).await
    }

    fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> task::Task<T> {
        let cache = Arc::clone(self);
        task::blocking(move || work(&cache))
    }
}

impl Subscriber for Cache {
    fn on_seal(&self, set: &str, pack: &Pack) -> Result<()> {
        let Some(Ok(judge)) = set.strip_prefix(sets::VERDICTS_PREFIX).map(Digest::from_hex) else { return Ok(()) };
        let (keys, rows) = parse(&CacheScope::of(judge), pack)?;
        let indexes = lock(&self.indexes);
        indexes.own.as_ref().unwrap_or(&indexes.stored).add(set, &[pack.digest], &rows)?;
        let mut pending = lock(&self.pending);
        for key in keys {
            pending.remove(&key);
        }
        Ok(())
    }
}

fn parse(scope: &CacheScope, pack: &Pack) -> Result<(Vec<Digest>, Vec<Row>)> {
    let entries = pack.rows::<Entry<Verdict>>()?.into_iter();
    let row = |entry: Entry<Verdict>| {
        let (place, time) = (scope.placed(&entry.case, entry.key).place, entry.time.as_microsecond());
        (entry.key, Row { place, time, value: serde_json::to_vec(&entry.verdict).unwrap_or_default(), usd: entry.usd })
    };
    Ok(entries.filter(|entry| entry.verdict.score.is_some() && entry.verdict.error.is_none()).map(row).unzip())
}

#[cfg(test)]
mod tests;

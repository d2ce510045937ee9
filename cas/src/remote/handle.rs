//! The handle on a remote: whether it can be reached, and which format it has.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::options::RemoteOptions;
use super::queue::Queue;
use crate::bucket::Bucket;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result, unless};
use crate::format::layout;
use crate::format::records::bucket_format::{FORMAT_KEY, Format, FormatRecord, is_notice};
use crate::format::records::receipt::Destination;
use crate::format::records::record::{MAX_RECORD_BYTES, Record, damaged};
use crate::index::flags::Flag;
use crate::local::handle::Local;
use crate::sys::sqlite::{Db, Fault};
use crate::sys::task::{Task, boxed, cores, locked};

/// How many requests one step keeps in flight.
pub(crate) const REQUESTS_AT_ONCE: usize = 16;

/// How long optional work waits for the bucket's first answer.
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the bucket is assumed to be reachable after it has answered.
const REACHABLE_FOR: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Remote {
    pub(crate) local: Arc<Local>,
    pub(crate) options: RemoteOptions,
    pub(crate) destination: Destination,
    bucket: Option<Bucket>,
    pub(crate) queue: Queue,
    /// Held by whoever is copying, so that no digest has two copies in flight.
    pub(super) copying: tokio::sync::Mutex<()>,
    /// Held while the log is read. It has the time at which the last reading began.
    pub(super) log_read: tokio::sync::Mutex<Option<Instant>>,
    pub(super) evicting: tokio::sync::Mutex<()>,
    /// A permit for each core, since a compressor takes megabytes of memory.
    pub(super) compressors: Semaphore,
    /// When this process last uploaded or downloaded each object. Only kept under a budget.
    pub(super) proved: Mutex<HashMap<Digest, Instant>>,
    /// Whether the last object that was found was a plain copy. The next one probably is too.
    pub(super) found_plain: AtomicBool,
    /// The bucket's format, or why it could not be reached, and until when that answer is used.
    reachable: Mutex<Option<(Result<Format>, Instant)>>,
    warned_unreachable: AtomicBool,
    pub(super) warned_over_budget: AtomicBool,
}

impl Remote {
    pub(crate) fn new(local: &Arc<Local>, options: RemoteOptions) -> Arc<Self> {
        Arc::new(Self {
            local: local.clone(),
            destination: options.destination(),
            bucket: options.bucket(),
            options,
            queue: Queue::default(),
            copying: tokio::sync::Mutex::default(),
            log_read: tokio::sync::Mutex::default(),
            evicting: tokio::sync::Mutex::default(),
            compressors: Semaphore::new(cores()),
            proved: Mutex::default(),
            found_plain: AtomicBool::new(false),
            reachable: Mutex::default(),
            warned_unreachable: AtomicBool::new(false),
            warned_over_budget: AtomicBool::new(false),
        })
    }

    pub(crate) fn bucket(&self) -> Result<&Bucket> {
        self.bucket.as_ref().ok_or_else(|| {
            let message = format!("the remote {} belongs to the program that set it", self.destination.location);
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    /// Runs a look-up that the caller can do without. A failure is a warning, and the answer is then `None`.
    pub(crate) async fn try_remote<T>(&self, look_up: impl Future<Output = Result<T>>) -> Option<T> {
        let answer = self.if_reachable(look_up).await;
        let was_warned = self.warned_unreachable.swap(answer.is_err(), Ordering::Relaxed);
        answer
            .inspect_err(|error| {
                if !was_warned {
                    tracing::warn!("{error}; going on with what this host knows")
                }
            })
            .ok()
    }

    /// Runs `requests`, but fails quickly if the bucket does not answer or has just failed to.
    pub(crate) async fn if_reachable<T>(&self, requests: impl Future<Output = Result<T>>) -> Result<T> {
        self.contact().await?;
        let started = Instant::now();
        requests.await.inspect_err(|error| self.note_failure(error, started))
    }

    /// Finds out quickly whether the bucket answers at all. A dead endpoint would otherwise cost several stalls.
    pub(crate) async fn contact(&self) -> Result<Format> {
        let started = Instant::now();
        if let Some((finding, _)) = locked(&self.reachable).as_ref().filter(|(_, until)| started < *until) {
            return finding.clone();
        }
        let silent = |_| {
            Error::new(ErrorKind::Unavailable, format!("{}: no answer in {FIRST_ANSWER_TIMEOUT:?}", self.destination))
        };
        let answer = tokio::time::timeout(FIRST_ANSWER_TIMEOUT, self.probe()).await.map_err(silent).flatten();
        answer.inspect_err(|error| self.note_failure(error, started))
    }

    /// The bucket's format. It is asked only if it has not answered lately.
    pub(crate) async fn format(&self) -> Result<Format> {
        let known = locked(&self.reachable).clone().filter(|(_, until)| Instant::now() < *until);
        match known {
            Some((Ok(format), _)) => Ok(format),
            _ => self.probe().await,
        }
    }

    /// Asks the bucket for its format, with the usual retries.
    #[boxed]
    pub(crate) async fn probe(&self) -> Result<Format> {
        let format = match self.has_format_key().await? {
            true => Format::Log,
            false => self.format_without_key().await?,
        };
        if format == Format::Log && self.query(|db| db.flag(Flag::BucketHasLog)).await?.is_none() {
            self.local.run(|local| local.require_newest_format()).await?;
            self.update(Db::note_bucket_has_log).await?;
        }
        // Any host may write to an empty bucket at any moment, so that answer is not kept.
        let valid_for = if format == Format::Empty { Duration::ZERO } else { REACHABLE_FOR };
        *locked(&self.reachable) = Some((Ok(format), Instant::now() + valid_for));
        Ok(format)
    }

    async fn has_format_key(&self) -> Result<bool> {
        let Some(bytes) = self.read_small(FORMAT_KEY, MAX_RECORD_BYTES).await? else { return Ok(false) };
        // Only a newer version matters. Even a damaged key shows that the bucket does not have format 1.
        unless(ErrorKind::Corrupt, FormatRecord::decode(&self.destination.to_string(), &bytes)).map(|_| true)
    }

    async fn format_without_key(&self) -> Result<Format> {
        match self.query(|db| Ok((db.flag(Flag::BucketHasLog)?, db.last_sent()?))).await? {
            (Some(_), _) => return Ok(Format::Empty),
            (None, Some(_)) => return Ok(Format::Keys),
            (None, None) => {}
        }
        for folder in [layout::feed_page(0)]
            .into_iter()
            .chain([layout::SETS, layout::LOG, layout::OBJECTS].map(|it| format!("{it}/")))
        {
            let Some(first) = self.bucket()?.list(&folder, None).try_next().await? else { continue };
            // Another host may have started the bucket since the first look. A notice or a log without the key
            // means that the key was lost, and the next write puts it back.
            return Ok(match self.has_format_key().await? {
                true => Format::Log,
                false if is_notice(&first.key) || first.key.starts_with(layout::LOG) => Format::Empty,
                false => Format::Keys,
            });
        }
        Ok(Format::Empty)
    }

    /// Reads the index, off the async runtime.
    pub(crate) fn query<T: Send + 'static>(
        &self,
        ask: impl FnMut(&Db) -> Result<T, Fault> + Send + 'static,
    ) -> Task<T> {
        self.local.run(|local| local.query(ask))
    }

    /// Changes what the index knows of this bucket. It does nothing if another process has changed the remote.
    pub(crate) fn update<T: Default + Send + 'static>(
        &self,
        mut change: impl FnMut(&Db) -> Result<T, Fault> + Send + 'static,
    ) -> Task<T> {
        let destination = self.destination.clone();
        self.local.run(move |local| {
            local.update(|db| if db.is_for(Some(&destination))? { change(db) } else { Ok(T::default()) })
        })
    }

    /// The keys that start with `prefix`, in order.
    pub(crate) async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.bucket()?.list(prefix, None).map_ok(|entry| entry.key).try_collect().await
    }

    /// Reads a key into memory. One that is larger than `max_bytes` counts as damaged.
    pub(crate) async fn read_small(&self, key: &str, max_bytes: u64) -> Result<Option<Bytes>> {
        match self.bucket()?.get(key).await? {
            Some(download) if download.len > max_bytes => Err(damaged(key, "it is too large")),
            Some(download) => Ok(Some(download.chunks.try_collect::<BytesMut>().await?.freeze())),
            None => Ok(None),
        }
    }

    /// Writes many keys at once. The first failure stops the rest.
    pub(crate) async fn put_all(&self, files: Vec<(String, Bytes)>) -> Result<()> {
        let put = |(key, bytes): (String, Bytes)| async move { self.bucket()?.put(&key, bytes).await };
        stream::iter(files).map(Ok).try_for_each_concurrent(REQUESTS_AT_ONCE, put).await
    }

    /// Deletes many keys at once. The first failure stops the rest.
    pub(crate) async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        let delete = |key: String| async move { self.bucket()?.delete(&key).await };
        stream::iter(keys).map(Ok).try_for_each_concurrent(REQUESTS_AT_ONCE, delete).await
    }

    /// Skips an unavailable bucket for four times as long as the failure took, so that timeouts cost at most a fifth
    /// of the running time.
    fn note_failure(&self, error: &Error, started: Instant) {
        if error.kind() == ErrorKind::Unavailable {
            *locked(&self.reachable) = Some((Err(error.clone()), Instant::now() + started.elapsed() * 4));
        }
    }

    /// Waits until uploads that were given up have been aborted.
    #[boxed]
    pub(crate) async fn settle(&self) {
        if let Some(bucket) = &self.bucket {
            bucket.settle().await;
        }
    }
}

/// Runs a read again if it finds damage, since the network may have caused that.
pub(crate) async fn confirming_damage<T, F: Future<Output = Result<T>>>(read: impl Fn() -> F) -> Result<T> {
    match read().await {
        Err(error) if error.kind() == ErrorKind::Corrupt => read().await,
        outcome => outcome,
    }
}

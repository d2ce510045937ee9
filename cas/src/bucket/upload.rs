//! Writes that end in proof.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, TryStreamExt};
use tokio::runtime::Handle;
use tokio::sync::SemaphorePermit;

use super::backend::{Cause, Payload, Proof, Upload};
use super::download::Condition;
use super::handle::Bucket;
use crate::format::digest::{Digest, Hasher};
use crate::format::error::{Error, Result};
use crate::sys::task::{blocking, boxed};

/// S3's limit on the parts of an object.
const MAX_PARTS: u64 = 10_000;
/// How often an object is sent to a server that accepts it and then returns something else.
const MAX_SENDS: usize = 3;
/// A server that joins parts shows no progress. It is allowed the time that this rate takes.
const JOIN_BYTES_PER_SEC: u64 = 10 << 20;

impl Bucket {
    /// Stores `bytes` under `key`, in place of whatever is there.
    ///
    /// Success is proof: the server returned the matching checksum, or the object was read back.
    pub(crate) async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.put_whole(key, &Payload::new(bytes)).await
    }

    /// Like [`Bucket::put`], for the `len` bytes of `reader`, which are read once, in bounded memory.
    ///
    /// If they do not hash to `digest`, the error is `Corrupt` and the bucket is unchanged. An upload in
    /// parts that fails or is dropped is aborted.
    pub(crate) async fn put_from<R>(&self, key: &str, reader: R, digest: Digest, len: u64) -> Result<()>
    where
        R: Read + Send + 'static,
    {
        let source = Source { reader: Box::new(reader), digest, unread: len, hasher: Hasher::default() };
        if len > self.0.limits.part_bytes {
            return self.put_in_parts(key, source).await;
        }
        let (_, part) = self.read_part(source, len).await?;
        self.put_whole(key, &part.payload).await
    }

    /// Waits for the aborts of uploads that were dropped. A process that exits sooner leaves their parts behind.
    #[boxed]
    pub(crate) async fn settle(&self) {
        self.0.aborts.close();
        self.0.aborts.wait().await;
    }

    /// Aborts the uploads in parts that are under way, and refuses new ones. For a process that is about to exit.
    #[boxed]
    pub(crate) async fn abort_uploads(&self) {
        self.0.interrupted.cancel();
        self.0.uploads.close();
        self.0.uploads.wait().await;
        self.settle().await;
    }

    async fn put_whole(&self, key: &str, payload: &Payload) -> Result<()> {
        let whole_key = &self.whole_key(key);
        for _ in 0..MAX_SENDS {
            let sent =
                self.0.retry.run(|heartbeat| async move { self.0.backend.put(whole_key, payload, &heartbeat).await });
            let proof = sent.await.map_err(|failure| self.error(failure))?;
            if proof == Proof::Checksum || self.examine(key, payload.digest).await? == Condition::Intact {
                return Ok(());
            }
        }
        Err(self.not_kept())
    }

    async fn put_in_parts(&self, key: &str, source: Source) -> Result<()> {
        let (whole_key, digest, len) = (self.whole_key(key), source.digest, source.unread);
        let _under_way = self.0.uploads.token();
        let interrupted = || self.error(Cause::Refused.because("the upload was interrupted"));
        if self.0.interrupted.is_cancelled() {
            return Err(interrupted());
        }
        // This request is not interrupted, because only its answer says which upload to abort.
        let begun = self.0.retry.run(|_| self.0.backend.begin(&whole_key, digest)).await;
        let upload: Arc<dyn Upload> = begun.map_err(|failure| self.error(failure))?.into();
        let mut unfinished = Unfinished { bucket: self, upload: Some(Arc::clone(&upload)) };
        let sent = self.0.interrupted.run_until_cancelled(self.send_parts(&*upload, source)).await;
        if let Err(error) = sent.unwrap_or_else(|| Err(interrupted())) {
            unfinished.abort().await;
            return Err(error);
        }
        let completed = self.0.retry.run(|heartbeat| {
            heartbeat.allow(Duration::from_secs(len / JOIN_BYTES_PER_SEC));
            upload.complete()
        });
        let completed = completed.await;
        match completed {
            Ok(_) => unfinished.upload = None,
            Err(_) => unfinished.abort().await,
        }
        // Read back after a failure too: if the answer to a completion was lost, the retry fails although the object exists.
        if matches!(completed, Ok(Proof::Checksum)) || self.examine(key, digest).await? == Condition::Intact {
            return Ok(());
        }
        Err(completed.map_or_else(|failure| self.error(failure), |_| self.not_kept()))
    }

    async fn send_parts(&self, upload: &dyn Upload, source: Source) -> Result<()> {
        let part_bytes = self.0.limits.part_bytes.max(source.unread.div_ceil(MAX_PARTS));
        let parts = stream::try_unfold((source, 0), |(source, index)| async move {
            if source.unread == 0 {
                return Ok(None);
            }
            let (source, part) = self.read_part(source, part_bytes).await?;
            Ok(Some(((index, part), (source, index + 1))))
        });
        let send = |(index, part)| self.send_part(upload, index, part);
        parts.try_for_each_concurrent(upload.width(), send).await
    }

    async fn send_part(&self, upload: &dyn Upload, index: usize, part: Part<'_>) -> Result<()> {
        let payload = &part.payload;
        let sent = self.0.retry.run(|heartbeat| async move { upload.put_part(index, payload, &heartbeat).await });
        sent.await.map_err(|failure| self.error(failure))
    }

    /// Reads up to `max_bytes`, once there is room for them.
    async fn read_part(&self, mut source: Source, max_bytes: u64) -> Result<(Source, Part<'_>)> {
        let len = max_bytes.min(source.unread);
        let permits = u32::try_from(len).unwrap_or(u32::MAX).min(self.0.limits.buffer_bytes);
        let room = self.0.buffer.acquire_many(permits).await.ok();
        let (source, payload) = blocking(move || source.read(len).map(|payload| (source, payload))).await?;
        Ok((source, Part { payload, _room: room }))
    }

    fn not_kept(&self) -> Error {
        self.error(Cause::Refused.because("the server accepts an object but does not return the same bytes"))
    }
}

/// The local copy of an object, checked as it is read.
struct Source {
    reader: Box<dyn Read + Send>,
    digest: Digest,
    unread: u64,
    hasher: Hasher,
}

impl Source {
    /// The next `len` bytes. The last of them are handed out only if the whole was right.
    fn read(&mut self, len: u64) -> Result<Payload> {
        let mut bytes = Vec::with_capacity(usize::try_from(len).unwrap_or_default());
        let read = self.reader.by_ref().take(len).read_to_end(&mut bytes);
        read.map_err(|error| Error::io("read", self.digest, error))?;
        self.hasher.update(&bytes);
        self.unread -= len;
        if bytes.len() as u64 != len || (self.unread == 0 && self.hasher.clone().finish() != self.digest) {
            return Err(Error::damaged(&self.digest));
        }
        Ok(Payload::new(bytes.into()))
    }
}

/// Bytes in memory, and the permits that account for them.
struct Part<'a> {
    payload: Payload,
    _room: Option<SemaphorePermit<'a>>,
}

/// Aborts an upload unless it is taken out first.
struct Unfinished<'a> {
    bucket: &'a Bucket,
    upload: Option<Arc<dyn Upload>>,
}

impl Unfinished<'_> {
    async fn abort(&mut self) {
        self.start_abort();
        self.bucket.settle().await;
    }

    fn start_abort(&mut self) {
        let (Some(upload), Ok(runtime)) = (self.upload.take(), Handle::try_current()) else { return };
        let bucket = self.bucket.clone();
        let abort = async move {
            // It is tried even during an outage: it may have been only the parts that did not get through.
            if let Err(failure) = bucket.0.retry.once(|_| upload.abort()).await {
                tracing::warn!("the parts of an unfinished upload are left behind: {}", bucket.error(failure));
            }
        };
        self.bucket.0.aborts.spawn_on(abort, &runtime);
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.start_abort();
    }
}

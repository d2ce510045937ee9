//! Temporary files, and streaming bytes into them. A file is locked while it is in use, so an unlocked one is abandoned.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use rustix::io::Errno;
use tokio::sync::mpsc;

use super::handle::Local;
use crate::format::digest::Hasher;
use crate::format::error::{Error, Result};
use crate::format::layout;
use crate::format::node::Link;
use crate::sys::lock::was_acquired;
use crate::sys::task::blocking;
use crate::sys::write_through::{Caching, write_through};

/// The unit in which large objects are read, hashed and written.
pub(crate) const CHUNK_BYTES: usize = 1 << 20;
/// How many chunks may wait for the hasher, and for the writer.
const CHUNKS_AHEAD: usize = 3;

/// A file in `tmp/`, removed when this is dropped.
#[derive(Debug)]
pub(crate) struct Temp {
    local: Arc<Local>,
    path: String,
    file: File,
    bytes: u64,
}

impl Temp {
    pub(crate) fn new(local: &Arc<Local>) -> Result<Self> {
        loop {
            let path = format!("{}/{:016x}.tmp", layout::TEMPORARY, random_id());
            let file = local.disk.create(&path)?;
            let temp = Self { local: local.clone(), path, file, bytes: 0 };
            let locked = temp.file.lock().and_then(|()| temp.file.metadata());
            // Another process may have removed the file as abandoned just before it was locked.
            if locked.map_err(|error| local.dir.error("lock", &temp.path, error))?.nlink() > 0 {
                return Ok(temp);
            }
        }
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn name(&self) -> &str {
        layout::split(&self.path).1
    }

    /// A second handle, at the start of the file.
    pub(crate) fn reopen(&self) -> Result<File> {
        self.local.dir.open_file(&self.path)?.ok_or_else(|| self.local.dir.error("open", &self.path, Errno::NOENT))
    }

    pub(crate) fn append(&mut self, bytes: &[u8], caching: Caching) -> Result<()> {
        let written = if self.local.is_ephemeral() {
            self.file.write_all(bytes)
        } else {
            write_through(&self.file, bytes, caching)
        };
        written.map_err(|error| self.local.dir.error("write", &self.path, error))?;
        self.bytes += bytes.len() as u64;
        Ok(())
    }

    /// Writes a stream to a new file. Reading, hashing and writing overlap, each at its own pace.
    pub(crate) async fn spool(local: &Arc<Local>, chunks: impl Stream<Item = Result<Bytes>>) -> Result<(Link, Self)> {
        let temp = local.run(Self::new).await?;
        let ((to_hash, unhashed), (to_write, unwritten)) = (mpsc::channel(CHUNKS_AHEAD), mpsc::channel(CHUNKS_AHEAD));
        let read = async move {
            let mut chunks = std::pin::pin!(chunks);
            while let Some(chunk) = chunks.try_next().await? {
                // A send fails only if its receiver has failed, and `try_join!` below reports that error.
                let _ = futures::join!(to_hash.send(chunk.clone()), to_write.send(chunk));
            }
            Ok(())
        };
        let hashed = stage(unhashed, Hasher::default(), |hasher, chunk| {
            hasher.update(chunk);
            Ok(())
        });
        let written = stage(unwritten, temp, |temp, chunk| temp.append(chunk, Caching::Bypass));
        let ((), hasher, temp) = futures::try_join!(read, hashed, written)?;
        Ok((Link { digest: hasher.finish(), bytes: temp.bytes, node: false }, temp))
    }
}

/// Feeds chunks to `sink` in order. It takes all that are waiting at once, and holds no thread while there are none.
async fn stage<S: Send + 'static>(
    mut chunks: mpsc::Receiver<Bytes>,
    mut sink: S,
    feed: fn(&mut S, &[u8]) -> Result<()>,
) -> Result<S> {
    loop {
        let mut waiting = Vec::new();
        if chunks.recv_many(&mut waiting, CHUNKS_AHEAD).await == 0 {
            return Ok(sink);
        }
        sink =
            blocking(move || waiting.into_iter().try_for_each(|chunk| feed(&mut sink, &chunk)).map(|()| sink)).await?;
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        // If this fails, the next process to open the store removes the file.
        let _ = self.local.disk.remove(&self.path);
    }
}

impl Local {
    /// Whether the temporary file called `name` is still locked by the process that made it.
    pub(crate) fn is_held(&self, name: &str) -> Result<bool> {
        let path = format!("{}/{name}", layout::TEMPORARY);
        let Some(file) = self.dir.open_file(&path)? else { return Ok(false) };
        Ok(!was_acquired(&self.dir, &path, file.try_lock_shared())?)
    }

    /// Counts the abandoned files in `tmp/`, and removes them if asked to.
    pub(crate) fn sweep_temps(&self, remove: bool) -> Result<u64> {
        let mut abandoned = 0;
        for path in self.dir.list(layout::TEMPORARY)?.iter().filter(|path| is_temp_name(layout::split(path).1)) {
            let Some(file) = self.dir.open_file(path)? else { continue };
            if was_acquired(&self.dir, path, file.try_lock_shared())? {
                abandoned += 1;
                if remove {
                    self.disk.remove(path)?;
                }
            }
        }
        Ok(abandoned)
    }
}

pub(crate) fn random_id() -> u64 {
    // The standard library seeds each `RandomState` from the operating system.
    RandomState::new().hash_one(std::process::id())
}

pub(crate) fn is_temp_name(name: &str) -> bool {
    name.strip_suffix(".tmp").is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Reads `reader` off the async runtime, in chunks that are full except for the last. Errors call it `label`.
pub(crate) fn chunks(reader: impl Read + Send + 'static, label: String) -> impl Stream<Item = Result<Bytes>> + Send {
    stream::try_unfold(Some((reader, label)), |state| async {
        let Some((mut reader, label)) = state else { return Ok(None) };
        blocking(move || {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let read = reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
            let length = read.map_err(|error| Error::io("read", &label, error))?;
            chunk.shrink_to_fit();
            Ok((length > 0).then(|| (chunk.into(), (length == CHUNK_BYTES).then_some((reader, label)))))
        })
        .await
    })
}

/// Joins pieces of any size into chunks that are full except for the last.
pub(crate) fn full_chunks(
    pieces: impl Stream<Item = Result<Bytes>> + Send,
) -> impl Stream<Item = Result<Bytes>> + Send {
    stream::try_unfold(Box::pin(pieces.fuse()), |mut pieces| async {
        let mut chunk = BytesMut::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(piece) = pieces.try_next().await?
        {
            if chunk.is_empty() && piece.len() >= CHUNK_BYTES {
                return Ok(Some((piece, pieces)));
            }
            chunk.extend_from_slice(&piece);
        }
        Ok((!chunk.is_empty()).then(|| (chunk.freeze(), pieces)))
    })
}

//! Getting one object into the bucket.

use std::io::{self, Cursor};
use std::sync::Arc;

use bytes::Bytes;

use super::compress::{Compressed, Reader, compress, compressing};
use crate::bucket::Condition;
use crate::format::copy::{ObjectKey, StoredCopy, max_expansion};
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result, unless};
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::bucket_format::Format;
use crate::local::handle::{Local, Safeguard};
use crate::remote::handle::Remote;
use crate::sys::task::{blocking, boxed};

/// From this size on, it is worth a request to learn whether another host has uploaded the object already.
const LOOK_FIRST_BYTES: u64 = 4 << 20;

/// Objects up to this size are compressed even if that saves nothing, so that readers find them at the first try.
const ALWAYS_COMPRESS_BYTES: u64 = 4096;

/// Opens an object's bytes from the start. It may be called more than once.
pub(crate) type Source = Arc<dyn Fn() -> io::Result<Reader> + Send + Sync>;

impl Remote {
    /// Uploads an object from this disk, and returns the proof. Without a usable copy here, it makes sure that the
    /// bucket has one, and that earns no proof. A node that was `unread` is not uploaded, as its links are unknown.
    pub(crate) async fn copy(self: Arc<Self>, link: Link, unread: bool) -> Result<Option<StoredCopy>> {
        let (local, digest) = (self.local.clone(), link.digest);
        let look = move |local: &Arc<Local>| {
            let known = local.query(|db| Ok((db.is_compressed(&digest)?, db.generation(&digest)?)))?;
            Ok((local.dir.stat(&layout::object(&digest))?, known, link.node && local.is_offloaded(&link)?))
        };
        let (file, (may_compress, generation), offloaded) = self.local.run(look).await?;
        // A node that the bucket has is in the plan only because something below it may be missing.
        if offloaded {
            return Ok(None);
        }
        if file.is_some() && !unread {
            let open = move || match local.dir.open_file(&layout::object(&digest)) {
                Ok(file) => Ok(Box::new(file.ok_or(io::ErrorKind::NotFound)?) as Reader),
                Err(error) => Err(io::Error::other(error)),
            };
            let uploaded = self.upload_as(link, generation, may_compress, Arc::new(open)).await;
            if let Some(copy) = unless(ErrorKind::Corrupt, uploaded)? {
                return Ok(Some(copy));
            }
        }
        self.find_elsewhere(link).await
    }

    /// Uploads an object under its current key. If `source` gives the wrong bytes, the error is `Corrupt`.
    #[boxed]
    pub(crate) async fn upload(&self, link: Link, may_compress: bool, source: Source) -> Result<StoredCopy> {
        let generation = self.query(move |db| db.generation(&link.digest)).await?;
        self.upload_as(link, generation, may_compress, source).await
    }

    /// The same, for a caller that has looked up the key's `generation`. A bucket without a log has only the first.
    async fn upload_as(&self, link: Link, generation: u32, may_compress: bool, source: Source) -> Result<StoredCopy> {
        let (digest, has_log) = (link.digest, self.format().await? != Format::Keys);
        let generation = if has_log && self.local.keeps(Safeguard::NewKey) { generation } else { 0 };
        let mut key = ObjectKey { digest, generation, compressed: false };
        let open = || source().map_err(|error| Error::io("read", digest, error));
        let compressed = if may_compress && has_log { self.compress_if_it_pays(link, open()?).await? } else { None };
        let stored_bytes = if let Some(Compressed { digest: stored, len, bytes }) = compressed {
            let reader: Reader = match bytes {
                Some(bytes) => Box::new(Cursor::new(bytes)),
                None => Box::new(compressing(&link, open()?).map_err(|error| Error::io("compress", digest, error))?),
            };
            key.compressed = true;
            self.put_key(key, reader, stored, len).await?
        } else {
            if link.node {
                self.bucket()?.put(&layout::node_key(&digest), Bytes::new()).await?;
            }
            // The reference implementation knows only the first key.
            if generation > 0 && !may_compress {
                self.put_key(ObjectKey::plain(digest), open()?, digest, link.bytes).await?;
            }
            self.put_key(key, open()?, digest, link.bytes).await?
        };
        self.note_proof(digest);
        Ok(StoredCopy { key, bytes: link.bytes, stored_bytes })
    }

    async fn compress_if_it_pays(&self, link: Link, plain: Reader) -> Result<Option<Compressed>> {
        let _permit = self.compressors.acquire().await;
        let compressed = blocking(move || compress(&link, plain)).await?;
        let pays = link.bytes <= ALWAYS_COMPRESS_BYTES || compressed.len <= link.bytes - link.bytes / 10;
        Ok((pays && link.bytes <= max_expansion(compressed.len)).then_some(compressed))
    }

    /// Stores the `len` bytes of `reader`, which must hash to `digest`, and returns `len`.
    async fn put_key(&self, key: ObjectKey, reader: Reader, digest: Digest, len: u64) -> Result<u64> {
        let (bucket, key) = (self.bucket()?, key.path());
        if len < LOOK_FIRST_BYTES || bucket.examine(&key, digest).await? != Condition::Intact {
            bucket.put_from(&key, reader, digest, len).await?;
        }
        Ok(len)
    }

    /// For an object of which this host has no usable copy.
    async fn find_elsewhere(self: &Arc<Self>, link: Link) -> Result<Option<StoredCopy>> {
        let digest = link.digest;
        let look = move |local: &Arc<Local>| {
            // This sets a damaged copy aside.
            let unusable = local.consume(&digest, Local::checked).err();
            Ok((unusable, local.update(|db| local.index_if_absent(db, &digest).and_then(|()| db.generation(&digest)))?))
        };
        let (Some(why), generation) = self.local.run(look).await? else {
            return Err(Error::invalid(format!("object {digest} is not what a link to it says")));
        };
        for key in self.keys_of(digest).await?.into_iter().filter(|key| key.generation >= generation) {
            if self.bucket()?.head(&key.path()).await?.is_some_and(|size| key.compressed || size == link.bytes) {
                return Ok(None);
            }
        }
        if generation == 0 {
            return Err(why);
        }
        // Its copies are condemned. If one is still there, it is moved to a key that will not be deleted.
        let Some(downloaded) = self.download(digest).await? else { return Err(Error::forgotten(&digest)) };
        let may_compress = downloaded.copy.key.compressed;
        let temp = downloaded.temp;
        let open = move || Ok(Box::new(temp.reopen().map_err(io::Error::other)?) as Reader);
        self.upload(link, may_compress, Arc::new(open)).await.map(Some)
    }
}

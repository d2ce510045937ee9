//! Verified reads.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::handle::Store;
use super::reach::ORDERS_MAX_AGE;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::node::Node;
use crate::format::remedy::Remedy;
use crate::local::handle::Local;
use crate::local::temp::chunks;
use crate::sys::task::boxed;

impl Store {
    /// Reads a whole object of at most [`MAX_READ_BYTES`](crate::MAX_READ_BYTES), and checks it against its digest.
    ///
    /// An object that is absent or damaged here is fetched from the bucket, and kept if the budget allows. Without a
    /// good copy there, a damaged one is set aside, and the next put of the same bytes heals the store.
    pub async fn read(&self, digest: &Digest) -> Result<Bytes> {
        self.verified(digest, false, Local::read_whole).await
    }

    /// Reads an object of any size. All of it is checked before the first byte is served.
    pub async fn stream(&self, digest: &Digest) -> Result<BoxStream<'static, Result<Bytes>>> {
        Ok(self.sized_stream(digest).await?.1)
    }

    #[boxed]
    pub(crate) async fn sized_stream(&self, digest: &Digest) -> Result<(u64, BoxStream<'static, Result<Bytes>>)> {
        let file = self.verified(digest, false, Local::checked).await?;
        Ok((file.limit(), chunks(file, format!("object {digest}")).boxed()))
    }

    /// Reads an object that a link calls a node.
    pub async fn node(&self, digest: &Digest) -> Result<Node> {
        let decode = |local: &Local, digest: &Digest, file: &File| {
            local.read_whole(digest, file)?.map(|bytes| Node::decode(&bytes)).transpose()
        };
        self.verified(digest, true, decode).await
    }

    /// Calls `consume` with a copy of an object, from this disk or else from the bucket. `consume` verifies the copy, and
    /// answers `None` if it is damaged. A fetched copy is kept; unless it is a `node`, it may be evicted later.
    pub(crate) async fn verified<T, F>(&self, digest: &Digest, node: bool, consume: F) -> Result<T>
    where
        T: Send + 'static,
        F: Fn(&Local, &Digest, &File) -> Result<Option<T>> + Clone + Send + 'static,
    {
        self.refuse_forgotten(*digest).await?;
        let (digest, remote, consume_local) = (*digest, self.remote(), consume.clone());
        let budgeted = remote.as_ref().is_some_and(|remote| remote.options.budget().is_some());
        let read = move |local: &Arc<Local>| {
            let value = local.consume(&digest, consume_local)?;
            if budgeted && !node {
                // If the time of use cannot be recorded, the object is merely evicted sooner.
                let _ = local.query(|db| db.touch(&digest));
            }
            Ok(value)
        };
        match (self.local.run(read).await, remote) {
            (Err(error), Some(remote)) if matches!(error.kind(), ErrorKind::Missing | ErrorKind::Corrupt) => {
                self.hear_orders(ORDERS_MAX_AGE).await;
                self.refuse_forgotten(digest).await?;
                Box::pin(remote.fetch(digest, node, consume)).await?.ok_or_else(|| in_neither_tier(error))
            }
            (read, _) => read,
        }
    }
}

/// A plain `fsck` would not find what only the bucket has lost.
fn in_neither_tier(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Missing => error.advising(
            "check the digest, or check the store and the bucket for losses",
            Remedy::operation("fsck").with("remote"),
        ),
        _ => error,
    }
}

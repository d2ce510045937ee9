//! Looking up objects, names and sets.

use std::sync::Arc;

use super::handle::Store;
use super::reach::ORDERS_MAX_AGE;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::name::{NameEntry, NameQuery};
use crate::format::records::set::check_set;
use crate::format::remedy::Remedy;
use crate::local::handle::Local;
use crate::remote::records::exchange::Scope;
use crate::remote::records::log::Freshness;
use crate::sys::task::boxed;

/// Fewer digits than this are more likely a word than a digest.
const MIN_PREFIX_DIGITS: usize = 4;

impl Store {
    /// Whether the object has a file on this disk. Its bytes are not checked.
    pub async fn is_local(&self, digest: &Digest) -> Result<bool> {
        let path = layout::object(digest);
        self.local.run(move |local| Ok(local.dir.stat(&path)?.is_some())).await
    }

    /// The size of an object, and whether it was put as a node.
    pub async fn link(&self, digest: &Digest) -> Result<Link> {
        self.link_assuming(*digest, false).await
    }

    /// As [`link`](Self::link). If only the bucket knows whether the object is a node and it is unreachable, assume `node`.
    #[boxed]
    pub(crate) async fn link_assuming(&self, digest: Digest, node: bool) -> Result<Link> {
        if self.has_remote() && !self.is_local(&digest).await? {
            self.hear_orders(ORDERS_MAX_AGE).await;
        }
        self.refuse_forgotten(digest).await?;
        let look = move |local: &Arc<Local>| {
            let own = local.query(|db| db.object(&digest))?.is_some_and(|known| known.own);
            Ok((local.link(&digest)?.ok_or_else(|| local.absent(&digest)), own))
        };
        match (self.local.run(look).await?, self.remote()) {
            ((Err(absent), _), Some(remote)) => remote.link(digest).await?.ok_or(absent),
            // Bytes that were fetched by their digest alone may be a node without this host knowing.
            ((Ok(link), false), Some(remote)) if !link.node => match remote.try_remote(remote.link(digest)).await {
                Some(told) => Ok(told.filter(|told| told.node).unwrap_or(link)),
                None => Ok(Link { node: node && self.node(&digest).await.is_ok(), ..link }),
            },
            ((found, _), _) => found,
        }
    }

    /// Completes a digest from four or more of its first hex digits, with or without `sha256:`.
    ///
    /// A whole digest is returned whether or not the store has the object. The answer is `None` if `prefix` does not
    /// look like a digest or fits no object, and [`ErrorKind::Ambiguous`] if it fits several. The bucket is asked
    /// only if no object on this host fits.
    pub async fn expand(&self, prefix: &str) -> Result<Option<Digest>> {
        let hex = prefix.to_ascii_lowercase();
        let hex = hex.strip_prefix("sha256:").unwrap_or(&hex);
        let Some((first, last)) = Digest::range(hex).filter(|_| hex.len() >= MIN_PREFIX_DIGITS) else {
            return Ok(None);
        };
        if first == last {
            return Ok(Some(first));
        }
        let mut fitting = self.look_up(move |db| db.digests_between(first, last)).await?;
        if let Some(remote) = self.remote().filter(|_| fitting.is_empty()) {
            fitting = remote.try_remote(remote.digests_starting(hex)).await.unwrap_or_default();
        }
        match fitting[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [one, other, ..] => Err(Error::new(ErrorKind::Ambiguous, format!("{prefix} fits both {one} and {other}"))
                .with_hint("give more digits")),
        }
    }

    /// Finds what a person means by `reference`: a digest, else a name, else the start of a digest.
    pub async fn resolve(&self, reference: &str) -> Result<Link> {
        if let Ok(digest) = reference.parse() {
            return self.link(&digest).await;
        }
        if let Some(target) = self.name(reference).await?.and_then(|entry| entry.target) {
            return Ok(target);
        }
        match self.expand(reference).await? {
            Some(digest) => self.link(&digest).await,
            None => Err(Error::new(ErrorKind::Missing, format!("no name or digest matches {reference:?}"))
                .advising("list what the store holds", Remedy::operation("ls"))),
        }
    }

    /// The current entry of a name, or `None` if it was never set or has been removed.
    pub async fn name(&self, name: &str) -> Result<Option<NameEntry>> {
        self.refresh(Scope::Folder(&layout::entries(name))).await;
        let name = name.to_owned();
        let heads = self.look_up(move |db| db.heads(&name)).await?;
        let winner = heads.into_iter().next();
        if let Some(NameEntry { name, writer, conflict: true, .. }) = &winner {
            tracing::warn!(
                "hosts disagree on the name {name:?}; the latest entry, from {writer}, is used (see its log)"
            );
        }
        Ok(winner.filter(|winner| winner.target.is_some()))
    }

    /// The current entries of the selected names, newest first.
    pub async fn names(&self, query: &NameQuery) -> Result<Vec<NameEntry>> {
        self.refresh(Scope::Names).await;
        let query = query.clone();
        self.look_up(move |db| db.names(&query)).await
    }

    /// Every entry of a name, newest first.
    pub async fn history(&self, name: &str) -> Result<Vec<NameEntry>> {
        self.refresh(Scope::Folder(&layout::entries(name))).await;
        let name = name.to_owned();
        self.look_up(move |db| db.history(&name)).await
    }

    /// The members of a set, or the `limit` that were added last, newest first. A member is newer than all
    /// that its writer knew of, whatever the clocks said.
    pub async fn members(&self, set: &str, limit: Option<usize>) -> Result<Vec<Link>> {
        check_set(set)?;
        self.refresh(Scope::Folder(&layout::markers(set))).await;
        let set = set.to_owned();
        self.look_up(move |db| db.members(&set, limit)).await
    }

    /// All the members of a set, newest first. Unlike [`members`](Self::members), this fails if there is a bucket and
    /// it cannot be asked, for callers to whom a missing member would mean a wrong answer.
    pub async fn members_strict(&self, set: &str) -> Result<Vec<Link>> {
        check_set(set)?;
        if let Some(remote) = self.remote() {
            remote.refresh(Scope::Folder(&layout::markers(set)), Freshness::Strict).await?;
        }
        let set = set.to_owned();
        self.look_up(move |db| db.members(&set, None)).await
    }
}

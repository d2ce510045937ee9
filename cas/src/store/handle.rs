//! Opening a store.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::format::error::{Error, Result};
use crate::format::layout;
use crate::format::remedy::Remedy;
use crate::local::handle::Local;
use crate::remote::handle::Remote;
use crate::remote::options::RemoteOptions;
use crate::remote::records::exchange::Scope;
use crate::remote::records::log::Freshness;
use crate::sys::sqlite::{Db, Fault};
use crate::sys::task::{blocking, boxed, locked};

/// A content-addressed store in a directory. Clones are cheap, and any number of processes on one host may share it.
///
/// With a remote, look-ups of names and sets ask the bucket first. If it cannot be reached they log a warning through
/// `tracing`, and answer from what this host knows.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) local: Arc<Local>,
    pub(crate) remote: Arc<Mutex<Option<Arc<Remote>>>>,
    pub(crate) compress: bool,
    pub(crate) max_staleness: Duration,
    /// Lets `forget` read what it has to clean up after, and a dry run what it has written.
    pub(crate) serves_forgotten: bool,
    /// See [`for_dry_run`](crate::internal::for_dry_run).
    pub(crate) is_dry_run: bool,
}

impl Store {
    /// Opens the store at `root`. If there is none, the error is [`Missing`](crate::ErrorKind::Missing) and none is made.
    pub async fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::start(root.as_ref().to_owned(), false).await
    }

    /// Opens the store at `root`, making it if there is none. Processes may race to do so.
    pub async fn create(root: impl AsRef<Path>) -> Result<Self> {
        Self::start(root.as_ref().to_owned(), true).await
    }

    #[boxed]
    async fn start(root: PathBuf, create: bool) -> Result<Self> {
        blocking(move || Local::open(&root, create, |dir| dir).map(Self::over)).await
    }

    pub(crate) fn over(local: Arc<Local>) -> Self {
        let remote = RemoteOptions::saved_in(&local.config).map(|options| Remote::new(&local, options));
        Self {
            local,
            remote: Arc::new(Mutex::new(remote)),
            compress: false,
            max_staleness: Duration::ZERO,
            serves_forgotten: false,
            is_dry_run: false,
        }
    }

    /// A handle whose new objects a bucket of format 2 keeps compressed, where that saves space. They stay plain on
    /// this disk and keep their digests, but the reference implementation cannot read them from the bucket.
    #[must_use]
    pub fn with_compression(self) -> Self {
        Self { compress: true, ..self }
    }

    /// A handle whose look-ups may use a listing of the bucket that is up to `max_staleness` old, so that many in a row
    /// cost one request. It applies to buckets of format 2, and not to [`members_strict`](Self::members_strict).
    #[must_use]
    pub fn with_max_staleness(self, max_staleness: Duration) -> Self {
        Self { max_staleness, ..self }
    }

    /// Fetches the records that other hosts have made. If the bucket cannot be reached, that is a warning.
    pub(crate) async fn refresh(&self, scope: Scope<'_>) {
        if let Some(remote) = self.remote() {
            Box::pin(remote.try_remote(remote.refresh(scope, Freshness::Within(self.max_staleness)))).await;
        }
    }

    /// Fetches the orders of other hosts, if the bucket can be reached.
    #[boxed]
    pub(crate) async fn hear_orders(&self, max_age: Duration) {
        if let Some(remote) = self.remote() {
            let _ = Box::pin(remote.if_reachable(remote.refresh(Scope::Orders, Freshness::Within(max_age)))).await;
        }
    }

    pub(crate) fn remote(&self) -> Option<Arc<Remote>> {
        locked(&self.remote).clone()
    }

    pub(crate) fn required_remote(&self) -> Result<Arc<Remote>> {
        let none =
            || Error::invalid("the store has no remote").advising("set one", Remedy::operation("remote set").on("URL"));
        self.remote().ok_or_else(none)
    }

    /// The absolute path of the store.
    pub fn root(&self) -> &Path {
        self.local.dir.path()
    }

    /// A private directory on the store's disk, for anonymous files that the caller spills to.
    pub fn scratch_dir(&self) -> PathBuf {
        self.root().join(layout::TEMPORARY)
    }

    /// Whether this store has a remote.
    pub fn has_remote(&self) -> bool {
        self.remote().is_some()
    }

    /// A top-level text key of `config.toml` that this crate does not use itself, as it was when the store was opened.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.local.config.others.get(key)?.as_str()
    }

    /// Queries the index, after finishing the intents of any writers that died.
    pub(crate) async fn look_up<T, F>(&self, ask: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnMut(&Db) -> Result<T, Fault> + Send + 'static,
    {
        self.local.run(|local| local.recover().and_then(|()| local.query(ask))).await
    }
}

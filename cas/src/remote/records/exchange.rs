//! Receiving and sending records, in whichever format the bucket has.

use std::collections::HashSet;
use std::sync::Arc;

use futures::TryFutureExt;
use futures::future::BoxFuture;
use futures::future::join_all;

use super::log::Freshness;
use crate::format::error::{Error, ErrorKind, Result, unless};
use crate::format::layout;
use crate::format::records::bucket_format::Format;
use crate::format::records::log::LogFile;
use crate::format::remedy::Remedy;
use crate::index::roots::Root;
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote};
use crate::sys::sqlite::Db;
use crate::sys::task::blocking;

/// The records that a caller needs. Only format 1 makes use of it: one reading of a log brings everything.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// The entries of one name, or the markers of one set.
    Folder(&'a str),
    Names,
    /// What has been forgotten or condemned.
    Orders,
    Everything,
}

impl Remote {
    /// Fetches the records that other hosts have made.
    pub(crate) fn refresh<'a>(
        self: &'a Arc<Self>,
        scope: Scope<'a>,
        freshness: Freshness,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let format = match self.format().await? {
                // Another host may have upgraded the bucket in the last minute.
                Format::Keys if freshness == Freshness::Strict => self.probe().await?,
                format => format,
            };
            if format != Format::Keys {
                return self.read_log(freshness).await;
            }
            let pulled = match scope {
                Scope::Folder(folder) => self.pull(folder).await,
                Scope::Names => self.pull_feed().await,
                Scope::Orders => Ok(()),
                Scope::Everything => self.pull_feed().and_then(|()| self.pull_everything()).await,
            };
            match pulled {
                Err(error) if error.kind() == ErrorKind::NewerFormat && self.probe().await? == Format::Log => {
                    self.read_log(Freshness::NOW).await
                }
                pulled => pulled,
            }
        })
    }

    /// Checks that this is still the bucket that this host wrote to: it has to have the records that it had.
    pub(crate) async fn check_bucket(self: &Arc<Self>, freshness: Freshness) -> Result<()> {
        if self.format().await? == Format::Keys {
            let Some(last) = self.query(Db::last_sent).await? else { return Ok(()) };
            if self.bucket()?.head(&last).await?.is_some() {
                return Ok(());
            }
            if self.probe().await? == Format::Keys {
                return unless(ErrorKind::Corrupt, self.pull_everything().await).map(drop);
            }
        }
        self.read_log(freshness).await
    }

    /// Sends roots whose targets are in the bucket, and says how each fared.
    pub(crate) async fn send_records(self: &Arc<Self>, roots: &[Root]) -> Vec<Result<()>> {
        let sent = match self.format().await {
            Ok(Format::Keys) => return self.send_as_keys(roots).await,
            Ok(_) => self.send_as_log(roots).await,
            Err(error) => Err(error),
        };
        vec![sent; roots.len()]
    }

    async fn send_as_log(self: &Arc<Self>, roots: &[Root]) -> Result<()> {
        let lines: Vec<_> = roots.iter().map(|root| root.bytes.clone()).collect();
        let files = blocking(|| LogFile::of_records(lines)).await?;
        let own = files.iter().map(|file| file.path.clone()).min();
        let before: HashSet<_> = self.query(Db::logs).await?.into_iter().map(|row| row.path).collect();
        let listing = self.append_to_log(files).await?;
        let paths: Vec<_> = roots.iter().map(|root| root.path.clone()).collect();
        if !self.query(move |db| db.those_unsent(&paths)).await?.is_empty() {
            let message = format!("{} does not list a key that was just written", self.destination);
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        // Of hosts that write at the same moment, only the one whose file sorts first merges.
        let arrivals: HashSet<_> = self.query(Db::logs).await?.into_iter().map(|row| row.path).collect();
        if arrivals.difference(&before).min() == own.as_ref()
            && let Err(error) = self.merge_log(&listing).await
        {
            tracing::debug!(%error, "the log was not merged");
        }
        Ok(())
    }

    async fn send_as_keys(&self, roots: &[Root]) -> Vec<Result<()>> {
        let send = |root: &Root| {
            let Root { path, bytes, .. } = root.clone();
            async move {
                match layout::parent(&path) {
                    layout::ORDERS => Err(self.needs_upgrade()),
                    _ => self.bucket()?.put(&path, bytes).await,
                }
            }
        };
        let mut outcomes: Vec<Result<()>> = Vec::with_capacity(roots.len());
        for wave in roots.chunks(REQUESTS_AT_ONCE) {
            let sent = join_all(wave.iter().map(send)).await;
            let is_outage =
                sent.iter().all(|sent| sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable));
            outcomes.extend(sent);
            if is_outage && let Some(last) = outcomes.last().cloned() {
                outcomes.resize(roots.len(), last);
                break;
            }
        }
        // An entry counts as sent only once followers can find it.
        let arrived = roots.iter().zip(&outcomes).filter(|(root, sent)| sent.is_ok() && layout::is_entry(&root.path));
        let new: Vec<_> = arrived.map(|(root, _)| root.path.clone()).collect();
        let announced = self.announce(&new).await;
        roots
            .iter()
            .zip(outcomes)
            .map(|(root, sent)| if layout::is_entry(&root.path) { sent.and(announced.clone()) } else { sent })
            .collect()
    }

    /// The error for an operation that a bucket of format 1 does not allow.
    pub(crate) fn needs_upgrade(&self) -> Error {
        Error::invalid(format!("{} has format 1, in which nothing can be forgotten", self.destination))
            .advising("upgrade evalvault on every host, and then the bucket", Remedy::operation("remote upgrade"))
    }
}

//! Giving a bucket format 2, and moving records of format 1 into its log.
//!
//! Each step can be repeated, so an upgrade that is cut short is finished by running it again:
//!
//! 1. Copy every record into log files. The bucket still has format 1, and they are ignored.
//! 2. Write the format key. From here on hosts use the log.
//! 3. Copy the records that were written meanwhile.
//! 4. Write the notices for release 0.1.0, and delete the records' own keys and the feed.
//!
//! That release can still write records afterwards. `sync` and `gc` move them by steps 3 and 4.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};

use super::log::Freshness;
use crate::format::error::Result;
use crate::format::layout;
use crate::format::records::bucket_format::{
    FORMAT_KEY, Format, FormatRecord, SETS_WITH_NOTICES, is_notice, notice_in,
};
use crate::format::records::log::LogFile;
use crate::format::records::record::{Record, damaged};
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote};
use crate::sys::sqlite::Db;
use crate::sys::task::blocking;

/// The keys of format 1 that a bucket has.
#[derive(Default)]
struct OldKeys {
    records: BTreeSet<String>,
    announcements: Vec<String>,
    last_page: u64,
    notices: BTreeSet<String>,
}

impl Remote {
    /// Gives an empty bucket format 2.
    pub(crate) async fn start_bucket(&self) -> Result<()> {
        self.write_format_key().await?;
        self.write_notices(&OldKeys::default()).await
    }

    /// Gives any bucket format 2. Returns how many records were moved into the log.
    pub(crate) fn upgrade(self: &Arc<Self>) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            if self.probe().await? == Format::Keys {
                let records = self.read_old(&self.old_keys(true).await?.records).await?;
                let files = blocking(|| LogFile::of_records(records)).await?;
                self.put_all(files.into_iter().map(|file| (file.path, file.bytes)).collect()).await?;
            }
            self.write_format_key().await?;
            self.move_old_records(true).await
        })
    }

    /// Steps 3 and 4. Unless it is `thorough`, it finds entries through the feed, since the folders of names keep a
    /// notice each and listing them costs more as the archive grows.
    pub(crate) fn move_old_records(self: &Arc<Self>, thorough: bool) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            let old = self.old_keys(thorough).await?;
            if old.records.is_empty() && old.announcements.is_empty() && !thorough {
                return Ok(0);
            }
            self.read_log(Freshness::Strict).await?;
            let paths = old.records.clone();
            let not_in_log = move |db: &Db| {
                let paths = Vec::from_iter(paths.iter().cloned());
                Ok(db.those_unknown(&paths)?.into_iter().chain(db.those_unsent(&paths)?).collect())
            };
            let records = self.read_old(&self.query(not_in_log).await?).await?;
            if !records.is_empty() {
                self.append_to_log(blocking(|| LogFile::of_records(records)).await?).await?;
            }
            self.write_notices(&old).await?;
            let moved = old.records.len() as u64;
            self.delete_all(old.announcements).await?;
            self.delete_all(old.records.into_iter().collect()).await?;
            Ok(moved)
        })
    }

    async fn write_format_key(&self) -> Result<()> {
        self.bucket()?.put(FORMAT_KEY, FormatRecord {}.encode()?.into()).await?;
        self.probe().await.map(drop)
    }

    async fn old_keys(&self, thorough: bool) -> Result<OldKeys> {
        let mut old = OldKeys::default();
        for folder in [layout::FEED, layout::SETS].into_iter().chain(thorough.then_some(layout::NAMES)) {
            for key in self.keys(&format!("{folder}/")).await? {
                let announced = layout::announced(&key);
                old.last_page = old.last_page.max(announced.as_ref().map_or(0, |(page, _)| *page));
                if is_notice(&key) {
                    old.notices.insert(key);
                } else if let Some((_, entry)) = announced {
                    old.announcements.push(key);
                    old.records.insert(entry);
                } else if layout::is_record(&key) {
                    old.records.insert(key);
                }
            }
        }
        Ok(old)
    }

    /// The bytes of records, from the index where it has them. One that is gone has been moved by another host.
    async fn read_old(&self, paths: &BTreeSet<String>) -> Result<Vec<Bytes>> {
        let read = |path: String| async move {
            let known = path.clone();
            let bytes = match self.query(move |db| db.root(&known)).await? {
                Some(root) => root.bytes,
                None => match self.fetch_record(&path).await {
                    Err(_) if self.bucket()?.head(&path).await?.is_none() => return Ok(None),
                    fetched => fetched?,
                },
            };
            match bytes.iter().position(|byte| *byte == b'\n') {
                Some(end) if end + 1 == bytes.len() => Ok(Some(bytes)),
                _ => Err(damaged(&path, "it is not one line")),
            }
        };
        let records: Vec<_> = stream::iter(paths.clone()).map(read).buffered(REQUESTS_AT_ONCE).try_collect().await?;
        Ok(records.into_iter().flatten().collect())
    }

    /// Puts a notice wherever release 0.1.0 would otherwise find nothing, and go on with stale records in silence.
    async fn write_notices(&self, old: &OldKeys) -> Result<()> {
        let announced = notice_in(&layout::entries(""));
        let names =
            old.records.iter().filter(|path| layout::is_entry(path)).map(|path| layout::parent(path).to_owned());
        let folders: BTreeSet<_> = names.chain(SETS_WITH_NOTICES.map(layout::markers)).collect();
        let pages = (0..=old.last_page.min(old.announcements.len() as u64 + old.notices.len() as u64))
            .map(|page| (layout::announcement(page, &announced.0), Bytes::new()));
        let mut notices: Vec<_> = pages.chain(folders.iter().map(|folder| notice_in(folder))).collect();
        notices.insert(0, announced);
        notices.retain(|(key, _)| !old.notices.contains(key));
        self.put_all(notices).await
    }
}

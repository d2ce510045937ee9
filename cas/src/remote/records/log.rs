//! Reading the log of a bucket of format 2. One listing shows every file, and this host keeps a copy of each.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;

use super::dependents::order_for_dependents;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::layout;
use crate::format::records::intent::Kind;
use crate::format::records::log::{LogFile, LogText, MAX_LOG_BYTES};
use crate::format::records::order::Order;
use crate::format::records::record::Record;
use crate::format::records::root::RootRecord;
use crate::index::logs::LogRow;
use crate::local::handle::Local;
use crate::local::publish::Staged;
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote, confirming_damage};
use crate::sys::sqlite::Db;
use crate::sys::task::{blocking, boxed, spawn};

/// A merge deletes files that a listing has just shown, and the reader then lists again, this many times at most.
const MAX_LISTINGS: usize = 20;
/// A file counts as lost only if this many listings show neither it nor a file that has its records.
const LISTINGS_FOR_A_LOSS: usize = 3;

/// How up to date a reading of the log must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// A reading that began at most this long ago will do. A damaged file is a warning.
    Within(Duration),
    /// No record that was written before the call may be missed. A damaged file is an error.
    Strict,
}

impl Freshness {
    pub(crate) const NOW: Self = Self::Within(Duration::ZERO);
}

impl Remote {
    /// Fetches the log files that this host lacks. Callers that arrive during a reading share the next one.
    pub(super) async fn read_log(self: &Arc<Self>, freshness: Freshness) -> Result<()> {
        let (remote, called) = (self.clone(), Instant::now());
        // It is a task, so that a caller which is not being polled cannot hold the lock.
        let read = async move {
            let mut last = remote.log_read.lock().await;
            if !matches!((freshness, *last), (Freshness::Within(age), Some(last)) if last + age > called) {
                let began = Instant::now();
                remote.list_log(freshness == Freshness::Strict, Vec::new()).await?;
                *last = Some(began);
            }
            Ok(())
        };
        spawn(read).await
    }

    /// Uploads log files, and then reads the log, which marks their records as sent. Returns the listing.
    ///
    /// Reading after writing is what lets a writer and `gc` see each other: see `docs/forget.md`.
    pub(super) async fn append_to_log(self: &Arc<Self>, files: Vec<LogFile>) -> Result<BTreeSet<String>> {
        self.put_all(files.iter().map(|file| (file.path.clone(), file.bytes.clone())).collect()).await?;
        let remote = self.clone();
        let read = async move {
            let (mut last, began) = (remote.log_read.lock().await, Instant::now());
            remote.list_log(false, files).await.inspect(|_| *last = Some(began))
        };
        spawn(read).await
    }

    /// Lists the log and takes in the new files. `own` files need not be downloaded.
    #[boxed]
    async fn list_log(&self, strict: bool, own: Vec<LogFile>) -> Result<BTreeSet<String>> {
        let own: HashMap<_, _> = own.into_iter().map(|file| (file.path.clone(), file)).collect();
        for listings in 1..=MAX_LISTINGS {
            // Taken before the listing, so that a file which another process adds meanwhile does not look lost.
            let known: Vec<_> = self.query(Db::logs).await?.into_iter().filter(|row| row.listed).collect();
            let mut listing = BTreeSet::from_iter(self.keys(&format!("{}/", layout::LOG)).await?);
            listing.retain(|path| LogFile::generation(path).is_some());
            let (known, gone): (Vec<_>, Vec<_>) = known.into_iter().partition(|row| listing.contains(&row.path));
            match self.take_in(&listing, known, &own).await {
                // A directory is not listed in order, so one listing of it can miss both a merge and its inputs.
                Ok(true) if !strict || listings > 1 => {}
                Ok(_) => continue,
                Err(error) if error.kind() == ErrorKind::Corrupt && !strict => {
                    tracing::warn!(operation = "fsck", options = "remote repair", "{error}");
                    return Ok(listing);
                }
                Err(error) => return Err(error),
            }
            if self.drop_gone(gone, listings >= LISTINGS_FOR_A_LOSS).await? {
                return Ok(listing);
            }
        }
        Err(Error::new(
            ErrorKind::Unavailable,
            format!("the log of {} changes faster than it can be read", self.destination),
        ))
    }

    /// Fetches and indexes the listed files that are new. Returns false if one was deleted before it could be read.
    async fn take_in(
        &self,
        listing: &BTreeSet<String>,
        known: Vec<LogRow>,
        own: &HashMap<String, LogFile>,
    ) -> Result<bool> {
        let mut skipped: BTreeSet<_> =
            known.into_iter().flat_map(|row| row.covers.into_iter().chain([row.path])).collect();
        let (mut unread, mut files, mut outcome) = (listing.iter().rev(), Vec::new(), Ok(true));
        loop {
            // The highest generations come first, since they may cover the rest.
            let wave: Vec<_> =
                unread.by_ref().filter(|path| !skipped.contains(*path)).take(REQUESTS_AT_ONCE).cloned().collect();
            if wave.is_empty() {
                break;
            }
            let load = |path: String| async move {
                match own.get(&path) {
                    Some(file) => file.text().map(|text| Some((file.clone(), text))),
                    None => self.load_log(path).await,
                }
            };
            for loaded in join_all(wave.into_iter().map(load)).await {
                match loaded {
                    Ok(Some((file, text))) => {
                        skipped.extend(text.covers);
                        files.push(file);
                    }
                    Ok(None) => outcome = outcome.map(|_| false),
                    Err(error) if error.kind() == ErrorKind::Corrupt => outcome = Err(error),
                    Err(error) => return Err(error),
                }
            }
        }
        if !files.is_empty() {
            self.local.run(|local| keep_logs(local, files)).await?;
        }
        outcome
    }

    /// A log file from this disk, or else from the bucket.
    pub(super) async fn load_log(&self, path: String) -> Result<Option<(LogFile, LogText)>> {
        let wanted = path.clone();
        match self.local.run(move |local| local.log_file(&wanted)).await? {
            Some(found) => Ok(Some(found)),
            None => self.fetch_log(&path).await,
        }
    }

    /// Downloads a log file, and checks it.
    pub(crate) async fn fetch_log(&self, path: &str) -> Result<Option<(LogFile, LogText)>> {
        let read = || async {
            let Some(bytes) = self.read_small(path, MAX_LOG_BYTES).await? else { return Ok(None) };
            let file = LogFile { path: path.to_owned(), bytes };
            let check = move || {
                let text = file.text()?;
                text.lines().try_for_each(|line| RootRecord::from_line(&file.path, &line).map(drop))?;
                Ok(Some((file, text)))
            };
            blocking(check).await
        };
        confirming_damage(read).await.map_err(|error| error.about(format_args!("in {}", self.destination)))
    }

    /// Notes that files have left the bucket. Normally a merge has replaced them. If it seems that records went with
    /// them, and that is not `certain` yet, nothing is noted and the answer is false.
    async fn drop_gone(&self, gone: Vec<LogRow>, certain: bool) -> Result<bool> {
        if gone.is_empty() {
            return Ok(true);
        }
        let (local, destination) = (self.local.clone(), self.destination.clone());
        let drop_gone = move |db: &Db| {
            let mut lost = 0;
            for row in &gone {
                if !certain && db.relies_on_log(&row.path)? {
                    return Ok(true);
                }
                lost += db.unlist_log(&row.path)?;
            }
            if lost > 0 {
                db.note_loss(&format!("{destination} has lost {lost} of its records"))?;
            }
            // While anything is unsent, a file that the bucket lacks may be the only copy of it.
            if db.unsent_after("", 1)?.is_empty() {
                for row in db.logs()?.iter().filter(|row| !row.listed) {
                    local.disk.remove(&row.path)?;
                    db.remove_log(&row.path)?;
                }
            }
            Ok(false)
        };
        self.update(drop_gone).await.map(|in_doubt| !in_doubt)
    }
}

/// Stores log files from the bucket, and indexes them in one transaction.
fn keep_logs(local: &Arc<Local>, files: Vec<LogFile>) -> Result<()> {
    local.require_newest_format()?;
    let mut heard = Vec::new();
    if !local.query(|db| db.unsent_after(layout::SETS, 1))?.is_empty() {
        for file in &files {
            for line in file.text()?.lines().filter(|line| Order::begins(line)) {
                if local.query(|db| db.root(&layout::order(&Digest::of(&line))))?.is_none() {
                    heard.push(Order::decode(&file.path, &line)?);
                }
            }
        }
    }
    // This comes first, because an order is only new once: after a crash it would not be looked at again.
    local.publish(local.stage_order(&order_for_dependents(local, &heard, &files)?)?)?;
    local.publish(
        files.into_iter().map(|file| Staged::record(file.path, Kind::Log { listed: true }, file.bytes)).collect(),
    )
}

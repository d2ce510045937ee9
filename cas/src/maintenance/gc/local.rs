//! Removing from this disk what nothing refers to.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::report::GcReport;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::intent::Kind;
use crate::format::records::log::LogFile;
use crate::format::records::record::MAX_RECORD_BYTES;
use crate::format::records::root::RootRecord;
use crate::index::flags::Flag;
use crate::index::roots::Roots;
use crate::local::files::content_dirs;
use crate::local::handle::Local;
use crate::local::publish::Staged;
use crate::local::temp::is_temp_name;
use crate::store::handle::Store;
use crate::sys::lock::Lock;
use crate::sys::sqlite::{Db, Fault};
use crate::sys::task::boxed;

/// The reference implementation does not lock its temporary files, so only their age shows that they are abandoned.
const FOREIGN_DRAFT_AGE: SignedDuration = SignedDuration::from_hours(24);

/// How often `gc` lets writers in again, because a root arrived whose nodes it has to fetch.
const MAX_ROUNDS: usize = 5;

impl Store {
    #[boxed]
    pub(super) async fn collect_on_disk(&self, dry_run: bool, report: GcReport) -> Result<GcReport> {
        self.hear_orders(Duration::ZERO).await;
        for _ in 0..MAX_ROUNDS {
            self.everything_in_use().await?;
            let (alone, mut report) = (Lock::Collecting.wait(&self.local.dir).await?, report.clone());
            let collect = move |local: &Arc<Local>| {
                let _held_to_the_end = alone;
                let live = local.trace_all(local.roots_on_disk().map_err(cannot_tell)?)?;
                if !live.unread.is_subset(&local.query(Db::lost)?) {
                    return Ok(None);
                }
                local.collect(&live.digests(), dry_run, &mut report)?;
                report.leftovers = local.clear_leftovers(dry_run)?;
                if !dry_run {
                    local.remove_forgotten_records()?;
                }
                Ok(Some(report))
            };
            if let Some(report) = self.local.run(collect).await? {
                return Ok(report);
            }
        }
        Err(cannot_tell(Error::new(ErrorKind::Unavailable, "new roots arrive faster than their nodes can be fetched")))
    }

    /// Every object that a root reaches. It fails unless every node can be read.
    pub(super) async fn everything_in_use(&self) -> Result<HashSet<Digest>> {
        let roots = self.local.run(|local| local.roots_on_disk()).await.map_err(cannot_tell)?;
        let (reached, mut failures) = self.reach(roots).await?;
        failures.pop().map_or_else(|| Ok(reached.digests()), |error| Err(cannot_tell(error)))
    }
}

fn cannot_tell(error: Error) -> Error {
    error.about("gc removed nothing, as it cannot tell what is in use")
}

impl Local {
    /// The roots in the files and in the index. The index still knows a root whose file has been lost.
    fn roots_on_disk(&self) -> Result<Vec<Link>> {
        self.recover()?;
        let mut roots = self.query(|db| db.roots(Roots::All))?;
        for path in self.record_paths()? {
            if let Some(bytes) = self.dir.read(&path, MAX_RECORD_BYTES)? {
                let record = RootRecord::verified(&path, &bytes)?;
                if !self.query(|db| db.is_cancelled(&path, &record))? {
                    roots.extend(record.target());
                }
            }
        }
        Ok(roots)
    }

    fn collect(&self, live: &HashSet<Digest>, dry_run: bool, report: &mut GcReport) -> Result<()> {
        for shard in self.dir.list_dirs(layout::OBJECTS)? {
            self.reconcile(&shard, &self.objects_in(&shard)?)?;
        }
        let (keep_found, forgotten) = (self.config.adopted, self.query(Db::forgotten)?);
        let garbage = self.query(|db| {
            db.objects_where(|known| {
                !live.contains(&known.link.digest)
                    && (known.own || !keep_found || forgotten.contains(&known.link.digest))
            })
        })?;
        let unreached: HashSet<_> = garbage.iter().map(|link| link.digest).collect();
        for digest in &unreached {
            if let Some(file) = self.dir.stat(&layout::object(digest))? {
                report.objects += 1;
                report.bytes += file.allocated;
            }
        }
        if !dry_run {
            // Remove nodes before the objects they link to, so that a power cut leaves no dangling link.
            for level in self.trace(garbage, |link| Ok(!unreached.contains(&link.digest)))?.levels.iter().rev() {
                level.chunks(4096).try_for_each(|links| self.update(|db| self.remove_objects(db, links)))?;
            }
        }
        Ok(())
    }

    /// Removes the files of cancelled records, and then their traces in the index. An entry holds its name's text.
    fn remove_forgotten_records(self: &Arc<Self>) -> Result<()> {
        if !self.may_have_orders() {
            return Ok(());
        }
        // A log file that the bucket no longer has may hold the only copy of a pending record.
        let listed: HashSet<_> =
            self.query(Db::logs)?.into_iter().filter(|row| row.listed).map(|row| row.path).collect();
        let unlisted: Vec<_> = self
            .dir
            .list(layout::LOG)?
            .into_iter()
            .filter(|path| LogFile::generation(path).is_some() && !listed.contains(path))
            .collect();
        if !unlisted.is_empty() {
            let unsent = self.query(|db| db.roots_under("", Roots::Unsent))?.into_iter();
            self.publish(
                unsent.map(|root| Staged::record(root.path, Kind::Root { sent: false }, root.bytes)).collect(),
            )?;
        }
        for path in unlisted {
            self.disk.remove(&path)?;
            self.update(|db| db.remove_log(&path))?;
        }
        for path in self.record_paths()? {
            if let Some(record) = self.record(&path, RootRecord::verified)?
                && self.query(|db| db.is_cancelled(&path, &record))?
            {
                self.disk.remove(&path)?;
            }
        }
        let Some(order) = self.query(|db| db.flag(Flag::Unscrubbed))? else { return Ok(()) };
        self.query(|db| db.scrub().and_then(|()| db.clear_flag(Flag::Unscrubbed, &order)))
    }

    fn remove_objects(&self, db: &Db, links: &[Link]) -> Result<(), Fault> {
        let paths: Vec<_> = links.iter().map(|link| layout::object(&link.digest)).collect();
        for (link, path) in links.iter().zip(&paths) {
            self.disk.remove(path)?;
            self.disk.remove(&layout::receipt(&link.digest))?;
            db.delete_object(&link.digest)?;
        }
        Ok(self.sync(&layout::parents(paths.iter().map(String::as_str)))?)
    }

    fn clear_leftovers(&self, dry_run: bool) -> Result<u64> {
        let mut leftovers = self.dir.list(layout::DAMAGED)?;
        leftovers.retain(|path| layout::digest_of(path).is_some());
        for dir in content_dirs(&self.dir)? {
            for path in self.dir.list(&dir)? {
                if self.is_abandoned_draft(&path)? {
                    leftovers.push(path);
                }
            }
        }
        if !dry_run {
            leftovers.iter().try_for_each(|path| self.disk.remove(path))?;
        }
        Ok(leftovers.len() as u64 + self.sweep_temps(!dry_run)?)
    }

    /// Our drafts are called `.<position>.<lease>`. Receipts and fetched objects are published even during `gc`.
    fn is_abandoned_draft(&self, path: &str) -> Result<bool> {
        let Some(name) = layout::split(path).1.strip_prefix('.').filter(|name| name.ends_with(".tmp")) else {
            return Ok(false);
        };
        match name.split_once('.').filter(|(_, lease)| is_temp_name(lease)) {
            Some((_, lease)) => Ok(!self.is_held(lease)?),
            None => Ok(self
                .dir
                .stat(path)?
                .is_some_and(|file| Timestamp::now().duration_since(file.modified) > FOREIGN_DRAFT_AGE)),
        }
    }
}

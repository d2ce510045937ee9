//! Checking this disk.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{StreamExt, stream};

use super::report::{FsckReport, Problem, ProblemKind, Progress};
use crate::format::digest::Digest;
use crate::format::error::{ErrorKind, Result, unless};
use crate::format::layout;
use crate::format::records::intent::Kind;
use crate::format::records::record::MAX_RECORD_BYTES;
use crate::format::records::root::RootRecord;
use crate::index::logs::LogRow;
use crate::index::roots::Roots;
use crate::local::files::copy_hashing;
use crate::local::handle::Local;
use crate::local::publish::Staged;
use crate::remote::handle::REQUESTS_AT_ONCE;
use crate::store::handle::Store;
use crate::sys::sqlite::Db;
use crate::sys::task::{boxed, cores, in_parallel, locked};

/// Enough readers to keep a disk busy even where there are few cores.
const MIN_THREADS: usize = 8;

impl Store {
    #[boxed]
    pub(super) async fn check_disk(&self, repair: bool, progress: Arc<Progress>) -> Result<FsckReport> {
        self.local.run(|local| local.query(Db::check_integrity).and_then(|()| local.recover())).await?;
        let logs = self.check_logs(repair).await?;
        let check = move |local: &Arc<Local>| Ok((local.check_records()?, local.check_objects(&progress)?));
        let (mut records, mut report) = self.local.run(check).await?;
        if repair {
            for problem in &mut records {
                problem.repaired = self.repair_record(problem.path.clone()).await?;
            }
            for problem in &mut report.problems {
                problem.repaired = self.repair_object(problem.digest).await?;
            }
        }
        let mut lost = self.lost_objects().await?;
        for problem in &mut report.problems {
            if problem.digest.is_some_and(|digest| lost.remove(&digest)) {
                problem.repaired = false;
            }
        }
        for digest in lost {
            let was_damaged =
                self.local.run(move |local| Ok(local.absent(&digest).kind() == ErrorKind::Corrupt)).await?;
            let kind = if was_damaged { ProblemKind::Damaged } else { ProblemKind::Missing };
            report.problems.push(Problem::of_object(false, digest, kind));
        }
        report.problems.extend(records.into_iter().chain(logs));
        Ok(report)
    }

    /// Finds the damaged log files. To repair one is to remove it: the bucket has it, and the index has its records.
    async fn check_logs(&self, repair: bool) -> Result<Vec<Problem>> {
        let check = move |local: &Arc<Local>| {
            let mut problems = Vec::new();
            for LogRow { path, .. } in local.query(Db::logs)? {
                if local.log_file(&path)?.is_some() {
                    continue;
                }
                let is_damaged = local.dir.stat(&path)?.is_some();
                if repair || !is_damaged {
                    local.disk.remove(&path)?;
                    local.update(|db| db.remove_log(&path))?;
                }
                problems.extend(
                    is_damaged
                        .then(|| Problem { repaired: repair, ..Problem::of_record(false, path, ProblemKind::Damaged) }),
                );
            }
            Ok(problems)
        };
        let problems = self.local.run(check).await?;
        self.hear_orders(Duration::ZERO).await;
        Ok(problems)
    }

    /// A read sets a damaged copy aside and fetches a good one. If there is none, the object is lost or was garbage.
    async fn repair_object(&self, digest: Option<Digest>) -> Result<bool> {
        let Some(digest) = digest else { return Ok(false) };
        match self.verified(&digest, false, Local::checked).await {
            Err(error) if !matches!(error.kind(), ErrorKind::Missing | ErrorKind::Corrupt) => {
                tracing::warn!("{error}");
                Ok(false)
            }
            _ => Ok(true),
        }
    }

    /// Writes an entry or marker again from the index's copy or the bucket's. With neither, it is set aside.
    async fn repair_record(&self, path: String) -> Result<bool> {
        let indexed = path.clone();
        let good = match (self.look_up(move |db| db.root(&indexed)).await?, self.remote()) {
            (Some(root), _) => Some(Staged::record(root.path, Kind::Root { sent: false }, root.bytes)),
            (None, Some(remote)) => unless(ErrorKind::Corrupt, remote.fetch_record(&path).await)?
                .map(|bytes| Staged::record(path.clone(), Kind::Root { sent: true }, bytes)),
            (None, None) => None,
        };
        let mend = move |local: &Arc<Local>| match good {
            Some(record) => local.publish(vec![record]).map(|()| true),
            None => {
                local.disk.create_dir(layout::DAMAGED)?;
                local.disk.rename(&path, &format!("{}/{}", layout::DAMAGED, path.replace('/', "."))).map(|()| false)
            }
        };
        self.local.run(mend).await
    }

    /// What names and sets reach, and neither tier is known to hold.
    async fn lost_objects(&self) -> Result<BTreeSet<Digest>> {
        let suspects = self.local.run(|local| local.unaccounted_for()).await?;
        let Some(remote) = self.remote() else { return Ok(suspects) };
        let remote = &remote;
        let lost =
            |digest| async move { remote.try_remote(remote.link(digest)).await.flatten().is_none().then_some(digest) };
        let answers: Vec<_> = stream::iter(suspects).map(lost).buffer_unordered(REQUESTS_AT_ONCE).collect().await;
        Ok(answers.into_iter().flatten().collect())
    }
}

impl Local {
    fn check_records(&self) -> Result<Vec<Problem>> {
        let indexed = BTreeSet::from_iter(self.query(|db| db.root_paths(Roots::All))?);
        let (logged, mut problems, mut new) = (self.logged_paths()?, Vec::new(), Vec::new());
        for path in &indexed | &BTreeSet::from_iter(self.record_paths()?) {
            let bytes = self.dir.read(&path, MAX_RECORD_BYTES)?;
            match bytes.map(|bytes| unless(ErrorKind::Corrupt, RootRecord::verified(&path, &bytes))).transpose()? {
                None if logged.contains(&path) => {}
                None => problems.push(Problem::of_record(false, path, ProblemKind::Missing)),
                Some(None) => problems.push(Problem::of_record(false, path, ProblemKind::Damaged)),
                Some(Some(_)) if indexed.contains(&path) => {}
                Some(Some(_)) => new.push(path),
            }
        }
        self.index_found(&new, Kind::Root { sent: false })?;
        Ok(problems)
    }

    fn check_objects(&self, progress: &Progress) -> Result<FsckReport> {
        progress.expect(self.query(Db::totals)?.local_objects);
        let shards: Vec<_> = (0..=u8::MAX).map(|shard| format!("{}/{shard:02x}", layout::OBJECTS)).collect();
        let report = Mutex::new(FsckReport::default());
        in_parallel(&shards, cores().max(MIN_THREADS), |shard| {
            let listed = self.objects_in(shard)?;
            self.reconcile(shard, &listed)?;
            listed.iter().try_for_each(|digest| self.check_object(digest, &report).map(|()| progress.advance()))
        })?;
        Ok(std::mem::take(&mut locked(&report)))
    }

    fn check_object(&self, digest: &Digest, report: &Mutex<FsckReport>) -> Result<()> {
        // It may have been evicted since it was listed.
        let Some(file) = self.dir.open_file(&layout::object(digest))? else { return Ok(()) };
        // A sector that cannot be read is damage too, and must not end the check.
        let sound = copy_hashing(&file, io::sink()).is_ok_and(|found| found == *digest);
        let bytes = file.metadata().map_or(0, |metadata| metadata.len());
        let mut report = locked(report);
        report.objects += 1;
        report.bytes += bytes;
        report.problems.extend((!sound).then(|| Problem::of_object(false, *digest, ProblemKind::Damaged)));
        Ok(())
    }

    /// Objects that are reached, and have neither a file nor a receipt. Those that this host has never had, and knows
    /// of only through what is in the bucket, are left out: a node or a name arrives there after all it reaches.
    fn unaccounted_for(&self) -> Result<BTreeSet<Digest>> {
        let mut absent = Vec::new();
        for link in self.trace_all(self.query(|db| db.roots(Roots::All))?)?.links() {
            if self.dir.stat(&layout::object(&link.digest))?.is_none() {
                absent.push((link.digest, self.query(|db| db.object(&link.digest))?));
            }
        }
        let lost = self.query(Db::lost)?;
        absent.retain(|(digest, _)| !lost.contains(digest));
        if absent.is_empty() {
            return Ok(BTreeSet::new());
        }
        let unsent = self.trace(self.query(|db| db.roots(Roots::Unsent))?, |link| self.is_offloaded(link))?;
        let unsent: HashSet<_> = unsent.links().map(|link| link.digest).collect();
        absent.retain(|(digest, known)| known.map_or(unsent.contains(digest), |known| !known.offloaded));
        Ok(absent.into_iter().map(|(digest, _)| digest).collect())
    }
}

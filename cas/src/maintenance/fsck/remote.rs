//! Checking the bucket.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::report::{FsckReport, Problem, ProblemKind, Progress};
use crate::bucket::Condition;
use crate::format::error::{ErrorKind, Result, unless};
use crate::format::layout;
use crate::format::node::Link;
use crate::format::records::bucket_format::Format;
use crate::format::records::log::LogFile;
use crate::index::roots::Roots;
use crate::local::handle::Local;
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote};
use crate::remote::push::Push;
use crate::remote::queue::Work;
use crate::remote::records::exchange::Scope;
use crate::remote::records::log::Freshness;
use crate::store::handle::Store;
use crate::sys::sqlite::Db;
use crate::sys::task::boxed;

impl Store {
    #[boxed]
    pub(super) async fn check_bucket(
        &self,
        remote: &Arc<Remote>,
        repair: bool,
        progress: &Progress,
        report: &mut FsckReport,
    ) -> Result<()> {
        let format = remote.probe().await?;
        let mut problems = match format {
            Format::Keys => check_keys(remote, repair).await?,
            Format::Log | Format::Empty => check_log(remote, repair).await?,
        };
        let relied_on = self.relied_on().await?;
        report.remote_objects = relied_on.len() as u64;
        progress.expect(report.remote_objects);
        let examine = |link| async move { examine_object(remote, link).await.inspect(|_| progress.advance()) };
        let (objects, object_problems): (Vec<_>, Vec<_>) = gather(relied_on, examine).await?.into_iter().unzip();
        problems.extend(object_problems);
        // Records that an earlier command found to be lost are still pending.
        let lost_records = self.look_up(Db::lost_records).await?;
        let reported: BTreeSet<_> = problems.iter().map(|problem| problem.path.clone()).collect();
        let missing = lost_records.difference(&reported);
        problems.extend(missing.map(|path| Problem::of_record(true, path.clone(), ProblemKind::Missing)));
        if repair && !problems.is_empty() {
            let work = Work { objects, records: lost_records.iter().cloned().collect() };
            Push::start(remote, Ok(format), Freshness::NOW).await.send(work).await?;
            for problem in &mut problems {
                let (digest, path) = (problem.digest, [problem.path.clone()]);
                problem.repaired |= match digest {
                    Some(digest) => {
                        self.look_up(move |db| db.object(&digest)).await?.is_some_and(|known| known.offloaded)
                    }
                    None => {
                        lost_records.contains(&path[0])
                            && self.look_up(move |db| db.those_unsent(&path)).await?.is_empty()
                    }
                };
            }
        }
        if repair {
            remote.settle_loss().await?;
        }
        report.problems.extend(problems);
        Ok(())
    }

    /// The objects that have or had receipts, and all that the bucket's roots reach as far as this host knows them.
    async fn relied_on(&self) -> Result<Vec<Link>> {
        let read = |db: &Db| {
            Ok((db.objects_where(|known| known.offloaded)?, db.targets_in_bucket()?, db.forgotten()?, db.lost()?))
        };
        let (mut receipted, roots, forgotten, lost) = self.look_up(read).await?;
        receipted.retain(|link| !forgotten.contains(&link.digest));
        let reached = self.reach_what_is_left(roots).await?;
        // An object whose loss was accepted has a receipt only if it has been stored again since.
        let reached = reached.links().filter(|link| !lost.contains(&link.digest));
        let unique: BTreeMap<_, _> = receipted.iter().chain(reached).map(|link| (link.digest, *link)).collect();
        Ok(unique.into_values().collect())
    }
}

/// Examines many things at once, and keeps the findings.
async fn gather<T, U, F>(items: Vec<T>, examine: impl FnMut(T) -> F) -> Result<Vec<U>>
where
    F: Future<Output = Result<Option<U>>>,
{
    let findings = stream::iter(items).map(examine).buffer_unordered(REQUESTS_AT_ONCE);
    findings.try_filter_map(|finding| std::future::ready(Ok(finding))).try_collect().await
}

/// Reads back the copy that the object's receipt names or, without a receipt, any copy.
async fn examine_object(remote: &Arc<Remote>, link: Link) -> Result<Option<(Link, Problem)>> {
    let (digest, destination) = (link.digest, remote.destination.clone());
    let receipted = move |local: &Arc<Local>| {
        Ok(if local.is_offloaded(&link)? { local.receipted(&digest, &destination)? } else { None })
    };
    let keys = match remote.local.run(receipted).await? {
        Some(copy) => vec![copy.key],
        None => remote.keys_of(digest).await?,
    };
    let mut problem = Problem::of_object(true, digest, ProblemKind::Missing);
    for key in &keys {
        match remote.examine(*key).await? {
            Condition::Intact => return Ok(None),
            Condition::Damaged => (problem.path, problem.kind) = (key.path(), ProblemKind::Damaged),
            Condition::Missing if keys.len() == 1 => problem.path = key.path(),
            Condition::Missing => {}
        }
    }
    remote.report_lost(digest).await?;
    Ok(Some((link, problem)))
}

/// Checks the records and the feed of format 1. Damaged and missing records become pending again.
async fn check_keys(remote: &Arc<Remote>, repair: bool) -> Result<Vec<Problem>> {
    let examine = |path: String| async move {
        if unless(ErrorKind::Corrupt, remote.fetch_record(&path).await)?.is_some() {
            return Ok(None);
        }
        let kind = remote.bucket()?.head(&path).await?.map_or(ProblemKind::Missing, |_| ProblemKind::Damaged);
        Ok(Some(Problem::of_record(true, path, kind)))
    };
    let mut problems = gather(remote.query(|db| db.root_paths(Roots::Sent)).await?, examine).await?;
    if !problems.is_empty() {
        remote.report_lost_records(problems.len()).await?;
        remote.mark_unsent(problems.iter().map(|problem| problem.path.clone()).collect()).await?;
    }
    let unannounced = remote.unannounced().await?;
    if repair {
        remote.mend_feed(&unannounced).await?;
    }
    let key = |entry: &String| format!("{}/*/{}", layout::FEED, entry.replace('/', "."));
    problems.extend(
        unannounced
            .iter()
            .map(|entry| Problem { repaired: repair, ..Problem::of_record(true, key(entry), ProblemKind::Missing) }),
    );
    Ok(problems)
}

/// Checks the log files of format 2. A damaged one is repaired from this host's copy, if it has one.
async fn check_log(remote: &Arc<Remote>, repair: bool) -> Result<Vec<Problem>> {
    let examine = |path: String| async move {
        if LogFile::generation(&path).is_none() || unless(ErrorKind::Corrupt, remote.fetch_log(&path).await)?.is_some()
        {
            return Ok(None);
        }
        let mut problem = Problem::of_record(true, path.clone(), ProblemKind::Damaged);
        if repair && let Some((file, _)) = remote.local.run(move |local| local.log_file(&path)).await? {
            remote.bucket()?.put(&file.path, file.bytes).await?;
            problem.repaired = true;
        }
        Ok(Some(problem))
    };
    let problems = gather(remote.keys(&format!("{}/", layout::LOG)).await?, examine).await?;
    remote.refresh(Scope::Everything, Freshness::NOW).await?;
    Ok(problems)
}

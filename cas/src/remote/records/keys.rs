//! Reading the records of a bucket of format 1, in which each has a key of its own.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures::{StreamExt, stream};

use crate::format::error::{Error, ErrorKind, Result};
use crate::format::layout;
use crate::format::records::bucket_format::Format;
use crate::format::records::intent::Kind;
use crate::format::records::record::{MAX_RECORD_BYTES, damaged};
use crate::format::records::root::RootRecord;
use crate::index::remote::LOST_BY_BUCKET;
use crate::index::roots::Roots;
use crate::local::publish::Staged;
use crate::remote::handle::{REQUESTS_AT_ONCE, Remote, confirming_damage};
use crate::sys::task::boxed;

const RECORDS_PER_PUBLISH: usize = 1024;

impl Remote {
    /// Fetches the records in the folder `dir` that this host lacks.
    pub(super) async fn pull(&self, dir: &str) -> Result<()> {
        self.pull_listed(self.keys(&format!("{dir}/")).await?).await
    }

    /// As [`pull`](Self::pull), for all names and sets. Records that the bucket has lost become pending again.
    #[boxed]
    pub(crate) async fn pull_everything(&self) -> Result<()> {
        // Taken before the listing, so that what another process sends meanwhile does not look lost.
        let mut lost = BTreeSet::from_iter(self.query(|db| db.root_paths(Roots::Sent)).await?);
        let mut outcome = Ok(());
        for dir in [layout::NAMES, layout::SETS] {
            let paths = self.keys(&format!("{dir}/")).await?;
            for path in &paths {
                lost.remove(path);
            }
            outcome = outcome.and(self.pull_listed(paths).await);
        }
        // An upgrade moves the records, and is no loss.
        if !lost.is_empty() && self.probe().await? == Format::Keys {
            self.report_lost_records(lost.len()).await?;
            self.mark_unsent(lost.into_iter().collect()).await?;
        }
        outcome
    }

    async fn pull_listed(&self, paths: Vec<String>) -> Result<()> {
        // An entry that is listed may yet lack its announcement, so only the feed shows that one of ours is sent.
        self.mark_sent(paths.iter().filter(|path| !layout::is_entry(path)).cloned().collect()).await?;
        self.receive(paths).await
    }

    /// Notes that the bucket has these records.
    pub(super) async fn mark_sent(&self, paths: Vec<String>) -> Result<()> {
        let unsent = self.query(move |db| db.those_unsent(&paths)).await?;
        if unsent.is_empty() {
            return Ok(());
        }
        self.update(move |db| unsent.iter().try_for_each(|path| db.note_sending(path, None))).await
    }

    /// Makes records pending again, because the bucket has no sound copy of them.
    pub(crate) async fn mark_unsent(&self, paths: Vec<String>) -> Result<()> {
        let reason = Error::new(ErrorKind::Corrupt, LOST_BY_BUCKET);
        self.update(move |db| paths.iter().try_for_each(|path| db.note_sending(path, Some(&reason)))).await
    }

    /// Fetches and keeps those of `paths` that are new. A damaged one is an error, after the others have been kept.
    pub(super) async fn receive(&self, mut paths: Vec<String>) -> Result<()> {
        paths.retain(|path| layout::is_record(path));
        let new = self.query(move |db| db.those_unknown(&paths)).await?;
        let fetch = |path: String| async move {
            let bytes = self.fetch_record(&path).await?;
            Ok::<_, Error>(Staged::record(path, Kind::Root { sent: true }, bytes))
        };
        let mut outcome = Ok(());
        for group in new.chunks(RECORDS_PER_PUBLISH) {
            let (mut records, mut sound) =
                (stream::iter(group.to_vec()).map(fetch).buffer_unordered(REQUESTS_AT_ONCE), Vec::new());
            while let Some(record) = records.next().await {
                match record {
                    Ok(record) => sound.push(record),
                    Err(error) if error.kind() == ErrorKind::Corrupt => outcome = Err(error),
                    Err(error) => return Err(error),
                }
            }
            self.local.run(|local| local.publish(sound)).await?;
        }
        outcome
    }

    /// Reads a record from its own key, and checks it.
    pub(crate) async fn fetch_record(&self, path: &str) -> Result<Bytes> {
        let read = || async {
            let bytes = self.read_small(path, MAX_RECORD_BYTES).await?.ok_or_else(|| damaged(path, "it is gone"))?;
            RootRecord::verified(path, &bytes).map(|_| bytes)
        };
        confirming_damage(read).await.map_err(|error| error.about(format_args!("in {}", self.destination)))
    }
}

//! The pages of a log, which are members of one set.
//!
//! A page names the previous page by digest, not by link. The pages therefore prove their order, but storing or copying
//! one never walks the whole chain.

use std::collections::HashMap;

use evalvault_cas::{Digest, Link, Store};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::event::Observation;
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::storage::archive::Archive;
use crate::storage::record::{Record, Stored};
use crate::storage::reference::READS_AT_ONCE;
use crate::storage::{Vault, sets};
use crate::workflows::search::record::Search;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Page {
    /// The key of the search.
    pub(super) search: Digest,
    pub(super) previous: Option<Digest>,
    pub(super) observations: Vec<Observation>,
}

impl Record for Page {
    const SCHEMA: &'static str = "evalvault.observations/2";

    fn schema(&self) -> &'static str {
        let is_plain = self.observations.iter().all(|it| it.event.is_in_version_1());
        if is_plain { "evalvault.observations/1" } else { Self::SCHEMA }
    }

    fn links(&self) -> Vec<Link> {
        self.observations.iter().flat_map(|it| it.event.links()).collect()
    }
}

/// A snapshot of the log. Its digest is a receipt's `observerDigest`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Log {
    pub(crate) search: Link,
    /// In order of their last observation.
    pub(crate) pages: Vec<Link>,
    /// The highest sequence number.
    pub(crate) last: u64,
}

impl Record for Log {
    const SCHEMA: &'static str = "evalvault.log/1";

    fn links(&self) -> Vec<Link> {
        std::iter::once(self.search).chain(self.pages.iter().copied()).collect()
    }
}

impl Log {
    /// Reads each of `pages` once, and passes the observations to `visit` in order.
    ///
    /// If several hosts ran the search at once, the chain of pages has branches. All of them are visited.
    pub(crate) async fn replay(
        archive: &Archive,
        search: &Search,
        pages: Vec<Link>,
        mut visit: impl FnMut(Observation),
    ) -> Result<Self> {
        let key = search.0.key();
        let load = |page: Link| async move { archive.load::<Page>(&page.digest).await };
        let mut pages = stream::iter(pages).map(load).buffered(READS_AT_ONCE);
        let mut ends = HashMap::from([(None, 0)]);
        let mut read = Vec::new();
        let mut early = HashMap::<_, Vec<Stored<Page>>>::new();
        while let Some(page) = pages.try_next().await? {
            let mut due = vec![page];
            while let Some(page) = due.pop() {
                let Some(&before) = ends.get(&page.previous) else {
                    early.entry(page.previous).or_default().push(page);
                    continue;
                };
                let link = page.link;
                let end = before + page.observations.len() as u64;
                let follows = page.search == key && page.observations.iter().map(|it| it.seq).eq(before + 1..=end);
                if !follows || ends.insert(Some(link.digest), end).is_some() {
                    return Err(Error::corrupt(format!("the page {} does not continue its log", link.digest)));
                }
                read.push((end, link));
                due.extend(early.remove(&Some(link.digest)).unwrap_or_default());
                page.record.observations.into_iter().for_each(&mut visit);
            }
        }
        if let Some(next) = early.values().flatten().filter_map(|page| Some(page.observations.first()?.seq)).min() {
            return Err(Error::missing(format!("the log of {} has a gap before observation {next}", search.name()))
                .with_hint("the host that ran the search has not uploaded all of it: sync there")
                .with_remedy(Remedy::operation("sync")));
        }
        read.sort_unstable_by_key(|(end, link)| (*end, link.digest));
        let last = read.last().map_or(0, |(end, _)| *end);
        Ok(Self { search: search.0.link, pages: read.into_iter().map(|(_, link)| link).collect(), last })
    }
}

impl Vault {
    /// Gives `visit` every observation of `search`, in order.
    pub async fn observations(&self, search: &Search, visit: impl FnMut(Observation)) -> Result<()> {
        Log::replay(&self.archive, search, pages(&self.store, search, false).await?, visit).await.map(drop)
    }
}

/// The pages of `search`, oldest first. If `strict`, a bucket that cannot be asked for other hosts' pages is an error.
#[boxed]
pub(crate) async fn pages(store: &Store, search: &Search, strict: bool) -> Result<Vec<Link>> {
    let set = sets::observations_of(&search.0.key());
    let pages = if strict { store.members_strict(&set).await } else { store.members(&set, None).await };
    Ok(pages?.into_iter().rev().collect())
}

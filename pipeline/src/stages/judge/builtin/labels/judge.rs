//! The labels of one file, as a judge.

use std::collections::BTreeSet;
use std::path::Path;

use bytes::Bytes;
use evalvault_cas::{Digest, Link};

use super::file::{self, Content};
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::case::Case;
use crate::model::evaluator::JudgeRecord;
use crate::model::run::Design;
use crate::storage::archive::Archive;
use crate::storage::table::Cursor;

const MAX_LISTED_IDS: usize = 5;

/// The labels of one file. They are held in memory, and stored with each run so that it can be replayed.
#[derive(Debug)]
pub(crate) struct Labels {
    content: Content,
    /// `content` as canonical JSON. Its digest is the judge's identity, so the file's format does not matter.
    pub(crate) bytes: Bytes,
    pub(crate) link: Link,
}

impl Labels {
    /// Reads `FILE` or `FILE#FIELD`. Also returns the judge's name, which leaves out the file's folder.
    pub(crate) async fn read(argument: &str) -> Result<(String, Self)> {
        let (path, field) = match argument.rsplit_once('#') {
            Some((path, field)) if !Path::new(argument).exists() => (path, Some(field)),
            _ => (argument, None),
        };
        let Some(file_name) = Path::new(path).file_name().map(|name| name.to_string_lossy()) else {
            return Err(
                Error::invalid("the `labels` judge needs a file").with_hint("such as `labels:results.json#resolved`")
            );
        };
        let content = file::read(Path::new(path), field).await?;
        let name = field.map_or(format!("labels:{file_name}"), |field| format!("labels:{file_name}#{field}"));
        Ok((name, Self::new(content)))
    }

    fn new(content: Content) -> Self {
        let bytes = Bytes::from(json::canonical(&json::to_value(&content)));
        Self { link: Link { digest: Digest::of(&bytes), bytes: bytes.len() as u64, node: false }, bytes, content }
    }

    /// The labels that `record` stored, if it is a `labels` judge.
    #[boxed]
    pub(crate) async fn restore(record: &JudgeRecord, archive: &Archive) -> Result<Option<Self>> {
        let Some(link) = record.files.first().filter(|_| record.definition["builtin"] == "labels") else {
            return Ok(None);
        };
        let damaged =
            |error| Error::corrupt(format!("the labels of {} cannot be read", record.name)).with_source(error);
        let bytes = archive.objects.read(&link.digest).await?;
        Ok(Some(Self::new(serde_json::from_slice(&bytes).map_err(damaged)?)))
    }

    pub(crate) fn score(&self, id: &str, rep: u32) -> Option<f64> {
        match &self.content {
            Content::Scores(scores) => scores.get(id)?.get(&rep).copied(),
            Content::Passed(ids) => Some(f64::from(ids.contains(id))),
        }
    }

    /// It is an error if no label is for a cell of `design`, and a warning if some are not.
    #[boxed]
    pub(crate) async fn check_against(&self, archive: &Archive, design: &Design) -> Result<()> {
        let mut unmatched: BTreeSet<_> = match &self.content {
            Content::Scores(scores) => {
                let mut cells = scores.iter().flat_map(|(id, reps)| reps.keys().map(move |rep| (id, rep)));
                if let Some((id, rep)) = cells.find(|(_, rep)| **rep >= design.reps) {
                    let (id, last) = (json::clip(id, 80), design.reps - 1);
                    return Err(Error::invalid(format!(
                        "there is a label for rep {rep} of `{id}`, but the last rep is {last}"
                    ))
                    .with_hint("reps count from 0; without a `rep` column, the rows of one id are its reps in order"));
                }
                scores.keys().collect()
            }
            Content::Passed(ids) => ids.iter().collect(),
        };
        let (labelled, mut examples, mut cases) =
            (unmatched.len(), Vec::new(), Cursor::<Case>::new(archive, &design.cases)?);
        while !unmatched.is_empty()
            && let Some(case) = cases.next().await?
        {
            unmatched.remove(&case.id);
            examples.extend((examples.len() <= MAX_LISTED_IDS).then_some(case.id));
        }
        let (count, strays) = (unmatched.len(), list(unmatched.into_iter()));
        if count > 0 && count == labelled {
            let ids = list(examples.iter());
            return Err(Error::invalid(format!(
                "no label matches a cell: the labels are for {strays}, and the cases are {ids}"
            ))
            .with_hint("labels are matched by case id; rows without an id are numbered from 0"));
        } else if count > 0 {
            tracing::warn!("{count} of the {labelled} labelled ids match no case: {strays}");
        }
        Ok(())
    }
}

fn list<'a>(mut ids: impl Iterator<Item = &'a String>) -> String {
    let listed =
        Vec::from_iter(ids.by_ref().take(MAX_LISTED_IDS).map(|id| format!("`{}`", json::clip(id, 80)))).join(", ");
    if ids.next().is_some() { listed + ", …" } else { listed }
}

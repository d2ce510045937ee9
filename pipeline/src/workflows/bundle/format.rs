//! The entries of a bundle, and its manifest.

use std::collections::{BTreeMap, HashSet};

use evalvault_cas::{Digest, Link, Node};
use serde::{Deserialize, Serialize};

use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::pure::evidence::quoted;
use crate::storage::archive::Archive;
use crate::storage::record::is_readable;

pub(super) const SCHEMA: &str = "evalvault.bundle/1";
pub(super) const MANIFEST: &str = "bundle.json";
pub(super) const RECEIPT: &str = "receipt.json";
pub(super) const SCORES: &str = "scores.jsonl";

pub(super) fn object_entry(digest: &Digest) -> String {
    format!("objects/{}", digest.hex())
}

pub(super) fn signature_entry(digest: &Digest) -> String {
    format!("signatures/{}.sigstore.json", digest.hex())
}

/// Lists the entries that cannot be found by following links from the receipt.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) schema: String,
    pub(super) receipt: Digest,
    pub(super) signatures: Vec<Digest>,
    pub(super) redacted: bool,
    /// The records of the files that the candidate and the cases were imported from.
    pub(super) sources: BTreeMap<Digest, Vec<Link>>,
}

impl Manifest {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        json::canonical_line(&json::to_value(self))
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let value = json::parse(bytes).map_err(|error| damaged(MANIFEST, &error).with_source(error))?;
        if !value["schema"].as_str().is_some_and(|schema| is_readable(schema, SCHEMA)) {
            let message =
                format!("{MANIFEST} has the format {}; this release reads {SCHEMA}", quoted(&value["schema"]));
            return Err(Error::newer(message));
        }
        let manifest = Self::deserialize(value).map_err(|error| damaged(MANIFEST, &error).with_source(error))?;
        if manifest.to_bytes() == bytes { Ok(manifest) } else { Err(damaged(MANIFEST, "it is not in canonical form")) }
    }
}

pub(super) fn damaged(entry: &str, why: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("{entry}: {why}"))
}

pub(super) fn wrong_size(link: &Link) -> Error {
    damaged(&object_entry(&link.digest), format_args!("it should have {} bytes", link.bytes))
}

/// Every object that `roots` reach, children before their parents.
#[boxed]
pub(super) async fn reachable(archive: &Archive, roots: Vec<Link>) -> Result<Vec<Link>> {
    let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
    let (mut seen, mut ordered) = (HashSet::new(), Vec::new());
    while let Some((link, children_done)) = pending.pop() {
        if children_done {
            ordered.push(link);
        } else if seen.insert(link) {
            pending.push((link, true));
            if link.node {
                let (found, Node { links, .. }) = archive.node(&link.digest).await?;
                // Without this check, many links that differ only in size would make us read one node many times.
                if found != link {
                    return Err(wrong_size(&link));
                }
                pending.extend(links.into_iter().map(|child| (child, false)));
            }
        }
    }
    Ok(ordered)
}

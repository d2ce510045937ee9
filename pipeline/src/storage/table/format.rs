//! A table's record, and the order of its rows.

use bytes::Bytes;
use evalvault_cas::{Digest, Link};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

use super::subset::Subset;
use crate::base::error::Cause;
use crate::base::json;
use crate::storage::record::Record;

/// A segment ends with the row that takes it to this size, or to [`SEGMENT_ROWS`].
pub(crate) const SEGMENT_BYTES: usize = 4 << 20;

/// Bounds the memory of a decoded segment whose rows are tiny.
pub(super) const SEGMENT_ROWS: u64 = 16_384;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Table {
    pub(crate) holds: TableKind,
    /// The digest of all the rows. It does not depend on how they are cut into segments.
    pub(crate) identity: Digest,
    pub(crate) rows: u64,
    pub(crate) segments: Vec<Segment>,
    /// In a table of cases: how many of them have a target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) targets: Option<u64>,
    /// In a table of cases: the field of each case that its `target` is a copy of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) target_from: Option<String>,
    /// In a table of cases: how it was cut from a larger one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subset: Option<Subset>,
}

impl Record for Table {
    const SCHEMA: &'static str = "evalvault.table/1";
    fn links(&self) -> Vec<Link> {
        self.segments.iter().map(|segment| segment.object).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TableKind {
    Cases,
    Outputs,
    Verdicts,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) object: Link,
    pub(crate) first: (String, u32),
    pub(crate) last: (String, u32),
    pub(crate) rows: u64,
}

/// A case id and a rep. The rep of a case itself is 0.
pub(crate) type Key<'a> = (&'a str, u32);

/// Table order: ids by UTF-16 code unit, then reps by number.
pub(crate) fn key_cmp(a: Key<'_>, b: Key<'_>) -> Ordering {
    json::utf16_cmp(a.0, b.0).then(a.1.cmp(&b.1))
}

/// One line of a table, decoded.
pub(crate) trait TableRow: Sized + Send + 'static {
    const KIND: TableKind;
    /// Decodes `line`, which is a slice of `segment`, so the row can keep parts of it without copying.
    fn decode(line: &str, segment: &Bytes) -> Result<Self, Cause>;

    fn key(&self) -> Key<'_>;
}

//! Cases: the questions that candidates answer.

use std::borrow::Cow;

use bytes::Bytes;
use evalvault_cas::Digest;
use serde_json::Value;

use crate::base::error::Cause;
use crate::base::{Error, Result, json};
use crate::storage::record::Stored;
use crate::storage::table::{Key, Table, TableKind, TableRow};

/// The `kind` of a case that names none.
pub(crate) const DEFAULT_KIND: &str = "case";

/// How a message names the case with this id.
pub(crate) fn the_case(id: &str) -> String {
    format!("the case `{}`", json::clip(id, 80))
}

/// A stored set of cases.
#[derive(Debug, Clone)]
pub struct Cases(pub(crate) Stored<Table>);

impl Cases {
    /// The digest by which the store knows them.
    pub fn digest(&self) -> Digest {
        self.0.digest()
    }

    /// How many cases there are.
    pub fn count(&self) -> u64 {
        self.0.rows
    }
}

/// One case: `{id, kind, ...}`.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub(crate) id: String,
    pub(crate) kind: Cow<'static, str>,
    pub(crate) seed_group: Option<String>,
    /// The whole case, canonical.
    pub(crate) json: Bytes,
    /// The `target` member, canonical, unless it is absent or null.
    pub(crate) target: Option<Bytes>,
}

impl Case {
    pub(crate) fn to_value(&self) -> Result<Value> {
        parse_stored(&self.json)
    }
}

/// Parses part of a stored row.
pub(crate) fn parse_stored(text: &[u8]) -> Result<Value> {
    if let Some(text) = text.starts_with(b"\"").then(|| json::unquote(text)).flatten() {
        return Ok(Value::String(text));
    }
    json::parse(text).map_err(|error| Error::corrupt(format!("a stored row is {error}")))
}

/// A member of a row, unless it is absent or null.
pub(super) fn present(member: Option<&str>) -> Option<&str> {
    member.filter(|text| *text != "null")
}

/// The text in the member called `name`, which must be there.
pub(super) fn text_in(member: Option<&str>, name: &str) -> Result<String, Cause> {
    member.and_then(|text| json::unquote(text.as_bytes())).ok_or_else(|| format!("a row's `{name}` is not text").into())
}

impl TableRow for Case {
    const KIND: TableKind = TableKind::Cases;

    fn decode(line: &str, segment: &Bytes) -> Result<Self, Cause> {
        let [id, kind, seed_group, target] = json::members(line, ["id", "kind", "seedGroup", "target"])?;
        let is_default = kind.and_then(|kind| kind.strip_prefix('"')?.strip_suffix('"')) == Some(DEFAULT_KIND);
        Ok(Self {
            id: text_in(id, "id")?,
            kind: if is_default { DEFAULT_KIND.into() } else { text_in(kind, "kind")?.into() },
            seed_group: present(seed_group).map(serde_json::from_str).transpose()?,
            json: segment.slice_ref(line.as_bytes()),
            target: present(target).map(|target| segment.slice_ref(target.as_bytes())),
        })
    }

    fn key(&self) -> Key<'_> {
        (&self.id, 0)
    }
}

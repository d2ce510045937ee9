//! Cells: one output each, for one case and rep.

use bytes::Bytes;
use evalvault_cas::Digest;
use serde::{Deserialize, Serialize};

use super::case::{present, text_in};
use crate::base::error::Cause;
use crate::base::json;
use crate::pure::cost::{Cost, Usage};
use crate::storage::table::{Key, TableKind, TableRow};

/// The most reps that a case may have.
pub(crate) const MAX_REPS: u32 = 100_000;

/// A row of outputs: `{error?, fields?, generation?, id, output, rep, tree?}`.
#[derive(Debug, Clone)]
pub(crate) struct Cell {
    pub(crate) id: String,
    pub(crate) rep: u32,
    /// Canonical JSON.
    pub(crate) output: Bytes,
    /// Why generation failed. If this is set, the output is not judged.
    pub(crate) error: Option<String>,
    /// The imported row's unmapped fields: a canonical object.
    pub(crate) fields: Option<Bytes>,
    pub(crate) generation: Option<Box<Generation>>,
    /// The stored folder that is the real output, such as an agent's workspace. The candidate's attachments link to it.
    pub(crate) tree: Option<Digest>,
}

/// The time, tokens and cost of producing an output, where they were recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Generation {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) duration_ms: Option<f64>,
    pub(crate) usage: Usage,
}

impl Cell {
    pub(crate) fn generation(&self) -> &Generation {
        self.generation.as_deref().unwrap_or(&UNRECORDED)
    }

    /// Appends the cell's row as canonical JSON.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        fn text(value: &impl Serialize) -> Bytes {
            json::canonical(&json::to_value(value)).into()
        }
        let members = [
            ("error", self.error.as_ref().map(text)),
            ("fields", self.fields.clone()),
            ("generation", self.generation.as_ref().map(text)),
            ("id", Some(text(&self.id))),
            ("output", Some(self.output.clone())),
            ("rep", Some(text(&self.rep))),
            ("tree", self.tree.as_ref().map(text)),
        ];
        let members = members.into_iter().filter_map(|(key, text)| Some((key, text?)));
        json::write_object(out, members, |out, text| out.extend_from_slice(&text));
    }
}

pub(crate) static UNRECORDED: Generation =
    Generation { duration_ms: None, usage: Usage { cost: Cost::UNKNOWN, model: None, tokens: None } };

impl TableRow for Cell {
    const KIND: TableKind = TableKind::Outputs;

    fn decode(line: &str, segment: &Bytes) -> Result<Self, Cause> {
        let [id, output, rep, error, fields, generation, tree] =
            json::members(line, ["id", "output", "rep", "error", "fields", "generation", "tree"])?;
        Ok(Self {
            id: text_in(id, "id")?,
            rep: rep.and_then(|rep| rep.parse().ok()).ok_or("a row's `rep` is not a whole number")?,
            output: segment.slice_ref(output.ok_or("a row has no `output`")?.as_bytes()),
            error: present(error).map(serde_json::from_str).transpose()?,
            fields: present(fields).map(|fields| segment.slice_ref(fields.as_bytes())),
            generation: present(generation).map(serde_json::from_str).transpose()?,
            tree: present(tree).map(serde_json::from_str).transpose()?,
        })
    }

    fn key(&self) -> Key<'_> {
        (&self.id, self.rep)
    }
}

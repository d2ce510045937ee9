//! A case's split and unit, and the digests that identify its duplicates.

use evalvault_cas::Digest;
use serde_json::{Value, json};

use crate::analysis::scores::label as text;
use crate::base::json::{self, Path};
use crate::base::{Error, Remedy, Result};
use crate::model::case::{Case, the_case};
use crate::model::split::Split;

/// Fields that are not part of a case's content, with their names as [`json::folded`] gives them.
const BOOKKEEPING: [&str; 5] = ["id", "kind", "seedgroup", "split", "unit"];

/// A case's split and unit, and digests that match those of its duplicates.
#[derive(Debug, Clone)]
pub(crate) struct Label {
    pub(crate) split: Option<Split>,
    pub(crate) unit: Option<String>,
    /// Every field but the bookkeeping. `None` for a case with only an id and a target: unrelated cases share targets.
    pub(crate) content: Option<Digest>,
    pub(super) input: Option<Digest>,
    /// Its input and its target, whatever other fields it has.
    pub(crate) question: Option<Digest>,
}

impl Label {
    pub(crate) fn of(case: &Case) -> Result<Self> {
        Self::read(&case.id, &case.to_value()?, &Value::Null)
    }

    /// A split or unit that `case` lacks is read from `fields`, the other fields of its output's row.
    pub(super) fn read(id: &str, case: &Value, fields: &Value) -> Result<Self> {
        let field = |name| [case, fields].into_iter().find_map(|row| text(Path::new(name).get(row)?));
        let reassign = || Remedy::operation("split").with("reassign");
        let unknown = |error: Error| error.at(format_args!("the split of {}", the_case(id))).with_remedy(reassign());
        let split = field("split").map(|split| split.parse()).transpose().map_err(unknown)?;
        let input = case.get("input").filter(|input| text(input).is_some()).map(json::digest);
        let question = input.map(|input| json::digest(&json!([input, case["target"]])));
        Ok(Self { split, unit: field("unit"), content: content(id, case), input, question })
    }

    /// Identifies the case across files, even if its id changes: by its input, else its content, else its `id`.
    pub(super) fn fingerprint(&self, id: &str) -> Digest {
        self.input.or(self.content).unwrap_or_else(|| Digest::of(format!("id {id}")))
    }

    /// The split of the case `id`, which has to have one.
    pub(crate) fn required_split(&self, id: &str) -> Result<Split> {
        self.split.ok_or_else(|| {
            Error::invalid(format!("{} has no split", the_case(id)))
                .with_hint("give each case a `split` of train, selection or test, or have them assigned")
                .with_remedy(Remedy::operation("split"))
        })
    }
}

/// The digest of a case's content. It ignores fields that only repeat the id, the input or the target.
fn content(id: &str, case: &Value) -> Option<Digest> {
    let (input, target) = (&case["input"], &case["target"]);
    let is_content = |(key, value): &(&String, &Value)| {
        let is_copy = *value == input || *value == target || text(value).is_none_or(|text| text == id);
        !is_copy && !BOOKKEEPING.iter().any(|name| json::folded(key).eq(name.chars()))
    };
    let others: serde_json::Map<_, _> =
        case.as_object()?.iter().filter(is_content).map(|(key, value)| (key.clone(), value.clone())).collect();
    (text(input).is_some() || !others.is_empty()).then(|| json::digest(&json!([input, target, others])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(case: Value) -> Label {
        Label::read(case["id"].as_str().unwrap(), &case, &Value::Null).unwrap()
    }

    #[test]
    fn content_is_what_a_case_asks_and_not_what_it_is_called() {
        let first = label(json!({"id": "1", "task_id": 1, "question": "q", "input": "q", "target": 1, "unit": "u"}));
        let second = label(json!({"id": "b", "input": "q", "answer": 1, "target": 1, "Split": " Dev", "note": ""}));
        assert_eq!(first.content.unwrap(), second.content.unwrap());
        assert_eq!((first.split, second.split), (None, Some(Split::Selection)));
        let with_context = label(json!({"id": "c", "input": "q", "target": 1, "context": "more"}));
        assert_ne!(with_context.content, first.content);
        assert_eq!(label(json!({"id": "d", "kind": "case", "target": "A", "split": "test"})).content, None);
    }
}

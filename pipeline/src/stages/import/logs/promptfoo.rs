//! The results of promptfoo: a row for each test, prompt and provider.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::values::{items, members, record};
use crate::base::{Error, Result, json};
use crate::stages::import::fields::{Role, error_message};

/// The `failureReason` of a test that ended in an error. A failed assertion has 1.
const ERRORED: u64 = 2;

const MAX_COLUMNS: u64 = 10_000;

/// A longer label is the prompt itself, which is what promptfoo uses when none is given.
const MAX_LABEL_BYTES: usize = 80;

pub(super) fn adapt(row: &mut Value) {
    let read = &*row;
    let (response, vars) = (&read["response"], read.get("vars").unwrap_or(&read["testCase"]["vars"]).clone());
    // The row's own `error` also explains a failed assertion.
    let own_error = || error_message(&read["error"]).filter(|_| response["output"].is_null());
    let error = error_message(&response["error"]).or_else(own_error);
    let was_graded = read["failureReason"] != ERRORED && !has_grader_error(&read["gradingResult"]);
    let (target, model) = (target(&vars, &read["testCase"]["assert"]), read["provider"]["id"].clone());
    // The row's own `cost` is 0 where none is known.
    let (cost, tokens) = (response["cost"].clone(), response["tokenUsage"].clone());
    (row["vars"], row["target"], row["error"], row["costUsd"]) = (vars, target, error.into(), cost);
    record(row, "model", model);
    record(row, "tokenUsage", tokens);
    members(&mut row["response"]).entry("output").or_insert(Value::Null);
    if !was_graded {
        (row["score"], row["success"]) = (Value::Null, Value::Null);
        let named = row.get_mut("namedScores").and_then(Value::as_object_mut);
        named.into_iter().flat_map(|named| named.values_mut()).for_each(|score| *score = Value::Null);
    }
}

/// Whether a grader's model failed. promptfoo records that as a failed assertion, with a mark in its metadata.
fn has_grader_error(result: &Value) -> bool {
    error_message(&result["metadata"]["graderError"]).is_some()
        || items(&result["componentResults"]).iter().any(has_grader_error)
}

/// The target: the only variable with a name such as `expected`, or else the value of a lone `equals` assertion.
fn target(vars: &Value, assertions: &Value) -> Value {
    let named: Vec<_> =
        vars.as_object().into_iter().flatten().filter(|(name, _)| Role::Target.has_synonym(name)).collect();
    let is_literal = |value: &Value| !value.as_str().is_some_and(|text| text.contains("{{") || text.contains("://"));
    match (named.as_slice(), items(assertions)) {
        ([(_, only)], _) => (*only).clone(),
        ([], [only]) if only["type"] == "equals" && is_literal(&only["value"]) => only["value"].clone(),
        _ => vars["target"].clone(),
    }
}

/// A column of promptfoo's table: one prompt, sent to one provider.
#[derive(Clone)]
pub(crate) struct Column {
    pub(crate) index: u32,
    prompt: String,
    provider: String,
}

impl Column {
    pub(crate) fn of(row: &Value) -> Result<Self> {
        let index = row["promptIdx"].as_u64().filter(|index| *index < MAX_COLUMNS);
        let index =
            index.ok_or_else(|| Error::invalid(format!("`promptIdx` is not an integer below {MAX_COLUMNS}")))?;
        let text = |value: &Value| value.as_str().filter(|text| json::is_text(text)).map(|text| text.trim().to_owned());
        let provider = text(&row["provider"]["label"]).or_else(|| text(&row["provider"]["id"])).unwrap_or_default();
        Ok(Self { index: index as u32, prompt: text(&row["prompt"]["label"]).unwrap_or_default(), provider })
    }
}

/// A label for each of several columns, from what sets it apart: its provider, its prompt, or both.
pub(crate) fn labels(columns: &BTreeMap<u32, Column>) -> BTreeMap<u32, String> {
    let distinct = |part: fn(&Column) -> &String| columns.values().map(part).collect::<HashSet<_>>().len();
    let (by_provider, by_prompt) = (distinct(|it| &it.provider) > 1, distinct(|it| &it.prompt) > 1);
    let mut taken = HashSet::new();
    let label = |(&index, column): (&u32, &Column)| {
        let is_name = |text: &&str| {
            (1..=MAX_LABEL_BYTES).contains(&text.len()) && !text.contains("{{") && !text.contains(char::is_control)
        };
        let part = |text, kind| Some(text).filter(is_name).map_or_else(|| format!("{kind}-{index}"), str::to_owned);
        let provider = by_provider.then(|| part(&column.provider, "provider"));
        let prompt = (by_prompt || !by_provider).then(|| part(&column.prompt, "prompt"));
        let label = provider.into_iter().chain(prompt).collect::<Vec<_>>().join("/");
        (index, if taken.insert(label.clone()) { label } else { format!("{label}-{index}") })
    };
    columns.iter().filter(|_| columns.len() > 1).map(label).collect()
}

//! Checks that the options fit the cases, before anything is judged.

use super::options::ScoreOptions;
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::case::{Case, DEFAULT_KIND, parse_stored};
use crate::model::cell::Cell;
use crate::model::run::{Design, Method};
use crate::stages::judge::JudgeSet;
use crate::storage::archive::Archive;
use crate::storage::table::Cursor;

/// The settings to record for a run over `design`. It is an error if the options do not fit the design.
#[boxed]
pub(crate) async fn method(
    archive: &Archive,
    judge_set: &JudgeSet,
    design: &Design,
    options: &ScoreOptions,
) -> Result<Method> {
    let method = unchecked_method(judge_set, options);
    check_pass_k(&method, design.reps)?;
    check_targets(archive, judge_set, design).await?;
    for labels in judge_set.labels() {
        labels.check_against(archive, design).await?;
    }
    Ok(method)
}

pub(super) fn unchecked_method(judge_set: &JudgeSet, options: &ScoreOptions) -> Method {
    Method { evaluator: judge_set.evaluator.clone(), seed: options.seed, pass_k: options.sorted_pass_k() }
}

pub(super) fn check_pass_k(method: &Method, reps: u32) -> Result<()> {
    match method.pass_k.iter().find(|k| !(1..=reps).contains(k)) {
        Some(k) => Err(Error::invalid(format!("pass@{k} needs a k from 1 to the number of reps, which is {reps}"))),
        None => Ok(()),
    }
}

/// Refuses to start if a judge needs targets and no case has one. That is one mistake in the mapping, not an error in
/// every cell.
pub(super) async fn check_targets(archive: &Archive, judge_set: &JudgeSet, design: &Design) -> Result<()> {
    let Some(judge) = judge_set.needing_target().filter(|_| design.cases.targets == Some(0)) else {
        return Ok(());
    };
    let case = Cursor::<Case>::new(archive, &design.cases)?.next().await?;
    let mut row = case.map(|case| case.to_value()).transpose()?.unwrap_or_default();
    let fields = Cursor::<Cell>::new(archive, &design.outputs)?.next().await?.and_then(|cell| cell.fields);
    let mut fields = fields.map(|fields| parse_stored(&fields)).transpose()?.unwrap_or_default();
    if let (Some(row), Some(fields)) = (row.as_object_mut(), fields.as_object_mut()) {
        row.append(fields);
    }
    if let Some(row) = row.as_object_mut() {
        row.retain(|key, value| key != "kind" || value != DEFAULT_KIND);
    }
    let message = format!("the judge {judge} needs a target, and no case has one; a row has {}", json::contents(&row));
    Err(Error::invalid(message)
        .with_hint("give the file again and name the target's field, or give a file of cases")
        .with_options(&["target", "cases"]))
}

//! The score table.

use evalvault_cas::Digest;
use evalvault_pipeline::cost::Cost;
use evalvault_pipeline::evidence::Receipt;
use evalvault_pipeline::run::{Check, Execution, Run, Status, Subset, Summary};
use evalvault_pipeline::signing::Signature;
use serde::Serialize;
use serde_json::Value;

use super::cells::problem;
use super::checks::{checks_as_json, warn_of_checks};
use super::cost::spent;
use super::subset::{coverage_text, note_subset};
use crate::context::Context;
use crate::error::Result;
use crate::ui::{self, Table};

/// How many incomplete runs have their first error looked up and shown.
const MAX_EXPLAINED: usize = 8;

/// A run, for `--json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunLine<'a> {
    candidate: &'a str,
    run: Digest,
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(flatten)]
    execution: &'a Execution,
    cost: Cost,
    checks: Vec<Value>,
    evaluator_digest: Digest,
    result_digest: Digest,
    receipt: Option<Digest>,
    /// How many cells were corrected by hand.
    corrected: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subset: Option<Subset>,
}

impl<'a> From<&'a Run> for RunLine<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            candidate: run.name(),
            run: run.digest(),
            summary: run.summary(),
            execution: run.execution(),
            cost: run.execution().spend.cost(),
            checks: checks_as_json(run),
            evaluator_digest: run.evaluator().digest(),
            result_digest: run.digests().result,
            receipt: run.receipt().map(Receipt::digest),
            corrected: run.corrected_cells(),
            signature: run.signature().map(Signature::digest),
            subset: run.subset(),
        }
    }
}

/// Prints runs that have the same judges, and says why any of them has no receipt.
pub(crate) async fn print_scores(runs: &[Run], context: &mut Context) -> Result<()> {
    if context.json {
        runs.iter().try_for_each(|run| context.out.json(&RunLine::from(run)))?;
    } else {
        context.out.table(table(runs))?;
    }
    explain_gaps(runs).await
}

pub(crate) async fn explain_gaps(runs: &[Run]) -> Result<()> {
    runs.iter().for_each(note_subset);
    for run in runs.iter().filter(|run| !run.summary().is_complete()).take(MAX_EXPLAINED) {
        explain_gap(run).await?;
    }
    runs.iter().take(MAX_EXPLAINED).for_each(warn_about_mean);
    warn_of_checks(runs);
    for run in runs.iter().filter(|run| run.summary().is_complete() && run.receipt().is_none()) {
        ui::warning(format_args!("{} has no receipt, because it raised a check under --strict", run.name()));
    }
    warn_if_no_tests_pass(runs).await
}

/// Warns about anything that makes the mean misleading.
fn warn_about_mean(run: &Run) {
    let (name, Summary { generation, judges, .. }) = (run.name(), run.summary());
    if generation.models.len() > 1 {
        let models = ui::excerpt(&Vec::from_iter(generation.models.iter().cloned()).join(", "), 200);
        ui::warning(format_args!("{name} averages the outputs of several models ({models}); --where picks one"));
    }
    for (judge, _) in judges.iter().filter(|(_, judge)| judge.score.mean > Some(1.0)) {
        ui::note(format_args!("{name}: {judge} scores above 1, and any cell with 1 or more counts as passed"));
    }
}

/// Warns if an `exec` judge passes no output. Tests that cannot even load have the same exit status as tests that fail.
async fn warn_if_no_tests_pass(runs: &[Run]) -> Result<()> {
    let is_explained =
        |run: &Run| run.checks().iter().any(|it| [Check::SAME_FAILURE, Check::TIMEOUTS].contains(&&*it.code));
    let Some(run) = runs.first().filter(|run| !is_explained(run)) else { return Ok(()) };
    for (name, _) in run.evaluator().definitions().filter(|(_, definition)| definition["kind"] == "exec") {
        let mean = |run: &Run| run.summary().judges.get(name)?.score.mean;
        if !runs.iter().all(|run| mean(run) == Some(0.0)) {
            continue;
        }
        let mut cells = run.cells().await?;
        while let Some(cell) = cells.next().await? {
            let Some(ending) = cell.judges.get(name).and_then(|verdict| last_line(&verdict.notes)) else { continue };
            ui::warning(format_args!(
                "no output passes {name}; case {} ends with: {ending}",
                ui::excerpt(&cell.id, 80)
            ));
            ui::hint("if the tests could not run, mend that and raise the judge's `version`: its verdicts are cached");
            break;
        }
    }
    Ok(())
}

/// The last line of a program's output, which usually holds its error.
fn last_line(text: &str) -> Option<String> {
    text.lines().last().map(|line| ui::excerpt(line, 300))
}

/// A heading, and the text under it for each run.
type Column = (String, Vec<String>);

type Count = fn(&Summary) -> u64;

fn table(runs: &[Run]) -> Table {
    let column = |heading: &str, text: &dyn Fn(&Run) -> String| (heading.to_owned(), runs.iter().map(text).collect());
    let figure =
        |heading: &str, of: &dyn Fn(&Summary) -> Option<f64>| column(heading, &|run| ui::number(of(run.summary())));
    let mut columns: Vec<Column> = vec![
        column("candidate", &|run| run.name().to_owned()),
        figure(">mean", &|summary| summary.mean),
        figure(">stderr", &|summary| summary.stderr),
        column(">passed", &|run| run.summary().passed.to_string()),
        column(">scored", &coverage_text),
    ];
    let gaps: [(&str, Count); 3] = [
        (">no answer", |summary| summary.no_answer),
        (">errors", |summary| summary.errors),
        (">missing", |summary| summary.missing),
    ];
    for (heading, count) in gaps.into_iter().filter(|(_, count)| runs.iter().any(|run| count(run.summary()) > 0)) {
        columns.push(column(heading, &|run| count(run.summary()).to_string()));
    }
    if let Some(Summary { judges, metrics, pass_at, .. }) = runs.first().map(Run::summary) {
        for judge in judges.keys().filter(|_| judges.len() > 1) {
            columns.push(figure(&format!(">{judge}"), &|summary| summary.judges.get(judge)?.score.mean));
        }
        // A single dimension, such as SQuAD's F1, is the benchmark's second figure. `show` lists any number of them.
        for (judge, only) in judges.iter().filter(|(_, it)| judges.len() == 1 && it.dimensions.len() == 1) {
            for name in only.dimensions.keys() {
                columns.push(figure(&format!(">{name}"), &|it| it.judges.get(judge)?.dimensions.get(name)?.mean));
            }
        }
        for name in metrics.keys() {
            columns.push(figure(&format!(">corpus {name}"), &|summary| *summary.metrics.get(name)?));
        }
        for k in pass_at.keys() {
            columns.push(figure(&format!(">pass@{k}"), &|summary| *summary.pass_at.get(k)?));
            columns.push(figure(&format!(">pass^{k}"), &|summary| *summary.pass_all.get(k)?));
        }
    }
    if runs.iter().any(|run| run.execution().cached + run.execution().spend.calls > 0) {
        columns.push(column(">cached", &|run| run.execution().cached.to_string()));
        columns.push(column(">calls", &|run| run.execution().spend.calls.to_string()));
        columns.push(column(">cost", &|run| spent(&run.execution().spend)));
    }
    columns.push(column("run", &|run| run.digest().short()));
    columns.push(column("receipt", &receipt_text));
    if runs.iter().any(|run| run.signature().is_some()) {
        columns.push(column("signature", &|run| run.signature().map(|it| it.digest().short()).unwrap_or_default()));
    }

    let mut table = Table::new(columns.iter().map(|(heading, _)| heading));
    (0..runs.len()).for_each(|row| table.row(columns.iter().map(|(_, texts)| &texts[row])));
    table
}

pub(crate) fn receipt_text(run: &Run) -> String {
    run.receipt().map_or_else(|| "none".to_owned(), |receipt| receipt.digest().short())
}

async fn explain_gap(run: &Run) -> Result<()> {
    let Summary { cells, scored, .. } = run.summary();
    let mut failed = run.cells().await?.failed();
    while let Some(cell) = failed.next().await? {
        if cell.score.is_none() {
            let why = problem(&cell)
                .filter(|_| cell.status != Status::Missing)
                .map(|why| format!(": {}", ui::excerpt(why, 300)));
            let first =
                format!("the first is case {} ({}{})", ui::excerpt(&cell.id, 80), cell.status, why.unwrap_or_default());
            ui::warning(format_args!(
                "{} has no receipt: {} of {cells} cells have no score; {first}",
                run.name(),
                cells - scored
            ));
            if let Some(line) = cell.judges.values().find_map(|verdict| last_line(verdict.raw.as_deref()?)) {
                ui::note(format_args!("the judge's last line was: {line}"));
            }
            if cell.status == Status::Missing && cell.rep > 0 && cell.output.is_null() {
                ui::note("every case needs as many reps as the case that has the most");
            }
            ui::hint(format_args!("`evalvault show {} --failed` lists them", run.digest().short()));
            break;
        }
    }
    Ok(())
}

//! `evalvault report`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use evalvault_pipeline::report::{Entry, Leaderboard, Pivot, Report, ReportOptions, ScoreInterval};
use serde_json::json;

use crate::args::{ChoiceArgs, UnitArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result, remedy};
use crate::ui::{self, Out, Table};
use crate::views::{coverage, interval};

/// Rank runs in a leaderboard, as a table, CSV, Markdown or one HTML file
#[derive(clap::Args)]
#[command(after_help = "\
Names like model/task give a leaderboard for each task, and each model's mean over the tasks. Checkpoints come in
natural order, and the HTML charts each task over them. Each candidate is taken with the judge that most of them share.

Examples:
  evalvault report '*'
  evalvault report 'gsm8k/*' -o report.html
  evalvault report old new --format markdown
  evalvault report 'step*/*' -o checkpoints.csv")]
pub(crate) struct Args {
    /// Runs, candidates' names for their latest runs, or patterns with * and ?
    #[arg(required = true, value_name = "GLOB")]
    runs: Vec<String>,

    /// The format [default: by the extension of --output, or else table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// Write to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The heading, in Markdown and HTML
    #[arg(long, default_value = "Evaluation report")]
    title: String,

    /// Also give each run's mean for each value of this field of the row or the case
    #[arg(long, value_name = "PATH")]
    by: Option<String>,

    #[command(flatten)]
    units: UnitArgs,

    #[command(flatten)]
    choice: ChoiceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Csv,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "htm")]
    Html,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let path = args.output.as_deref().unwrap_or(Path::new("-"));
    let by_ending = || Format::from_str(path.extension()?.to_str()?, true).ok();
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pdf")) {
        return Err(Error::new("a report is HTML, Markdown or text").with_hint("a browser prints the HTML as a PDF"));
    }
    let wants_json =
        path.extension().is_some_and(|ending| ["json", "jsonl"].iter().any(|it| ending.eq_ignore_ascii_case(it)));
    context.json |= wants_json && args.format.is_none();
    let (vault, mut options) = (context.vault().await?, ReportOptions::default());
    (options.by, options.unit) = (args.by, args.units.unit);
    options.spell_remedy = Some(remedy::spell);
    let selection = args.choice.select_readable(&vault, &args.runs).await?;
    let mut report = vault.report_with(&selection.runs, &options).await?;
    report.notes.iter().for_each(|note| ui::note(ui::printable(note)));
    report.notes.extend(selection.notes);

    let (format, mut out) = (args.format.or_else(by_ending).unwrap_or(Format::Table), Out::file(path)?);
    if matches!(format, Format::Csv) || context.json {
        report.boards.iter().flat_map(|board| &board.warnings).for_each(ui::warning);
    }
    match format {
        Format::Csv => out.data(report.to_csv()?.as_bytes())?,
        Format::Html => out.line(report.to_html(&args.title)?.trim_end())?,
        Format::Markdown => out.line(report.to_markdown(&args.title)?.trim_end())?,
        Format::Table if context.json => lines(&report, &mut out)?,
        Format::Table => tables(&report, &mut out)?,
    }
    out.finish()?;
    Ok(Answer::Yes)
}

/// A line for each run and each of its slices, and then one for each model of a pivot.
fn lines(report: &Report, out: &mut Out) -> Result<()> {
    for board in &report.boards {
        for entry in &board.entries {
            let mut line = ui::merge_objects([json!(entry), json!({ "task": board.task })]);
            line.as_object_mut().map(|members| members.remove("slices"));
            out.json(&line)?;
            for slice in entry.slices.iter().flatten() {
                let owner = json!({ "candidate": entry.candidate, "run": entry.run, "task": board.task });
                out.json(&ui::merge_objects([owner, json!(slice)]))?;
            }
        }
    }
    for model in report.pivot.iter().filter(|pivot| pivot.tasks.len() > 1).flat_map(|pivot| &pivot.models) {
        let ScoreInterval { mean, stderr, cells, scored, .. } = model.figure;
        out.json(
            &json!({ "model": model.model, "macroMean": mean, "stderr": stderr, "cells": cells, "scored": scored }),
        )?;
    }
    Ok(())
}

fn tables(report: &Report, out: &mut Out) -> Result<()> {
    for board in &report.boards {
        let judges = board.judged_by.as_ref().map(|judges| format!("judged by {judges}"));
        if let Some(heading) = board.task.clone().into_iter().chain(judges).reduce(|task, it| format!("{task}, {it}")) {
            out.line(ui::printable(&heading))?;
        }
        out.table(leaderboard(board))?;
        if let Some(by) = &report.by {
            out.line("")?;
            out.table(slices(board, by))?;
        }
        board.warnings.iter().try_for_each(|warning| out.line(format_args!("Warning: {}", ui::printable(warning))))?;
        board.notes.iter().try_for_each(|note| out.line(ui::printable(note)))?;
        out.line("")?;
    }
    if let Some(pivot) = &report.pivot {
        out.table(models(pivot))?;
        out.line("")?;
    }
    out.line("beats: the ranks that a run is significantly ahead of, at 95% confidence across all pairs of a table")
}

fn leaderboard(board: &Leaderboard) -> Table {
    let has_costs = board.entries.iter().any(|entry| entry.cost_usd.is_some());
    let headings = [">#", "candidate", ">mean", ">scored", "95% interval", "beats"].map(str::to_owned).into_iter();
    let headings = headings.chain(board.dimensions.iter().map(|name| format!(">{name}")));
    let mut table = Table::new(headings.chain(has_costs.then(|| ">cost".into())).chain(["receipt".into()]));
    for Entry { rank, candidate, figure, beats, dimensions, cost_usd, cost_estimated, receipt, .. } in &board.entries {
        let beats = beats.iter().map(usize::to_string).reduce(|list, rank| format!("{list},{rank}"));
        let mut row = vec![rank.map(|rank| rank.to_string()), Some(candidate.clone()), Some(ui::number(figure.mean))];
        row.extend([Some(coverage(figure)), Some(interval(figure)), beats]);
        row.extend(board.dimensions.iter().map(|name| Some(ui::number(dimensions.get(name).copied()))));
        row.extend(
            has_costs.then(|| cost_usd.map(|usd| format!("{}${usd:.4}", if *cost_estimated { "~" } else { "" }))),
        );
        row.push(receipt.map(|receipt| receipt.short()));
        table.row(row.iter().map(|cell| cell.as_deref().unwrap_or("-")));
    }
    table
}

fn models(pivot: &Pivot) -> Table {
    let headings = ["model", ">macro mean", ">scored"].map(str::to_owned).into_iter();
    let mut table = Table::new(headings.chain(pivot.tasks.iter().map(|task| format!(">{task}"))));
    for model in &pivot.models {
        let overall = [model.model.clone(), ui::number(model.figure.mean), coverage(&model.figure)];
        table.row(overall.into_iter().chain(model.tasks.iter().copied().map(mean_and_coverage)));
    }
    table
}

fn slices(board: &Leaderboard, by: &str) -> Table {
    let mut table =
        Table::new([by.to_owned()].into_iter().chain(board.entries.iter().map(|it| format!(">{}", it.candidate))));
    for (index, slice) in board.slices.iter().enumerate() {
        let scores = board.entries.iter().map(|entry| entry.slices[index].as_ref().map(|slice| slice.score));
        table.row([ui::excerpt(slice, 60)].into_iter().chain(scores.map(mean_and_coverage)));
    }
    table
}

fn mean_and_coverage(score: Option<ScoreInterval>) -> String {
    score.map_or("-".into(), |score| format!("{} ({})", ui::number(score.mean), coverage(&score)))
}

//! Lays a report out as HTML or Markdown. Users' text is always escaped.

mod axis;
mod filters;
mod trend;

use base64::Engine;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::examples::Examples;
use super::model::{Entry, Leaderboard, Pair, Report};
use crate::base::{Error, Result};
use axis::Axis;
use trend::Trend;

const SCRIPT: &str = include_str!("report.js");

impl Report {
    /// The report as one HTML page that loads nothing and runs no script but its own.
    pub fn to_html(&self, title: &str) -> Result<String> {
        self.render("report.html", include_str!("report.html"), title)
    }

    /// The report's tables as Markdown.
    pub fn to_markdown(&self, title: &str) -> Result<String> {
        self.render("report.md", include_str!("report.md"), title)
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let by_task = self.boards.chunk_by(|a, b| a.task == b.task).enumerate();
        let boards = by_task
            .flat_map(|(task, boards)| boards.iter().zip(0..).map(move |(it, n)| (it, (n == 0).then_some(task))));
        boards.map(|(leaderboard, column)| Section::of(leaderboard, column)).collect()
    }

    /// Everything in a template whose name ends in `.html` is escaped unless it is marked `safe`.
    fn render(&self, name: &str, template: &str, title: &str) -> Result<String> {
        let entries = || self.boards.iter().flat_map(|leaderboard| &leaderboard.entries);
        let models = self.pivot.iter().flat_map(|pivot| &pivot.models);
        let values = context! {
            title,
            runs => entries().count(),
            cells => entries().map(|entry| entry.figure.cells).sum::<u64>(),
            sections => Serde(self.sections()),
            pivot => Serde(&self.pivot),
            pivot_axis => Serde(Axis::for_scores(models.map(|model| &model.figure))),
            trends => Serde(self.pivot.as_ref().map(Trend::all_of)),
            notes => Serde(&self.notes),
            by => self.by.as_deref(),
            style => include_str!("report.css"),
            script => SCRIPT,
            script_hash => format!("sha256-{}", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(SCRIPT))),
        };
        let mut environment = Environment::new();
        filters::add_to(&mut environment);
        let page = environment.render_named_str(name, template, values);
        Ok(page.map_err(|error| Error::io("lay out the report", error))?.trim_start().to_owned() + "\n")
    }
}

/// A leaderboard with the data that its charts need.
#[derive(Serialize)]
struct Section<'a> {
    leaderboard: &'a Leaderboard,
    /// Its index among the tasks of the pivot, unless an earlier leaderboard has its task.
    column: Option<usize>,
    headline: Option<String>,
    axis: Axis,
    matrix: Vec<MatrixRow<'a>>,
    costs: Option<CostChart<'a>>,
    examples: &'a Examples,
    /// The runs that the examples quote.
    quoted: Vec<&'a Entry>,
}

impl<'a> Section<'a> {
    fn of(leaderboard: &'a Leaderboard, column: Option<usize>) -> Self {
        let axis = Axis::for_scores(leaderboard.entries.iter().map(|entry| &entry.figure));
        let costs = CostChart::of(&leaderboard.entries);
        let examples = &leaderboard.examples;
        let quoted = examples.runs.iter().map(|&index| &leaderboard.entries[index]).collect();
        Self {
            leaderboard,
            column,
            headline: headline(leaderboard),
            axis,
            matrix: matrix(leaderboard),
            costs,
            examples,
            quoted,
        }
    }
}

/// A sentence on the first two runs, if they could be tested.
fn headline(leaderboard: &Leaderboard) -> Option<String> {
    let pair = leaderboard.pairs.iter().find(|pair| (pair.first, pair.second) == (1, 2))?;
    let [first, second] = leaderboard.entries.first_chunk()?.each_ref().map(|entry| &entry.candidate);
    let (lead, tests) = (pair.delta, leaderboard.pairs.len());
    let among = if tests > 1 { format!(", allowing for {tests} comparisons") } else { String::new() };
    Some(match pair.significant {
        _ if lead < crate::pure::stats::TIE => format!("{first} and {second} are level."),
        true => format!("{first} leads {second} by {lead:.4}, which is more than noise."),
        false => format!("{first} leads {second} by {lead:.4}, which these cases cannot tell from noise{among}."),
    })
}

#[derive(Serialize)]
struct MatrixRow<'a> {
    rank: usize,
    candidate: &'a str,
    pairs: Vec<Option<Pair>>,
}

/// The table of paired tests: a row and a column for each run that was tested.
fn matrix(leaderboard: &Leaderboard) -> Vec<MatrixRow<'_>> {
    let both_ways = || leaderboard.pairs.iter().flat_map(|pair| [*pair, pair.reversed()]);
    let ranked = leaderboard.entries.iter().filter_map(|entry| Some((entry.rank?, entry.candidate.as_str())));
    let tested: Vec<_> = ranked.filter(|&(rank, _)| both_ways().any(|pair| pair.first == rank)).collect();
    let between = |first, second| both_ways().find(|pair| (pair.first, pair.second) == (first, second));
    let pairs = |rank| tested.iter().map(|&(other, _)| between(rank, other)).collect();
    tested.iter().map(|&(rank, candidate)| MatrixRow { rank, candidate, pairs: pairs(rank) }).collect()
}

#[derive(Serialize)]
struct CostChart<'a> {
    cost: Axis,
    score: Axis,
    points: Vec<Point<'a>>,
}

#[derive(Serialize)]
struct Point<'a> {
    rank: usize,
    candidate: &'a str,
    /// Dollars for 1,000 outputs, so that more reps do not count against a run.
    cost: f64,
    mean: f64,
    frontier: bool,
}

impl<'a> Point<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let cost = entry.cost_usd? * 1e3 / entry.figure.cells as f64;
        Some(Self { rank: entry.rank?, candidate: &entry.candidate, cost, mean: entry.figure.mean?, frontier: false })
    }
}

impl<'a> CostChart<'a> {
    fn of(entries: &'a [Entry]) -> Option<Self> {
        let mut points: Vec<_> = entries.iter().filter_map(Point::of).collect();
        let all: Vec<_> = points.iter().map(|point| (point.cost, point.mean)).collect();
        for Point { cost, mean, frontier, .. } in &mut points {
            let is_better = |other: &(f64, f64)| other.0 <= *cost && other.1 >= *mean && *other != (*cost, *mean);
            *frontier = !all.iter().any(is_better);
        }
        let cost = Axis::for_costs(points.iter().map(|point| point.cost));
        let score = Axis::linear(points.iter().map(|point| point.mean));
        (!points.is_empty()).then_some(Self { cost, score, points })
    }
}

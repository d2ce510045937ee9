//! Lists candidates, runs and searches, and ranks them. A record that cannot be read is reported in its place.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use evalvault_cas::{NameEntry, NameQuery};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::run::heading;
use super::state::Api;
use crate::analysis::report::{Pivot, Report, ReportOptions, leaderboards};
use crate::analysis::select::{SelectOptions, judge_family};
use crate::base::{Error, Result};
use crate::model::Candidate;
use crate::model::candidate::CandidateRecord;
use crate::model::lookup::{is_pattern, model_and_task, runs_of};
use crate::model::run::Run;
use crate::storage::record::Record;
use crate::storage::reference::READS_AT_ONCE;
use crate::storage::sets;
use crate::workflows::search::SearchRecord;
use crate::workflows::view::params::Params;

const PAGE_ITEMS: usize = 100;

/// Ranking reads every cell of every run.
const MAX_RANKED: usize = 1000;

/// The names that the viewer was started with, and what was typed into its search box.
struct NameFilter {
    patterns: Vec<WildMatch>,
    words: Vec<WildMatch>,
}

impl NameFilter {
    fn new(params: &Params) -> Self {
        let word = |it: &str| if is_pattern(it) { it.to_owned() } else { format!("*{it}*") };
        let words = params.get("q").unwrap_or_default().split_whitespace().map(word);
        let words = words.map(|pattern| WildMatch::new_case_insensitive(&pattern)).collect();
        Self { patterns: params.all("name").map(WildMatch::new).collect(), words }
    }

    fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.words.is_empty()
    }

    /// Each word may match the name or one of `others`.
    fn takes(&self, name: &str, others: &[&str]) -> bool {
        (self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.matches(name)))
            && self.words.iter().all(|word| word.matches(name) || others.iter().any(|other| word.matches(other)))
    }
}

impl Api {
    pub(crate) async fn candidates(&self, params: &Params) -> Result<Value> {
        let entries = self.names(CandidateRecord::SCHEMA, params).await?;
        let lines = Vec::from_iter(page_of(&entries, params)?.map(|entry| self.candidate_line(entry)));
        Ok(listing(stream::iter(lines).buffered(READS_AT_ONCE).collect().await, entries.len()))
    }

    async fn candidate_line(&self, entry: &NameEntry) -> Value {
        match self.latest(entry).await {
            Ok((_, Some(run))) => heading(&run),
            Ok((candidate, None)) => json!({ "name": entry.name, "time": entry.time, "cells": candidate.cells() }),
            Err(error) => json!({ "name": entry.name, "time": entry.time, "problem": self.problem(&error) }),
        }
    }

    async fn latest(&self, entry: &NameEntry) -> Result<(Candidate, Option<Run>)> {
        let link = entry.target.ok_or_else(|| Error::missing(format!("{} was removed", entry.name)))?;
        let candidate = Candidate { name: entry.name.clone(), stored: self.vault.archive.load(&link.digest).await? };
        let run = runs_of(&self.vault, &candidate, Some(1)).await?.pop();
        Ok((candidate, run))
    }

    pub(crate) async fn runs(&self, params: &Params) -> Result<Value> {
        let (filter, members) = (NameFilter::new(params), self.vault.store.members(sets::RUNS, None).await?);
        // A run's name is in its record, so only a search has to read them all.
        let (wanted, mut skip) = match filter.is_empty() {
            true => (Vec::from_iter(page_of(&members, params)?.copied()), 0),
            false => (members.clone(), params.page()? * PAGE_ITEMS),
        };
        let load = |digest| async move { (digest, Run::load(&self.vault.archive, &digest).await) };
        let mut loaded = stream::iter(wanted).map(|link| load(link.digest)).buffered(READS_AT_ONCE);
        let (mut lines, mut total) = (Vec::new(), 0);
        while let Some((digest, run)) = loaded.next().await {
            let line = match run {
                Ok(run) => {
                    let hex = digest.hex().to_string();
                    let others = Vec::from_iter(run.evaluator().names().chain([hex.as_str()]));
                    filter.takes(run.name(), &others).then(|| heading(&run))
                }
                Err(error) => Some(json!({ "name": digest.short(), "problem": self.problem(&error) })),
            };
            total += usize::from(line.is_some());
            match line {
                Some(_) if skip > 0 => skip -= 1,
                line => lines.extend(line.filter(|_| lines.len() < PAGE_ITEMS)),
            }
        }
        Ok(listing(lines, if filter.is_empty() { members.len() } else { total }))
    }

    pub(crate) async fn searches(&self, params: &Params) -> Result<Value> {
        let entries = self.names(SearchRecord::SCHEMA, params).await?;
        let lines = page_of(&entries, params)?.map(|entry| json!({ "name": entry.name, "time": entry.time }));
        Ok(listing(lines.collect(), entries.len()))
    }

    /// A report on each suite, and one on each other set of runs that can be ranked together.
    pub(crate) async fn leaderboards(&self, params: &Params) -> Result<Value> {
        let entries = self.names(CandidateRecord::SCHEMA, params).await?;
        if entries.len() > MAX_RANKED {
            return Err(Error::invalid(format!("{} candidates are too many to rank at once", entries.len()))
                .with_hint(format!("search for at most {MAX_RANKED}")));
        }
        let latest = stream::iter(Vec::from_iter(entries.iter().map(|entry| self.latest(entry))));
        let (mut names, mut problems) = (Vec::new(), Vec::new());
        for (entry, latest) in entries.iter().zip(latest.buffered(READS_AT_ONCE).collect::<Vec<_>>().await) {
            match latest {
                Ok((_, run)) => names.extend(run.map(|_| entry.name.clone())),
                Err(error) => problems.push(self.problem(&error.at(&entry.name))),
            }
        }
        let selection = self.vault.select_runs(&names, &SelectOptions::default()).await?;
        let (options, mut reports) = (ReportOptions { spell_remedy: self.spell, ..Default::default() }, Vec::new());
        for runs in rankable(selection.runs) {
            let key = json!(["leaderboards", Vec::from_iter(runs.iter().map(Run::digest))]);
            let rank = async {
                let Report { boards, pivot, .. } = leaderboards(&self.vault, &runs, &options).await?;
                Ok(json!({ "boards": boards, "positions": pivot.as_ref().map(Pivot::positions), "pivot": pivot }))
            };
            match self.once(key, rank).await {
                Ok(report) => reports.push(report),
                Err(error) => problems.push(self.problem(&error)),
            }
        }
        Ok(json!({ "reports": reports, "notes": selection.notes, "problems": problems }))
    }

    async fn names(&self, schema: &str, params: &Params) -> Result<Vec<NameEntry>> {
        let mut entries = self.vault.store.names(&NameQuery::default().any_version_of(schema)).await?;
        let filter = NameFilter::new(params);
        entries.retain(|entry| filter.takes(&entry.name, &[]));
        Ok(entries)
    }
}

/// The sets of runs to report on: first each suite, then the other runs by their judges and their number of cases. A
/// run that is alone has no rank.
fn rankable(mut runs: Vec<Run>) -> Vec<Vec<Run>> {
    // The page of a search ranks those. Here, every claim's `baseline` would pass for one task.
    runs.retain(|run| !run.name().contains("/claim-"));
    let suites = suites(runs.iter().map(Run::name));
    let mut in_suites = vec![Vec::new(); suites.len()];
    let mut others = BTreeMap::<_, Vec<_>>::new();
    for run in &runs {
        let task = model_and_task(run.name()).map(|(_, task)| task);
        let group = match task.and_then(|task| suites.iter().position(|tasks| tasks.contains(task))) {
            Some(suite) => &mut in_suites[suite],
            None => others.entry((run.summary().cases, judge_family(run.evaluator()))).or_default(),
        };
        group.push(run.clone());
    }
    in_suites.into_iter().chain(others.into_values()).filter(|runs| runs.len() > 1).collect()
}

/// The tasks of each suite, among names like `model/task`. A task counts if several models have it, and two tasks are
/// in one suite if some model has both.
fn suites<'a>(names: impl Iterator<Item = &'a str>) -> Vec<BTreeSet<&'a str>> {
    let mut by_model = BTreeMap::<_, BTreeSet<_>>::new();
    let mut models_of = HashMap::<_, usize>::new();
    for (model, task) in names.filter_map(model_and_task) {
        by_model.entry(model).or_default().insert(task);
        *models_of.entry(task).or_default() += 1;
    }
    let mut suites = Vec::<BTreeSet<_>>::new();
    for mut tasks in by_model.into_values() {
        tasks.retain(|task| models_of[task] > 1);
        let overlapping = Vec::from_iter(suites.extract_if(.., |suite| !suite.is_disjoint(&tasks)));
        tasks.extend(overlapping.into_iter().flatten());
        suites.push(tasks);
    }
    suites.retain(|tasks| !tasks.is_empty());
    suites
}

fn page_of<'a, T>(items: &'a [T], params: &Params) -> Result<impl Iterator<Item = &'a T> + use<'a, T>> {
    Ok(items.iter().skip(params.page()? * PAGE_ITEMS).take(PAGE_ITEMS))
}

fn listing(lines: Vec<Value>, total: usize) -> Value {
    json!({ "lines": lines, "total": total, "pageItems": PAGE_ITEMS })
}

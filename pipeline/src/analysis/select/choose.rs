//! Picks one run of each candidate, under the judges that most of the candidates share.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use evalvault_cas::Digest;

use super::versions::judge_family;
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::lookup::{self, Found, is_pattern, model_and_task};
use crate::model::run::Run;
use crate::stages::judge::Judge;
use crate::storage::Vault;

/// Which of a candidate's runs its name stands for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SelectOptions {
    /// Takes only runs that have all these judges. Each is a judge's name or spec, or the start of an evaluator digest.
    pub judges: Vec<String>,
    /// Takes each candidate's latest such run, and does not look for judges that the candidates share.
    pub latest: bool,
    /// Leaves out, with a warning, a match of a pattern whose record or latest run is lost. Otherwise that is an error.
    pub skip_lost: bool,
}

/// The runs that some names, patterns and digests stand for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Each run once, in the order of the references.
    pub runs: Vec<Run>,
    /// Which candidates were left out, or are not represented by their latest run, and why.
    pub notes: Vec<String>,
}

/// The runs that could stand for one candidate, newest first. There is at least one.
pub(super) struct Choice {
    pub(super) runs: Vec<Run>,
    /// The index of the reference that it came from.
    pub(super) reference: usize,
    by_pattern: bool,
}

impl Vault {
    /// The runs that these names, patterns and digests stand for.
    ///
    /// Candidates on one task are represented by their latest run under the judges that most of them share, and if
    /// possible on their usual cases. A candidate that a pattern matched is left out if it never had those judges. The
    /// task is the last part of a name like `model/task` if two candidates have it, and otherwise the set of cases.
    pub async fn select_runs(&self, references: &[String], options: &SelectOptions) -> Result<Selection> {
        let mut notes = Vec::new();
        let mut choices = choices(self, references, options, &mut notes).await?;
        if !options.latest {
            let tasks = tasks(&choices);
            let lacking = prefer_shared_judges(&mut choices, &tasks, &mut notes);
            let mut lacking = lacking.into_iter();
            choices.retain(|choice| match lacking.next().flatten().filter(|_| choice.by_pattern) {
                Some(judges) => {
                    notes.push(format!("{} is left out: it has no run with {judges}, as the others do", choice.name()));
                    false
                }
                None => true,
            });
        }
        let mut seen = HashSet::new();
        let runs = choices.into_iter().map(|mut it| it.runs.swap_remove(0)).filter(|run| seen.insert(run.digest()));
        Ok(Selection { runs: runs.collect(), notes })
    }
}

impl Choice {
    pub(super) fn name(&self) -> &str {
        self.runs[0].name()
    }
}

#[boxed]
pub(super) async fn choices(
    vault: &Vault,
    references: &[String],
    options: &SelectOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Choice>> {
    let (wanted, mut choices) = (Wanted::new(&options.judges).await, Vec::new());
    let limit = (options.latest && options.judges.is_empty()).then_some(1);
    for (index, reference) in references.iter().enumerate() {
        let by_pattern = is_pattern(reference);
        let mut found = Vec::new();
        if by_pattern && options.skip_lost {
            let mut candidates = lookup::readable_candidates(vault, Some(reference), None).await?;
            candidates.sort_by(|a, b| a.name.cmp(&b.name));
            for candidate in candidates {
                let runs = lookup::readable_runs_of(vault, &candidate, limit).await?;
                found.extend(runs.map(|runs| (candidate.name, runs)));
            }
        } else if by_pattern {
            for candidate in lookup::select(vault, reference).await? {
                found.push((candidate.name().to_owned(), lookup::runs_of(vault, &candidate, limit).await?));
            }
        } else {
            let mut runs = vec![lookup::run(vault, reference).await?];
            if let Found::Candidate(candidate) = lookup::find(vault, reference).await? {
                runs = lookup::runs_of(vault, &candidate, limit).await?;
            }
            found.push((reference.clone(), runs));
        }
        let known: BTreeSet<_> = found.iter().flat_map(|(_, runs)| runs).map(judge_names).collect();
        let before = choices.len();
        for (name, runs) in found {
            match wanted.among(runs) {
                runs if runs.is_empty() => notes.push(format!("{name} is left out: it has not been scored{wanted}")),
                runs => choices.push(Choice { runs, reference: index, by_pattern }),
            }
        }
        if choices.len() == before {
            let error = Error::missing(format!("no candidate that matches `{reference}` has been scored{wanted}"));
            let hint =
                format!("the judges of its runs are: {}", json::clip(&Vec::from_iter(known.clone()).join("; "), 600));
            return Err(if known.is_empty() { error } else { error.with_hint(hint) });
        }
    }
    Ok(choices)
}

fn tasks(choices: &[Choice]) -> Vec<String> {
    let names: HashSet<_> = choices.iter().filter_map(|choice| model_and_task(choice.name())).collect();
    let mut models = HashMap::<_, usize>::new();
    names.iter().for_each(|(_, task)| *models.entry(*task).or_default() += 1);
    let task = |choice: &Choice| match model_and_task(choice.name()) {
        Some((_, task)) if models[task] > 1 => task.to_owned(),
        _ => {
            choice.runs.iter().find(|run| run.subset().is_none()).unwrap_or(&choice.runs[0]).digests().split.to_string()
        }
    };
    choices.iter().map(task).collect()
}

/// Moves to the front of each choice its latest run under the judges, and on the cases, that most choices of its task
/// have.
///
/// Returns, for each choice that has no run under those judges, their names.
pub(super) fn prefer_shared_judges(
    choices: &mut [Choice],
    tasks: &[String],
    notes: &mut Vec<String>,
) -> Vec<Option<String>> {
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    tasks.iter().enumerate().for_each(|(index, task)| by_task.entry(task).or_default().push(index));
    let (family, cases) = (|run: &Run| judge_family(run.evaluator()), |run: &Run| run.digests().split);
    let mut lacking = vec![None; choices.len()];
    for members in by_task.into_values() {
        let all = members.iter().map(|&index| choices[index].runs.iter());
        let Some(usual) = commonest(all.clone(), family).cloned() else { continue };
        let (usual_family, judges) = (family(&usual), judge_names(&usual));
        let is_alike = |run: &Run| family(run) == usual_family;
        let usual_cases = commonest(all.map(|runs| runs.filter(|&run| is_alike(run))), cases).map(cases);
        for index in members {
            let runs = &mut choices[index].runs;
            let on_usual_cases = runs.iter().position(|run| is_alike(run) && Some(cases(run)) == usual_cases);
            match on_usual_cases.or_else(|| runs.iter().position(is_alike)) {
                None => lacking[index] = Some(judges.clone()),
                Some(0) => {}
                Some(older) => {
                    let (name, latest) = (runs[0].name(), judge_names(&runs[0]));
                    notes.push(match is_alike(&runs[0]) {
                        true => format!("{name} is taken on the cases that the others have; its latest run is not"),
                        false => {
                            format!("{name} is taken with {judges}, as the others are; its latest run has {latest}")
                        }
                    });
                    runs.swap(0, older);
                }
            }
        }
    }
    lacking
}

/// A run with the `key` that most candidates have, given the runs of each, newest first. Ties go to the key that is
/// more often a candidate's latest, and then to the one that was used last.
fn commonest<'a>(
    candidates: impl Iterator<Item = impl Iterator<Item = &'a Run>>,
    key: impl Fn(&Run) -> Digest,
) -> Option<&'a Run> {
    let mut votes = BTreeMap::<Digest, (HashSet<&str>, usize, &Run)>::new();
    for (age, run) in candidates.flat_map(Iterator::enumerate) {
        let (names, latest, newest) = votes.entry(key(run)).or_insert((HashSet::new(), 0, run));
        names.insert(run.name());
        *latest += usize::from(age == 0);
        *newest = std::cmp::max_by_key(*newest, run, |run| run.execution().finished_at);
    }
    let best =
        votes.into_values().max_by_key(|(names, latest, run)| (names.len(), *latest, run.execution().finished_at));
    best.map(|(_, _, run)| run)
}

fn judge_names(run: &Run) -> String {
    Vec::from_iter(run.evaluator().names()).join(" and ")
}

/// The judges that the user asked for: each as it was written, and the name that it has if it is a command or a file.
struct Wanted(Vec<(String, Option<String>)>);

impl Wanted {
    async fn new(judges: &[String]) -> Self {
        let mut wanted = Vec::new();
        for spec in judges {
            let judge =
                Judge::from_spec(spec).await.ok().filter(|judge| judge.is_paid() || spec.starts_with("labels:"));
            wanted.push((spec.clone(), judge.map(|judge| judge.name().to_owned())));
        }
        Self(wanted)
    }

    /// The runs that have just these judges or, if there are none, those that have others too.
    fn among(&self, mut runs: Vec<Run>) -> Vec<Run> {
        runs.retain(|run| self.0.iter().all(|(text, name)| has_judge(run, text, name.as_deref())));
        let is_exact = |run: &Run| run.evaluator().names().count() == self.0.len();
        if runs.iter().any(is_exact) {
            runs.retain(is_exact);
        }
        runs
    }
}

fn has_judge(run: &Run, text: &str, name: Option<&str>) -> bool {
    let digest = text.trim_start_matches("sha256:");
    let is_it = |(own_name, definition): (&str, &serde_json::Value)| {
        let versioned = format!("{own_name}@{}", definition["version"].as_str().unwrap_or_default());
        own_name == name.unwrap_or(text) || definition["builtin"] == text || versioned == text
    };
    run.evaluator().definitions().any(is_it)
        || (digest.len() >= 6 && run.evaluator().digest().hex().starts_with(digest))
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, (text, _))| write!(f, " {} {text}", if index == 0 { "with" } else { "and" }))
    }
}

//! Reads names as `model/task`, and averages each model over the tasks.

use std::collections::{BTreeMap, BTreeSet};

use super::matrix::Column;
use super::model::{Entry, Leaderboard, Model, Pivot};
use crate::analysis::scores::{ScoreInterval, natural_cmp};
use crate::analysis::select::judge_family;
use crate::model::lookup::model_and_task;
use crate::pure::stats::Moments;

/// The runs of one leaderboard.
pub(super) struct Group {
    pub(super) task: Option<String>,
    /// The task has other groups, with other judges.
    pub(super) is_one_of_several: bool,
    pub(super) columns: Vec<Column>,
}

/// Tasks come in natural order. Within each, the judges that most runs have come first.
pub(super) fn by_task_and_judges(columns: Vec<Column>) -> Vec<Group> {
    let (has_tasks, mut groups) = (has_tasks(&columns), Vec::<(_, Group)>::new());
    for column in columns {
        let task = model_and_task(column.run.name()).filter(|_| has_tasks).map(|(_, task)| task.to_owned());
        let family = judge_family(column.run.evaluator());
        match groups.iter_mut().find(|(own, group)| *own == family && group.task == task) {
            Some((_, group)) => group.columns.push(column),
            None => groups.push((family, Group { task, is_one_of_several: false, columns: vec![column] })),
        }
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(_, group)| group).collect();
    groups.sort_by(|a, b| {
        let [first, second] = [a, b].map(|group| group.task.as_deref().unwrap_or_default());
        natural_cmp(first, second).then(b.columns.len().cmp(&a.columns.len()))
    });
    for of_task in groups.chunk_by_mut(|a, b| a.task == b.task).filter(|of_task| of_task.len() > 1) {
        of_task.iter_mut().for_each(|group| group.is_one_of_several = true);
    }
    groups
}

/// Whether the last parts of the names are tasks: two models share one, or the runs have different cases.
/// So `gsm8k/small` and `gsm8k/large`, on the same cases, are not two tasks. A single task counts only for checkpoints.
fn has_tasks(columns: &[Column]) -> bool {
    let names: BTreeSet<_> = columns.iter().filter_map(|column| model_and_task(column.run.name())).collect();
    let tasks: BTreeSet<_> = names.iter().map(|(_, task)| task).collect();
    let cases: BTreeSet<_> = columns.iter().map(|column| column.cases).collect();
    let several = tasks.len() > 1 && (tasks.len() < names.len() || cases.len() > 1);
    names.len() == columns.len() && (several || are_checkpoints(names.iter().map(|(model, _)| *model)))
}

/// Whether more than half of the models, and at least two, have names that differ only in their digits.
fn are_checkpoints<'a>(models: impl Iterator<Item = &'a str>) -> bool {
    let (models, mut alike) = (BTreeSet::from_iter(models), BTreeMap::<_, usize>::new());
    models.iter().for_each(|model| *alike.entry(model.replace(|c: char| c.is_ascii_digit(), "")).or_default() += 1);
    alike.values().any(|&count| count > 1 && count * 2 > models.len())
}

impl Pivot {
    /// Each column is the first leaderboard of a task, so it never mixes judges.
    pub(super) fn of(leaderboards: &[Leaderboard]) -> Option<Self> {
        let columns: Vec<_> = leaderboards.chunk_by(|a, b| a.task == b.task).map(|of_task| &of_task[0]).collect();
        let tasks: Vec<_> = columns.iter().map(|leaderboard| leaderboard.task.clone()).collect::<Option<_>>()?;
        let mut rows = BTreeMap::new();
        for (index, leaderboard) in columns.iter().enumerate() {
            for entry in &leaderboard.entries {
                let (model, _) = model_and_task(&entry.candidate)?;
                rows.entry(model).or_insert_with(|| vec![None; tasks.len()])[index] = Some(entry);
            }
        }
        let checkpoints = are_checkpoints(rows.keys().copied());
        let mut models: Vec<_> = rows.into_iter().map(|(model, entries)| Model::new(model, &entries)).collect();
        models.sort_by(|a, b| if checkpoints { natural_cmp(&a.model, &b.model) } else { a.figure.ranking(&b.figure) });
        Some(Self { tasks, models, checkpoints })
    }

    /// Where each model lies across a chart, in percent. Checkpoints are placed by the last number in their names if
    /// those rise, and otherwise at equal distances.
    pub(crate) fn positions(&self) -> Vec<f64> {
        let step =
            |name: &str| name.rsplit(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u64>().ok());
        let steps: Option<Vec<_>> = self.models.iter().map(|model| step(&model.model)).collect();
        let steps = steps.filter(|steps| steps.is_sorted_by(|a, b| a < b));
        let steps = steps.unwrap_or_else(|| (0..self.models.len() as u64).collect());
        let Some((first, last)) = steps.first().zip(steps.last()) else { return Vec::new() };
        steps.iter().map(|step| ((step - first) as f64 / (last - first).max(1) as f64 * 1e4).round() / 100.0).collect()
    }
}

impl Model {
    /// Its figure is the unweighted mean over tasks, whose errors are assumed to be independent.
    ///
    /// Each side of its interval is combined from that side of the tasks' intervals (Zou and Donner's MOVER), so a
    /// small task or one without variation keeps its width, and the scores' bounds are never passed.
    fn new(model: &str, entries: &[Option<&Entry>]) -> Self {
        let tasks: Vec<_> = entries.iter().map(|entry| entry.map(|entry| entry.figure)).collect();
        let present = || entries.iter().flatten();
        let means: Option<Moments> = tasks.iter().map(|task| task.as_ref()?.mean).collect();
        let stderr = combine(&tasks, |task| task.stderr);
        let (cells, scored) = (present().map(|it| it.figure.cells).sum(), present().map(|it| it.figure.scored).sum());
        let mean = means.and_then(|it| it.mean());
        let low = mean.zip(combine(&tasks, |task| Some(task.mean? - task.low?))).map(|(mean, below)| mean - below);
        let high = mean.zip(combine(&tasks, |task| Some(task.high? - task.mean?))).map(|(mean, above)| mean + above);
        let checks = present().flat_map(|entry| &entry.checks).map(|check| check.code.clone());
        let (checks, corrected) = (BTreeSet::from_iter(checks), present().map(|entry| entry.corrected).sum());
        let figure = ScoreInterval { mean, stderr, low, high, cells, scored };
        let subset = present().any(|entry| entry.subset.is_some());
        Self { model: model.to_owned(), figure, tasks, checks: checks.into_iter().collect(), corrected, subset }
    }
}

/// The error of a mean over `tasks`, from the `error` of each. `None` if some task has none.
fn combine(tasks: &[Option<ScoreInterval>], error: fn(&ScoreInterval) -> Option<f64>) -> Option<f64> {
    let total =
        tasks.iter().try_fold(0.0, |sum: f64, task| Some(sum.hypot(error(task.as_ref()?)? / tasks.len() as f64)));
    total.filter(|total| total.is_finite())
}

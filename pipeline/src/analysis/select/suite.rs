//! Suites: one model's runs on several tasks, named by a pattern such as `step8000/*`.

use super::choose::{SelectOptions, choices, prefer_shared_judges};
use crate::analysis::scores::natural_cmp;
use crate::base::{Error, Result};
use crate::model::lookup::is_pattern;
use crate::model::run::Run;
use crate::storage::Vault;

/// One model's run on each of several tasks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Suite {
    /// What to call the model, such as the pattern that selected its runs.
    pub name: String,
    /// Each task and its run, in natural order.
    pub tasks: Vec<(String, Run)>,
}

impl Suite {
    /// A suite of these tasks and runs.
    pub fn new(name: impl Into<String>, tasks: impl IntoIterator<Item = (String, Run)>) -> Self {
        let mut tasks = Vec::from_iter(tasks);
        tasks.sort_by(|(a, _), (b, _)| natural_cmp(a, b));
        Self { name: name.into(), tasks }
    }

    pub(crate) fn run_of(&self, task: &str) -> Option<&Run> {
        self.tasks.iter().find(|(own, _)| own == task).map(|(_, run)| run)
    }
}

impl Vault {
    /// A suite for each pattern, and notes on the choice of runs. A task is the part of a name that the pattern leaves
    /// open: `gsm8k`, in `step8000/gsm8k` under `step8000/*`. Each task takes the judges that most suites have for it.
    pub async fn select_suites(
        &self,
        patterns: &[String],
        options: &SelectOptions,
    ) -> Result<(Vec<Suite>, Vec<String>)> {
        if let Some(name) = patterns.iter().find(|pattern| !is_pattern(pattern)) {
            return Err(Error::invalid(format!("{name} is one candidate, and cannot be compared with a suite"))
                .with_hint("give a pattern on each side, such as 'step8000/*' and 'step16000/*'"));
        }
        let mut notes = Vec::new();
        let mut choices = choices(self, patterns, options, &mut notes).await?;
        let tasks: Vec<_> = choices.iter().map(|it| task(&patterns[it.reference], it.name()).to_owned()).collect();
        if !options.latest {
            prefer_shared_judges(&mut choices, &tasks, &mut notes);
        }
        let suite = |(index, pattern): (usize, &String)| {
            let own = choices.iter().zip(&tasks).filter(|(choice, _)| choice.reference == index);
            Suite::new(pattern, own.map(|(choice, task)| (task.clone(), choice.runs[0].clone())))
        };
        Ok((patterns.iter().enumerate().map(suite).collect(), notes))
    }
}

/// `name` without the fixed start and end of `pattern`. Where those hold a `/`, only whole parts of the name go.
fn task<'n>(pattern: &str, name: &'n str) -> &'n str {
    let mut fixed = pattern.split(['*', '?']);
    let (mut start, mut end) = (fixed.next().unwrap_or_default(), fixed.next_back().unwrap_or_default());
    if start.contains('/') || end.contains('/') {
        (start, end) = (&start[..start.rfind('/').map_or(0, |at| at + 1)], &end[end.find('/').unwrap_or(end.len())..]);
    }
    name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_what_the_pattern_leaves_open() {
        assert_eq!(task("org/step8/*", "org/step8/bbh/dates"), "bbh/dates");
        assert_eq!([task("a/g*k", "a/gsm8k"), task("*/old", "gsm8k/old"), task("old-*", "old-gsm8k")], ["gsm8k"; 3]);
    }
}

//! Compares what names, digests and patterns refer to.

use std::slice;

use super::comparison::Comparison;
use super::options::CompareOptions;
use crate::analysis::select::SelectOptions;
use crate::base::Result;
use crate::model::lookup::is_pattern;
use crate::storage::Vault;

impl Vault {
    /// Compares the runs that these references stand for. If `baseline` is a pattern, each of them is a suite of tasks.
    ///
    /// A name stands for its latest run or, if any `judges` are named, its latest with those. `note` is told of any
    /// other choice that is made.
    pub async fn compare_named(
        &self,
        baseline: &str,
        candidates: &[String],
        judges: &[String],
        options: &CompareOptions,
        mut note: impl FnMut(String),
    ) -> Result<Comparison> {
        let (mut select, base) =
            (SelectOptions { judges: judges.to_vec(), latest: true, skip_lost: false }, baseline.to_owned());
        if is_pattern(baseline) && self.store.name(baseline).await?.is_none() {
            select.latest = options.allow_different_judges;
            let (suites, notes) = self.select_suites(&[slice::from_ref(&base), candidates].concat(), &select).await?;
            notes.into_iter().for_each(note);
            return self.compare_suites(&suites[0], &suites[1..], options).await;
        }
        let mut base = self.select_runs(&[base], &select).await?;
        let mut others = self.select_runs(candidates, &select).await?;
        base.notes.into_iter().chain(others.notes).for_each(&mut note);
        let baseline = base.runs.remove(0);
        if others.runs.len() > 1 || candidates.iter().any(|it| is_pattern(it)) {
            // A pattern often matches the baseline too. Kept in, it would widen the others' intervals or pass a gate by
            // itself.
            others.runs.retain(|run| run.digest() != baseline.digest());
        }
        self.compare(&baseline, &others.runs, options).await
    }
}

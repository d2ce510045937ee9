//! The stored record of a search: its cases, runner and judges.

use evalvault_cas::{Digest, Link};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::split::partition;
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Remedy, Result, json};
use crate::model::Cases;
use crate::model::evaluator::{Evaluator, OnError};
use crate::model::lookup::{self, Found};
use crate::model::run::Design;
use crate::model::runner::StoredRunner;
use crate::model::split::Split;
use crate::stages::generate::Runner;
use crate::stages::judge::{Judge, JudgeSet};
use crate::storage::Vault;
use crate::storage::record::{Record, Stored};

/// How a search scores candidates. None of it can change once the search has begun.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SearchSpec {
    /// The cases, each with a split.
    pub cases: Cases,
    /// What turns a candidate and a case into an output.
    pub runner: Runner,
    /// A score is the mean over these.
    pub judges: Vec<Judge>,
    /// How a claim counts errors. During the search, an error never gets a score.
    pub on_error: OnError,
    /// The seed from which the seed of each case is derived.
    pub seed: u32,
}

impl SearchSpec {
    /// These cases, runner and judges, with the defaults for all else.
    pub fn new(cases: Cases, runner: Runner, judges: impl IntoIterator<Item = Judge>) -> Self {
        Self { cases, runner, judges: judges.into_iter().collect(), on_error: OnError::Fail, seed: 0 }
    }
}

/// A stored search.
#[derive(Debug, Clone)]
pub struct Search(pub(crate) Stored<SearchRecord>);

impl Search {
    /// The name under which it began.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The digest by which the store knows it.
    pub fn digest(&self) -> Digest {
        self.0.digest()
    }

    /// Its judges.
    pub fn evaluator(&self) -> &Evaluator {
        &self.0.evaluator
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SearchRecord {
    pub(super) name: String,
    /// The identity of all the cases, with the field that their targets came from.
    cases: Digest,
    /// The train and selection cases: the only ones that a server reads.
    pub(super) open: Link,
    pub(super) test: Link,
    pub(super) runner: StoredRunner,
    pub(super) evaluator: Evaluator,
    pub(super) seed: u32,
}

impl Record for SearchRecord {
    const SCHEMA: &'static str = "evalvault.search/1";

    fn links(&self) -> Vec<Link> {
        let files = self.runner.files.iter().copied().chain(self.evaluator.links());
        [self.open, self.test].into_iter().chain(files).collect()
    }
}

impl SearchRecord {
    /// The key under which its log and claims are stored. It depends only on the name and the spec, so a search that is
    /// begun again (after its name was removed, or on another host) finds what it has already spent.
    pub(super) fn key(&self) -> Digest {
        let Self { name, cases, runner, evaluator, seed, .. } = self;
        json::digest(&json!([name, cases, runner.identity(), evaluator.digest(), seed]))
    }

    /// The judges of `spec` as the search began with them. It is an error if it began with another spec.
    ///
    /// `numeric` also stands for its earlier versions, so that the command that began a search in an older release
    /// resumes it.
    pub(super) fn judges_of(&self, spec: &SearchSpec) -> Result<Vec<Judge>> {
        let is_same = |judges: &[Judge]| {
            JudgeSet::new(judges, spec.on_error).map(|set| set.evaluator.digest() == self.evaluator.digest())
        };
        let same = Judge::in_each_edition(&spec.judges).find(|judges| is_same(judges).unwrap_or(false));
        let judges = same.unwrap_or_else(|| spec.judges.clone());
        let differences = [
            (self.cases != identity(&spec.cases), "other cases"),
            (self.runner.identity() != spec.runner.identity(), "another runner"),
            (self.evaluator.on_error() != spec.on_error, "another policy on errors"),
            (!is_same(&judges)?, "other judges"),
            (self.seed != spec.seed, "another seed"),
        ];
        let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) else { return Ok(judges) };
        Err(Error::invalid(format!("the search {} began with {what}", self.name)).with_hint(
            "its scores would not be comparable; use the same settings again, or begin a search of another name",
        ))
    }
}

fn identity(Cases(cases): &Cases) -> Digest {
    json::digest(&json!([cases.identity, cases.target_from]))
}

impl Vault {
    /// The search with this name or digest.
    pub async fn search(&self, reference: &str) -> Result<Search> {
        find(self, reference).await
    }
}

#[boxed]
async fn find(vault: &Vault, reference: &str) -> Result<Search> {
    match lookup::find(vault, reference).await {
        Ok(Found::Other(_, link, node)) if SearchRecord::is_kind_of(&node.schema) => {
            Ok(Search(Stored::from_node(link, node)?))
        }
        Err(error) if error.kind() != ErrorKind::Invalid => Err(error),
        _ => Err(Error::invalid(format!("{reference} is not a search"))
            .with_hint("begin a search under a name that nothing else has")
            .with_remedy(Remedy::operation("serve"))),
    }
}

/// The search called `name` and its judges. It is stored now unless it exists with the same spec.
pub(super) async fn begin(vault: &Vault, name: &str, spec: &SearchSpec) -> Result<(Search, JudgeSet)> {
    if vault.store.name(name).await?.is_some() {
        let search = find(vault, name).await?;
        let judge_set = JudgeSet::new(&search.0.judges_of(spec)?, spec.on_error)?;
        return Ok((search, judge_set));
    }
    let judge_set = JudgeSet::new(&spec.judges, spec.on_error)?;
    if let Some(judge) = judge_set.needing_target().filter(|_| spec.cases.0.targets == Some(0)) {
        return Err(Error::invalid(format!("the judge {judge} needs a target, and no case has one"))
            .with_hint("name the field that holds the target")
            .with_options(&["target"]));
    }
    let batch = vault.store.batch().await?;
    let parts = partition(vault, &Design::blank(&spec.cases, 1, &batch).await?, Split::Test, true, &batch).await?;
    if parts.rest.rows == 0 {
        return Err(Error::invalid("every case is in the test split, so there is nothing to search on"));
    }
    if parts.cases.rows == 0 {
        tracing::warn!("no case is in the test split, so this search can make no claim");
    }
    judge_set.put_files(&batch).await?;
    spec.runner.0.put_files(&batch).await?;
    let record = SearchRecord {
        name: name.to_owned(),
        cases: identity(&spec.cases),
        open: parts.rest.put(&batch).await?.link,
        test: parts.cases.put(&batch).await?.link,
        runner: spec.runner.stored(),
        evaluator: judge_set.evaluator.clone(),
        seed: spec.seed,
    };
    let stored = record.put(&batch).await?;
    batch.set_name(name, Some(stored.link)).await?;
    batch.commit().await?;
    Ok((Search(stored), judge_set))
}

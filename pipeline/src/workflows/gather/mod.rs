//! Turns what a user asks to score into candidates: imports the files, names what is stored, and takes subsets.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::Path;

use evalvault_cas::Batch;

use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::Candidate;
use crate::model::split::Split;
use crate::stages::import::{ImportOptions, Input, Report};
use crate::stages::judge::Judge;
use crate::stages::score::{ScoreOptions, import_and_score};
use crate::storage::Vault;

/// What to score of the files and candidates that are given to [`Vault::gather`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct GatherOptions {
    /// How to read the files. Its cases also apply to stored candidates and, if there is no file, its name and surface.
    pub import: ImportOptions,
    /// Takes only the ids that both the outputs and the cases have.
    pub common: bool,
    /// Takes only the cases of this split.
    pub split: Option<Split>,
    /// Takes a sample of this many cases, chosen by [`ScoreOptions::seed`].
    pub limit: Option<NonZero<u64>>,
    /// Sets the names without waiting for scoring to succeed. It is for input that cannot be read again, such as a pipe.
    pub name_at_once: bool,
    /// Judges the rows of files while they are archived, so that scoring them next has little left to do.
    ///
    /// It changes no result. It is ignored with a paid judge, with a subset, and with `name_at_once`.
    pub score_early: bool,
}

impl Vault {
    /// The candidates in `files` followed by those in `stored`, ready to be scored with `score`.
    ///
    /// New names are only staged in `score`. Scoring sets them, so a dry run or a failure changes none.
    pub async fn gather(
        &self,
        files: Vec<Input>,
        stored: Vec<Candidate>,
        options: &GatherOptions,
        score: &mut ScoreOptions,
    ) -> Result<(Vec<Candidate>, Report)> {
        let import = ImportOptions { keep_unmatched: options.common, ..options.import.clone() };
        score.early = None;
        let pending = self.store.batch().await?;
        let narrows = options.common || options.split.is_some() || options.limit.is_some();
        let (mut candidates, report) = if files.is_empty() {
            (named(self, stored, &import, &pending).await?, Report::default())
        } else if options.score_early && !options.name_at_once && !narrows && !score.judges.iter().any(Judge::is_paid) {
            let (imported, report, early) = import_and_score(self, files, &import, score, &pending).await?;
            score.early = Some(early);
            ([imported, stored].concat(), report)
        } else {
            let (imported, report) = self.import_pending(files, &import, &pending).await?;
            ([imported, stored].concat(), report)
        };
        if options.name_at_once {
            pending.commit().await?;
        }
        score.pending = Some(pending);
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert((candidate.name().to_owned(), candidate.digest())));
        if narrows {
            for candidate in &mut candidates {
                narrow(self, candidate, options, score.seed).await?;
            }
        } else {
            score.cases = import.cases;
        }
        Ok((candidates, report))
    }

    /// If `name` is both a folder and a stored candidate: that candidate, and whether it was imported from the folder.
    pub async fn namesake_of_folder(&self, name: &str) -> Result<Option<(Candidate, bool)>> {
        let path = Path::new(name);
        if !path.is_dir() {
            return Ok(None);
        }
        let Ok(stored) = self.candidate(name).await else { return Ok(None) };
        let sources = self.sources(&stored.digest()).await?;
        Ok(Some((stored, sources.iter().any(|(name, source)| source.node && path.ends_with(name)))))
    }
}

/// The `stored` candidates, with the name and the surface of `import`.
#[boxed]
async fn named(
    vault: &Vault,
    stored: Vec<Candidate>,
    import: &ImportOptions,
    pending: &Batch,
) -> Result<Vec<Candidate>> {
    if import.name.is_none() && import.surface.is_none() {
        return Ok(stored);
    }
    let [only] = stored.as_slice() else {
        let error = Error::invalid("a name or a surface can be given to files, or to a single stored candidate");
        return Err(error.with_options(&["name", "surface"]));
    };
    let name = import.name.as_deref().unwrap_or(only.name());
    Ok(vec![vault.alias_pending(only, name, import.surface.as_ref(), pending).await?])
}

/// Replaces `candidate` with the part of it that `options` choose. A part has its cases with it.
#[boxed]
async fn narrow(vault: &Vault, candidate: &mut Candidate, options: &GatherOptions, seed: u32) -> Result<()> {
    let mut cases = options.import.cases.as_ref();
    if options.common {
        *candidate = vault.common(candidate, cases.take()).await?;
    }
    if let Some(split) = options.split {
        *candidate = vault.narrow(candidate, cases.take(), split).await?;
    }
    if let Some(count) = options.limit {
        *candidate = vault.sample(candidate, cases, count, seed).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;

//! Fills in [`Expected`] from what a user types: a path, a name or a digest.
//!
//! Files are imported into temporary stores, so that checking one never writes to the user's store.

use std::path::Path;

use super::expected::Expected;
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result};
use crate::model::lookup;
use crate::model::surface::surface;
use crate::pure::evidence::Surface;
use crate::stages::import::{ImportOptions, Input};
use crate::storage::Vault;

/// The candidate and the cases that a reader names, each by a path, a name or a digest.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct References {
    /// Outputs or a surface.
    pub candidate: Option<String>,
    /// Cases, or outputs that have their cases with them.
    pub cases: Option<String>,
    /// How to read a file as outputs.
    pub as_outputs: ImportOptions,
    /// How to read a file as cases.
    pub as_cases: ImportOptions,
}

impl References {
    /// Whether one of them is not on disk, and so is looked up in the store.
    pub fn need_store(&self) -> bool {
        self.candidate.as_ref().is_some_and(|candidate| !Path::new(candidate).exists())
            || (self.cases.is_some() && self.file_of_cases().is_none())
    }

    fn file_of_cases(&self) -> Option<&str> {
        self.cases.as_deref().filter(|path| Path::new(path).is_file() || Input::file(path).is_dataset())
    }
}

impl Expected {
    /// Expects the candidate and the cases that `references` name.
    pub async fn add_references(&mut self, references: &References, vault: Option<&Vault>) -> Result<()> {
        let as_outputs = &ImportOptions { no_source: true, ..references.as_outputs.clone() };
        let as_cases = &ImportOptions { no_source: true, ..references.as_cases.clone() };
        let file_of_cases = references.file_of_cases();
        match references.candidate.as_deref() {
            Some(path) if Path::new(path).exists() => {
                let mut added = self.add_candidate_file(path, as_outputs).await;
                // Outputs may have taken their ids from the cases, so the file also counts as matched to those.
                if let Some(cases) = file_of_cases {
                    added = self.add_matched_outputs((path, as_outputs), (cases, as_cases)).await.or(added);
                }
                added?;
            }
            Some(reference) => self.add_stored_candidate(vault, reference).await?,
            None => {}
        }
        if let Some(path) = file_of_cases {
            self.add_cases_file(path, as_cases, as_outputs).await?;
        } else if let Some(reference) = &references.cases {
            let vault = vault.ok_or_else(|| no_store_for(reference))?;
            self.add_cases(vault, vault.cases(reference, as_cases).await?.0);
        }
        Ok(())
    }

    /// Expects the candidate in the file or folder `path`, which holds either outputs or a surface. Both are tried.
    #[boxed]
    async fn add_candidate_file(&mut self, path: &str, options: &ImportOptions) -> Result<()> {
        let scratch = Vault::temporary().await?;
        let as_surface = self.add_surfaces(&scratch, path).await;
        let candidates = match scratch.import(vec![Input::file(path)], options).await {
            Ok((candidates, _)) => candidates,
            Err(error) if as_surface.is_err() || is_table(Path::new(path)) => return Err(error),
            Err(_) => return Ok(()),
        };
        for candidate in &candidates {
            self.add_candidate(&scratch, candidate).await?;
        }
        Ok(())
    }

    /// Expects the outputs in the file `path`, as they are once matched to the cases in the file `cases_path`.
    #[boxed]
    async fn add_matched_outputs(
        &mut self,
        (path, options): (&str, &ImportOptions),
        (cases_path, as_cases): (&str, &ImportOptions),
    ) -> Result<()> {
        let scratch = Vault::temporary().await?;
        let (cases, _) = scratch.import_cases(Input::file(cases_path), as_cases).await?;
        let options = ImportOptions { cases: Some(cases), ..options.clone() };
        for candidate in &scratch.import(vec![Input::file(path)], &options).await?.0 {
            self.add_candidate(&scratch, candidate).await?;
        }
        Ok(())
    }

    /// Expects the cases in the file `path`, which holds either cases alone or outputs with their cases. Both are
    /// tried.
    #[boxed]
    async fn add_cases_file(&mut self, path: &str, as_cases: &ImportOptions, as_outputs: &ImportOptions) -> Result<()> {
        let scratch = &Vault::temporary().await?;
        let alone = scratch.import_cases(Input::file(path), as_cases).await;
        let alone = alone.map(|(cases, _)| self.add_cases(scratch, cases));
        let Ok((candidates, _)) = scratch.import(vec![Input::file(path)], as_outputs).await else { return alone };
        for candidate in &candidates {
            self.add_cases(scratch, scratch.cases(candidate.name(), as_outputs).await?.0);
        }
        Ok(())
    }

    /// Expects the stored candidate or surface with this name or digest. A whole digest needs no store.
    #[boxed]
    async fn add_stored_candidate(&mut self, vault: Option<&Vault>, reference: &str) -> Result<()> {
        let is_digest = reference.parse().map(|digest| self.add_identity(digest)).is_ok();
        let Some(vault) = vault else {
            return is_digest.then_some(()).ok_or_else(|| no_store_for(reference));
        };
        match lookup::candidate(vault, reference).await {
            Ok(candidate) => self.add_candidate(vault, &candidate).await,
            Err(error) if error.kind() == ErrorKind::Invalid => self.add_surfaces(vault, reference).await,
            Err(error) if error.kind() == ErrorKind::Missing && is_digest => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Adds the identities of `reference` as a surface. A folder has two: as components, and as a tree of code.
    async fn add_surfaces(&mut self, vault: &Vault, reference: &str) -> Result<()> {
        let path = Path::new(reference);
        let imported = if path.exists() { Surface::load(path).await } else { surface(vault, reference).await };
        let imported = imported.map(|surface| self.add_identity(surface.identity()));
        let runnable = vault.entrants(&[reference.to_owned()], Some("expected")).await;
        runnable.map(|all| all.iter().for_each(|it| self.add_identity(it.surface().identity()))).or(imported)
    }
}

fn no_store_for(reference: &str) -> Error {
    Error::missing(format!("there is no file {reference}, and no store to look it up in"))
}

/// Whether `path` is clearly meant as outputs. If so, its import error helps the user more than a mismatch would.
fn is_table(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["jsonl", "csv", "tsv"].iter().any(|it| found.eq_ignore_ascii_case(it)))
}

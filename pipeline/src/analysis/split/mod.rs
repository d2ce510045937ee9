//! Splits: the cases to learn from, to choose by, and to be measured on once.
//!
//! ```no_run
//! # async fn example(vault: evalvault_pipeline::Vault, cases: evalvault_pipeline::Cases) -> evalvault_pipeline::Result<()> {
//! use evalvault_pipeline::split::{Split, SplitOptions};
//!
//! let (cases, sizes) = vault.assign_splits(&cases, &SplitOptions::default()).await?;
//! let test = vault.narrow_cases(&cases, Split::Test).await?;
//! assert_eq!(test.count(), sizes[&Split::Test]);
//! # Ok(()) }
//! ```

mod assign;
mod label;
mod leaks;
mod partition;
mod subset;

pub use crate::model::split::Split;
pub use assign::SplitOptions;
pub(crate) use label::Label;
pub(crate) use leaks::Leaks;
pub(crate) use partition::{CaseWriter, partition};

use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::candidate::CandidateRecord;
use crate::model::run::Design;
use crate::model::split::Part;
use crate::model::{Candidate, Cases};
use crate::stages::import::check_order;
use crate::storage::record::Record;
use crate::storage::{Vault, sets};

impl Vault {
    /// Stores the cases of one split by themselves.
    ///
    /// It is an error if the split is empty, a case has no split, or a unit or a case's content occurs in two splits.
    pub async fn narrow_cases(&self, cases: &Cases, split: Split) -> Result<Cases> {
        let batch = self.store.batch().await?;
        let narrowed = partition(self, &Design::blank(cases, 1, &batch).await?, split, false, &batch).await?.cases;
        if narrowed.rows == 0 {
            return Err(empty(split));
        }
        let narrowed = narrowed.put(&batch).await?;
        batch.add_to_set(sets::CASES, narrowed.link).await?;
        batch.commit().await?;
        Ok(Cases(narrowed))
    }

    /// Stores the part of `candidate` that answers one split of `cases`, or of its own cases.
    ///
    /// The part has the candidate's name, and its runs count among the candidate's. A case without a split takes the
    /// one that its outputs were imported with. The errors are those of [`narrow_cases`](Self::narrow_cases).
    pub async fn narrow(&self, candidate: &Candidate, cases: Option<&Cases>, split: Split) -> Result<Candidate> {
        narrow(self, candidate, cases, split).await
    }
}

#[boxed]
pub(crate) async fn narrow(
    vault: &Vault,
    candidate: &Candidate,
    cases: Option<&Cases>,
    split: Split,
) -> Result<Candidate> {
    let (batch, name) = (vault.store.batch().await?, candidate.name());
    check_order(&vault.archive, candidate, cases).await.map_err(|error| error.at(name))?;
    let design = Design::of(&vault.archive, candidate, cases).await?;
    let parts = partition(vault, &design, split, false, &batch).await.map_err(|error| error.at(name))?;
    if parts.cases.rows == 0 {
        return Err(empty(split).at(name));
    }
    let record = CandidateRecord {
        cells: parts.outputs.rows,
        reps: parts.reps,
        cases: parts.cases.put(&batch).await?.link,
        outputs: parts.outputs.put(&batch).await?.link,
        part: Some(Part { of: candidate.stored.whole().unwrap_or(candidate.digest()), split }),
        ..candidate.stored.record.clone()
    };
    let stored = record.put(&batch).await?;
    batch.add_to_set(sets::PARTS, stored.link).await?;
    batch.commit().await?;
    Ok(Candidate { name: name.to_owned(), stored })
}

fn empty(split: Split) -> Error {
    Error::invalid(format!("no case is in the {split} split"))
}

//! Subsets of the cases: a seeded sample to try something on, or the cases that have outputs.

use std::collections::BinaryHeap;
use std::num::NonZero;

use evalvault_cas::{Batch, Digest};

use super::partition::CaseWriter;
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::candidate::CandidateRecord;
use crate::model::case::Case;
use crate::model::cell::Cell;
use crate::model::run::{Design, without_case};
use crate::model::{Candidate, Cases};
use crate::stages::import::check_order;
use crate::storage::record::{Record, Stored};
use crate::storage::table::{Cursor, Subset, Table, TableKind, TableWriter};
use crate::storage::{Vault, sets};

impl Vault {
    /// Stores a sample of `count` of the cases, or returns them all if there are no more than that.
    ///
    /// Whether a case is chosen depends on its id and the seed, so a larger sample contains a smaller one.
    pub async fn sample_cases(&self, cases: &Cases, count: NonZero<u64>, seed: u32) -> Result<Cases> {
        let batch = self.store.batch().await?;
        let design = Design::blank(cases, 1, &batch).await?;
        let sample = copy(self, &design, Keep::sample(self, &cases.0, count, seed).await?, &batch).await?.cases;
        batch.add_to_set(sets::CASES, sample.link).await?;
        batch.commit().await?;
        Ok(Cases(sample))
    }

    /// Stores the part of `candidate` that answers a [sample](Self::sample_cases) of `cases`, or of its own cases.
    ///
    /// The part has the candidate's name, and its runs count among the candidate's.
    pub async fn sample(
        &self,
        candidate: &Candidate,
        cases: Option<&Cases>,
        count: NonZero<u64>,
        seed: u32,
    ) -> Result<Candidate> {
        let design = Design::of(&self.archive, candidate, cases).await?;
        subset(self, candidate, cases, Keep::sample(self, &design.cases, count, seed).await?).await
    }

    /// Stores the part of `candidate` whose ids are among both its outputs and `cases`, or its own cases.
    ///
    /// The part has the candidate's name, and its runs count among the candidate's. It is an error if it is empty.
    pub async fn common(&self, candidate: &Candidate, cases: Option<&Cases>) -> Result<Candidate> {
        subset(self, candidate, cases, Keep::Common).await
    }
}

#[derive(Clone, Copy)]
enum Keep {
    Common,
    /// The cases whose [`rank`] is at most `last`.
    Sample {
        seed: u32,
        last: Digest,
    },
}

impl Keep {
    async fn sample(vault: &Vault, cases: &Stored<Table>, count: NonZero<u64>, seed: u32) -> Result<Self> {
        let (mut cases, mut lowest) = (Cursor::<Case>::new(&vault.archive, cases)?, BinaryHeap::new());
        while let Some(case) = cases.next().await? {
            lowest.push(rank(seed, &case.id));
            if lowest.len() as u64 > count.get() {
                lowest.pop();
            }
        }
        Ok(Self::Sample { seed, last: lowest.pop().ok_or_else(|| Error::invalid("there are no cases to sample"))? })
    }
}

/// The place of a case in the random order that `seed` gives.
fn rank(seed: u32, id: &str) -> Digest {
    Digest::of(format!("sample {seed} {id}"))
}

#[boxed]
async fn subset(vault: &Vault, candidate: &Candidate, cases: Option<&Cases>, keep: Keep) -> Result<Candidate> {
    let (batch, name) = (vault.store.batch().await?, candidate.name());
    check_order(&vault.archive, candidate, cases).await.map_err(|error| error.at(name))?;
    let design = Design::of(&vault.archive, candidate, cases).await?;
    let Design { cases, outputs, reps } = copy(vault, &design, keep, &batch).await.map_err(|error| error.at(name))?;
    let record = CandidateRecord {
        cases: cases.link,
        outputs: outputs.link,
        cells: outputs.rows,
        reps,
        subset_of: Some(candidate.stored.whole().unwrap_or(candidate.digest())),
        ..candidate.stored.record.clone()
    };
    let stored = record.put(&batch).await?;
    batch.add_to_set(sets::PARTS, stored.link).await?;
    batch.commit().await?;
    Ok(Candidate { name: name.to_owned(), stored })
}

/// Stages the cases of `design` that are kept, and their outputs.
#[boxed]
async fn copy(vault: &Vault, design: &Design, keep: Keep, batch: &Batch) -> Result<Design> {
    let mut cases = Cursor::<Case>::new(&vault.archive, &design.cases)?;
    let mut cells = Cursor::<Cell>::new(&vault.archive, &design.outputs)?;
    let mut kept_cases = CaseWriter::new(vault, batch);
    let mut kept_cells = TableWriter::new(batch, TableKind::Outputs, vault.segment_bytes);
    let before = design.cases.subset.unwrap_or(Subset { of: design.cases.rows, ..Subset::default() });
    let (mut subset, mut reps) = (before, 1);
    loop {
        let case = cases.next().await?;
        let is_before = |id: &str| case.as_ref().is_none_or(|case| json::utf16_cmp(id, &case.id).is_lt());
        while let Some(stray) = cells.next_if(|(id, _)| is_before(id)).await? {
            if let Keep::Sample { .. } = keep {
                return Err(without_case(&stray));
            }
            subset.without_case += 1;
        }
        let Some(case) = case else { break };
        let is_sampled = !matches!(keep, Keep::Sample { seed, last } if rank(seed, &case.id) > last);
        let mut has_output = false;
        while let Some(cell) = cells.next_if(|(id, _)| id == case.id).await? {
            has_output = true;
            if is_sampled {
                kept_cells.push((&cell.id, cell.rep), |out| cell.write(out));
                reps = reps.max(cell.rep + 1);
                kept_cells.settle().await?;
            }
        }
        match keep {
            Keep::Common if !has_output => subset.without_output += 1,
            Keep::Sample { seed, .. } if !is_sampled => subset.seed = Some(seed),
            _ => kept_cases.push(&case, &case.json),
        }
        kept_cases.table.settle().await?;
    }
    let mut cases = kept_cases.finish(&design.cases).await?;
    if cases.rows == 0 {
        return Err(Error::invalid("the outputs and the cases have no id in common").with_options(&["id"]));
    }
    if subset != before {
        cases.subset = Some(Subset { cases: cases.rows, ..subset });
    }
    Ok(Design { cases: cases.put(batch).await?, outputs: kept_cells.finish().await?.put(batch).await?, reps })
}

//! Derives the candidates that a pairwise judge scores.

use evalvault_cas::Batch;

use crate::analysis::scores::{MergedRows, inputs_differ, target_text};
use crate::analysis::split::CaseWriter;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::Candidate;
use crate::model::candidate::CandidateRecord;
use crate::model::case::the_case;
use crate::model::cell::{Cell, MAX_REPS};
use crate::model::evaluator::OnError;
use crate::model::run::{Design, Join, Row, Status};
use crate::storage::record::Record;
use crate::storage::table::{TableKind, TableWriter};
use crate::storage::{Vault, sets};

/// Every pair is judged twice on every case, so 45 candidates already make about 2,000 calls a case.
const MAX_PAIRS: usize = 1000;

/// Pairs of candidates, each stored as a candidate of its own.
///
/// Rep `2r` of a derived candidate has rep `r` of both outputs in their own order, and rep `2r + 1` has them swapped.
#[derive(Debug, Clone)]
pub struct Matchups {
    pub(super) names: Vec<String>,
    pub(super) pairs: Vec<Matchup>,
    derived: Vec<Candidate>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Matchup {
    /// Indexes of `names`.
    pub(super) a: usize,
    pub(super) b: usize,
    /// Cases for which one or both lack an output.
    pub(super) left_out: u64,
}

impl Matchups {
    /// The derived candidates, to be scored by a [pairwise judge](crate::judge::Judge::pairwise). They have no name in
    /// the store, so patterns do not match them.
    pub fn candidates(&self) -> &[Candidate] {
        &self.derived
    }
}

impl Vault {
    /// Pairs each of `candidates` with each other or, given a `baseline`, with that one only, which is then `b`.
    ///
    /// The judge sees the cases of `a`. A case for which either has no output is left out. On return the derived
    /// candidates are durable.
    pub async fn matchups(&self, candidates: &[Candidate], baseline: Option<&Candidate>) -> Result<Matchups> {
        let mut all = Vec::from_iter(baseline);
        for candidate in candidates {
            if !all.iter().any(|it| (it.name(), it.digest()) == (candidate.name(), candidate.digest())) {
                all.push(candidate);
            }
        }
        let count = all.len();
        let wanted: Vec<_> = match baseline {
            Some(_) => (1..count).map(|a| (a, 0)).collect(),
            None => (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b))).take(MAX_PAIRS + 1).collect(),
        };
        if wanted.is_empty() {
            return Err(Error::invalid("judging in pairs takes two different candidates or more"));
        } else if wanted.len() > MAX_PAIRS {
            let error = Error::invalid(format!("{count} candidates make more than the limit of {MAX_PAIRS} pairs"));
            return Err(error.with_hint("compare each with one baseline").with_options(&["baseline"]));
        }
        let (batch, mut pairs, mut derived) = (self.store.batch().await?, Vec::new(), Vec::new());
        for (a, b) in wanted {
            let name = format!("{} vs {}", all[a].name(), all[b].name());
            let (record, left_out) = derive(self, all[a], all[b], &batch).await.map_err(|error| error.at(&name))?;
            let stored = record.put(&batch).await?;
            batch.add_to_set(sets::PARTS, stored.link).await?;
            pairs.push(Matchup { a, b, left_out });
            // Its runs are listed under this name, and their mean is not the win rate of either candidate.
            derived.push(Candidate { name: format!("{name} (first-position rate)"), stored });
        }
        batch.commit().await?;
        Ok(Matchups { names: all.iter().map(|it| it.name().to_owned()).collect(), pairs, derived })
    }
}

/// Stages the tables of a derived candidate, and counts the cases that are left out.
#[boxed]
async fn derive(vault: &Vault, a: &Candidate, b: &Candidate, batch: &Batch) -> Result<(CandidateRecord, u64)> {
    let archive = &vault.archive;
    let designs = [Design::of(archive, a, None).await?, Design::of(archive, b, None).await?];
    let [first, second] = designs.each_ref().map(|design| Join::new(archive, design, OnError::Fail));
    let mut rows = MergedRows::new([first?, second?]).await?;
    let (mut cases, mut outputs) =
        (CaseWriter::new(vault, batch), TableWriter::new(batch, TableKind::Outputs, vault.segment_bytes));
    let (mut all_cases, mut differing_inputs, mut rep, mut reps) = (0, 0, 0, 0);
    let mut errors = [0_u64; 2];
    while let Some(pair) = rows.next().await? {
        for (row, errors) in pair.iter().zip(&mut errors) {
            *errors += u64::from(row.as_ref().is_some_and(|row| row.status() == Status::GenerationError));
        }
        if pair.iter().flatten().any(|row| row.rep == 0) {
            (all_cases, rep) = (all_cases + 1, 0);
        }
        let [Some(first), Some(second)] = &pair else { continue };
        let Some((one, other)) = first.judgeable().zip(second.judgeable()).filter(|_| rep + 2 <= MAX_REPS) else {
            continue;
        };
        check_comparable(first, second)?;
        if rep == 0 {
            cases.push(&first.case, &first.case.json);
            differing_inputs += u64::from(inputs_differ(&first.case, &second.case)?);
        }
        for (a, b) in [(one, other), (other, one)] {
            let output = [&b"{\"a\":"[..], &a.output, b",\"b\":", &b.output, b"}"].concat().into();
            // The fields say which unit the case is in.
            let cell = Cell {
                rep,
                output,
                generation: None,
                fields: one.fields.clone().or(other.fields.clone()),
                ..one.clone()
            };
            outputs.push((&cell.id, rep), |out| cell.write(out));
            rep += 1;
        }
        reps = reps.max(rep);
        cases.table.settle().await.and(outputs.settle().await)?;
    }
    let (cases, outputs) = (cases.finish(&designs[0].cases).await?, outputs.finish().await?);
    if cases.rows == 0 {
        return Err(
            Error::invalid("there is no case for which both have an output").with_hint("cases are matched by id")
        );
    }
    if differing_inputs > 0 {
        let (a, b, all) = (a.name(), b.name(), cases.rows);
        tracing::warn!("{a} and {b} had different inputs in {differing_inputs} of {all} cases; the judge sees {a}'s");
    }
    for (name, errors) in [a.name(), b.name()].into_iter().zip(errors).filter(|(_, errors)| *errors > 0) {
        tracing::warn!("{name} failed to generate {errors} of its outputs; they are left out, and are not losses");
    }
    let (left_out, cells) = (all_cases - cases.rows, outputs.rows);
    let (cases, outputs) = (cases.put(batch).await?.link, outputs.put(batch).await?.link);
    Ok((
        CandidateRecord {
            cases,
            outputs,
            cells,
            reps,
            surface: None,
            attachments: Vec::new(),
            runner: None,
            part: None,
            subset_of: None,
            pair_of: Some([a.digest(), b.digest()]),
        },
        left_out,
    ))
}

fn check_comparable(first: &Row, second: &Row) -> Result<()> {
    let case = || the_case(&first.case.id);
    if [first, second].iter().any(|row| row.cell.as_ref().is_some_and(|cell| cell.tree.is_some())) {
        return Err(Error::invalid(format!("the output of {} is a folder, which cannot be judged in a pair", case())));
    }
    if target_text(&first.case) != target_text(&second.case) {
        return Err(Error::invalid(format!("{} has different targets", case()))
            .with_hint("import both with one file of cases; if the ids are row numbers, name a real id field"));
    }
    Ok(())
}

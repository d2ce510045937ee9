//! Deep verification: recomputes all that a run and its receipt state from the evidence behind them.

use std::collections::HashSet;
use std::fmt::Display;

use evalvault_cas::{Digest, Hasher};
use serde_json::Value;

use super::digests::measure::{Digests, Measure};
use super::record::correction::Corrected;
use super::record::{ReceiptRecord, SUBSET};
use super::rows::join::Design;
use super::rows::row::Row;
use super::stored::Run;
use super::summary::{ADDED_FIGURES, Summary};
use crate::base::progress::Stage;
use crate::base::task::boxed;
use crate::base::{Error, Result, json, task};
use crate::model::candidate::CandidateRecord;
use crate::model::cell::Cell;
use crate::model::runner::Backend;
use crate::model::source::sources;
use crate::pure::evidence::{Receipt, Surface};
use crate::storage::Vault;
use crate::storage::record::Record;
use crate::storage::table::Table;

impl Vault {
    /// Reads and hashes every object behind `run`, and recomputes its digests, its scores and its receipt.
    ///
    /// The error is of the kind `Corrupt` or `Missing` if the evidence does not hold, and names the object at fault.
    /// Archived source files are checked too, unless that would mean fetching them from a bucket.
    pub async fn audit(&self, run: &Run) -> Result<()> {
        audit(self, run).await
    }
}

#[boxed]
pub(crate) async fn audit(vault: &Vault, run: &Run) -> Result<()> {
    run.audit().await?;
    let objects = &vault.archive.objects;
    if let Some(receipt) = run.receipt() {
        objects.check(&receipt.digest()).await?;
        objects.check(&Digest::of(ReceiptRecord::new(receipt, run.stored.link).to_node().encode())).await?;
    }
    for imported in run.imported() {
        for (_, file) in sources(vault, &imported).await? {
            if !vault.store.has_remote() || vault.store.is_local(&file.digest).await? {
                vault.archive.check_reachable(file, HashSet::new()).await?;
            }
        }
    }
    Ok(())
}

/// What the cells of a run show, beside its summary and its digests.
#[derive(Default)]
struct Outputs {
    workspaces: HashSet<Digest>,
    with_tokens: u64,
    without_tokens: u64,
}

impl Run {
    /// Checks all that the run record reaches, and all that it and its receipt state.
    #[boxed]
    pub(crate) async fn audit(&self) -> Result<()> {
        let (candidate, design) = (self.scored_candidate().await?.stored, self.design().await?);
        let (summary, digests, outputs) = self.measure(&design).await?;
        let tables = HashSet::from([design.cases.digest(), design.outputs.digest(), self.stored.verdicts.digest]);
        let nodes = self.archive.check_reachable(self.stored.link, tables).await?;
        if let Some(absent) = outputs.workspaces.difference(&nodes).min() {
            return Err(Error::corrupt(format!("the run {} does not hold the workspace {absent}", self.digest())));
        }

        // The store follows only links that are marked as nodes. A table that is linked as a file could lose its
        // segments.
        let tables = [self.stored.cases, self.stored.verdicts, candidate.cases, candidate.outputs];
        if let Some(link) = tables.iter().chain([&self.stored.candidate]).find(|link| !link.node) {
            return Err(Error::corrupt(format!("the run {} does not link {} as a node", self.digest(), link.digest)));
        }

        let stated = self.digests();
        self.agree(SUBSET, canonical(&self.subset()), canonical(&design.cases.subset))?;
        self.agree("split digest", stated.split, digests.split)?;
        self.agree("output digest", stated.output, digests.output)?;
        self.agree("scores digest", stated.scores, digests.scores)?;
        self.agree("manifest hash", stated.manifest, digests.manifest)?;
        self.agree("result digest", stated.result, digests.result)?;
        let summary = listed_figures(json::to_value(&summary), &self.stored.figures, ADDED_FIGURES);
        let summary = summary.map_err(|error| error.at(format_args!("the run {}", self.digest())))?;
        self.agree("summary", canonical(self.summary()), canonical(&summary))?;
        self.agree("count of outputs", candidate.cells, design.outputs.rows)?;
        if let Some(corrected) = &self.stored.corrected {
            self.audit_corrections(corrected).await?;
        }
        let candidate_identity = self.candidate_identity(&candidate, &design).await?;
        let backend = self.audit_backend(&candidate, &outputs)?;
        self.receipt().map_or(Ok(()), |receipt| self.audit_receipt(receipt, candidate_identity, backend))
    }

    /// Checks the backend that the candidate states, if it has a runner, against the tokens in its cells.
    fn audit_backend(&self, candidate: &CandidateRecord, outputs: &Outputs) -> Result<Option<Backend>> {
        let Some(stated) = candidate.runner.as_ref().map(|runner| runner.backend) else { return Ok(None) };
        // A split or a sample of a candidate states the backend of the whole, which its own cells may be too few to show.
        let is_open = stated == Backend::Mixed || outputs.with_tokens + outputs.without_tokens == 0;
        if candidate.whole().is_none() || !is_open {
            let found = Backend::shown_by(outputs.with_tokens, outputs.without_tokens);
            self.agree("backend", canonical(&stated), canonical(&found))?;
        }
        Ok(Some(stated))
    }

    /// Recomputes the summary and the digests.
    async fn measure(&self, design: &Design) -> Result<(Summary, Digests, Outputs)> {
        let (archive, mut rows, mut outputs) = (&self.archive, self.rows_of(design).await?, Outputs::default());
        rows.demand_identities();
        archive.progress.expect(Stage::Audit, design.cells());
        let mut measure = Measure::new(&self.stored.method, design.reps, &archive.scratch);
        let mut batch = rows.next_batch().await?;
        while !batch.is_empty() {
            archive.progress.advance(Stage::Audit, batch.len() as u64);
            for row in &batch {
                outputs.workspaces.extend(self.audit_cell(row)?);
                match row.judgeable().map(|cell| cell.generation().usage.tokens.is_some()) {
                    Some(true) => outputs.with_tokens += 1,
                    Some(false) => outputs.without_tokens += 1,
                    None => {}
                }
            }
            let measured = task::step(measure, move |measure| batch.iter().try_for_each(|row| measure.push(row)));
            (measure, batch) = futures::try_join!(measured, rows.next_batch())?;
        }
        let (summary, digests) = task::blocking(|| measure.finish()).await?;
        Ok((summary, digests, outputs))
    }

    /// Checks what the receipt's digests do not cover, and returns the cell's workspace if it has one.
    fn audit_cell(&self, row: &Row) -> Result<Option<Digest>> {
        let fault = |what| {
            let (run, id, rep) = (self.digest(), json::clip(&row.case.id, 80), row.rep);
            Err(Error::corrupt(format!("the run {run} has {what} for case {id}, rep {rep}")))
        };
        match &row.cell {
            // A forged record can claim billions of cells, so stop at the first missing one.
            None if self.receipt().is_some() => fault("a receipt, but no output"),
            // Judges see the workspace, but the receipt covers the output, so the two must be the same digest.
            Some(Cell { tree: Some(tree), output, .. }) if *output != canonical(tree) => {
                fault("a workspace that is not its output")
            }
            cell => Ok(cell.as_ref().and_then(|cell| cell.tree)),
        }
    }

    /// Checks that the verdicts are those of the original run, with the listed corrections and no others.
    async fn audit_corrections(&self, corrected: &Corrected) -> Result<()> {
        let original = self.uncorrected().await?;
        let basis = |run: &Run| canonical(&(run.candidate(), run.stored.cases.digest, run.evaluator().digest()));
        self.agree("original's outputs, cases and judges", basis(self), basis(&original))?;
        self.agree("original's corrected cells", 0, original.corrected_cells())?;
        let (mut corrector, mut rows) = (corrected.corrector(self.evaluator()), original.rows().await?);
        let (mut verdicts, mut line) = (Hasher::default(), Vec::new());
        while let Some(row) = rows.next().await?.map(|row| corrector.apply(row)) {
            if row.verdicts.iter().any(Option::is_some) {
                row.write_verdicts(&mut line);
                line.push(b'\n');
                verdicts.update(line.drain(..));
            }
        }
        self.agree(
            "verdicts",
            self.archive.load::<Table>(&self.stored.verdicts.digest).await?.identity,
            verdicts.finish(),
        )?;
        self.agree("corrections", canonical(&corrected.corrections), canonical(&corrector.finish()?))
    }

    async fn candidate_identity(&self, candidate: &CandidateRecord, design: &Design) -> Result<Digest> {
        if let Some(stated) = candidate.surface {
            let digest = stated.object.digest;
            let surface = json::parse(&self.archive.objects.read(&digest).await?).and_then(Surface::from_json);
            let surface =
                surface.map_err(|error| Error::corrupt(format!("the surface {digest} is invalid: {error}")))?;
            self.agree("surface identity", stated.identity, surface.identity())?;
        }
        Ok(candidate.identity(&design.outputs))
    }

    /// Checks the receipt against the run record, which has already been checked against the evidence.
    fn audit_receipt(&self, receipt: &Receipt, candidate: Digest, backend: Option<Backend>) -> Result<()> {
        let (binding, digests, summary) = (receipt.binding(), self.digests(), self.summary());
        self.agree("count of scored cells", summary.cells.max(1), summary.scored)?;
        self.agree("runId", &binding.run_id, digests.run_id())?;
        self.agree("candidateDigest", &binding.candidate_digest, candidate)?;
        self.agree("evaluatorDigest", &binding.evaluator_digest, self.evaluator().digest())?;
        self.agree("inputSetCommitment", &binding.input_set_commitment, digests.split)?;
        self.agree("outputDigest", &binding.output_digest, digests.output)?;
        self.agree("resultDigest", &binding.result_digest, digests.result)?;
        for (member, found) in self.stored.statements(backend) {
            self.agree(member, canonical(&receipt.provenance().get(member)), canonical(&found))?;
        }
        if binding.authority.kind.is_independent() && self.evaluator().repeats_recorded_scores() {
            let run = self.digest();
            return Err(Error::corrupt(format!(
                "the run {run} claims independence for scores that came with its outputs"
            )));
        }
        Ok(())
    }

    fn agree(&self, what: &str, stated: impl Display, found: impl Display) -> Result<()> {
        let (run, stated, found) = (self.digest(), stated.to_string(), found.to_string());
        if stated == found {
            return Ok(());
        }
        let (stated, found) = (json::clip(&stated, 600), json::clip(&found, 600));
        Err(Error::corrupt(format!("the run {run} states its {what} as {stated}, but the evidence gives {found}")))
    }
}

/// Drops from a recomputed `summary` the `added` figures that the run has not `listed` as its own.
fn listed_figures(mut summary: Value, listed: &[String], added: &[&str]) -> Result<Value> {
    if let Some(unknown) = listed.iter().find(|figure| !added.contains(&figure.as_str())) {
        return Err(Error::newer(format!("this release cannot compute its figure `{}`", json::clip(unknown, 80))));
    }
    if let Some(members) = summary.as_object_mut() {
        members.retain(|figure, _| listed.contains(figure) || !added.contains(&figure.as_str()));
    }
    Ok(summary)
}

fn canonical(value: &impl serde::Serialize) -> String {
    String::from_utf8_lossy(&json::canonical(&json::to_value(value))).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::ErrorKind;

    #[test]
    fn a_run_is_held_only_to_the_figures_that_it_lists() {
        let expected = |listed: &[String]| listed_figures(json!({"mean": 1, "median": 1}), listed, &["median"]);
        assert_eq!(expected(&[]).unwrap(), json!({"mean": 1}));
        assert_eq!(expected(&["median".to_owned()]).unwrap(), json!({"mean": 1, "median": 1}));
        assert_eq!(expected(&["mode".to_owned()]).unwrap_err().kind(), ErrorKind::NewerFormat);
    }
}

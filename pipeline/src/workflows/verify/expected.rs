//! Checks that a receipt is about the candidate, cases and judges that the reader expects.

use evalvault_cas::Digest;
use serde_json::Value;

use super::report::{CheckError, Outcome, Report};
use crate::base::task::boxed;
use crate::base::{Result, task};
use crate::model::case::Case;
use crate::model::evaluator::{Evaluator, OnError};
use crate::model::run::{Design, Join, Measure, Method, SCORE, SplitHasher};
use crate::model::verdict::Verdict;
use crate::model::{Candidate, Cases};
use crate::pure::evidence::{Binding, Code, Receipt, campaign};
use crate::stages::judge::{Judge, JudgeSet};
use crate::storage::Vault;
use crate::storage::archive::Archive;
use crate::storage::table::Cursor;

/// What a receipt has to be about.
///
/// A file can be read in more than one way, so a candidate or cases may be added several times: one of them has to
/// match.
#[derive(Debug, Clone, Default)]
pub struct Expected {
    candidates: Vec<ExpectedCandidate>,
    cases: Vec<(Vault, Cases)>,
    pub(super) judges: Vec<Judge>,
    campaign: Option<Value>,
}

/// The known digests of a candidate. All of them have to match.
#[derive(Debug, Clone)]
struct ExpectedCandidate {
    identity: Option<String>,
    outputs: Option<String>,
}

impl Expected {
    /// The `candidateDigest` is this one, such as the [identity](crate::evidence::Surface::identity) of a surface.
    pub fn add_identity(&mut self, identity: Digest) {
        self.candidates.push(ExpectedCandidate { identity: Some(identity.to_string()), outputs: None });
    }

    /// The outputs are those of `candidate`, and so is the surface if it has one. All its outputs are read.
    pub async fn add_candidate(&mut self, vault: &Vault, candidate: &Candidate) -> Result<()> {
        let identity = candidate.stored.surface.map(|surface| surface.identity.to_string());
        let outputs = output_digest(&vault.archive, candidate).await?.to_string();
        self.candidates.push(ExpectedCandidate { identity, outputs: Some(outputs) });
        Ok(())
    }

    /// The cases are these, field for field.
    pub fn add_cases(&mut self, vault: &Vault, cases: Cases) {
        self.cases.push((vault.clone(), cases));
    }

    /// The judges are exactly these. A replay then uses them, and not the stored ones.
    pub fn set_judges(&mut self, judges: Vec<Judge>) {
        self.judges = judges;
    }

    /// The receipt is that of this campaign result, in the reference's shape.
    pub fn set_campaign(&mut self, campaign: Value) {
        self.campaign = Some(campaign);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.candidates.is_empty() && self.cases.is_empty() && self.judges.is_empty() && self.campaign.is_none()
    }

    pub(super) async fn check(&self, receipt: &Receipt, report: &mut Report) -> Outcome {
        if !self.candidates.is_empty() {
            report.shows(self.check_candidate(receipt.binding())?);
        }
        if !self.cases.is_empty() {
            self.check_cases(receipt).await?;
            report.shows("it is about the cases in hand");
        }
        if !self.judges.is_empty() {
            report.shows(self.check_judges(receipt.binding())?);
        }
        if let Some(result) = &self.campaign {
            campaign::check(receipt, result)?;
            report.shows("the campaign in hand is complete, and gives its split, output and result digests");
        }
        Ok(())
    }

    fn check_candidate(&self, binding: &Binding) -> Outcome<&'static str> {
        let fits = |known: &Option<String>, stated: &String| known.as_ref().is_none_or(|known| known == stated);
        let fitting = self.candidates.iter().find(|candidate| {
            fits(&candidate.identity, &binding.candidate_digest) && fits(&candidate.outputs, &binding.output_digest)
        });
        match fitting {
            Some(ExpectedCandidate { outputs: Some(_), .. }) => Ok("it is about the outputs in hand"),
            Some(_) => Ok("it names the candidate in hand; that this produced the outputs is the issuer's word"),
            None => CheckError::refuse(Code::CandidateMismatch, "it is about another candidate than the one in hand"),
        }
    }

    async fn check_cases(&self, receipt: &Receipt) -> Outcome {
        // A receipt from the reference implementation does not state its reps, so assume one.
        let stated = |count: &str| receipt.provenance().get(SCORE)?[count].as_u64();
        let reps = stated("cells").zip(stated("cases")).and_then(|(cells, cases)| cells.checked_div(cases));
        for (Vault { archive, .. }, Cases(table)) in &self.cases {
            let (mut cases, mut split) = (Cursor::<Case>::new(archive, table)?, SplitHasher::new(reps.unwrap_or(1)));
            while let Some(case) = cases.next().await? {
                split.push(&case.id, &case.kind, Digest::of(&case.json));
            }
            if split.finish().to_string() == receipt.binding().input_set_commitment {
                return Ok(());
            }
        }
        let reason =
            "it is about other cases than those in hand, or their fields, the output's too, were named otherwise";
        CheckError::refuse(Code::CasesMismatch, reason)
    }

    fn check_judges(&self, binding: &Binding) -> Outcome<&'static str> {
        match self.judges_for(&binding.evaluator_digest)? {
            Some((_, OnError::Fail)) => Ok("it names the judges in hand"),
            Some((_, OnError::Zero)) => Ok("it names the judges in hand, with errors counted as zero"),
            None => CheckError::refuse(
                Code::JudgeMismatch,
                "it names other judges, or other extraction, than those in hand",
            ),
        }
    }

    /// The judges in hand, if they make up this evaluator, and what errors count for in it.
    ///
    /// `numeric` also stands for its earlier versions, so that a check written for an older receipt still passes.
    pub(super) fn judges_for(&self, evaluator_digest: &str) -> Result<Option<(Vec<Judge>, OnError)>> {
        for judges in Judge::in_each_edition(&self.judges).filter(|judges| !judges.is_empty()) {
            for on_error in [OnError::Fail, OnError::Zero] {
                if JudgeSet::new(&judges, on_error)?.evaluator.digest().to_string() == evaluator_digest {
                    return Ok(Some((judges, on_error)));
                }
            }
        }
        Ok(None)
    }
}

/// The `outputDigest` of any complete run of `candidate`.
#[boxed]
async fn output_digest(archive: &Archive, candidate: &Candidate) -> Result<Digest> {
    let (cases, outputs) = (&candidate.stored.cases.digest, &candidate.stored.outputs.digest);
    let (cases, outputs) = futures::try_join!(archive.load(cases), archive.load(outputs))?;
    let design = Design { cases, outputs, reps: candidate.reps() };
    let evaluator = Evaluator { judges: Vec::new(), on_error: OnError::Zero };
    let mut rows = Join::new(archive, &design, evaluator.on_error())?;
    let mut measure = Measure::new(&Method { evaluator, seed: 0, pass_k: Vec::new() }, design.reps, &archive.scratch);
    while let mut batch = rows.next_batch().await?
        && !batch.is_empty()
    {
        // A null output is hashed differently once it has a score. Which score it has makes no difference.
        batch.iter_mut().for_each(|row| row.verdicts = vec![Some(Verdict::scored(0.0))]);
        measure = task::step(measure, move |measure| batch.iter().try_for_each(|row| measure.push(row))).await?;
    }
    Ok(task::blocking(|| measure.finish()).await?.1.output)
}

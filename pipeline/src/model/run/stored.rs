//! A stored run: its record, its receipt and the way to its rows.

use evalvault_cas::{Batch, Digest};

use super::digests::measure::Digests;
use super::record::check::Check;
use super::record::correction::{Corrected, Correction, describe_corrected};
use super::record::{Execution, RUN_RECORD, ReceiptRecord, RunRecord};
use super::rows::join::{Design, Join};
use super::summary::Summary;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::candidate::Candidate;
use crate::model::evaluator::Evaluator;
use crate::pure::evidence::Receipt;
use crate::pure::signing::{Signature, SigningKey};
use crate::storage::archive::Archive;
use crate::storage::record::{Record, Stored};
use crate::storage::sets;
use crate::storage::table::Subset;

/// A stored run.
#[derive(Debug, Clone)]
pub struct Run {
    pub(crate) archive: Archive,
    pub(crate) stored: Stored<RunRecord>,
    /// The name that it was found under, which is not the one in its record if the candidate has been renamed.
    listed_as: Option<String>,
    receipt: Option<Receipt>,
    signature: Option<Signature>,
}

impl Run {
    pub(crate) fn new(archive: &Archive, stored: Stored<RunRecord>) -> Result<Self> {
        let digest = stored.digest();
        let receipt = stored.attested.as_ref().map(|attested| attested.receipt(digest)).transpose();
        let receipt = receipt.map_err(|error| Error::corrupt(format!("the run {digest} makes no receipt: {error}")))?;
        Ok(Self { archive: archive.clone(), stored, listed_as: None, receipt, signature: None })
    }

    pub(crate) fn listed_as(self, name: &str) -> Self {
        Self { listed_as: Some(name.to_owned()), ..self }
    }

    pub(crate) async fn load(archive: &Archive, digest: &Digest) -> Result<Self> {
        Self::new(archive, archive.load(digest).await?)
    }

    /// The run that issued `receipt`.
    #[boxed]
    pub(crate) async fn behind(archive: &Archive, receipt: &Receipt) -> Result<Self> {
        let named = receipt.provenance().get(RUN_RECORD).and_then(|run| run.as_str()?.parse().ok());
        let digest: Digest = named.ok_or_else(|| Error::missing("the receipt names no run record"))?;
        let run = Self::load(archive, &digest).await?;
        match run.receipt().map(Receipt::digest) {
            Some(issued) if issued == receipt.digest() => Ok(run),
            _ => Err(Error::corrupt(format!("the receipt is not the one that its run {digest} issued"))),
        }
    }

    /// The digest of the run record, which is new for each execution.
    pub fn digest(&self) -> Digest {
        self.stored.digest()
    }

    /// The candidate's name. If the run was looked up by its digest, this is the name that it was scored under.
    pub fn name(&self) -> &str {
        self.listed_as.as_ref().unwrap_or(&self.stored.name)
    }

    /// The digest of the candidate.
    pub fn candidate(&self) -> Digest {
        self.stored.candidate.digest
    }

    /// The judges.
    pub fn evaluator(&self) -> &Evaluator {
        &self.stored.method.evaluator
    }

    /// How the cases were cut down, if it is on only a part of them.
    pub fn subset(&self) -> Option<Subset> {
        self.stored.subset
    }

    /// Coverage and scores.
    pub fn summary(&self) -> &Summary {
        &self.stored.summary
    }

    /// What makes its mean doubtful. A run that release 0.1.0 scored has none recorded.
    pub fn checks(&self) -> &[Check] {
        &self.stored.checks
    }

    /// The digests of its content. Scoring the same rows with the same verdicts gives the same digests.
    pub fn digests(&self) -> &Digests {
        &self.stored.digests
    }

    /// The verdicts that were overridden by hand, oldest first.
    pub fn corrections(&self) -> &[Correction] {
        self.stored.corrected.as_ref().map_or(&[], |corrected| &corrected.corrections)
    }

    /// How many cells have a correction.
    pub fn corrected_cells(&self) -> u64 {
        self.stored.corrected.as_ref().map_or(0, Corrected::cells)
    }

    /// A sentence that says how many cells were corrected and by whom, if any were.
    pub fn describe_corrections(&self) -> Option<String> {
        self.stored.corrected.as_ref().map(|corrected| describe_corrected(&corrected.statement()))
    }

    /// The run as its judges scored it: this one, unless it was corrected.
    pub async fn uncorrected(&self) -> Result<Self> {
        match &self.stored.corrected {
            Some(corrected) => Self::load(&self.archive, &corrected.of.digest).await,
            None => Ok(self.clone()),
        }
    }

    /// What this execution did, and when.
    pub fn execution(&self) -> &Execution {
        &self.stored.execution
    }

    /// The receipt. A run has none if a cell has no score, or if it was scored strictly and raised a check.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.receipt.as_ref()
    }

    /// The receipt, or an error that says why there is none.
    pub fn require_receipt(&self) -> Result<&Receipt> {
        self.receipt().ok_or_else(|| {
            let (run, Summary { scored, cells, .. }) = (self.digest(), self.summary());
            Error::missing(match self.checks().first().filter(|_| self.summary().is_complete()) {
                Some(check) => format!("the run {run} has no receipt: it was strict, and raised `{}`", check.code),
                None => format!("the run {run} has no receipt: {scored} of its {cells} cells are scored"),
            })
        })
    }

    /// The signature that was made while scoring. For a run that was looked up later, use [`crate::Vault::signatures`].
    pub fn signature(&self) -> Option<&Signature> {
        self.signature.as_ref()
    }

    /// Stages a signature on the receipt, if there is a key and a receipt.
    pub(crate) async fn signed(mut self, key: Option<&SigningKey>, batch: &Batch) -> Result<Self> {
        if let Some((key, receipt)) = key.zip(self.receipt.as_ref()) {
            self.signature.insert(Signature::new(key, receipt)).put(batch).await?;
        }
        Ok(self)
    }

    /// The digests under which the run's source files are listed: those of its candidate and its cases.
    pub(crate) fn imported(&self) -> [Digest; 2] {
        [self.candidate(), self.stored.cases.digest]
    }

    /// Stages the receipt, and adds the run to the sets through which any host finds it.
    pub(crate) async fn publish(&self, batch: &Batch) -> Result<()> {
        self.publish_in(&sets::runs_of(self.name(), &self.candidate()), batch).await
    }

    /// The same, with the run listed in `set` and not among those of its name.
    pub(crate) async fn publish_in(&self, set: &str, batch: &Batch) -> Result<()> {
        let run = self.stored.link;
        if let Some(receipt) = &self.receipt {
            batch.put(receipt.to_bytes()).await?;
            let wrapper = ReceiptRecord::new(receipt, run).put(batch).await?;
            batch.add_to_set(sets::RECEIPTS, wrapper.link).await?;
        }
        batch.add_to_set(sets::RUNS, run).await?;
        Ok(batch.add_as_latest(set, run).await?)
    }

    /// The candidate, under the run's [name](Self::name).
    pub(crate) async fn scored_candidate(&self) -> Result<Candidate> {
        Ok(Candidate { name: self.name().to_owned(), stored: self.archive.load(&self.candidate()).await? })
    }

    pub(crate) async fn design(&self) -> Result<Design> {
        Design::load(&self.archive, self.stored.cases, &self.scored_candidate().await?).await
    }

    /// Every row, in table order.
    pub(crate) async fn rows(&self) -> Result<Join> {
        self.rows_of(&self.design().await?).await
    }

    #[boxed]
    pub(super) async fn rows_of(&self, design: &Design) -> Result<Join> {
        let (archive, evaluator) = (&self.archive, self.evaluator());
        let verdicts = archive.load(&self.stored.verdicts.digest).await?;
        Join::new(archive, design, evaluator.on_error())?.with_verdicts(archive, &verdicts, evaluator.names().count())
    }
}

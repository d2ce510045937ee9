//! Checks receipts, bundles and loop-provenance records.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use evalvault_cas::Digest;
use futures::executor::block_on;
use futures::stream::{BoxStream, StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::Value;

use super::documents::{self, Document};
use super::expected::Expected;
use super::policy;
use super::replay::{ReplayOptions, Replayer};
use super::report::{CheckError, Outcome, Report};
use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::model::run::{CORRECTED, Execution, Run, SCORE, SUBSET, Subset, audit, describe_corrected};
use crate::pure::evidence::{Code, Receipt, Refusal};
use crate::pure::signing::{Signature, Trust};
use crate::storage::signatures::signatures;
use crate::storage::{Vault, sets};
use crate::workflows::bundle::{self, Bundle, import_bundle};

/// Which checks to make. By default, only that a receipt's hashes match its contents.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// If any key is trusted, one of them has to have signed.
    pub trust: Trust,
    /// Detached signatures, each with a name for messages. One that cannot be parsed makes the report invalid.
    pub signatures: Vec<(String, Vec<u8>)>,
    /// Refuse a self-report.
    pub require_independent: bool,
    /// What the receipt has to be about.
    pub expected: Expected,
    /// Recompute the receipt from the stored evidence. This is always done for a bundle, unless it is redacted.
    pub deep: bool,
    /// Check deeply, and then judge the outputs again.
    pub replay: Option<ReplayOptions>,
    /// How many bytes a bundle may expand to, in place of [`bundle::MAX_EXPANDED_BYTES`].
    pub max_bundle_bytes: Option<u64>,
}

impl VerifyOptions {
    /// Whether it asks for nothing that only a receipt can show.
    pub(super) fn asks_only_for_depth(&self) -> bool {
        let Self { trust, signatures, require_independent, expected, replay, .. } = self;
        trust.is_empty() && signatures.is_empty() && !require_independent && expected.is_empty() && replay.is_none()
    }
}

/// Checks evidence.
///
/// Evidence that fails a check gives a [`Report`] that is not valid. An error means that a check could not run.
#[derive(Debug)]
pub struct Verifier {
    pub(super) checks: VerifyOptions,
    detached: Result<Vec<Signature>, Refusal>,
    vault: Option<Vault>,
}

/// Where a receipt was found, and so where its signatures and evidence are.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    File,
    Store,
    Bundle(&'a Bundle),
}

impl Verifier {
    /// `vault` is where the signatures and the evidence of receipts from files are looked up.
    pub fn new(checks: VerifyOptions, vault: Option<Vault>) -> Self {
        let parse = |(name, text): &(String, Vec<u8>)| {
            Signature::parse(text).map_err(|why| Refusal::new(why.code, format!("signature {name}: {why}")))
        };
        Self { detached: checks.signatures.iter().map(parse).collect(), checks, vault }
    }

    /// Checks each receipt or loop-provenance record that `reader` holds, and gives its line number with its report.
    ///
    /// The text is either one JSON document, in any layout, or one document per line.
    pub fn documents(&self, reader: impl Read + Send + 'static) -> BoxStream<'_, Result<(u64, Report)>> {
        if self.checks.trust.is_empty() && self.checks.expected.is_empty() && !self.is_deep() {
            // Nothing is looked up, so the thread that parsed a receipt can finish with it. Freeing it on another
            // thread would take a fifth of the time.
            let alone = Arc::new(Self::new(self.checks.clone(), None));
            return documents::read(reader, move |document| block_on(alone.standalone(document))).boxed();
        }
        let report = move |(line, document)| async move { Ok((line, self.standalone(document).await?)) };
        documents::read(reader, Ok).and_then(report).boxed()
    }

    async fn standalone(&self, document: Result<Document, Refusal>) -> Result<Report> {
        let mut report = Report::default();
        let outcome = self.document(document, Origin::File, &mut report).await;
        report.conclude(outcome)
    }

    /// Checks a bundle and all the evidence in it. It needs no store.
    pub async fn bundle(&self, file: File) -> Result<Report> {
        let mut report = Report::default();
        let outcome = async {
            let max_bytes = self.checks.max_bundle_bytes.unwrap_or(bundle::MAX_EXPANDED_BYTES);
            let bundle = Bundle::open(file, max_bytes).await.map_err(CheckError::reading(Code::Bundle))?;
            self.receipt(bundle.receipt(), bundle.receipt().digest(), Origin::Bundle(&bundle), &mut report).await
        };
        let outcome = outcome.await;
        report.conclude(outcome)
    }

    pub(super) async fn document(
        &self,
        document: Result<Document, Refusal>,
        origin: Origin<'_>,
        report: &mut Report,
    ) -> Outcome {
        match document? {
            Document::Receipt(receipt, digest) => self.receipt(&receipt, digest, origin, report).await,
            Document::LoopProvenance(record) => self.loop_provenance(&record, report).await,
        }
    }

    /// The cheap checks come first, so that no judge is run for a receipt that the reader would refuse anyway.
    pub(super) async fn receipt(
        &self,
        receipt: &Receipt,
        digest: Digest,
        origin: Origin<'_>,
        report: &mut Report,
    ) -> Outcome {
        let (checks, authority) = (&self.checks, &receipt.binding().authority);
        report.receipt = Some(digest);
        report.authority = Some(authority.clone());
        report.mean = receipt.provenance().get(SCORE).and_then(|score| score["mean"].as_f64());
        report.shows("the receipt is consistent: its hashes match its contents");
        if let Some(Ok(subset)) = receipt.provenance().get(SUBSET).map(Subset::deserialize) {
            report.leaves_open(format!("the mean over all the cases: the run is on {subset}"));
        }

        if let Some(statement) = receipt.provenance().get(CORRECTED) {
            report.corrected = statement["cells"].as_u64();
            report.leaves_open(format!("that its corrections are right: {}", describe_corrected(statement)));
        }

        let signatures = self.signatures(receipt, digest, origin).await?;
        policy::check_signers(&checks.trust, &signatures, authority, report)?;
        policy::check_independence(checks.require_independent, authority, report)?;
        if !checks.expected.is_empty() {
            Box::pin(checks.expected.check(receipt, report)).await?;
        }
        if matches!(origin, Origin::Bundle(_)) || self.is_deep() {
            return Box::pin(self.evidence(receipt, origin, report)).await;
        }
        report.leaves_open_without("deep", "that evidence stands behind it");
        Ok(())
    }

    async fn signatures(&self, receipt: &Receipt, digest: Digest, origin: Origin<'_>) -> Outcome<Vec<Signature>> {
        let detached = self.detached.as_ref().map_err(Refusal::clone)?;
        let mut signatures: Vec<_> =
            detached.iter().filter(|signature| signature.receipt() == digest).cloned().collect();
        if signatures.is_empty() && !detached.is_empty() {
            return CheckError::refuse(Code::Signature, "the signature that was given is on another receipt");
        }
        match (origin, &self.vault) {
            (Origin::Bundle(bundle), _) => signatures.extend_from_slice(bundle.signatures()),
            (Origin::File, _) if self.checks.trust.is_empty() && !self.is_deep() => {}
            (_, Some(vault)) => {
                let stored = Box::pin(self.stored_signatures(vault, receipt, &signatures)).await;
                signatures.extend(stored.map_err(CheckError::reading(Code::Signature))?);
            }
            (_, None) => {}
        }
        Ok(signatures)
    }

    /// If no trusted signature is known locally, the bucket must answer. An outage is then an error, and not
    /// "unsigned".
    async fn stored_signatures(&self, vault: &Vault, receipt: &Receipt, given: &[Signature]) -> Result<Vec<Signature>> {
        let (trust, authority, known) =
            (&self.checks.trust, &receipt.binding().authority, signatures(vault, receipt).await?);
        if trust.is_empty() || given.iter().chain(&known).any(|signature| trust.allows(signature.key(), authority)) {
            return Ok(known);
        }
        let members = vault.store.members_strict(&sets::signatures_on(&receipt.digest())).await?;
        if members.len() == known.len() { Ok(known) } else { signatures(vault, receipt).await }
    }

    async fn evidence(&self, receipt: &Receipt, origin: Origin<'_>, report: &mut Report) -> Outcome {
        let run = match origin {
            Origin::Bundle(bundle) => bundle.audit().await.map_err(CheckError::reading(Code::Evidence))?,
            _ => Some(self.audit_stored(receipt).await?),
        };
        let Some(run) = run else {
            if self.is_deep() {
                let fault = Error::invalid("a redacted bundle has no outputs to check deeply or to judge again");
                return Err(fault.with_hint("an ordinary verification still checks its scores and coverage").into());
            }
            report.redacted = true;
            report.shows("every case and rep has a score, and the scores give the stated mean");
            report.leaves_open("what the cases and outputs are, or that the judges give these scores: it is redacted");
            return Ok(());
        };
        let cells = run.summary().cells;
        report.shows(format!("the evidence is whole, and its {cells} cells give every digest and the stated mean"));
        report.shows(what_was_measured(&run));
        let Some(options) = &self.checks.replay else {
            report.leaves_open_without("replay", "that the judges give these outputs these scores");
            return Ok(());
        };
        self.replay(&run, options, origin, report).await
    }

    async fn replay(&self, run: &Run, options: &ReplayOptions, origin: Origin<'_>, report: &mut Report) -> Outcome {
        let replayer = Replayer::new(run, options, &self.checks.expected).await?;
        let execution = match origin {
            Origin::Bundle(bundle) => {
                let scratch = Vault::temporary().await?;
                if replayer.makes_calls() {
                    import_bundle(&scratch, bundle, Some("replayed")).await?;
                }
                Execution { ledger: None, ..replayer.run(&scratch, report).await? }
            }
            _ => replayer.run(self.vault()?, report).await?,
        };
        if let (Some(replicator), Some(replay)) = (&options.replicator, &mut report.replay) {
            let vault = self.vault()?;
            if let Origin::Bundle(bundle) = origin {
                import_bundle(vault, bundle, None).await?;
            }
            replay.replication = Some(replicator.issue(vault, run, execution).await?);
        }
        Ok(())
    }

    async fn audit_stored(&self, receipt: &Receipt) -> Outcome<Run> {
        let vault = self.vault()?;
        let run = Run::behind(&vault.archive, receipt).await.map_err(CheckError::reading(Code::Evidence))?;
        audit(vault, &run).await.map_err(CheckError::reading(Code::Evidence))?;
        Ok(run)
    }

    #[boxed]
    async fn loop_provenance(&self, record: &Value, report: &mut Report) -> Outcome {
        if self.checks.deep || !self.checks.asks_only_for_depth() {
            if let Some(vault) = &self.vault
                && let Some(claim) = crate::workflows::search::claim_behind(vault, record)
                    .await
                    .map_err(CheckError::reading(Code::Evidence))?
            {
                return Box::pin(self.claim(&claim, report)).await;
            }
            let reason = "a loop-provenance record has only its seal to check, and more was asked for";
            return CheckError::refuse(Code::Unsupported, reason);
        }
        report.shows("the loop-provenance record is consistent: its digest matches its contents");
        report.leaves_open("who wrote it, or that its figures are right: anyone can edit a record and rehash it");
        Ok(())
    }

    pub(super) fn is_deep(&self) -> bool {
        self.checks.deep || self.checks.replay.is_some()
    }

    pub(super) fn vault(&self) -> Result<&Vault> {
        self.vault.as_ref().ok_or_else(|| {
            Error::missing("there is no store to look in")
                .with_hint("ask for a bundle, or name a store")
                .with_options(&["store"])
        })
    }
}

/// Names the judges for the reader, since a valid receipt is worthless if its judge passes everything.
fn what_was_measured(run: &Run) -> String {
    let judges = run.evaluator().definitions().map(|(name, definition)| {
        let settings = ["kind", "model", "extract"].map(|key| Some(format!("{key} {}", definition[key].as_str()?)));
        let settings = Vec::from_iter(settings.into_iter().flatten()).join(", ");
        let judge = definition["builtin"].as_str().unwrap_or(name);
        json::clip(&if settings.is_empty() { judge.to_owned() } else { format!("{judge} ({settings})") }, 200)
            .into_owned()
    });
    let zeroed = match run.summary().errors {
        0 => String::new(),
        errors => format!("; errors that count as zero: {errors}"),
    };
    format!("it measures {} with {}{zeroed}", json::clip(run.name(), 200), Vec::from_iter(judges).join(" and "))
}

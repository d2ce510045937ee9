//! Checks what a name or a digest refers to.

use evalvault_cas::Link;

use super::documents::{Document, MAX_DOCUMENT_BYTES};
use super::report::{CheckError, Outcome, Report};
use super::verifier::{Origin, Verifier};
use crate::analysis::compare::{Comparison, decide_again};
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result};
use crate::model::lookup;
use crate::model::run::{Run, audit};
use crate::pure::evidence::Code;
use crate::storage::record::Record;
use crate::storage::reference::locate;
use crate::workflows::catalog;
use crate::workflows::catalog::Item;
use crate::workflows::search::{self, Claim, Decisions, Search};

impl Verifier {
    /// Checks the receipt, record, run, comparison or claim with this name or digest, the latest run of this
    /// candidate, or the latest claim of this search.
    pub async fn stored(&self, reference: &str) -> Result<Report> {
        let mut report = Report::default();
        let outcome = self.stored_item(reference, &mut report).await;
        report.conclude(outcome)
    }

    #[boxed]
    async fn stored_item(&self, reference: &str, report: &mut Report) -> Outcome {
        let vault = self.vault()?;
        // An unknown name is an error. Damaged data behind a known name makes the report invalid.
        let unless_damaged = |error: Error| match error.kind() {
            ErrorKind::Corrupt => CheckError::reading(Code::Evidence)(error),
            _ => CheckError::Failed(error),
        };
        let (name, link) = locate(&vault.store, reference).await.map_err(unless_damaged)?;
        if !link.node {
            if link.bytes > MAX_DOCUMENT_BYTES as u64 {
                return Err(Error::invalid(format!("{name} is too large to be a receipt")).into());
            }
            let text = vault.archive.objects.read(&link.digest).await.map_err(unless_damaged)?;
            return self.document(Document::check(&text), Origin::Store, report).await;
        }
        match catalog::find(vault, reference).await.map_err(unless_damaged)? {
            Item::Comparison(comparison) => self.comparison(&comparison, report).await,
            Item::Claim(claim) => self.claim(&claim, report).await,
            Item::Search(search) => match search::claims(vault, &search).await.map_err(unless_damaged)?.last() {
                Some(claim) => {
                    self.claim(claim, report).await?;
                    let has_gone_on = self.is_deep() && search::has_gone_on(vault, &search, claim).await?;
                    if has_gone_on { self.log(&search, report).await } else { Ok(()) }
                }
                None if self.is_deep() && self.checks.asks_only_for_depth() => {
                    report.leaves_open("that any candidate is better: the search has no decided claim");
                    self.log(&search, report).await
                }
                None => Err(Error::missing(format!("the search {name} has no decided claim"))
                    .with_hint("its log can be checked without one")
                    .with_options(&["deep"])
                    .into()),
            },
            _ => self.run(&lookup::run(vault, reference).await.map_err(unless_damaged)?, report).await,
        }
    }

    pub(super) async fn claim(&self, claim: &Claim, report: &mut Report) -> Outcome {
        self.comparison(claim.comparison(), report).await?;
        if !self.is_deep() {
            report.leaves_open_without("deep", "that the search's log and the runs give the claim");
            return Ok(());
        }
        let decisions = search::audit_claim(self.vault()?, claim).await.map_err(CheckError::reading(Code::Evidence))?;
        report.shows("the search's log has no gap and no test case, and with the runs it gives the provenance record");
        report_decisions(decisions, report);
        report.shows(match claim.winner() {
            Some(winner) => format!("the finalist {} is promoted", winner.short()),
            None => "no finalist is promoted".to_owned(),
        });
        report.leaves_open(match claim.earlier_uses() {
            0 => "that nobody saw the test cases in some other way",
            _ => "that the stated confidence holds: the test split was used before",
        });
        Ok(())
    }

    async fn log(&self, search: &Search, report: &mut Report) -> Outcome {
        let decisions = search::audit_log(self.vault()?, search).await.map_err(CheckError::reading(Code::Evidence))?;
        report.shows("the search's log, as it is now, has no gap and no test case");
        report_decisions(decisions, report);
        Ok(())
    }

    async fn comparison(&self, comparison: &Comparison, report: &mut Report) -> Outcome {
        self.runs(comparison.0.links(), comparison.options().common, report).await?;
        if self.is_deep() {
            decide_again(self.vault()?, comparison).await.map_err(CheckError::reading(Code::Evidence))?;
            report.shows("the runs give the decision that is stored");
        } else {
            report.leaves_open_without("deep", "that the runs give the decision that is stored");
        }
        Ok(())
    }

    /// Applies the same checks to each run that a comparison refers to.
    async fn runs(&self, runs: Vec<Link>, may_be_incomplete: bool, report: &mut Report) -> Outcome {
        if self.checks.replay.as_ref().is_some_and(|replay| replay.replicator.is_some()) {
            return Err(Error::invalid("a replication is of one run, and this record rests on several").into());
        }
        (report.signed, report.independent) = (true, true);
        for link in runs {
            let run =
                Run::load(&self.vault()?.archive, &link.digest).await.map_err(CheckError::reading(Code::Evidence))?;
            let (mut own, name) = (Report::default(), format!("run {}", link.digest.short()));
            let outcome = match run.receipt() {
                None if may_be_incomplete => self.incomplete_run(&run, &mut own).await,
                _ => self.run(&run, &mut own).await,
            };
            report.absorb(&name, own.conclude(outcome)?)?;
        }
        Ok(())
    }

    /// A decision on common cases may rest on a run with missing cells. It has evidence to audit, but no receipt.
    async fn incomplete_run(&self, run: &Run, report: &mut Report) -> Outcome {
        let checks = &self.checks;
        if !checks.trust.is_empty()
            || !checks.signatures.is_empty()
            || checks.require_independent
            || !checks.expected.is_empty()
            || checks.replay.is_some()
        {
            return self.run(run, report).await;
        }
        if self.is_deep() {
            audit(self.vault()?, run).await.map_err(CheckError::reading(Code::Evidence))?;
            report.shows("the evidence is whole, and gives the stated mean");
        }
        report.leaves_open("who stands behind it: it is incomplete, so it has no receipt");
        Ok(())
    }

    async fn run(&self, run: &Run, report: &mut Report) -> Outcome {
        let receipt = run.require_receipt().map_err(CheckError::reading(Code::Incomplete))?;
        self.receipt(receipt, receipt.digest(), Origin::Store, report).await
    }
}

fn report_decisions(decisions: Decisions, report: &mut Report) {
    match decisions {
        Decisions::None => {}
        Decisions::Retaken(steps) => report.shows(format!("all {steps} decisions of the search follow from its log")),
        Decisions::Branched => {
            report.leaves_open("that its decisions follow from its log: several hosts ran it at once")
        }
    }
}

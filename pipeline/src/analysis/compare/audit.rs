//! Verifies a stored decision by recomputing it from its runs.

use super::comparison::Comparison;
use super::outcome::Outcome;
use super::pairing;
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result, json};
use crate::model::run::{Run, audit};
use crate::storage::Vault;
use crate::storage::record::Record;
use crate::storage::renames::renames;

impl Vault {
    /// [Audits](Self::audit) each of the runs, and decides again.
    ///
    /// The error is of the kind `Corrupt` or `Missing` if the evidence does not give the decision that is stored.
    pub async fn audit_comparison(&self, comparison: &Comparison) -> Result<()> {
        audit_comparison(self, comparison).await
    }
}

#[boxed]
pub(crate) async fn audit_comparison(vault: &Vault, comparison: &Comparison) -> Result<()> {
    for run in comparison.0.links() {
        audit(vault, &Run::load(&vault.archive, &run.digest).await?).await?;
    }
    decide_again(vault, comparison).await
}

/// Recomputes the decision from runs that have already been audited, and checks it against the stored one.
pub(crate) async fn decide_again(vault: &Vault, comparison: &Comparison) -> Result<()> {
    let (record, digest) = (&comparison.0, comparison.digest());
    let pairs = record.pairs(&vault.archive).await?;
    let corrupt = |why: String| Error::corrupt(format!("the comparison {digest} {why}"));
    let (found, _) = pairing::outcomes(&pairs, &record.options, record.by_unit || record.options.unit.is_some())
        .await
        .map_err(|error| match error.kind() {
            ErrorKind::Invalid => corrupt(format!("should have been refused: {error}")).with_source(error),
            _ => error,
        })?;
    if found.is_empty() || found.len() != record.outcomes.len() {
        return Err(corrupt("does not have one outcome for each candidate".to_owned()));
    }
    let found = with_stated_names(vault, &record.outcomes, found).await?;
    let mut disagreements = record.outcomes.iter().zip(found).filter_map(|(stated, found)| disagreement(stated, found));
    disagreements.next().map_or(Ok(()), |why| Err(corrupt(why)))
}

/// A run that was compared after a rename is not called what its record says. Accepts each name that it has had.
async fn with_stated_names(vault: &Vault, stated: &[Outcome], mut found: Vec<Outcome>) -> Result<Vec<Outcome>> {
    let renames = renames(vault).await?;
    for (stated, found) in stated.iter().zip(&mut found) {
        let baseline = (&stated.baseline, &mut found.baseline, found.baseline_run);
        for (stated, found, run) in [baseline, (&stated.candidate, &mut found.candidate, found.run)] {
            if stated != found && renames.iter().any(|it| it.name == *stated && it.runs.contains(&run)) {
                found.clone_from(stated);
            }
        }
    }
    Ok(found)
}

fn disagreement(stated: &Outcome, mut found: Outcome) -> Option<String> {
    // The interval's ends use a normal quantile, whose last bits depend on the machine's logarithm. Allow for that.
    let rounding = 1e-9 * (found.decision.high - found.decision.low);
    for (stated, found) in
        [(stated.decision.low, &mut found.decision.low), (stated.decision.high, &mut found.decision.high)]
    {
        if (stated - *found).abs() <= rounding {
            *found = stated;
        }
    }
    let (stated, found) = (json::to_value(stated), json::to_value(&found));
    let mut fields = found.as_object()?.keys().chain(stated.as_object()?.keys());
    let field = fields.find(|field| stated[field] != found[field])?;
    Some(format!(
        "states {field} as {} for {}, but the evidence gives {}",
        stated[field], found["candidate"], found[field]
    ))
}

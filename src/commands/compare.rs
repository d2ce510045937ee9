//! `evalvault compare`.

use evalvault_pipeline::compare::{CompareOptions, Guard};

use crate::args::{ChoiceArgs, RuleArgs, UnitArgs};
use crate::context::Context;
use crate::error::{Answer, Result};
use crate::{ui, views};

/// Decide whether candidates beat a baseline, paired by case
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 only if a candidate is promoted, or a suite is on every task. With --max-drop, every candidate must pass on
every task and slice. The decision is stored, and `evalvault verify --deep` recomputes it from the evidence.

Examples:
  evalvault compare old new
  evalvault compare old 'tuned/*' --threshold 0.02 --guard safety
  evalvault compare main branch --max-drop 0.01    a gate for CI
  evalvault compare old new --by category          each slice too
  evalvault compare 'step8000/*' 'step16000/*'     two suites, task by task")]
pub(crate) struct Args {
    /// The baseline: a run, a candidate's name for its latest run, or a pattern for a suite of tasks
    base: String,

    /// Runs, names, or patterns with * and ?
    #[arg(required = true, value_name = "CANDIDATE")]
    candidates: Vec<String>,

    /// Test for no regression: pass if the mean falls by no more than this
    #[arg(long, value_name = "DROP", allow_negative_numbers = true)]
    #[arg(conflicts_with_all = ["threshold", "statistic", "min_pairs"])]
    max_drop: Option<f64>,

    /// Also test each value of this field of the row or the case, corrected for their number
    #[arg(long, value_name = "PATH")]
    by: Option<String>,

    #[command(flatten)]
    choice: ChoiceArgs,

    /// Block a candidate whose mean on this dimension or judge falls, or falls by more than DROP
    #[arg(long = "guard", value_name = "DIMENSION[=DROP]")]
    guards: Vec<Guard>,

    #[command(flatten)]
    units: UnitArgs,

    /// Use the cases and tasks that both sides have, where otherwise a difference is refused
    #[arg(long)]
    common: bool,

    /// Compare the runs as they are, even if their judges differ
    #[arg(long)]
    allow_different_judges: bool,

    #[command(flatten, next_help_heading = "The promotion rule")]
    rule: RuleArgs,
}

impl Args {
    fn options(&self) -> CompareOptions {
        let mut options = CompareOptions::default();
        (options.guards, options.max_drop) = (self.guards.clone(), self.max_drop);
        options.rule = self.rule.rule();
        (options.by, options.unit) = (self.by.clone(), self.units.unit.clone());
        (options.common, options.allow_different_judges) = (self.common, self.allow_different_judges);
        options
    }
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let vault = context.vault().await?;
    let (judges, note) = (&args.choice.judges, |note: String| ui::note(ui::printable(&note)));
    let comparison = vault.compare_named(&args.base, &args.candidates, judges, &args.options(), note).await?;
    views::print_comparison(&comparison, &vault.compared_runs(&comparison).await?, context)?;
    Ok(comparison.passed().into())
}

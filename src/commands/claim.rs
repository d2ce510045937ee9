//! `evalvault claim`.

use evalvault_pipeline::search::ClaimOutcome;
use serde_json::json;

use crate::args::{CallArgs, ClaimArgs, ReceiptArgs, RuleArgs, surface};
use crate::context::Context;
use crate::error::{Answer, Result};
use crate::{args, ui, views};

/// Compare a search's finalists with a baseline on the test split, which can be used only once
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 only if a finalist is promoted. Running the same command again resumes an interrupted claim, or prints a
decided one. `evalvault verify --deep SEARCH` recomputes the decision from the evidence.

Examples:
  evalvault claim tune --baseline prompt.txt 9c79ed0eea03
  evalvault claim tune --baseline prompt.txt best.txt second.txt --threshold 0.02 --reps 3")]
pub(crate) struct Args {
    /// The search, whose test cases, runner and judges are used
    search: String,

    /// What the finalists have to beat: a file, or the digest of a candidate that `show SEARCH` lists
    #[arg(long, value_name = "SURFACE")]
    baseline: String,

    /// One to three finalists, each a file or a digest like --baseline
    #[arg(value_name = "FINALIST", required = true)]
    finalists: Vec<String>,

    #[command(flatten)]
    rule: RuleArgs,

    #[command(flatten)]
    claim: ClaimArgs,

    #[command(flatten)]
    calls: CallArgs,

    #[command(flatten)]
    receipt: ReceiptArgs,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let vault = context.vault().await?;
    let search = vault.search(&args.search).await?;
    let baseline = surface(&vault, &args.baseline).await?;
    let mut finalists = Vec::new();
    for reference in &args.finalists {
        finalists.push(surface(&vault, reference).await?);
    }
    let mut options = args.claim.options();
    options.rule = args.rule.rule();
    options.receipt = args.receipt.options(vault.store())?;
    let dispatcher = options.dispatcher.insert(args.calls.dispatcher(&vault)).clone();

    let budget = dispatcher.allowance().clone();
    let _signals = ui::stop_on_signal(&budget)?;
    let claimed = vault.claim(&search, &baseline, &finalists, &options).await;
    dispatcher.finish().await?;
    let claimed = claimed?;
    if matches!(claimed, ClaimOutcome::Incomplete(_)) {
        args::report_stop(&budget, "run the same command again")?;
    }
    views::print_claim_outcome(&claimed, json!({}), context)
}

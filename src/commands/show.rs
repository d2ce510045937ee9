//! `evalvault show`.

use evalvault_pipeline::Item;
use evalvault_pipeline::slice::SliceOptions;

use crate::args::{FilterArgs, UnitArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::views;

/// Describe a run, a receipt or a search, list a run's failed cells, or print one case with its output and verdict
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evalvault show outputs             the latest run of the candidate `outputs`
  evalvault show outputs --failed    the cells that scored below 1, or not at all
  evalvault show outputs --by topic  the mean for each topic
  evalvault show outputs q17         the case `q17`: input, target, output, answer and verdict
  evalvault show tune                the search `tune`: its budget, candidates and claims")]
pub(crate) struct Args {
    /// A run, a receipt, a search, a claim, or a candidate for its latest run
    #[arg(value_name = "NAME|DIGEST")]
    reference: String,

    /// The id of a case
    case: Option<String>,

    /// List the cells that scored below 1, or not at all
    #[arg(long, conflicts_with_all = ["case", "case_flag"])]
    failed: bool,

    /// Give the mean for each value of this field of the row or the case
    #[arg(long, value_name = "PATH", conflicts_with_all = ["case", "case_flag", "failed", "log"])]
    by: Option<String>,

    #[command(flatten)]
    cells: FilterArgs,

    /// List at most N; 0 is all [default: 50, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    units: UnitArgs,

    /// The same as CASE, for scripts that prefer a flag
    #[arg(long = "case", value_name = "CASE", conflicts_with = "case", allow_hyphen_values = true)]
    case_flag: Option<String>,

    /// Print the observations of a search, one JSON object a line
    #[arg(long, conflicts_with_all = ["case", "case_flag", "failed", "limit"])]
    log: bool,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let vault = context.vault().await?;
    let case = args.case.or(args.case_flag);
    let mut slices = SliceOptions::default();
    slices.by = args.by;
    slices.unit = args.units.unit;
    slices.filter = args.cells.filter();
    let is_sliced = slices.by.is_some() || slices.unit.is_some() || !slices.filter.is_empty();
    if (is_sliced && (case.is_some() || args.log)) || (args.failed && slices.unit.is_some()) {
        return Err(Error::new("--where is for a run's mean or its failed cells, and --unit for its mean"));
    }
    if let Some(id) = case {
        views::print_case(&vault.run(&args.reference).await?, &id, context).await?;
    } else if args.log {
        views::print_log(&vault.search(&args.reference).await?, &vault, context).await?;
    } else if args.failed {
        let limit = context.limit(args.limit).unwrap_or(usize::MAX);
        views::print_failures(&vault.run(&args.reference).await?, &slices.filter, limit, context).await?;
    } else if is_sliced {
        let run = [vault.run(&args.reference).await?];
        views::print_slices(&run, &slices, context.limit(args.limit), context).await?;
        views::warn_of_doubts(&run);
    } else {
        match vault.find(&args.reference).await? {
            Item::Candidate(candidate) => match vault.latest_run(&candidate).await? {
                Some(run) => views::print_run(&run, &vault, context).await?,
                None => views::print_candidate(&candidate, &vault, context).await?,
            },
            Item::Receipt(receipt) => views::print_receipt(&receipt, context)?,
            Item::Search(search) => views::print_search(&search, &vault, context.limit(args.limit), context).await?,
            Item::Claim(claim) => views::print_claim(&claim, context)?,
            Item::Comparison(comparison) => {
                views::print_comparison(&comparison, &vault.compared_runs(&comparison).await?, context)?
            }
            _ => views::print_run(&vault.run(&args.reference).await?, &vault, context).await?,
        }
    }
    Ok(Answer::Yes)
}

//! `evalvault optimize`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use evalvault_pipeline::Vault;
use evalvault_pipeline::search::{ClaimOutcome, FirstRung, OptimizeOptions, Parents, Proposer};

use crate::args::{self, ClaimArgs, ReceiptArgs, SearchArgs, UnseededRuleArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::{ui, views};

const POLICY: &str = "Search policy";

/// Search for a candidate that beats a baseline, then measure the finalists once on the test split
#[derive(clap::Args)]
#[command(
    mut_args(adapt),
    after_help = "\
Exits 0 only if a finalist is promoted or, with --no-claim, if there is one. The same command resumes an interrupted
search, and a higher limit extends one whose finalists have not been claimed.

Examples:
  evalvault optimize tune --baseline prompt.txt --proposer reflect.toml --cases questions.jsonl \\
    --runner model.toml --judge numeric --max-evaluations 2000 --max-cost 20 -o better.txt
  evalvault optimize fix --baseline tree:solver --proposer agent.toml --cases tasks --runner cmd:./run \\
    --judge exact --max-evaluations 500 --max-proposals 10 --no-claim"
)]
pub(crate) struct Args {
    /// What to improve on: a file, a folder of texts, tree:FOLDER for code, or a digest
    #[arg(long, value_name = "SURFACE")]
    baseline: String,

    /// cmd:COMMAND, or a .toml file of kind cmd, llm, agent, trainer or optimizer. Several take turns
    #[arg(long = "proposer", value_name = "SPEC", required = true)]
    proposers: Vec<String>,

    /// Write the promoted finalist here or, with --no-claim, the best one
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// The limit on requests to the proposers, for the whole search
    #[arg(long, value_name = "N")]
    max_proposals: Option<u64>,

    /// The goal, in words, for the proposer
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    objective: String,

    /// Stop proposing once the search has run this long, such as 90, 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = args::duration)]
    deadline: Option<Duration>,

    /// Stop at the finalists, and leave the test cases unused
    #[arg(long)]
    no_claim: bool,

    #[command(flatten)]
    search: SearchArgs,

    /// Which candidate to improve next: pooled, best, beam:K or sample
    #[arg(long, value_name = "POLICY", default_value = "pooled", help_heading = POLICY)]
    parents: Parents,

    /// The selection units that a new candidate runs first; `all` turns successive halving off
    #[arg(long, value_name = "N", default_value = "auto", help_heading = POLICY)]
    first_rung: FirstRung,

    /// How many candidates to ask for in each request
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = POLICY)]
    children: u32,

    #[command(flatten, next_help_heading = "Claim")]
    claim: ClaimArgs,

    #[command(flatten)]
    rule: UnseededRuleArgs,

    #[command(flatten)]
    receipt: ReceiptArgs,
}

/// Rewords the flags of the shared groups that mean more or less here.
fn adapt(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "pass_k" => flag.hide(true).conflicts_with("max_evaluations"),
        "allow_exec" => flag.hide(true),
        "max_calls" => flag.help("Stop the claim after this many calls, retries included"),
        "max_cost" => flag.help("The limit in dollars on proposing, evaluating and claiming together"),
        "force" => flag.help("Continue even if another host has the search open, or the test cases were used before"),
        _ => flag,
    }
}

impl Args {
    async fn options(&self, proposers: Vec<Proposer>, vault: &Vault) -> Result<OptimizeOptions> {
        let search = &self.search;
        let baseline = args::surface(vault, &self.baseline).await?;
        let first = proposers.first().cloned().ok_or_else(|| Error::new("there is no proposer"))?;
        let mut options = OptimizeOptions::new(baseline, first, search.max_evaluations);
        options.proposers = proposers;
        options.objective = self.objective.clone();
        options.parents = self.parents;
        options.first_rung = self.first_rung;
        options.children = self.children;
        options.max_proposals = self.max_proposals;
        options.deadline = self.deadline;
        options.max_cost_usd = search.calls.max_cost;
        options.max_claim_calls = search.calls.max_calls;
        options.listen = search.listen;
        options.max_body_bytes = search.max_body.as_u64();
        options.scores_only = search.scores_only;
        options.force = self.claim.force;
        options.dispatch = search.calls.options();
        options.dispatch.allowance = Default::default();
        let mut claim = self.claim.options();
        claim.rule = self.rule.rule();
        claim.receipt = self.receipt.options(vault.store())?;
        options.split_by = claim.unit.clone();
        options.claim = (!self.no_claim).then_some(claim);
        Ok(options)
    }
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let mut proposers = Vec::new();
    for spec in &args.proposers {
        proposers.push(Proposer::from_spec(spec).await?);
    }
    let (vault, spec) = args.search.open(context).await?;
    let mut options = args.options(proposers, &vault).await?;
    let status = Arc::new(views::SearchStatus::new());
    let shown = status.clone();
    options.on_progress = Some(Arc::new(move |progress| shown.show(progress)));

    let _signals = ui::stop_on_signal(&options.dispatch.allowance)?;
    let optimized = vault.optimize(&args.search.name, &spec, &options).await;
    status.clear();
    let optimized = optimized?;
    if !matches!(optimized.claim, Some(ClaimOutcome::Decided(_))) {
        args::report_stop(&options.dispatch.allowance, "run the same command again")?;
    }
    let answer = views::print_optimized(&optimized, context)?;
    if let Some(path) = &args.output
        && !optimized.write_winner(&vault, path).await?
    {
        ui::note(format_args!("there is no winner, so {} was not written", path.display()));
    }
    Ok(answer)
}

//! `evalvault pairwise`.

use evalvault_pipeline::import::ImportOptions;
use evalvault_pipeline::judge::Judge;
use evalvault_pipeline::pairwise::{PairResult, PairwiseResults, Rating};
use evalvault_pipeline::run::Run;
use evalvault_pipeline::score::ScoreOptions;
use evalvault_pipeline::{Candidate, Vault};
use serde_json::json;

use super::score::{Scoring, ShardChoice};
use crate::args::{self, CallArgs, ReceiptArgs, UnitArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui::{self, Out, Table};
use crate::views::{self, span};

/// Have a command or a model pick the better of two outputs, in both orders, and rate the candidates
#[derive(clap::Args)]
#[command(
    after_help = r#"A command gets `output: {"a": ..., "b": ...}` and answers with a `score` of 1 for a, 0 for b, or 0.5 for a tie. A model's
.toml file may leave out the rubric, and then gets a default one. Exit status 1 means that some verdicts are lacking.

Examples:
  evalvault pairwise old new --judge model.toml --max-cost 5
  evalvault pairwise 'chat/*' --baseline chat/old --judge 'cmd:python3 prefer.py'"#
)]
pub(crate) struct Args {
    /// Stored candidates, patterns of names with * and ?, or files to import
    #[arg(value_name = "NAME|GLOB|FILE", required = true)]
    operands: Vec<String>,

    /// cmd:COMMAND or a .toml file
    #[arg(long, value_name = "SPEC")]
    judge: String,

    /// Judge each candidate against this one only
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,

    #[command(flatten)]
    units: UnitArgs,

    /// Call no judge; show the cells that are cached and to judge, and the likely cost
    #[arg(long)]
    dry_run: bool,

    /// Do one shard of the calls and store it in the bucket; auto takes the index from Slurm or Kubernetes
    #[arg(long, value_name = "I/N|auto", conflicts_with_all = ["no_cache", "dry_run", "unit"])]
    shard: Option<ShardChoice>,

    /// The number of shards, for --shard auto
    #[arg(long, value_name = "N", requires = "shard")]
    shards: Option<u32>,

    /// Merge what shards have stored, and make no call
    #[arg(long, conflicts_with_all = ["no_cache", "dry_run", "shard"])]
    cached_only: bool,

    #[command(flatten)]
    calls: CallArgs,

    #[command(flatten)]
    receipt: ReceiptArgs,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let shard = args.shard.map(|shard| shard.resolve(args.shards)).transpose()?;
    let mut options = ScoreOptions::new([Judge::pairwise(&args.judge).await?]);
    let has_files = args.operands.iter().any(|operand| args::files::is_file(operand));
    let vault = if has_files { context.vault_for_writing().await? } else { context.vault().await? };
    let vault = if args.dry_run { vault.for_dry_run() } else { vault };
    options.receipt = args.receipt.options(vault.store())?;
    let (candidates, mut baseline) = (candidates(&vault, &args.operands).await?, None);
    if let Some(reference) = &args.baseline {
        let only = <[_; 1]>::try_from(self::candidates(&vault, std::slice::from_ref(reference)).await?);
        [baseline] = only.map_err(|_| Error::new("--baseline takes one candidate"))?.map(Some);
    }
    let matchups = vault.matchups(&candidates, baseline.as_ref()).await?;
    if let Some(unit) = &args.units.unit {
        for pair in matchups.candidates() {
            vault.check_field(pair, None, unit).await?;
        }
    }
    if args.dry_run {
        views::print_plans(&vault.plan_score(matchups.candidates(), &options).await?, context)?;
        return Ok(Answer::Yes);
    }
    let dispatcher = args.calls.dispatcher(&vault);
    let mut scoring = Scoring::new(vault, matchups.candidates().to_vec(), options, dispatcher.clone());
    scoring.cached_only = args.cached_only;
    if let Some(shard) = shard {
        return scoring.run_shard(shard, context).await;
    }
    let _signals = ui::stop_on_signal(dispatcher.allowance())?;
    let runs = scoring.runs().await;
    dispatcher.clone().finish().await?;
    let runs = runs?;
    let results = matchups.results(&runs, args.units.unit.as_deref()).await?;
    print(&results, &runs, context)?;
    views::explain_gaps(&runs).await?;
    args::report_stop(dispatcher.allowance(), "run the same command again")?;
    Ok(Answer::from(runs.len() == matchups.candidates().len() && results.pairs.iter().all(|pair| pair.unjudged == 0)))
}

/// The candidates in the order of `operands`, which decides who is `a` in each pair.
async fn candidates(vault: &Vault, operands: &[String]) -> Result<Vec<Candidate>> {
    for operand in operands {
        args::check_unambiguous(vault, operand).await?;
    }
    let mut candidates = Vec::new();
    // Neighbouring files are imported together, so that two with the same name in different folders stay apart.
    for alike in operands.chunk_by(|a, b| args::files::is_file(a) && args::files::is_file(b)) {
        let files: Vec<_> = alike.iter().filter_map(|operand| args::as_input(operand)).collect();
        if files.is_empty() {
            candidates.extend(vault.select(&alike[0]).await?);
        } else {
            let (imported, report) = vault.import(files, &ImportOptions::default()).await?;
            args::report_import(&report);
            candidates.extend(imported);
        }
    }
    Ok(candidates)
}

fn print(results: &PairwiseResults, runs: &[Run], context: &mut Context) -> Result<()> {
    for PairResult { a, b, left_out, .. } in results.pairs.iter().filter(|pair| pair.left_out > 0) {
        ui::warning(format_args!(
            "{a} vs {b} leaves out {} in which an output is lacking",
            ui::count(*left_out, "case")
        ));
    }
    if !context.json {
        return describe(results, runs, &mut context.out);
    }
    for (pair, run) in results.pairs.iter().zip(runs) {
        let (execution, cost) = (run.execution(), run.execution().spend.cost());
        let calls = json!({ "judged": execution.judged, "cached": execution.cached, "cost": cost });
        context.out.json(&ui::merge_objects([json!(pair), calls]))?;
    }
    results.ratings.iter().try_for_each(|rating| context.out.json(rating))
}

fn describe(PairwiseResults { pairs, ratings, .. }: &PairwiseResults, runs: &[Run], out: &mut Out) -> Result<()> {
    let rates = [">a wins", "95% interval", ">cases", ">consistent", ">first won", ">longer won"];
    let mut table = Table::new(["a", "b"].into_iter().chain(rates).chain([">calls", ">cost", "run"]));
    for (pair, run) in pairs.iter().zip(runs) {
        let mut row = vec![pair.a.clone(), pair.b.clone(), ui::number(pair.win_rate), span(pair.low, pair.high)];
        row.push(pair.cases.to_string());
        row.extend([pair.consistency, pair.first_position_rate, pair.longer_output_rate].map(ui::number));
        let spend = &run.execution().spend;
        table.row(row.into_iter().chain([spend.calls.to_string(), views::spent(spend), run.digest().short()]));
    }
    out.table(table)?;
    if ratings.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(["candidate", ">rating", "95% interval"]);
    for Rating { candidate, rating, low, high, .. } in ratings {
        table.row([candidate.clone(), format!("{rating:+.4}"), span(*low, *high)]);
    }
    out.line("")?;
    out.table(table)?;
    out.line("\nRatings are Bradley-Terry strengths, in log-odds: a lead of 1 wins 73% of the time.")?;
    if ratings.iter().any(|rating| rating.regularized) {
        out.line(
            "Some candidates never lost or never won, so one tie was added to each pair to keep the ratings finite.",
        )?;
    }
    Ok(())
}

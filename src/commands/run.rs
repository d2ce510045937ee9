//! `evalvault run`.

use std::num::NonZero;

use clap::builder::Resettable::Reset;
use evalvault_pipeline::generate::{GenerateOptions, Runner};
use evalvault_pipeline::split::Split;

use crate::args::{self, CallArgs, CasesArgs, JudgingArgs, ReceiptArgs};
use crate::context::Context;
use crate::error::{Answer, Result};
use crate::{ui, views};

/// Generate outputs from prompts or code, archive them, and judge them as they come
#[derive(clap::Args)]
#[command(mut_arg("judges", |judges| judges.required_unless_present(Reset)), after_help = "\
Examples:
  evalvault run prompt.txt --cases questions.jsonl --runner model.toml --judge numeric --reps 4
  evalvault run tree:agent --cases tasks.jsonl --runner 'cmd:python3 drive.py' --judge tests.toml --max-cost 20
  evalvault run tree:agent --cases tasks.jsonl --runner 'cmd:python3 drive.py' --judge tests.toml --resume

Exit status 1 means that some cell has no output or no score.")]
pub(crate) struct Args {
    /// A prompt, a folder or JSON file of components, tree:FOLDER for code, or the name or digest of a stored one
    #[arg(value_name = "SURFACE", required = true)]
    surfaces: Vec<String>,

    /// cmd:COMMAND, or a .toml file that defines a command or a model
    #[arg(long, value_name = "SPEC")]
    runner: String,

    /// Run only the cases of this split: train, selection or test
    #[arg(long)]
    split: Option<Split>,

    /// Run only a sample of N cases, chosen by --seed
    #[arg(long, visible_alias = "sample", value_name = "N")]
    limit: Option<NonZero<u64>>,

    /// How many outputs to generate for each case
    #[arg(long, value_name = "N", default_value_t = 1)]
    reps: u32,

    /// Name the candidate; with several, start each name with NAME/ [default: the surface's stem]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// Continue the last execution of this command, and generate only what is missing or failed
    #[arg(long)]
    resume: bool,

    /// Give no receipt, and exit 1, if a run raises a check
    #[arg(long, requires = "scored")]
    strict: bool,

    /// Call nothing; show what is left to do and what it would cost
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    cases: CasesArgs,

    #[command(flatten)]
    judging: JudgingArgs,

    #[command(flatten)]
    calls: CallArgs,

    #[command(flatten)]
    receipt: ReceiptArgs,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let (runner, score) = (Runner::from_spec(&args.runner).await?, args.judging.options().await?);
    let vault = context.vault_for_writing().await?;
    let vault = if args.dry_run { vault.for_dry_run() } else { vault };
    let mut cases = args.cases.load(&vault, args.judging.task()).await?;
    if let Some(split) = args.split {
        cases = vault.narrow_cases(&cases, split).await?;
    }
    if let Some(count) = args.limit {
        cases = vault.sample_cases(&cases, count, score.seed).await?;
    }
    let (mut options, dispatcher) = (GenerateOptions::new(runner, cases), args.calls.dispatcher(&vault));
    (options.reps, options.resume, options.score) = (args.reps, args.resume, score);
    options.score.receipt = args.receipt.options(vault.store())?;
    options.score.receipt.strict = args.strict;
    options.score.dispatcher = Some(dispatcher.clone());
    let surfaces = vault.entrants(&args.surfaces, args.name.as_deref()).await?;
    if args.dry_run {
        views::print_plans(&vault.plan_generate(&surfaces, &options).await?, context)?;
        return Ok(Answer::Yes);
    }

    let budget = dispatcher.allowance().clone();
    let _signals = ui::stop_on_signal(&budget)?;
    let generated = vault.generate(&surfaces, &options).await;
    dispatcher.finish().await?;
    let generated = generated?;
    views::print_generated(&generated, context).await?;
    let summaries = || generated.iter().filter_map(|it| it.run.as_ref()).map(|run| run.summary());
    if generated.iter().any(|it| it.missing > 0) || summaries().any(|summary| summary.missing > 0) {
        args::report_stop(&budget, "run the same command with --resume")?;
    }
    Ok(Answer::from(generated.iter().all(|it| match &it.run {
        Some(run) => run.receipt().is_some(),
        None => it.errors + it.missing == 0,
    })))
}

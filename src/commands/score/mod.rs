//! `evalvault score`.

mod follow;
mod scoring;
mod shard;
mod submit;

use std::num::NonZero;
use std::time::Duration;

use evalvault_pipeline::cluster::Shard;
use evalvault_pipeline::dispatch::{CacheUse, Dispatcher};
use evalvault_pipeline::gather::GatherOptions;
use evalvault_pipeline::judge::Judge;
use evalvault_pipeline::score::ScoreOptions;
use evalvault_pipeline::split::Split;
use evalvault_pipeline::{Candidate, Vault};

pub(super) use self::scoring::Scoring;
pub(super) use self::shard::ShardChoice;

use self::submit::SubmitArgs;
use crate::args::{self, CALLS_HEADING, CallArgs, ImportArgs, JudgingArgs, ReceiptArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::{ui, views};

const RESULTS: &str = "Subsets, slices and gates";
const MANY_HOSTS: &str = "Many hosts";

/// Judge outputs, print their scores and issue receipts. Files are archived first
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  evalvault score outputs.jsonl --judge numeric
  evalvault score outputs.jsonl --task mmlu-pro --strict
  evalvault score outputs --judge exact --extract 'Answer: (.*)'
  evalvault score 'nightly/*' --cases questions.jsonl --judge f1 --min-mean 0.8
  evalvault score outputs --judge 'cmd:python3 judge.py' --jobs 16 --max-cost 5
  evalvault score 'nightly/*' --judge rubric.toml --on slurm --shards 16 --wait
  evalvault score 'nightly/*' --judge rubric.toml --follow

Exit status 1 means that a run has no receipt (it is incomplete, or raised a check under --strict), or is below --min-mean."#)]
#[command(group = clap::ArgGroup::new("divided").args(["shard", "on"]))]
pub(crate) struct Args {
    /// A file (- is standard input), a folder, a stored candidate, or a pattern of names with * and ?
    #[arg(value_name = "FILE|NAME|GLOB", required = true)]
    operands: Vec<String>,

    #[command(flatten)]
    judging: JudgingArgs,

    #[command(flatten)]
    import: ImportArgs,

    /// Also give the mean for each value of this field of the row or the case
    #[arg(long, value_name = "PATH", conflicts_with_all = ["dry_run", "shard", "follow"], help_heading = RESULTS)]
    by: Option<String>,

    /// Give no receipt, and exit 1, if a run raises a check
    #[arg(long, help_heading = RESULTS)]
    strict: bool,

    /// Exit 1 if a candidate's mean is below this
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = args::finite, help_heading = RESULTS)]
    min_mean: Option<f64>,

    /// Score only a sample of N cases, chosen by --seed
    #[arg(long, visible_alias = "sample", value_name = "N", conflicts_with = "follow", help_heading = RESULTS)]
    limit: Option<NonZero<u64>>,

    /// Score only the cases of this split: train, selection or test
    #[arg(long, help_heading = RESULTS)]
    split: Option<Split>,

    /// Score only the ids that both the outputs and the cases have
    #[arg(long, conflicts_with = "follow", help_heading = RESULTS)]
    common: bool,

    #[command(flatten)]
    calls: CallArgs,

    /// Call no judge; show the cells that are cached, to judge and blocked, and the likely cost
    #[arg(long, help_heading = CALLS_HEADING)]
    dry_run: bool,

    /// Ask commands and models again, and replace their cached verdicts on every host
    #[arg(long, value_name = "WHICH", conflicts_with_all = ["no_cache", "divided", "cached_only", "follow"])]
    #[arg(help_heading = CALLS_HEADING)]
    rejudge: Option<Rejudge>,

    #[command(flatten)]
    receipt: ReceiptArgs,

    /// Do one shard of the work and store it in the bucket; auto takes the index from Slurm or Kubernetes
    #[arg(long, value_name = "I/N|auto", help_heading = MANY_HOSTS, conflicts_with_all = ["no_cache", "dry_run", "min_mean"])]
    shard: Option<ShardChoice>,

    /// The number of shards, for --on and --shard auto
    #[arg(long, value_name = "N", help_heading = MANY_HOSTS, requires = "divided")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    shards: Option<u32>,

    /// Merge what shards have stored: call no command or model, and count each gap as missing
    #[arg(long, visible_alias = "merge", help_heading = MANY_HOSTS, conflicts_with_all = ["no_cache", "dry_run"])]
    cached_only: bool,

    /// Keep running, and score each candidate that any host archives under a matching name
    #[arg(long, help_heading = MANY_HOSTS)]
    #[arg(conflicts_with_all = ["shard", "cached_only", "no_cache", "dry_run", "min_mean", "name", "surface"])]
    pub(super) follow: bool,

    /// How often --follow checks for new candidates
    #[arg(long, value_name = "TIME", help_heading = MANY_HOSTS, requires = "follow")]
    #[arg(default_value = "2", value_parser = args::time_limit)]
    poll: Duration,

    #[command(flatten)]
    submit: SubmitArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rejudge {
    /// Every verdict
    All,
    /// The verdicts that score below 1
    Failed,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    args.check()?;
    let shard = args.shard.map(|shard| shard.resolve(args.shards)).transpose()?;
    let (vault, candidates, options) = args.gather(context).await?;
    for (candidate, by) in candidates.iter().filter_map(|candidate| Some((candidate, args.by.as_deref()?))) {
        vault.check_field(candidate, options.cases.as_ref(), by).await?;
    }
    let mut calls = args.calls.options();
    calls.cache = match args.rejudge {
        Some(Rejudge::All) => CacheUse::RejudgeAll,
        Some(Rejudge::Failed) => CacheUse::RejudgeFailed,
        None => calls.cache,
    };
    let dispatcher = Dispatcher::new(&vault, calls);
    let mut scoring = Scoring::new(vault, candidates, options, dispatcher);
    (scoring.min_mean, scoring.cached_only) = (args.min_mean, args.cached_only);
    scoring.by.clone_from(&args.by);
    if args.rejudge.is_some() {
        scoring.how_to_resume =
            "use --rejudge again, which starts over, or leave it out to keep the other cached verdicts";
    }
    match (shard, args.shards) {
        (Some(shard), _) => scoring.run_shard(shard, context).await,
        (None, Some(shards)) => scoring.submit(&args.submit, shards, args.calls.options(), context).await,
        _ if args.follow => scoring.follow(&args.operands, args.split, args.poll, context).await,
        _ if args.dry_run => {
            views::print_plans(&scoring.vault.plan_score(&scoring.candidates, &scoring.options).await?, context)?;
            ui::note("this was a dry run: no name and no run has changed");
            Ok(Answer::Yes)
        }
        _ => scoring.run_here(context).await,
    }
}

impl Args {
    /// Checks the combinations of flags that clap cannot, before anything is stored.
    fn check(&self) -> Result<()> {
        if let Some(file) = self.operands.iter().find(|operand| self.follow && args::files::is_file(operand)) {
            return Err(Error::new(format!("--follow takes names and patterns of names, and {file} is a file"))
                .with_hint("put a pattern in quotes, so that the shell leaves it alone"));
        }
        if (self.min_mean.is_some() || self.receipt.sign.is_some()) && self.submit.leaves_runs_elsewhere() {
            return Err(Error::new("--min-mean and --sign need the runs, which only --on slurm --wait brings back")
                .with_hint("give them to `score --cached-only` once the job has ended"));
        }
        if self.by.is_some() && self.submit.leaves_runs_elsewhere() {
            return Err(Error::new("--by needs the runs").with_hint("give it to `show` once the job has ended"));
        }
        self.submit.options().map(drop)
    }

    /// Imports the files and resolves the names. With `--follow` it returns no candidates, since those arrive later.
    async fn gather(&self, context: &mut Context) -> Result<(Vault, Vec<Candidate>, ScoreOptions)> {
        let mut options = self.judging.options().await?;
        if self.rejudge.is_some() && !options.judges.iter().any(Judge::is_paid) {
            return Err(Error::new("--rejudge replaces cached verdicts, and built-in judges have none")
                .with_hint("leave it out: they judge every cell each time"));
        }
        let (mut files, mut references) = (Vec::new(), Vec::new());
        let operands = if self.follow { &[] } else { self.operands.as_slice() };
        for operand in operands {
            match args::as_input(operand) {
                Some(file) => files.push(file),
                None => references.push(operand.as_str()),
            }
        }
        if let ([], [reference, ..]) = (files.as_slice(), references.as_slice()) {
            context.vault().await.map_err(|error| error.at(format_args!("there is no file {reference}")))?;
        }
        if (files.is_empty() || !references.is_empty()) && self.import.selects_rows() {
            return Err(Error::new("--where selects rows of a file, and a stored candidate is scored whole")
                .with_hint("give the file; `evalvault show NAME` has its digest, for `evalvault get`"));
        }
        if files.is_empty() && self.import.maps_outputs() {
            ui::warning("a stored candidate keeps the fields that it was imported with; the field flags do nothing");
        }
        let vault = context.vault_for_writing().await?;
        let vault = if self.dry_run { vault.for_dry_run() } else { vault };
        for operand in operands {
            args::check_unambiguous(&vault, operand).await?;
        }
        options.receipt = self.receipt.options(vault.store())?;
        options.receipt.strict = self.strict;
        let mut gather = GatherOptions::default();
        gather.import = self.import.options(&vault, self.judging.task()).await?;
        // A follower finds and narrows each candidate as it arrives.
        if self.follow {
            options.cases = gather.import.cases;
            return Ok((vault, Vec::new(), options));
        }
        (gather.common, gather.split, gather.limit) = (self.common, self.split, self.limit);
        gather.name_at_once = !self.dry_run && operands.iter().any(|operand| operand == "-");
        gather.score_early = !self.dry_run && !self.cached_only && self.shard.is_none() && self.shards.is_none();
        let mut stored = Vec::new();
        for reference in references {
            stored.extend(vault.select(reference).await?);
        }
        let (candidates, report) = vault.gather(files, stored, &gather, &mut options).await?;
        args::report_import(&report);
        Ok((vault, candidates, options))
    }
}

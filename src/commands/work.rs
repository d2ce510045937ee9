//! `evalvault work`.

use std::path::PathBuf;

use evalvault_cas::{Digest, RemoteOptions};
use evalvault_pipeline::dispatch::{DispatchOptions, Dispatcher};
use evalvault_pipeline::signing::SigningKey;

use super::score::{Scoring, ShardChoice};
use crate::args::{BucketArgs, DiskBudget, disk_budget, finite};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui;

/// Run one task of a job that `score --on` has stored. This executes the job's judges
#[derive(clap::Args)]
#[command(mut_group("BucketArgs", |flags| flags.requires("remote")), after_help = "\
Examples:
  evalvault work sha256:... --shard auto --remote s3://evals/team    what a scheduler runs
  evalvault work sha256:... --merge                                  issue the job's receipts here")]
pub(crate) struct Args {
    /// The job's full digest. A name or a prefix is refused, because it could later refer to another job
    #[arg(value_name = "DIGEST")]
    job: Digest,

    /// Judge this part of the job; auto takes the index from Slurm or Kubernetes
    #[arg(long, value_name = "I/N|auto", required_unless_present = "merge")]
    shard: Option<ShardChoice>,

    /// Turn the verdicts that the shards have stored into runs and receipts
    #[arg(long, alias = "cached-only", conflicts_with = "shard")]
    merge: bool,

    /// After the shard, also merge if every shard has now succeeded
    #[arg(long, conflicts_with = "merge")]
    then_merge: bool,

    /// Sign the merge's receipts with this key [default: EVALVAULT_SIGNING_KEY, else `signing_key` in config.toml]
    #[arg(long, value_name = "PATH", conflicts_with = "shard")]
    sign: Option<PathBuf>,

    /// Exit 1 if the merge finds a candidate's mean below this
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = finite, conflicts_with = "shard")]
    min_mean: Option<f64>,

    /// Use this bucket through a temporary store under $TMPDIR, instead of the usual store
    #[arg(long, value_name = "URL")]
    remote: Option<String>,

    #[command(flatten)]
    bucket: BucketArgs,

    /// The most disk that objects may take in the new store
    #[arg(long, value_name = "SIZE", default_value = "none", value_parser = disk_budget, requires = "remote")]
    budget: DiskBudget,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    if let Some(url) = &args.remote {
        let remote = RemoteOptions::new(args.bucket.location(url)?).with_namespace(&args.bucket.namespace);
        context.use_temporary_store(remote.with_budget(args.budget.0)).await?;
    }
    let vault = context.vault().await?;
    let job = vault.job(&args.job).await.map_err(|error| Error::from(error).at("cannot read the job"))?;
    let shard = args.shard.map(|shard| shard.resolve(Some(job.shards()))).transpose()?;
    let (candidates, mut options) = futures::try_join!(job.candidates(), job.options())?;
    if let Some(shard) = shard {
        let scoring = Scoring::new(vault.clone(), candidates.clone(), options.clone(), job.dispatcher(shard).await?);
        let answer = scoring.run_shard(shard, context).await?;
        if !(args.then_merge && matches!(answer, Answer::Yes) && job.finish_shard(shard).await?) {
            return Ok(answer);
        }
        ui::note("every shard has succeeded, so this task merges");
    }
    options.receipt.key = SigningKey::configured(args.sign.as_deref(), Some(vault.store()))?;
    let dispatcher = Dispatcher::new(&vault, DispatchOptions::default());
    let mut scoring = Scoring::new(vault.clone(), candidates, options, dispatcher);
    (scoring.min_mean, scoring.cached_only) = (args.min_mean, true);
    let runs = scoring.runs().await?;
    job.conclude(&runs).await?;
    vault.store().deliver().await?;
    let answer = scoring.report(&runs, context).await?;
    // A scheduler repeats a task that fails, and merging again would not give a run the receipt that it lacks.
    Ok(if args.then_merge { Answer::Yes } else { answer })
}

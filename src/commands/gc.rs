//! `evalvault gc`.

use std::time::Duration;

use evalvault_cas::GcOptions;
use serde_json::json;

use crate::args;
use crate::context::Context;
use crate::error::{Answer, Result};
use crate::ui;

/// Free the space of what was forgotten, and of what failed commands left behind
#[derive(clap::Args)]
#[command(after_help = "\
It keeps names and their logs, runs, cached verdicts and everything stored with `put`, until you `forget` them.
With --remote, one run marks forgotten objects in the bucket, and a run after the grace period deletes them.

Examples:
  evalvault gc --dry-run
  evalvault gc --remote
  evalvault gc --remote --grace 0    only when no other host is writing")]
pub(crate) struct Args {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,

    /// Also delete from the bucket what has been forgotten
    #[arg(long)]
    remote: bool,

    /// How long a marked object stays in the bucket, such as 36h or 7d; 0 deletes at once [default: 1d]
    #[arg(long, value_name = "TIME", requires = "remote", value_parser = args::grace_period)]
    grace: Option<Duration>,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let options = args.grace.into_iter().fold(GcOptions::default(), GcOptions::grace);
    let report = context.vault().await?.gc(options.dry_run(args.dry_run).remote(args.remote)).await?;
    let (removed, deleted) = if args.dry_run { ("would remove", "would delete") } else { ("removed", "deleted") };
    let (objects, leftovers) = (ui::count(report.objects, "object"), ui::count(report.leftovers, "leftover file"));
    let mut line = format!("{removed} {objects} ({}) and {leftovers}", ui::size(report.bytes));
    let mut json = json!({
        "objects": report.objects, "bytes": report.bytes, "leftovers": report.leftovers, "dryRun": args.dry_run,
    });
    if args.remote {
        let (objects, bytes) = (ui::count(report.remote_objects, "object"), ui::size(report.remote_bytes));
        line.push_str(&format!("; {deleted} {objects} ({bytes}) from the bucket"));
        let remote = json!({
            "remoteObjects": report.remote_objects, "remoteBytes": report.remote_bytes, "remoteWaiting": report.remote_waiting,
        });
        json = ui::merge_objects([json, remote]);
    }
    context.print(line, json)?;
    if report.remote_waiting > 0 {
        context.out.flush()?;
        let waiting = ui::count(report.remote_waiting, "forgotten object");
        ui::note(format_args!(
            "the bucket still has {waiting}; run `evalvault gc --remote` again after the grace period"
        ));
    }
    Ok(Answer::Yes)
}

//! `evalvault import`.

use std::fs::File;
use std::path::Path;

use evalvault_pipeline::bundle::{self, Bundle};
use evalvault_pipeline::import::Input;
use evalvault_pipeline::task::Task;
use serde_json::json;

use crate::args::{self, ImportArgs};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui::{self, Table};

/// Archive files of outputs as candidates, to score them later
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evalvault import outputs.jsonl
  evalvault import log.json --rows samples --output response.text --as nightly/small
  evalvault import wide.jsonl --output old=a.text --output new=b.text
  evalvault import questions.jsonl --cases-only --as questions")]
pub(crate) struct Args {
    /// JSONL, JSON, CSV, TSV, Excel, Parquet, Arrow, another tool's log, a data set's folder, a folder with a file or
    /// workspace for each case, or a bundle (- is standard input)
    #[arg(value_name = "FILE", required = true)]
    files: Vec<String>,

    /// Read the fields that this benchmark uses; other flags override them. `evalvault tasks` lists them
    #[arg(long, value_name = "NAME|FILE.toml", value_parser = args::task)]
    task: Option<Task>,

    /// The file holds cases and no outputs. Give its name to --cases later
    #[arg(long, requires = "name", conflicts_with_all = ["cases", "output", "rep", "explode", "surface"])]
    cases_only: bool,

    #[command(flatten)]
    import: ImportArgs,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    if let Some(bundle) = args.files.iter().map(Path::new).find(|file| Bundle::is_at(file)) {
        if args.files.len() > 1 || args.cases_only || args.task.is_some() || args.import.alters_candidates() {
            return Err(Error::new(format!("{} is a bundle, which is imported alone and as it is", bundle.display())));
        }
        return import_bundle(bundle, args.import.name(), context).await.map_err(|error| error.at(bundle.display()));
    }
    let input = |file: &String| args::as_input(file).ok_or_else(|| Error::new(format!("there is no file {file}")));
    let inputs = args.files.iter().map(input).collect::<Result<Vec<_>>>()?;
    if args.cases_only {
        return import_cases(inputs, &args, context).await;
    }
    let vault = context.vault_for_writing().await?;
    let (candidates, report) = vault.import(inputs, &args.import.options(&vault, args.task.as_ref()).await?).await?;
    args::report_import(&report);

    let mut table = Table::new(["candidate", ">cells", ">reps", "digest"]);
    for candidate in &candidates {
        let (name, digest, cells, reps) = (candidate.name(), candidate.digest(), candidate.cells(), candidate.reps());
        if context.json {
            let skipped = report.skipped;
            context.out.json(
                &json!({ "candidate": name, "digest": digest, "cells": cells, "reps": reps, "skipped": skipped }),
            )?;
        }
        table.row([name.to_owned(), cells.to_string(), reps.to_string(), digest.short()]);
    }
    if !context.json {
        context.out.table(table)?;
    }
    Ok(Answer::Yes)
}

async fn import_bundle(path: &Path, name: Option<&str>, context: &mut Context) -> Result<Answer> {
    let file = File::open(path).map_err(|error| Error::io("read it", error))?;
    let bundle = Bundle::open(file, bundle::MAX_EXPANDED_BYTES).await?;
    let run = context.vault_for_writing().await?.import_bundle(&bundle, name).await?;
    let (name, cells, receipt) = (name.unwrap_or(run.name()), run.summary().cells, bundle.receipt().digest());
    let mut table = Table::new(["candidate", ">cells", "run", "receipt"]);
    table.row([name.to_owned(), cells.to_string(), run.digest().short(), receipt.short()]);
    let (digest, run) = (run.candidate(), run.digest());
    let json = json!({ "candidate": name, "digest": digest, "cells": cells, "run": run, "receipt": receipt });
    context.print_table(table, json)?;
    Ok(Answer::Yes)
}

async fn import_cases(inputs: Vec<Input>, args: &Args, context: &mut Context) -> Result<Answer> {
    let [input] = <[Input; 1]>::try_from(inputs).map_err(|_| Error::new("--cases-only takes one file"))?;
    let vault = context.vault_for_writing().await?;
    let options = args.import.options(&vault, args.task.as_ref()).await?;
    let (cases, report) = vault.import_cases(input, &options).await?;
    args::report_import(&report);
    let (name, digest) = (options.name.unwrap_or_default(), cases.digest());
    let json = json!({ "name": name, "digest": digest, "cases": cases.count(), "skipped": report.skipped });
    context.print(format_args!("{name}: {}, {}", ui::count(cases.count(), "case"), digest.short()), json)?;
    Ok(Answer::Yes)
}

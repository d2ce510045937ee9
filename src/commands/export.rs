//! `evalvault export`.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use evalvault_pipeline::agree::SampleOptions;
use evalvault_pipeline::bundle::Contents;
use evalvault_pipeline::run::Run;
use evalvault_pipeline::slice::Filter;
use futures::TryStreamExt;
use futures::stream::BoxStream;

use crate::args::FilterArgs;
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui::Out;
use crate::views;

/// Write out a run's cells with their scores
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evalvault export outputs --failed | jq .id
  evalvault export outputs -o cells.parquet
  evalvault export 3f2a91c0 --format campaign -o campaign.json
  evalvault export outputs --sample 100 -o sheet.csv
  evalvault export outputs --format bundle -o run.zip")]
pub(crate) struct Args {
    /// A run, a receipt, or a candidate for its latest run; with --format otlp, a search
    #[arg(value_name = "RUN")]
    run: String,

    /// Write to this file, which appears only once it is complete [default: standard output]
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    /// What to write [default: by the extension of --output, if that is .csv, .parquet or .zip, or else jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    cells: FilterArgs,

    /// Take only the cells that scored below 1, or not at all
    #[arg(long)]
    failed: bool,

    /// Draw N cells at random, without their verdicts, as a sheet for people to score [format: csv or jsonl]
    #[arg(long, value_name = "N")]
    sample: Option<usize>,

    /// The seed of the sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u32,

    /// Leave the cases, outputs, judges and notes out of the bundle. It still proves the scores and their coverage
    #[arg(long)]
    redact: bool,

    /// Put the imported files in the bundle too. They may hold other candidates' outputs
    #[arg(long, conflicts_with = "redact")]
    with_source: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A line for each cell, with its case, output and verdicts
    Jsonl,
    /// A row for each cell, safe to open in a spreadsheet
    Csv,
    /// The same rows, with types, for data frames
    Parquet,
    /// A campaign result, in the format of @tangle-network/agent-eval
    Campaign,
    /// A zip file with the receipt, its signatures and the evidence, which anyone can verify
    Bundle,
    /// The spans of a search, as one OTLP/JSON document
    Otlp,
}

impl Format {
    fn by_ending(path: &Path, is_sheet: bool) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Ok(Self::Csv),
            Some("parquet" | "pq") => Ok(Self::Parquet),
            Some("zip") => Ok(Self::Bundle),
            Some("xlsx" | "xls" | "ods" | "tsv" | "arrow" | "feather") => {
                Err(Error::new(format!("{} would not be in that format", path.display()))
                    .with_hint("spreadsheets read a .csv file, and data frames a .parquet file"))
            }
            Some("jsonl" | "ndjson" | "json") => Ok(Self::Jsonl),
            _ => Ok(if is_sheet { Self::Csv } else { Self::Jsonl }),
        }
    }
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let is_sheet = args.sample.is_some() && !context.json;
    let format = args.format.map_or_else(|| Format::by_ending(&args.output, is_sheet), Ok)?;
    let contents = match (format, args.redact, args.with_source) {
        (_, false, false) => Contents::Evidence,
        (Format::Bundle, true, _) => Contents::Redacted,
        (Format::Bundle, _, true) => Contents::WithSources,
        _ => return Err(Error::new("--redact and --with-source are for --format bundle")),
    };
    let filter = if args.failed { args.cells.filter().failed() } else { args.cells.filter() };
    if matches!(format, Format::Campaign | Format::Bundle | Format::Otlp)
        && (args.sample.is_some() || !filter.is_empty())
    {
        return Err(Error::new(
            "this format holds a whole run or search, so it takes no --where, --failed or --sample",
        ));
    }
    if matches!(format, Format::Parquet) && args.sample.is_some() {
        return Err(Error::new("a sample is a sheet to fill in, so its format is csv or jsonl"));
    }
    let vault = context.vault().await?;
    if matches!(format, Format::Otlp) {
        let (spans, mut out) = (vault.otlp(&vault.search(&args.run).await?).await?, Out::file(&args.output)?);
        return out.json(&spans).and_then(|()| out.finish()).map(|()| Answer::Yes);
    }
    let run = vault.run(&args.run).await?;
    views::note_subset(&run);
    let mut out = Out::file(&args.output)?;
    if let Some(cells) = args.sample {
        let mut options = SampleOptions::new(cells);
        (options.seed, options.filter) = (args.seed, filter);
        let sample = run.sample(&options).await?;
        match format {
            Format::Csv => out.data(sample.to_csv()?.as_bytes())?,
            _ => sample.rows().iter().try_for_each(|row| out.json(row))?,
        }
        return out.finish().map(|()| Answer::Yes);
    }
    match format {
        Format::Jsonl | Format::Otlp => jsonl(&run, &filter, &mut out).await?,
        Format::Csv => copy(run.csv_where(&filter).await?, &mut out).await?,
        Format::Parquet if out.is_terminal() => {
            return Err(Error::new("Parquet is not text for a terminal").with_hint("name a file with -o cells.parquet"));
        }
        Format::Parquet => copy(run.parquet_where(&filter).await?, &mut out).await?,
        Format::Campaign => copy(run.campaign().await?, &mut out).await?,
        Format::Bundle if out.is_terminal() => {
            return Err(Error::new("a bundle is not text for a terminal").with_hint("name a file with -o run.zip"));
        }
        Format::Bundle => copy(vault.bundle(&run, contents).await?, &mut out).await?,
    }
    out.finish()?;
    Ok(Answer::Yes)
}

async fn jsonl(run: &Run, filter: &Filter, out: &mut Out) -> Result<()> {
    let mut cells = run.cells_where(filter).await?;
    while !out.is_closed()
        && let Some(cell) = cells.next().await?
    {
        out.json(&cell)?;
    }
    Ok(())
}

async fn copy(mut pieces: BoxStream<'_, evalvault_pipeline::Result<Bytes>>, out: &mut Out) -> Result<()> {
    while let Some(piece) = pieces.try_next().await? {
        out.data(&piece)?;
    }
    Ok(())
}

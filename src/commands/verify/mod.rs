//! `evalvault verify`.

mod expected;
mod print;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use evalvault_pipeline::bundle::Bundle;
use evalvault_pipeline::evidence::{Authority, AuthorityKind};
use evalvault_pipeline::signing::{PublicKey, SigningKey, Trust};
use evalvault_pipeline::verify::{ReplayOptions, Replicator, Verifier, VerifyOptions};
use futures::TryStreamExt;

use self::expected::ExpectedArgs;
use self::print::Printer;
use crate::args::{CallArgs, files};
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui;

/// Check receipts, bundles and stored decisions, and say what that establishes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evalvault verify receipt.json                          is it consistent?
  evalvault verify outputs --deep                        does the stored evidence match it?
  evalvault verify run.zip --key team.key.pub --replay   who signed it, and do the judges agree?

Exit status 1 means that something is invalid.")]
pub(crate) struct Args {
    /// A bundle, a receipt file, or a file with one receipt per line (- is standard input); or a stored receipt, run
    /// or comparison, or a candidate for its latest run
    #[arg(value_name = "FILE|DIGEST|NAME", required = true)]
    operands: Vec<String>,

    /// Recompute every digest and the mean from the stored evidence. This is always done for a bundle
    #[arg(long)]
    deep: bool,

    /// Refuse a bundle that expands to more than this [default: 64 GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Trust", display_order = 100)]
    max_bundle_size: Option<ByteSize>,

    #[command(flatten)]
    trust: TrustArgs,

    #[command(flatten)]
    replay: ReplayArgs,

    #[command(flatten)]
    expected: ExpectedArgs,

    #[command(flatten)]
    calls: CallArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Trust")]
struct TrustArgs {
    /// Require a signature by this public key; with several, by any one of them
    #[arg(long = "key", value_name = "PUB")]
    keys: Vec<PathBuf>,

    /// Require a signature by a key that this file allows to claim the receipt's authority
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,

    /// A signature that is neither in the store nor in the bundle; may be repeated
    #[arg(long = "signature", value_name = "FILE")]
    signatures: Vec<PathBuf>,

    /// Refuse a self-report
    #[arg(long)]
    require_independent: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Replay")]
struct ReplayArgs {
    /// Do the checks of --deep, then judge the outputs again with no cache and list each disagreement
    #[arg(long)]
    replay: bool,

    /// Judge only this many outputs, drawn at random
    #[arg(long, value_name = "N", requires = "replay")]
    sample: Option<NonZero<u64>>,

    /// Let the stored judges run their commands and call their services, as you and with your credentials
    #[arg(long, requires = "replay")]
    allow_exec: bool,

    /// If every verdict agrees, store an independent-replication receipt signed with this private key
    #[arg(long, value_name = "PATH", requires = "replay", conflicts_with = "sample")]
    sign: Option<PathBuf>,

    /// The authority of that receipt [default: the key's fingerprint]
    #[arg(long, value_name = "independent-replication:ID", requires = "sign")]
    authority: Option<Authority>,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let mut options = args.trust.checks()?;
    options.deep = args.deep;
    options.replay = args.replay.options(&args.calls)?;
    options.max_bundle_bytes = args.max_bundle_size.map(|size| size.as_u64());
    args.expected.expect(&mut options.expected, context).await?;

    let reference = args.operands.iter().find(|operand| !files::is_file(operand));
    let may_look_up = !options.trust.is_empty() || options.deep || options.replay.is_some();
    let only_bundles = || args.operands.iter().all(|operand| Bundle::is_at(Path::new(operand)));
    let vault = match reference {
        Some(name) => Some(context.vault().await.map_err(|error| error.at(format_args!("there is no file {name}")))?),
        None if args.replay.sign.is_some() => Some(context.vault_for_writing().await?),
        None if may_look_up && !only_bundles() => context.vault_if_any().await?,
        None => None,
    };

    let calling = options.replay.as_ref().filter(|replay| replay.allow_exec || args.expected.has_judges());
    let _signals = calling.map(|replay| ui::stop_on_signal(&replay.calls.allowance)).transpose()?;
    let (verifier, mut all_valid) = (Verifier::new(options, vault), true);
    for operand in &args.operands {
        let mut printer = Printer::new(operand, context);
        verify(operand, &verifier, &mut printer).await?;
        all_valid &= printer.finish()?;
    }
    Ok(all_valid.into())
}

async fn verify(operand: &str, verifier: &Verifier, printer: &mut Printer<'_>) -> Result<()> {
    if !files::is_file(operand) {
        return printer.push(None, verifier.stored(operand).await?);
    }
    let here = |error| Error::from(error).at(operand);
    match open(Path::new(operand))? {
        Opened::Bundle(file) => printer.push(None, verifier.bundle(file).await.map_err(here)?),
        Opened::Text(text) => {
            let mut reports = verifier.documents(text);
            while let Some((line, report)) = reports.try_next().await.map_err(here)? {
                printer.push(Some(line), report)?;
            }
            Ok(())
        }
    }
}

enum Opened {
    Bundle(File),
    Text(Box<dyn Read + Send>),
}

/// Treats any zip file as a bundle. A piped one is saved to a temporary file first, because a zip is read from its end.
fn open(path: &Path) -> Result<Opened> {
    let (mut rest, mut head) = (files::open(path)?, Vec::new());
    rest.by_ref().take(2).read_to_end(&mut head).map_err(files::unreadable(path))?;
    let is_zip = head == b"PK";
    let mut whole = io::Cursor::new(head).chain(rest);
    let file = match is_zip {
        false => return Ok(Opened::Text(Box::new(whole))),
        true if path != "-" && path.is_file() => File::open(path),
        true => {
            tempfile::tempfile().and_then(|mut copy| io::copy(&mut whole, &mut copy).and(copy.rewind()).map(|()| copy))
        }
    };
    file.map(Opened::Bundle).map_err(files::unreadable(path))
}

impl TrustArgs {
    fn checks(&self) -> Result<VerifyOptions> {
        let mut options = VerifyOptions::default();
        options.trust = self.trust.as_deref().map(Trust::load).transpose()?.unwrap_or_default();
        for path in &self.keys {
            options.trust.add_key(PublicKey::load(path)?);
        }
        for path in &self.signatures {
            options.signatures.push((path.display().to_string(), files::read_text(path)?));
        }
        options.require_independent = self.require_independent;
        Ok(options)
    }
}

impl ReplayArgs {
    fn options(&self, calls: &CallArgs) -> Result<Option<ReplayOptions>> {
        let mut options = ReplayOptions::default();
        (options.sample, options.allow_exec) = (self.sample.map(NonZero::get), self.allow_exec);
        options.calls = calls.options();
        if self.authority.as_ref().is_some_and(|authority| authority.kind != AuthorityKind::IndependentReplication) {
            return Err(Error::new("a replay earns no other authority than independent-replication"));
        }
        // A key from the environment or the config would make every replay write a receipt, so only the flag counts.
        if let Some(path) = &self.sign {
            let id = self.authority.as_ref().map(|authority| authority.id.clone());
            options.replicator = Some(Replicator::new(SigningKey::load(path)?, id));
        }
        Ok(self.replay.then_some(options))
    }
}

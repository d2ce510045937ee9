//! The flags that `optimize` shares with `serve` and with `claim`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use bytesize::ByteSize;
use evalvault_pipeline::Vault;
use evalvault_pipeline::compare::Guard;
use evalvault_pipeline::generate::{NamedSurface, Runner};
use evalvault_pipeline::search::{ClaimOptions, SearchSpec};

use super::calls::CallArgs;
use super::import::CasesArgs;
use super::judging::{JudgingArgs, finite};
use crate::context::Context;
use crate::error::{Error, Result};

const SERVER: &str = "Outside optimizers";

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    /// The name of the search, new or to be continued
    #[arg(value_name = "SEARCH")]
    pub(crate) name: String,

    /// cmd:COMMAND, or a .toml file that defines a command or a model
    #[arg(long, value_name = "SPEC")]
    runner: String,

    /// The limit on evaluations for the whole search, including earlier sessions
    #[arg(long, value_name = "N")]
    pub(crate) max_evaluations: u64,

    /// Send no notes or dimensions, for a judge that may hint at the target without quoting it
    #[arg(long)]
    pub(crate) scores_only: bool,

    #[command(flatten)]
    cases: CasesArgs,

    #[command(flatten)]
    judging: JudgingArgs,

    #[command(flatten)]
    pub(crate) calls: CallArgs,

    /// Where an outside optimizer is served: HOST:PORT, or a port on loopback; port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = address, help_heading = SERVER)]
    pub(crate) listen: SocketAddr,

    /// The size limit of its requests
    #[arg(long, value_name = "SIZE", default_value = "1MiB", help_heading = SERVER)]
    pub(crate) max_body: ByteSize,
}

impl SearchArgs {
    /// Reads the runner and the judges, and only then opens the store and loads the cases.
    pub(crate) async fn open(&self, context: &mut Context) -> Result<(Vault, SearchSpec)> {
        let runner = Runner::from_spec(&self.runner).await?;
        let score = self.judging.options().await?;
        let vault = context.vault_for_writing().await?;
        let mut spec = SearchSpec::new(self.cases.load(&vault, self.judging.task()).await?, runner, score.judges);
        spec.on_error = score.on_error;
        spec.seed = score.seed;
        Ok((vault, spec))
    }
}

#[derive(clap::Args)]
pub(crate) struct ClaimArgs {
    /// How many outputs to generate for each test case
    #[arg(long, value_name = "N", default_value_t = 1)]
    reps: u32,

    /// Stop before anything is spent unless the test cases give 80% power for a true gain of this size
    #[arg(long, visible_alias = "lift", value_name = "GAIN", value_parser = finite)]
    min_effect: Option<f64>,

    /// Block a finalist whose mean on this dimension or judge falls, or falls by more than DROP
    #[arg(long = "guard", value_name = "DIMENSION[=DROP]")]
    guards: Vec<Guard>,

    /// Also run the winner with # for each character but spaces, and do not promote it if that keeps half the gain
    #[arg(long)]
    placebo: bool,

    /// Average the cases that share a value of this field first [default: unit]
    #[arg(long, value_name = "PATH")]
    unit: Option<String>,

    /// Continue even if another claim or search has used the test cases. The evidence records this
    #[arg(long)]
    pub(crate) force: bool,

    /// Continue even if the test cases are too few to show a lift. The evidence records this
    #[arg(long)]
    allow_underpowered: bool,

    /// Run the stored runner and judges of a search that was served on another host
    #[arg(long)]
    allow_exec: bool,
}

impl ClaimArgs {
    /// All but the rule and the receipts.
    pub(crate) fn options(&self) -> ClaimOptions {
        let mut options = ClaimOptions::default();
        options.reps = self.reps;
        options.min_effect = self.min_effect;
        options.placebo = self.placebo;
        options.guards = self.guards.clone();
        options.unit = self.unit.clone();
        options.force = self.force;
        options.allow_underpowered = self.allow_underpowered;
        options.allow_exec = self.allow_exec;
        options
    }
}

/// The surface that a path, a name, a digest or `tree:FOLDER` refers to.
pub(crate) async fn surface(vault: &Vault, reference: &str) -> Result<NamedSurface> {
    let surface = vault.entrants(&[reference.to_owned()], None).await?.pop();
    surface.ok_or_else(|| Error::new(format!("{reference} is not a surface")))
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.trim_start_matches(':').parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|| text.to_socket_addrs().ok()?.next()).ok_or("it is HOST:PORT, or a port")
}

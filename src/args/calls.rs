//! The flags that limit calls to commands and models.

use std::num::NonZero;
use std::time::Duration;

use evalvault_pipeline::Vault;
use evalvault_pipeline::cost::{Budget, StopReason};
use evalvault_pipeline::dispatch::{CacheUse, DispatchOptions, Dispatcher};

use crate::error::{Error, Result};
use crate::ui;

pub(crate) const CALLS_HEADING: &str = "Commands and models";

#[derive(clap::Args)]
#[command(next_help_heading = CALLS_HEADING)]
pub(crate) struct CallArgs {
    /// Calls in flight for each judge or runner [default: one for each core; 8 for a model]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,

    /// The time limit for one call to a command or a model, in seconds or such as 10m [default: 300]
    #[arg(long, value_name = "TIME", value_parser = super::time::time_limit)]
    timeout: Option<Duration>,

    /// Stop before the calls could cost more than this many dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,

    /// Stop after this many calls, retries included
    #[arg(long, value_name = "N")]
    pub(crate) max_calls: Option<u64>,

    /// Call the judges even if their verdicts are cached
    #[arg(long)]
    no_cache: bool,

    /// Run exec judges without bubblewrap, so that generated code can reach your files and the network
    #[arg(long)]
    no_sandbox: bool,
}

impl CallArgs {
    pub(crate) fn options(&self) -> DispatchOptions {
        let mut options = DispatchOptions::default();
        options.allowance = Budget::new(self.max_calls, self.max_cost);
        options.cache = if self.no_cache { CacheUse::Afresh } else { CacheUse::Fill };
        (options.jobs, options.timeout) = (self.jobs.and_then(NonZero::new), self.timeout);
        options.no_sandbox = self.no_sandbox;
        options
    }

    pub(crate) fn dispatcher(&self, vault: &Vault) -> Dispatcher {
        Dispatcher::new(vault, self.options())
    }
}

/// If calls stopped early, prints why and how to resume. Returns an error if the cause was a fault and not a limit.
pub(crate) fn report_stop(budget: &Budget, how_to_resume: &str) -> Result<()> {
    match budget.stopped() {
        None => {}
        Some(StopReason::Fault(reason)) => {
            return Err(Error::new(reason).with_hint(format!("mend that, then {how_to_resume}")));
        }
        Some(stop) => ui::note(format_args!("stopped: {stop}. What was paid for is kept; to go on, {how_to_resume}")),
    }
    Ok(())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let dollars = text.trim_start_matches('$').parse().ok().filter(|dollars: &f64| (0.0..=1e9).contains(dollars));
    dollars.ok_or("it is a number of dollars, such as 2.50")
}

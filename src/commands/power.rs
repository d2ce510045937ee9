//! `evalvault power`.

use evalvault_pipeline::stats::{Power, Preflight};
use serde_json::json;

use crate::args::UnitArgs;
use crate::context::Context;
use crate::error::{Answer, Error, Result};
use crate::ui::{self, Table};

/// Show the smallest lift that a baseline's cases can detect, and how many cases a given lift needs
#[derive(clap::Args)]
#[command(after_help = "\
Exits 1 if not even a perfect candidate could show the smallest detectable lift.

Examples:
  evalvault power old
  evalvault power old --threshold 0 --lift 0.03    how many cases detect a lift of 0.03")]
pub(crate) struct Args {
    /// The baseline: a run, or a candidate's name for its latest run
    run: String,

    /// The lift that a candidate must be shown to exceed
    #[arg(long, value_name = "LIFT", default_value_t = Preflight::default().threshold, allow_negative_numbers = true)]
    threshold: f64,

    /// The confidence; it is rounded down to 0.99, 0.95 or 0.9, and counts as 0.8 below those
    #[arg(long, value_name = "LEVEL", default_value_t = Preflight::default().confidence)]
    confidence: f64,

    /// Plan for this many cases [default: as many as the run has]
    #[arg(long, value_name = "N")]
    pairs: Option<u64>,

    /// Give the cases needed for these lifts
    #[arg(
        long = "lift",
        alias = "min-effect",
        value_name = "LIFT,...",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    lifts: Vec<f64>,

    #[command(flatten)]
    units: UnitArgs,
}

pub(crate) async fn run(args: Args, context: &mut Context) -> Result<Answer> {
    let run = context.vault().await?.run(&args.run).await?;
    let mut preflight = Preflight::default();
    (preflight.threshold, preflight.confidence, preflight.pairs) = (args.threshold, args.confidence, args.pairs);
    let power = run.power_by_unit(&preflight, args.units.unit.as_deref()).await?;
    let needs = needs(&power, args.lifts)?;
    if !run.summary().is_complete() {
        ui::warning(format_args!("{} is incomplete; only its scored cells count", ui::printable(run.name())));
    }
    if context.json {
        let mut line = json!(power);
        (line["candidate"], line["run"]) = (run.name().into(), json!(run.digest()));
        line["casesNeeded"] = needs.iter().map(|(lift, cases)| json!({ "lift": lift, "cases": cases })).collect();
        context.out.json(&line)?;
    } else {
        context.out.line(sentences(&ui::printable(run.name()), &power))?;
        let mut table = Table::new([">lift", if power.by_unit { ">units needed" } else { ">cases needed" }]);
        needs.iter().for_each(|&(lift, cases)| table.row([ui::number(Some(lift)), cases.to_string()]));
        context.out.table(table)?;
    }
    Ok((!power.underpowered).into())
}

/// Each lift, with the number of cases needed to detect it.
fn needs(power: &Power, mut lifts: Vec<f64>) -> Result<Vec<(f64, u64)>> {
    let threshold = power.delta_threshold;
    if lifts.is_empty() {
        lifts.extend(power.usual_lifts());
    }
    let too_small = |lift| {
        Error::new(format!("no number of cases shows that a lift of {lift} exceeds a threshold of {threshold}"))
            .with_hint("--threshold 0 asks only that a candidate be better")
    };
    lifts.into_iter().map(|lift| Ok((lift, power.cases_for(lift).ok_or_else(|| too_small(lift))?))).collect()
}

fn sentences(name: &str, power: &Power) -> String {
    let Power { n, sd, mde, baseline_mean, headroom, delta_threshold, .. } = power;
    let mut text = format!(
        "{name} has a mean of {baseline_mean:.4} and a standard deviation of {sd:.4}.\n\
         With {}, the smallest detectable lift is {mde:.4}, for a threshold of {delta_threshold}.\n",
        ui::count(*n, if power.by_unit { "unit" } else { "case" })
    );
    if *n < power.minimum_pairs() {
        text += &format!("That is underpowered: a comparison takes at least {}.\n", power.minimum_pairs());
    } else if power.underpowered {
        text += &format!("That is underpowered: a perfect candidate would gain only {headroom:.4}.\n");
    }
    text
}

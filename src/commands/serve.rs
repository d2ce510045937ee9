//! `evalvault serve`.

use std::path::PathBuf;

use evalvault_pipeline::search::{ProxyModel, ServeOptions, Server};
use serde_json::json;

use crate::args::{self, SearchArgs, TOKEN_VARIABLE};
use crate::context::Context;
use crate::error::{Answer, Result};
use crate::ui::{self, Table};

/// Evaluate an optimizer's candidates over HTTP, within a budget and without the test split
#[derive(clap::Args)]
#[command(
    mut_args(hide_unused),
    after_help = r#"POST /evaluate takes {"candidate": text or {name: text}, "exampleId": id} and answers {"score", "info"}.
GET /examples lists the train and selection cases.
Both need the bearer token, which is EVALVAULT_TOKEN or else is generated and printed.
Ctrl-C closes the server; the same command resumes the search, and counts what it has already spent.

Examples:
  evalvault serve tune --cases questions --runner model.toml --judge numeric --max-evaluations 2000
  evalvault serve tune --cases questions --runner model.toml --judge numeric --max-evaluations 50 --max-cost 2"#
)]
pub(crate) struct Args {
    /// Also answer /v1/chat/completions with the model that this .toml file defines, and count what it costs
    #[arg(long, value_name = "FILE", display_order = 100)]
    model: Option<PathBuf>,

    #[command(flatten)]
    search: SearchArgs,
}

/// Hides and refuses the flags of the shared groups that do not apply to a server.
fn hide_unused(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "max_calls" | "pass_k" => flag.hide(true).conflicts_with("max_evaluations"),
        _ => flag,
    }
}

pub(crate) async fn run(Args { model, search: args }: Args, context: &mut Context) -> Result<Answer> {
    let mut options = ServeOptions::new(args.max_evaluations);
    if let Some(path) = model {
        options.model = Some(ProxyModel::from_file(path).await?);
    }
    let (vault, spec) = args.open(context).await?;
    options.max_cost_usd = args.calls.max_cost;
    options.dispatch = args.calls.options();
    options.listen = args.listen;
    options.max_body_bytes = args.max_body.as_u64();
    options.scores_only = args.scores_only;
    options.token = args::token();
    let budget = options.dispatch.allowance.clone();
    let generated = options.token.is_none();

    let server = vault.serve(&args.name, &spec, options).await?;
    let _signals = ui::stop_on_signal(&budget)?;
    if !server.address().ip().is_loopback() {
        ui::warning("the server speaks plain HTTP: anyone on the network path can read the token and the candidates");
    }
    announce(&server, generated, context)?;
    server.run().await?;
    ui::note(format_args!("closed; `evalvault show {}` lists the candidates", args.name));
    Ok(Answer::Yes)
}

/// Prints the server's address. The token is printed only if it was generated, and not chosen by the user.
fn announce(server: &Server, with_token: bool, context: &mut Context) -> Result<()> {
    let name = server.search().name();
    let summary = server.standings();
    let token = with_token.then(|| server.token());
    let mut table = Table::without_headings();
    table.row(["search", name]);
    table.row(["url", &server.url()]);
    server.model_url().iter().for_each(|url| table.row(["model", url]));
    table.row(["token", token.unwrap_or(TOKEN_VARIABLE)]);
    table.row(["evaluations", &format!("{} of {} used", summary.evaluations, summary.max_evaluations)]);
    let json = json!({
        "search": name, "url": server.url(), "address": server.address(), "token": token,
        "evaluations": summary.evaluations, "maxEvaluations": summary.max_evaluations, "modelUrl": server.model_url(),
    });
    context.print_table(table, json)?;
    context.out.flush()
}

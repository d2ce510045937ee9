//! The `evalvault` command: each verb parses its arguments, calls a library and prints.
//!
//! It is a library only so that the Python package can install the command too. To use evalvault from Rust, depend on
//! `evalvault-pipeline`.
//!
//! The layers, from the bottom: `error`, `ui`, `context`, `args`, `views`, `commands`.

mod args;
mod commands;
mod context;
mod error;
mod ui;
mod views;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;

use crate::commands::Cli;
use crate::context::Context;
use crate::error::{Answer, Error, Result};
#[doc(hidden)]
pub use crate::ui::on_library_warning;

/// Runs a command line, whose first word is the program, and returns its exit status.
///
/// `program` is the file that starts this command again, if that is not the process's executable. Call this once, and
/// then exit: it takes over signals and logging.
#[doc(hidden)]
pub fn main(arguments: impl IntoIterator<Item = OsString>, program: Option<PathBuf>) -> u8 {
    match run(Cli::parse_from(arguments), program) {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(error) => ui::report(error),
    }
}

/// A remedy as a flag or a command.
#[doc(hidden)]
pub fn spell(remedy: &evalvault_cas::Remedy) -> String {
    error::remedy::spell(remedy)
}

/// A library's warning, given the `operation` and `options` fields of its event.
#[doc(hidden)]
pub fn spell_warning(message: &str, operation: Option<&str>, options: &str) -> String {
    error::remedy::warning(message, operation, options)
}

fn run(cli: Cli, program: Option<PathBuf>) -> Result<Answer> {
    if cli.command.is_service() {
        ui::log_as_json()
    } else {
        ui::show_library_warnings()
    }
    let runtime = tokio::runtime::Runtime::new().map_err(|error| Error::io("start threads", error))?;
    let answer = runtime.block_on(async {
        let mut context = Context::new(cli.store, cli.json);
        context.launcher = program;
        let answer = cli.command.run(&mut context).await;
        let finished = context.finish().await;
        ui::end_uploads().await;
        answer.and_then(|answer| finished.map(|()| answer))
    });
    // A thread may still be waiting for standard input, which must not keep a failed command alive.
    runtime.shutdown_background();
    answer
}

//! Notes, warnings and errors, on standard error.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::progress;
use super::text::printable_lines;
use crate::error::{Error, remedy};

/// Whether [`log_as_json`] has been called.
static LOGGING: AtomicBool = AtomicBool::new(false);

pub(crate) fn note(message: impl Display) {
    say("note", message);
}

pub(crate) fn warning(message: impl Display) {
    say("warning", message);
}

pub(crate) fn error(message: impl Display) {
    say("error", message);
}

pub(crate) fn hint(message: impl Display) {
    say("hint", message);
}

/// Prints the error that ended the command, and returns its exit status.
pub(crate) fn report(failure: Error) -> u8 {
    if failure.status != 0 {
        error(failure.message);
        failure.hint.into_iter().for_each(hint);
    }
    failure.status
}

fn say(label: &str, message: impl Display) {
    if LOGGING.load(Relaxed) {
        return match label {
            "error" => tracing::error!("{message}"),
            "warning" => tracing::warn!("{message}"),
            _ => tracing::info!("{message}"),
        };
    }
    let line = format!("{label}: {}\n", printable_lines(&message.to_string()));
    // If standard error is closed, the failure cannot be reported anywhere.
    let _ = progress::suspend(|| std::io::stderr().write_all(line.as_bytes()));
}

/// Prints the warnings of our libraries.
pub(crate) fn show_library_warnings() {
    on_library_warning(|message, operation, options| warning(remedy::warning(message, operation, options)));
}

/// Takes a warning's message, and the operation and the options that would mend it.
type Listener = fn(&str, Option<&str>, &str);

/// Calls `listener` with each warning that our libraries report through `tracing`.
///
/// Events of other crates are dropped, because an HTTP client's can contain credentials.
pub fn on_library_warning(listener: Listener) {
    let ours = Targets::new().with_target("evalvault", Level::WARN);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(Warnings(listener)));
}

/// Writes every message and library event as a line of JSON. Call either this or [`show_library_warnings`].
pub(crate) fn log_as_json() {
    let lines =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(std::io::stderr);
    let ours = Targets::new().with_target("evalvault", Level::INFO);
    let logging = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(lines));
    LOGGING.store(logging.is_ok(), Relaxed);
}

struct Warnings(Listener);

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let field = |name| fields.0.get(name).map(String::as_str);
        if let Some(message) = field("message") {
            self.0(message, field("operation"), field("options").unwrap_or_default());
        }
    }
}

#[derive(Default)]
struct Fields(HashMap<&'static str, String>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.to_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

//! Everything that reaches the terminal. Users' text passes through [`printable`] on its way there.

mod interrupt;
mod messages;
mod out;
pub(crate) mod pending;
mod progress;
mod stages;
mod table;
mod text;

pub(crate) use interrupt::{abort_uploads_on_signal, end_uploads, stop_on_signal};
pub use messages::on_library_warning;
pub(crate) use messages::{error, hint, log_as_json, note, report, show_library_warnings, warning};
pub(crate) use out::{Out, merge_objects};
pub(crate) use progress::{Unit, progress_bar, status_line};
pub(crate) use stages::StageBars;
pub(crate) use table::Table;
pub(crate) use text::{count, excerpt, number, printable, size, time};

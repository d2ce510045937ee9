//! Import: turns files of outputs into candidates.
//!
//! ```text
//! file -> reader -> chunks of raw rows -> mapper (every core) -> sorter (spills to disk) -> assembler -> tables
//!                                                                                               -> feed, for scoring
//! ```

// The inner layers, from the bottom: format, options, report, source, fields, logs and sort, readers, convert, ingest.
//
// A new file format is a variant of `Format`, a file in `readers/`, and an arm in `readers/detect.rs` and
// `readers/reader.rs`. Another tool's JSON log is a variant of `Format`, a file in `logs/` and arms in `logs/preset.rs`.
mod convert;
mod fields;
mod format;
#[cfg(test)]
mod fuzz;
mod ingest;
mod logs;
mod options;
mod readers;
mod report;
mod rows;
mod sort;
mod source;

pub(crate) use convert::NewRows;
pub(crate) use convert::matcher::check_order;
pub use format::Format;
pub(crate) use ingest::StagedImport;
pub use options::{ImportOptions, Mapping, Preferred};
pub use report::Report;
pub(crate) use rows::{is_id_name, read_rows};
pub use source::Input;
pub(crate) use source::naming::Names;

//! Tables: rows of canonical JSONL, sorted by case and rep, cut into segments that are ordinary objects.

mod cursor;
mod format;
mod segments;
mod stream;
mod subset;
mod writer;

pub(crate) use cursor::Cursor;
pub(crate) use format::{Key, SEGMENT_BYTES, Table, TableKind, TableRow, key_cmp};
pub(crate) use stream::{RowSender, row_stream};
pub use subset::Subset;
pub(crate) use writer::TableWriter;

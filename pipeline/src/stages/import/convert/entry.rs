//! What the mapper makes of a chunk of rows.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::base::Result;
use crate::base::json::Path;
use crate::stages::import::fields::Layout;
use crate::stages::import::logs::promptfoo::Column;
use crate::stages::import::report::Place;

/// The rows of one chunk.
#[derive(Default)]
pub(super) struct Mapped {
    pub(super) templates: Vec<u8>,
    /// Where each template is.
    pub(super) cells: Vec<Template>,
    /// The rows that were selected, and those that could not be read.
    pub(super) rows: Vec<(Place, Result<Entry>)>,
    pub(super) counts: Counts,
}

/// What mapping has met, apart from the rows themselves.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) non_finite: u64,
    pub(super) filtered_out: u64,
    /// Why the first row that was filtered out did not match.
    pub(super) first_miss: Option<String>,
    /// The paths to parse or to put in the case that some row had.
    pub(super) found: BTreeSet<String>,
    /// The first row, if there are such paths. An error about one of them lists its fields.
    pub(super) first_row: Option<Value>,
    /// Whether some output was a list, and was exploded.
    pub(super) has_samples: bool,
}

impl Counts {
    pub(super) fn add(&mut self, later: Self) {
        self.non_finite += later.non_finite;
        self.filtered_out += later.filtered_out;
        self.first_miss = self.first_miss.take().or(later.first_miss);
        self.found.extend(later.found);
        self.first_row = self.first_row.take().or(later.first_row);
        self.has_samples |= later.has_samples;
    }

    pub(super) fn mark_found(&mut self, path: &Path) {
        if !self.found.contains(path.as_str()) {
            self.found.insert(path.to_string());
        }
    }
}

pub(super) struct Entry {
    pub(super) id: Option<String>,
    pub(super) rep: Option<i64>,
    pub(super) layout: Arc<Layout>,
    pub(super) has_target: bool,
    /// The text of each field that could be the input, if the row may have to be matched to a case by it.
    pub(super) inputs: Vec<String>,
    /// Which candidate the row belongs to, in a log that has several.
    pub(super) column: Option<Box<Column>>,
    /// Which of [`Mapped::cells`] are this row's.
    pub(super) cells: Range<usize>,
}

/// Where one template is in [`Mapped::templates`].
pub(super) struct Template {
    /// Which of the named outputs it has.
    pub(super) output: u32,
    pub(super) is_later_sample: bool,
    pub(super) range: Range<usize>,
}

//! Cells that are merged down a column, as pandas writes an id that several rows share. A sheet stores their value
//! only in the top row.

use std::collections::BTreeMap;

use calamine::Dimensions;

use super::dialect::Dialect;

#[derive(Default)]
pub(super) struct MergedCells {
    /// The ranges that no row has reached yet. The last starts first.
    ahead: Vec<Dimensions>,
    /// For each column that is inside a range: the range's last row, and its text.
    open: BTreeMap<usize, (u32, String)>,
    /// The columns that could play a role.
    mapped: Vec<usize>,
    /// The row after the last that was filled in.
    next: u32,
}

impl MergedCells {
    /// Takes the ranges that span several rows and start below the header.
    pub(super) fn new(mut ranges: Vec<Dimensions>, dialect: &Dialect) -> Self {
        ranges.retain(|range| range.end.0 > range.start.0 && u64::from(range.start.0) >= dialect.header_line);
        ranges.sort_unstable_by(|a, b| b.cmp(a));
        Self { ahead: ranges, mapped: dialect.mapped.clone(), ..Self::default() }
    }

    /// The next row, if it is data even with no cell of its own: an empty output under a merged id. A row in which
    /// every field is merged is only the lower half of a tall one.
    pub(super) fn continued_row(&self) -> Option<u32> {
        let is_merged = |column| self.open.get(column).is_some_and(|(last, _)| *last >= self.next);
        (self.mapped.iter().any(is_merged) && !self.mapped.iter().all(is_merged)).then_some(self.next)
    }

    /// Fills in the row `number`, counted from 0, and returns how many bytes that added. Rows must come in order.
    pub(super) fn fill(&mut self, number: u32, row: &mut [String]) -> usize {
        self.open.retain(|_, (last, _)| *last >= number);
        self.next = number.saturating_add(1);
        let mut added = 0;
        for (column, (_, text)) in &self.open {
            if let Some(cell) = row.get_mut(*column).filter(|cell| cell.is_empty()) {
                cell.clone_from(text);
                added += text.len();
            }
        }
        while let Some(Dimensions { start, end }) = self.ahead.pop_if(|range| range.start.0 <= number) {
            if let Some(text) = row.get(start.1 as usize).filter(|_| start.0 == number) {
                self.open.insert(start.1 as usize, (end.0, text.clone()));
            }
        }
        added
    }
}

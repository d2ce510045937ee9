//! The rows under a table that are not data: totals, and notes such as "Exported on 3 June".

use super::dialect::Dialect;
use super::records::Record;
use crate::base::json;

/// How a row begins when it sums up the others.
const SUMMARY_WORDS: [&str; 8] = ["total", "totals", "grandtotal", "sum", "average", "avg", "mean", "overall"];

/// More rows than this are data, whatever they look like.
const MAX_ROWS: usize = 10;

/// Holds back rows that look like a footer, until it is clear whether any data follows them.
pub(super) struct Footer<'a> {
    dialect: &'a Dialect,
    /// Each row, with what it looks like.
    held: Vec<(Record, &'static str)>,
    /// The last line of the row before.
    end: u64,
    /// Whether the latest row of data had an empty row above it. `None` before the first.
    is_spaced: Option<bool>,
}

impl<'a> Footer<'a> {
    pub(super) fn new(dialect: &'a Dialect) -> Self {
        Self { dialect, held: Vec::new(), end: dialect.header_line, is_spaced: None }
    }

    /// Takes the next record, which covers `lines` lines, and returns those that are now known to be data.
    pub(super) fn push(&mut self, record: Record, lines: u64) -> impl Iterator<Item = Record> {
        let follows_gap = record.0 > std::mem::replace(&mut self.end, record.0 + lines - 1) + 1;
        let is_set_apart = !self.held.is_empty() || (follows_gap && self.is_spaced == Some(false));
        let look = match &record.1 {
            _ if self.is_spaced.is_none() || self.held.len() == MAX_ROWS => None,
            Ok(cells) if self.is_summary(cells) => Some("a row of totals"),
            Ok(cells) if is_set_apart && self.is_note(cells) => Some("a note under the table"),
            _ => None,
        };
        let (earlier, latest) = match look {
            Some(look) => {
                self.held.push((record, look));
                (Vec::new(), None)
            }
            None => {
                self.is_spaced = Some(follows_gap);
                (std::mem::take(&mut self.held), Some(record))
            }
        };
        earlier.into_iter().map(|(record, _)| record).chain(latest)
    }

    /// A warning for each row of the footer. Call it after the last record.
    pub(super) fn warnings(self) -> impl Iterator<Item = String> {
        self.held.into_iter().map(|((line, _), look)| format!("line {line} looks like {look}, and is left out"))
    }

    /// A real case could be called `mean` too, so the row must also lack a field.
    fn is_summary(&self, cells: &[String]) -> bool {
        let title = cells.iter().find(|cell| json::is_text(cell)).map_or("", |cell| cell.trim_end_matches([':', ' ']));
        SUMMARY_WORDS.iter().any(|word| json::folded(title).eq(word.chars())) && self.lacks_mapped_cell(cells)
    }

    /// A note is several words in the only cell of its row.
    fn is_note(&self, cells: &[String]) -> bool {
        let mut filled = cells.iter().map(|cell| json::trim(cell)).filter(|cell| !cell.is_empty());
        filled.next().is_some_and(|text| text.contains(' ')) && filled.next().is_none() && self.lacks_mapped_cell(cells)
    }

    fn lacks_mapped_cell(&self, cells: &[String]) -> bool {
        self.dialect.mapped.iter().any(|&column| cells.get(column).is_none_or(|cell| !json::is_text(cell)))
    }
}

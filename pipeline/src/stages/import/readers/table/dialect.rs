//! Finds a table's separator and header.

use super::records::Records;
use crate::stages::import::fields::{Role, role};
use crate::stages::import::options::{Mapping, Purpose};

/// In order of preference.
const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many records may come before the header, and how many show the table's width.
pub(super) const SAMPLE_RECORDS: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(super) separator: u8,
    /// The lines above the header are a title.
    pub(super) header_line: u64,
    /// The columns that could play a role.
    pub(crate) mapped: Vec<usize>,
}

/// How much a record looks like the header. Members are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HeaderRank {
    names_output: bool,
    roles: usize,
    is_table_wide: bool,
    /// How many records have the table's width, if that is more than one cell.
    agreeing: usize,
}

impl Dialect {
    /// Reads `head`, the start of a file, with each separator, and takes the record that is most like a header.
    pub(crate) fn of(head: &[u8], separator: Option<u8>, mapping: &Mapping, purpose: Purpose) -> Self {
        let declared = declared_separator(head);
        let separators = separator.or(declared).map_or(SEPARATORS.to_vec(), |only| vec![only]);
        let mut best = (None, Self { separator: separators[0], header_line: 1, mapped: Vec::new() });
        for separator in separators {
            let found = Self::best_header(&sample(head, separator, declared.is_some()), separator, mapping, purpose);
            if found.0 > best.0 {
                best = found;
            }
        }
        best.1
    }

    /// The dialect of a sheet that starts with `records`, and whether its header names what `purpose` needs.
    pub(super) fn of_sheet(records: &[(u64, Vec<String>)], mapping: &Mapping, purpose: Purpose) -> (Self, bool) {
        let (rank, dialect) = Self::best_header(records, b',', mapping, purpose);
        (dialect, rank.is_some_and(|rank| if purpose.has_outputs() { rank.names_output } else { rank.roles > 0 }))
    }

    fn best_header(
        records: &[(u64, Vec<String>)],
        separator: u8,
        mapping: &Mapping,
        purpose: Purpose,
    ) -> (Option<HeaderRank>, Self) {
        let count = |width| records.iter().filter(|(_, cells)| cells.len() == width).count();
        let (agreeing, width) =
            records.iter().map(|(_, cells)| (count(cells.len()), cells.len())).max().unwrap_or_default();
        let mut best = (None, Self { separator, header_line: 1, mapped: Vec::new() });
        for (line, cells) in records {
            let roles = cells.iter().map(|cell| role::role_of(cell, mapping, purpose)).collect::<Vec<_>>();
            let filled = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
            let rank = Some(HeaderRank {
                names_output: roles.contains(&Some(Role::Output)) && (filled > 1 || width == 1),
                roles: Role::ALL.into_iter().filter(|role| roles.contains(&Some(*role))).count(),
                is_table_wide: cells.len() == width && filled > 1,
                agreeing: if width > 1 { agreeing } else { 0 },
            });
            if rank > best.0 {
                let mapped = (0..).zip(roles).filter_map(|(column, role)| role.map(|_| column)).collect();
                best = (rank, Self { separator, header_line: *line, mapped });
            }
            // What follows a clear header is data, even a row of words such as `question` and `answer`.
            if best.0.as_ref().is_some_and(|rank| rank.names_output && rank.roles > 1 && rank.is_table_wide) {
                break;
            }
        }
        best
    }
}

/// The separator that a first line such as `sep=;` gives Excel.
pub(super) fn declared_separator(head: &[u8]) -> Option<u8> {
    let (word, rest) = head.strip_prefix(b"\"").unwrap_or(head).split_at_checked(4)?;
    rest.first().copied().filter(|separator| word.eq_ignore_ascii_case(b"sep=") && separator.is_ascii())
}

fn sample(head: &[u8], separator: u8, is_declared: bool) -> Vec<(u64, Vec<String>)> {
    // A header in another encoding is still the header, and is refused when the table is read.
    let head = String::from_utf8_lossy(head);
    let mut records = Records::new(head.as_bytes(), separator);
    let all = std::iter::from_fn(|| records.next().ok()?).take(SAMPLE_RECORDS);
    all.filter(|(line, _)| !is_declared || *line > 1).filter_map(|(line, cells)| Some((line, cells.ok()?))).collect()
}

//! Turns the records of a table into rows, leaving out titles, repeated headers and footers.

use std::collections::HashSet;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use super::dialect::{self, Dialect};
use super::footer::Footer;
use super::records::{Record, Records};
use crate::base::{Error, Remedy, Result, json};
use crate::stages::import::readers::sink::Sink;
use crate::stages::import::report::Place;

/// How programs that write tables spell "no error".
const NO_ERROR: [&str; 8] = ["0", "false", "none", "null", "nan", "na", "n/a", "-"];

pub(crate) fn read_csv(text: impl Read, dialect: &Dialect, decimal_comma: bool, sink: &mut Sink<'_>) -> Result<()> {
    let (source, mut records) = (sink.source, Records::new(text, dialect.separator));
    let lines_of = |cells: &[String]| 1 + cells.iter().map(|cell| cell.matches('\n').count() as u64).sum::<u64>();
    read_records(|| records.next().map_err(|error| source.unreadable(error)), lines_of, dialect, decimal_comma, sink)
}

/// Reads the records that `next` gives, none of which is blank. `lines_of` says how many lines a record takes.
pub(super) fn read_records(
    mut next: impl FnMut() -> Result<Option<Record>>,
    lines_of: fn(&[String]) -> u64,
    dialect: &Dialect,
    decimal_comma: bool,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let source = sink.source;
    let mut has_title = false;
    let mut table = loop {
        let Some((line, cells)) = next()? else { return Ok(()) };
        if line >= dialect.header_line {
            let table = cells.and_then(|cells| Table::new(cells, dialect, decimal_comma));
            break table.map_err(|fault| fault.at(format_args!("{source}, line {line}")))?;
        }
        has_title |=
            !cells.is_ok_and(|cells| dialect::declared_separator(format!("{},", cells[0]).as_bytes()).is_some());
    };
    if has_title {
        sink.reporter.note(format_args!("the header is on line {}; what is above it is left out", dialect.header_line));
    }
    let mut footer = Footer::new(dialect);
    while let Some(record) = next()? {
        let lines = record.1.as_deref().map_or(1, lines_of);
        for (line, cells) in footer.push(record, lines) {
            let (place, start) = (Place { line, item: 0 }, sink.text().len());
            match cells {
                // Concatenated files repeat the header.
                Ok(cells) if table.is_header(&cells) => {}
                // The rows below would be read into the wrong fields, so this fault cannot be skipped.
                Ok(cells) if table.is_header_in_any_order(&cells) => {
                    return Err(Error::invalid("the header comes again, with its columns in another order")
                        .with_hint("give the tables as separate files")
                        .at(format_args!("{source}, line {line}")));
                }
                cells => match cells.and_then(|cells| table.write_row(cells, line, sink.text())) {
                    Ok(()) => sink.end_row(place, start)?,
                    Err(fault) => sink.bad_row(place, start, fault)?,
                },
            }
        }
    }
    footer.warnings().for_each(|warning| sink.reporter.warn(warning));
    table
        .comma_warning
        .into_iter()
        .for_each(|warning| sink.reporter.warn_with(warning, Remedy::option("decimal_comma")));
    Ok(())
}

struct Table {
    header: Vec<String>,
    /// The header's cells, made distinct.
    keys: Vec<String>,
    /// How many cells a record must have. It may leave out the later ones.
    needed: usize,
    error_column: Option<usize>,
    /// The header has spaces around its separators, so the cells do.
    is_padded: bool,
    separator: u8,
    decimal_comma: bool,
    comma_warning: Option<String>,
}

impl Table {
    fn new(cells: Vec<String>, dialect: &Dialect, decimal_comma: bool) -> Result<Self> {
        let is_padded = cells.len() > 1 && cells.iter().skip(1).all(|cell| cell.starts_with(' '));
        let header: Vec<_> = cells.iter().map(|cell| json::trim(cell).to_owned()).collect();
        let (mut keys, mut taken) = (Vec::new(), HashSet::new());
        for (column, name) in header.iter().enumerate() {
            if !name.is_empty() && taken.insert(name) {
                keys.push(name.clone());
            } else if dialect.mapped.contains(&column) {
                return Err(Error::invalid(format!("two columns are called `{name}`")).with_hint("rename one of them"));
            } else {
                keys.push(format!("column {}", column + 1));
            }
        }
        Ok(Self {
            needed: dialect.mapped.last().map_or(header.len(), |column| column + 1),
            error_column: header.iter().position(|name| name.eq_ignore_ascii_case("error")),
            header,
            keys,
            is_padded,
            separator: dialect.separator,
            decimal_comma,
            comma_warning: None,
        })
    }

    fn is_header(&self, cells: &[String]) -> bool {
        self.could_be_header(cells) && cells.iter().zip(&self.header).all(|(cell, name)| is_name(cell, name))
    }

    fn is_header_in_any_order(&self, cells: &[String]) -> bool {
        self.could_be_header(cells) && self.header.iter().all(|name| cells.iter().any(|cell| is_name(cell, name)))
    }

    fn could_be_header(&self, cells: &[String]) -> bool {
        self.header.len() > 1 && cells.len() == self.header.len()
    }

    fn write_row(&mut self, mut cells: Vec<String>, line: u64, out: &mut Vec<u8>) -> Result<()> {
        let (found, width) = (cells.len(), self.header.len());
        if found < self.needed || cells.iter().skip(width).any(|cell| json::is_text(cell)) {
            let separator = char::from(self.separator).escape_default();
            return Err(Error::invalid(format!("the header has {width} cells, and this row has {found}"))
                .with_hint(format!(
                    "put a cell that holds `{separator}` or a line break in quotes, or leave bad rows out"
                ))
                .with_options(&["skip_bad"]));
        }
        cells.resize(width, String::new());
        for (column, cell) in cells.iter_mut().enumerate() {
            self.tidy(cell, column, line);
        }
        let is_there = |(column, cell): &(usize, &String)| !self.header[*column].is_empty() || !cell.is_empty();
        let members = cells.iter().enumerate().filter(is_there).map(|(column, cell)| (&*self.keys[column], &**cell));
        json::write_object(out, members, json::write_string);
        Ok(())
    }

    fn tidy(&mut self, cell: &mut String, column: usize, line: u64) {
        if self.is_padded {
            *cell = cell.trim_matches(' ').to_owned();
        }
        if Some(column) == self.error_column && NO_ERROR.iter().any(|none| none.eq_ignore_ascii_case(cell.trim())) {
            cell.clear();
        }
        if self.decimal_comma {
            if let Some(number) = with_decimal_point(cell) {
                *cell = number;
            }
        } else if self.comma_warning.is_none() && self.looks_like_decimal_comma(cell) {
            self.comma_warning = Some(format!(
                "`{}` in `{}` on line {line} may have a decimal comma, which judges do not read as one; \
                 if it has, say so",
                cell.trim(),
                self.keys[column]
            ));
        }
    }

    /// Where semicolons separate cells, commas are usually decimal, so even `1,250` is in doubt.
    fn looks_like_decimal_comma(&self, cell: &str) -> bool {
        let is_doubtful = |(whole, fraction): (&str, &str)| {
            self.separator == b';' || fraction.len() != 3 || whole == "0" || whole.contains('.')
        };
        with_decimal_point(cell).is_some() && cell.trim().split_once(',').is_some_and(is_doubtful)
    }
}

/// After a byte order mark in the middle of a file, a cell's quotes read as text.
fn is_name(cell: &str, name: &str) -> bool {
    json::trim(cell).trim_matches('"').eq_ignore_ascii_case(name.trim_matches('"'))
}

/// `1234.5`, if all of `cell` is a number such as `1.234,5`.
fn with_decimal_point(cell: &str) -> Option<String> {
    const GROUP_MARKS: [char; 4] = ['.', ' ', '\u{A0}', '\u{202F}'];
    const PATTERN: &str = r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([. \u{A0}\u{202F}][0-9]{3})+)(,[0-9]+)?([eE][-+]?[0-9]+)?$";
    static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    let cell = cell.trim();
    let is_number = cell.ends_with(|c: char| c.is_ascii_digit()) && NUMBER.as_ref()?.is_match(cell);
    is_number.then(|| cell.replace(GROUP_MARKS, "").replace(',', "."))
}

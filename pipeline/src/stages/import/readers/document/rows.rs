//! The rows of a JSON document: an array of rows, an object with such an array inside, or an object keyed by id.

use std::io::BufRead;

use super::scanner::{Scanner, Stop};
use crate::base::{Error, Remedy, Result, json};
use crate::stages::import::readers::sink::{Sink, too_large};
use crate::stages::import::report::Place;
use crate::stages::import::source::MAX_ROW_BYTES;

/// How many of a document's fields an error lists.
const MAX_LISTED_KEYS: usize = 40;

/// Where the rows are in a document.
pub(crate) enum RowsAt {
    /// The items of the document or, if it is no array, the document itself.
    Top,
    /// The items of the array at this path.
    Path(String),
    /// The items of this field of the document, which the user did not name.
    Guess(String),
    /// Each key is an id. A value that is not an object becomes the field with this name.
    Keys(&'static str),
}

/// Reads a document, or several that follow each other.
pub(crate) fn read(text: impl BufRead, rows: &RowsAt, sink: &mut Sink<'_>) -> Result<()> {
    let scanner = Scanner::new(text, sink.source);
    let mut document =
        Document { scanner, sink, items: 0, keys: Vec::new(), open_row: None, rows_end: 0, longest_row: 0 };
    let mut found = false;
    let outcome = (|| {
        while let Some(first) = document.scanner.peek()? {
            found |= match (rows, first) {
                (RowsAt::Path(path), _) => document.descend(path)?,
                (RowsAt::Guess(field), b'{') => document.guessed_rows(field)?,
                (RowsAt::Guess(_), _) => return Err(Stop::Broken("expected an object".to_owned())),
                (RowsAt::Keys(field), b'{') => document.keyed_rows(field)?,
                (RowsAt::Keys(_), _) => return Err(Stop::Broken("expected an object keyed by id".to_owned())),
                (RowsAt::Top, b'[') => document.rows()?,
                (RowsAt::Top, _) => document.row(0).map(|()| true)?,
            };
        }
        Ok(())
    })();
    match (outcome, rows) {
        (Err(Stop::Broken(why)), _) => document.report_break(&why),
        (Err(Stop::Failed(error)), _) => Err(error),
        (Ok(()), RowsAt::Path(path)) if !found => {
            let (source, keys) = (document.sink.source, document.keys.join(", "));
            let message = format!("{source} has no array at `{path}`; the fields on the way there are: {keys}");
            Err(Error::missing(message).with_hint("check the path").with_options(&["rows"]))
        }
        (Ok(()), _) => Ok(()),
    }
}

struct Document<'a, 'b, R> {
    scanner: Scanner<'b, R>,
    sink: &'a mut Sink<'b>,
    items: u64,
    keys: Vec<String>,
    /// Where the row that is being scanned starts.
    open_row: Option<Place>,
    /// The offset at which the last whole row ends.
    rows_end: u64,
    longest_row: usize,
}

impl<R: BufRead> Document<'_, '_, R> {
    /// Nothing after a break in the structure can be trusted. If that is about one row, as in a file that was cut short,
    /// it is a bad row. If it is more, skipping it would drop rows without counting them.
    fn report_break(&mut self, why: &str) -> Result<()> {
        let place = self.open_row.unwrap_or(Place { line: self.scanner.line, item: 0 });
        let fault = Error::invalid(format!("not JSON from here on: {why}"));
        self.scanner.skip_to_end()?;
        let (all, unread) = (self.scanner.offset, self.scanner.offset - self.rows_end);
        if unread <= 2 * self.longest_row as u64 {
            let start = self.sink.text().len();
            return self.sink.bad_row(place, start, fault);
        }
        let hint = format!("look there for a missing quote or bracket; {unread} of the {all} bytes cannot be read");
        Err(fault.at(format_args!("{}, {place}", self.sink.source)).with_hint(hint))
    }

    /// Scans the value of the row at `place` into `copy`, or else into the sink, and returns its length.
    fn scan_row(&mut self, place: Place, copy: Option<&mut Vec<u8>>) -> Result<usize, Stop> {
        self.open_row = Some(place);
        let length = self.scanner.value(Some(copy.unwrap_or_else(|| self.sink.text())))?;
        (self.open_row, self.rows_end, self.longest_row) = (None, self.scanner.offset, self.longest_row.max(length));
        Ok(length)
    }

    /// Reads the next value, and the rows at `path` in it. Says whether there was an array there.
    fn descend(&mut self, path: &str) -> Result<bool, Stop> {
        let (close, mut found) = match self.scanner.peek()? {
            Some(b'[') if path.is_empty() || path == "." => return self.rows(),
            Some(b'[') => (b']', false),
            Some(b'{') => (b'}', false),
            _ => return self.scanner.value(None).map(|_| false),
        };
        let mut index = 0_u64;
        while self.scanner.next_element(close, index == 0)? {
            let key = if close == b'}' { self.key()? } else { index.to_string() };
            let mut heads = path.match_indices('.').map(|(dot, _)| dot).chain([path.len()]);
            match heads.find(|&end| json::folded(&path[..end]).eq(json::folded(&key))).filter(|_| !path.is_empty()) {
                Some(end) => found |= self.descend(path.get(end + 1..).unwrap_or_default())?,
                None => drop(self.scanner.value(None)?),
            }
            index += 1;
        }
        Ok(found)
    }

    /// Reads the rows in `field` of the next object. The guess saw only the start of the file, so this warns of any
    /// other field that could hold rows.
    fn guessed_rows(&mut self, field: &str) -> Result<bool, Stop> {
        self.sink.reporter.note(format_args!("rows = {field}"));
        let (mut is_first, mut others) = (true, Vec::new());
        while self.scanner.next_element(b'}', std::mem::take(&mut is_first))? {
            let key = self.key()?;
            if self.scanner.peek()? != Some(b'[') {
                self.scanner.value(None)?;
            } else if key == field {
                self.rows()?;
            } else if self.skip_array()? && others.len() < MAX_LISTED_KEYS {
                others.push(format!("`{}`", json::clip(&key, 60)));
            }
        }
        if !others.is_empty() {
            let warning = format!("the objects in {} are left out; only `{field}` is read", others.join(" and "));
            self.sink.reporter.warn_with(warning, Remedy::option("rows"));
        }
        Ok(true)
    }

    /// Says whether the array had an object in it.
    fn skip_array(&mut self) -> Result<bool, Stop> {
        let (mut is_first, mut has_object) = (true, false);
        while self.scanner.next_element(b']', std::mem::take(&mut is_first))? {
            has_object |= self.scanner.peek()? == Some(b'{');
            self.scanner.value(None)?;
        }
        Ok(has_object)
    }

    fn key(&mut self) -> Result<String, Stop> {
        let key = self.scanner.key()?;
        if self.keys.len() < MAX_LISTED_KEYS && !self.keys.contains(&key) {
            self.keys.push(json::clip(&key, 60).into_owned());
        }
        Ok(key)
    }

    fn rows(&mut self) -> Result<bool, Stop> {
        let before = self.items;
        while self.scanner.next_element(b']', self.items == before)? {
            self.items += 1;
            self.row(self.items)?;
        }
        Ok(true)
    }

    /// Turns `"q1": "Oslo"` into `{"id": "q1", FIELD: "Oslo"}`, and `"q1": {...}` into `{"id": "q1", ...}`.
    fn keyed_rows(&mut self, field: &str) -> Result<bool, Stop> {
        let (before, mut value) = (self.items, Vec::new());
        while self.scanner.next_element(b'}', self.items == before)? {
            self.items += 1;
            let id = self.scanner.key()?;
            let (place, start) = (Place { line: self.scanner.line, item: self.items }, self.sink.text().len());
            value.clear();
            if self.scan_row(place, Some(&mut value))? > MAX_ROW_BYTES {
                self.sink.bad_row(place, start, too_large())?;
                continue;
            }
            let out = self.sink.text();
            out.extend_from_slice(b"{\"id\":");
            json::write_string(out, &id);
            out.extend(match value.strip_prefix(b"{") {
                Some(members) if members.trim_ascii_start() == b"}" => b"}".to_vec(),
                Some(members) => [b",", members].concat(),
                None => [b",\"", field.as_bytes(), b"\":", &value, b"}"].concat(),
            });
            self.sink.end_row(place, start)?;
        }
        Ok(true)
    }

    fn row(&mut self, item: u64) -> Result<(), Stop> {
        self.scanner.peek()?;
        let (place, start) = (Place { line: self.scanner.line, item }, self.sink.text().len());
        let sent = match self.scan_row(place, None)? {
            ..=MAX_ROW_BYTES => self.sink.end_row(place, start),
            _ => self.sink.bad_row(place, start, too_large()),
        };
        Ok(sent?)
    }
}

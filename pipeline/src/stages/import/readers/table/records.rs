//! The records of a table, each with its line.
//!
//! The `csv` crate takes any quoting, so one stray quote would silently swallow rows. Each record is therefore checked
//! against the bytes that it came from.

use std::io::{self, Read};

use csv::ByteRecord;

use crate::base::{Error, Result};
use crate::stages::import::source::MAX_ROW_BYTES;
use crate::stages::import::source::text::not_utf8;

const BUFFER_BYTES: usize = 64 << 10;

/// As many as Excel has.
pub(super) const MAX_COLUMNS: usize = 16_384;

/// The number of a line, and the cells of the record that starts there or what is wrong with them.
pub(super) type Record = (u64, Result<Vec<String>>);

pub(super) struct Records<R> {
    reader: csv::Reader<Recorder<R>>,
    separator: u8,
    record: ByteRecord,
    /// Where the record before ended.
    line: u64,
    ended_in_return: bool,
    /// The most cells that a record has had.
    width: usize,
}

impl<R: Read> Records<R> {
    pub(super) fn new(text: R, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator).buffer_capacity(BUFFER_BYTES);
        let reader = builder.from_reader(Recorder { text, kept: Vec::new(), taken: 0 });
        Self { reader, separator, record: ByteRecord::new(), line: 1, ended_in_return: false, width: 0 }
    }

    /// The next record that is not blank.
    pub(super) fn next(&mut self) -> io::Result<Option<Record>> {
        loop {
            let start = self.reader.position().byte();
            let read = self.reader.read_byte_record(&mut self.record);
            if !read.map_err(|error| io::Error::other(format!("from line {} on: {error}", self.line)))? {
                return Ok(None);
            }
            let len = (self.reader.position().byte() - start) as usize;
            let raw = self.reader.get_mut().take_raw(len);
            let blank = raw.iter().take_while(|byte| is_line_end(byte)).count();
            let line = self.line + line_breaks(&raw[..blank], &mut self.ended_in_return);
            self.line = line + line_breaks(&raw[blank..], &mut self.ended_in_return);
            let cells = cells(&self.record, &raw[blank..], self.separator);
            // In a table of one column, writers quote an empty cell to tell it from an empty line.
            let is_lone_cell = self.width == 1 && self.record.len() == 1 && raw[blank..].starts_with(b"\"");
            if is_lone_cell || !cells.as_ref().is_ok_and(|cells| cells.iter().all(|cell| cell.trim().is_empty())) {
                self.width = self.width.max(self.record.len());
                return Ok(Some((line, cells)));
            }
        }
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Counts LF, CR and CRLF, which may be split between two calls.
fn line_breaks(text: &[u8], after_return: &mut bool) -> u64 {
    let is_break =
        |&at: &usize| text[at] == b'\r' || !at.checked_sub(1).map_or(*after_return, |before| text[before] == b'\r');
    let breaks = memchr::memchr2_iter(b'\r', b'\n', text).filter(is_break).count();
    *after_return = text.last().map_or(*after_return, |last| *last == b'\r');
    breaks as u64
}

fn cells(record: &ByteRecord, raw: &[u8], separator: u8) -> Result<Vec<String>> {
    let line = &raw[..raw.len() - raw.iter().rev().take_while(|byte| is_line_end(byte)).count()];
    let text = |cell: &[u8]| String::from_utf8(cell.to_vec()).map_err(|_| not_utf8());
    let breaks = line_breaks(line, &mut false);
    if record.len() > MAX_COLUMNS {
        Err(Error::invalid(format!("the row has more than the limit of {MAX_COLUMNS} cells")))
    } else if separator == b'\t' && breaks > 0 && may_be_unquoted_rows(line, record.len()) {
        Err(Error::invalid(format!("a pair of quotes joins {} lines that each look like a whole row", breaks + 1))
            .with_hint("save the table as CSV or JSON Lines, where a quote has only one meaning"))
    } else if is_well_quoted(record, raw) {
        record.iter().map(text).collect()
    } else if separator == b'\t' && breaks == 0 {
        // Many writers of tabs never quote, and then a quote is just text.
        line.split(|byte| *byte == separator).map(text).collect()
    } else {
        let reach = if breaks == 0 { String::new() } else { format!(", so {} lines read as one row", breaks + 1) };
        Err(Error::invalid(format!("a cell opens a quote that does not close at its end{reach}"))
            .with_hint("put such a cell in quotes, and double each quote inside it"))
    }
}

/// Whether `lines`, which read as one record of `width` cells, could as well be rows from a writer that never quotes.
fn may_be_unquoted_rows(lines: &[u8], width: usize) -> bool {
    let count = |byte, text| memchr::memchr_iter(byte, text).count();
    let is_row = |line| count(b'\t', line) + 1 == width && !<[u8]>::starts_with(line, b"\t");
    width > 1 && count(b'"', lines) == 2 && lines.split(is_line_end).filter(|line| !line.is_empty()).all(is_row)
}

/// Whether each cell that starts with a quote is spelled in `raw` just as a writer would spell it.
fn is_well_quoted(record: &ByteRecord, raw: &[u8]) -> bool {
    let after = |raw, cell: &[u8]| {
        let Some(mut rest) = <[u8]>::strip_prefix(raw, b"\"") else { return raw.get(cell.len()..) };
        for (index, piece) in cell.split(|byte| *byte == b'"').enumerate() {
            rest = if index == 0 { rest } else { rest.strip_prefix(b"\"\"")? }.strip_prefix(piece)?;
        }
        rest.strip_prefix(b"\"")
    };
    record.iter().try_fold(raw, |raw, cell| Some(after(raw, cell)?.get(1..).unwrap_or_default())).is_some()
}

/// Keeps the bytes that the CSV reader has read until their record is checked. It also limits the size of a record.
struct Recorder<R> {
    text: R,
    kept: Vec<u8>,
    taken: usize,
}

impl<R> Recorder<R> {
    fn take_raw(&mut self, len: usize) -> &[u8] {
        self.taken += len;
        self.kept.get(self.taken - len..self.taken).unwrap_or_default()
    }
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.kept.drain(..std::mem::take(&mut self.taken).min(self.kept.len()));
        if self.kept.len() > MAX_ROW_BYTES {
            let limit = MAX_ROW_BYTES >> 20;
            return Err(io::Error::other(format!("a row is larger than the limit of {limit} MiB; is a quote open?")));
        }
        self.text.read(buffer).inspect(|&read| self.kept.extend_from_slice(&buffer[..read]))
    }
}

//! Finds where JSON values end, in a stream of any size.
//!
//! The scanner follows only brackets and strings. JSON readers that stream do not take the `NaN` that Python writes,
//! and those that take it do not stream.

use std::io::{self, BufRead};

use crate::base::{Error, Result};
use crate::stages::import::source::{MAX_ROW_BYTES, Source};

/// Why scanning stopped early.
pub(super) enum Stop {
    /// The text is not JSON from here on.
    Broken(String),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Scanner<'a, R> {
    text: R,
    pub(super) source: &'a Source,
    pub(super) line: u64,
    /// How many bytes are behind it.
    pub(super) offset: u64,
}

impl<'a, R: BufRead> Scanner<'a, R> {
    pub(super) fn new(text: R, source: &'a Source) -> Self {
        Self { text, source, line: 1, offset: 0 }
    }

    /// Passes over all that is left.
    pub(super) fn skip_to_end(&mut self) -> Result<()> {
        self.offset += io::copy(&mut self.text, &mut io::sink()).map_err(|error| self.source.unreadable(error))?;
        Ok(())
    }

    fn consume(&mut self, bytes: usize) {
        self.text.consume(bytes);
        self.offset += bytes as u64;
    }

    /// The next byte that is not white space.
    pub(super) fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.source.unreadable(error))?;
            let blank = buffer.len() - buffer.trim_ascii_start().len();
            let next = buffer.get(blank).copied();
            self.line += memchr::memchr_iter(b'\n', &buffer[..blank]).count() as u64;
            self.consume(blank);
            if next.is_some() || blank == 0 {
                return Ok(next);
            }
        }
    }

    pub(super) fn expect(&mut self, wanted: u8) -> Result<(), Stop> {
        match self.peek()? {
            Some(byte) if byte == wanted => self.consume(1),
            Some(_) => return Err(Stop::Broken(format!("expected `{}`", char::from(wanted)))),
            None => return Err(cut_short()),
        }
        Ok(())
    }

    pub(super) fn key(&mut self) -> Result<String, Stop> {
        let mut text = Vec::new();
        self.value(Some(&mut text))?;
        let key = serde_json::from_slice(&text).map_err(|_| Stop::Broken("expected a key".to_owned()))?;
        self.expect(b':').map(|()| key)
    }

    /// Steps to the next element of an array or object, over its opening bracket if this is the `first`.
    pub(super) fn next_element(&mut self, close: u8, first: bool) -> Result<bool, Stop> {
        if first {
            self.consume(1);
        }
        if self.peek()? == Some(close) {
            self.consume(1);
            return Ok(false);
        }
        if !first {
            self.expect(b',')?;
        }
        if self.peek()? == Some(close) {
            return Err(Stop::Broken(format!("trailing comma, before `{}`", char::from(close))));
        }
        Ok(true)
    }

    /// Consumes one value and returns its length. It is appended to `copy`, up to the size limit of a row.
    pub(super) fn value(&mut self, mut copy: Option<&mut Vec<u8>>) -> Result<usize, Stop> {
        if matches!(self.peek()?.ok_or_else(cut_short)?, b',' | b']' | b'}' | b':') {
            return Err(Stop::Broken("expected a value".to_owned()));
        }
        let (mut extent, mut len) = (Extent::default(), 0_usize);
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.source.unreadable(error))?;
            if buffer.is_empty() {
                return if extent.depth == 0 && !extent.in_string { Ok(len) } else { Err(cut_short()) };
            }
            let end = extent.find_end(buffer);
            let part = &buffer[..end.unwrap_or(buffer.len())];
            len = len.saturating_add(part.len());
            if let Some(copy) = copy.as_mut().filter(|_| len <= MAX_ROW_BYTES) {
                copy.extend_from_slice(part);
            }
            self.line += memchr::memchr_iter(b'\n', part).count() as u64;
            let passed = part.len();
            self.consume(passed);
            if end.is_some() {
                return Ok(len);
            }
        }
    }
}

fn cut_short() -> Stop {
    Stop::Broken("the file ends before its JSON does".to_owned())
}

/// How far into a value the scanner is.
#[derive(Default)]
struct Extent {
    depth: u64,
    in_string: bool,
    escaped: bool,
}

impl Extent {
    /// Scans the next piece of the value, and returns the offset in `text` at which the value ends.
    fn find_end(&mut self, text: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            if self.in_string && !self.escaped {
                at += memchr::memchr2(b'"', b'\\', &text[at..])?;
            }
            let byte = *text.get(at)?;
            at += 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'[' | b'{' => self.depth += 1,
                b',' | b']' | b'}' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => return Some(at - 1),
                b']' | b'}' => self.depth -= 1,
                _ => continue,
            }
            if self.depth == 0 && !self.in_string {
                return Some(at);
            }
        }
    }
}

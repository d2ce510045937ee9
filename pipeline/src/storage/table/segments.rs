//! Reads the segments of a stored table in order, fetching and decoding the next ones meanwhile.

use std::collections::VecDeque;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use evalvault_cas::{Digest, Hasher};

use super::format::{Key, SEGMENT_BYTES, SEGMENT_ROWS, Segment, Table, TableRow, key_cmp};
use crate::base::task::{self, Task};
use crate::base::{Error, Result, json};
use crate::storage::archive::{Archive, Objects};
use crate::storage::record::Stored;

const PREFETCHED_SEGMENTS: usize = 2;

/// A segment that one huge row has made larger than this is read only when its turn comes.
const LARGE_SEGMENT_BYTES: u64 = 4 * SEGMENT_BYTES as u64;

pub(super) struct Segments<R> {
    objects: Arc<dyn Objects>,
    table: Digest,
    unread: VecDeque<Segment>,
    prefetched: VecDeque<Task<(Bytes, Vec<R>)>>,
    /// How many segments it reads ahead.
    pub(super) prefetch: usize,
    identity: Digest,
    /// The hash of the rows read so far. It is kept only if the table's identity is to be checked.
    pub(super) read: Option<Hasher>,
}

impl<R: TableRow> Segments<R> {
    /// Refuses a table that holds another kind of row, or whose segments are out of order.
    pub(super) fn new(archive: &Archive, table: &Stored<Table>) -> Result<Self> {
        let digest = table.digest();
        if table.holds != R::KIND {
            return Err(Error::invalid(format!("{digest} is not a table of {}", json::to_value(&R::KIND))));
        }
        let ordered = table.segments.is_sorted_by(|a, b| key_cmp(borrow(&a.last), borrow(&b.first)).is_lt());
        let rows = table.segments.iter().fold(0, |sum: u64, segment| sum.saturating_add(segment.rows));
        if !ordered || rows != table.rows {
            return Err(Error::corrupt(format!("the table {digest} does not agree with its list of segments")));
        }
        Ok(Self {
            objects: archive.objects.clone(),
            table: digest,
            unread: table.segments.iter().cloned().collect(),
            prefetched: VecDeque::new(),
            prefetch: PREFETCHED_SEGMENTS,
            identity: table.identity,
            read: None,
        })
    }

    /// Leaves out the segments that hold no case from `first` to `last`, or to the end.
    pub(super) fn narrow(&mut self, first: &str, last: Option<&str>) {
        let in_order = |a: &str, b: &str| json::utf16_cmp(a, b).is_le();
        self.unread.retain(|it| in_order(first, &it.last.0) && last.is_none_or(|last| in_order(&it.first.0, last)));
    }

    /// Leaves out the segments that hold none of `rows`, and returns the index of the first row that is left.
    pub(super) fn narrow_to_rows(&mut self, rows: &Range<u64>) -> u64 {
        let (mut end, mut dropped) = (0, 0);
        self.unread.retain(|segment| {
            let start = end;
            end += segment.rows;
            dropped = if end <= rows.start { end } else { dropped };
            start < rows.end && rows.start < end
        });
        dropped
    }

    /// The rows of the next segment. There are none at the end.
    pub(super) async fn next(&mut self) -> Result<Vec<R>> {
        while self.prefetched.len() <= self.prefetch
            && let Some(segment) = self.unread.pop_front()
        {
            let is_large = segment.object.bytes > LARGE_SEGMENT_BYTES;
            if is_large && !self.prefetched.is_empty() {
                self.unread.push_front(segment);
                break;
            }
            self.prefetched.push_back(task::spawn(fetch(self.objects.clone(), segment)));
        }
        let Some(next) = self.prefetched.pop_front() else { return self.check_identity().map(|()| Vec::new()) };
        let (text, rows) = next.await?;
        if let Some(hasher) = self.read.take() {
            let hashed = task::step(hasher, |hasher| {
                hasher.update(text);
                Ok(())
            });
            self.read = Some(hashed.await?);
        }
        Ok(rows)
    }

    fn check_identity(&mut self) -> Result<()> {
        match self.read.take().map(|hasher| hasher.finish() == self.identity) {
            Some(false) => Err(Error::corrupt(format!("the rows of the table {} are not those it names", self.table))),
            _ => Ok(()),
        }
    }
}

fn borrow((id, rep): &(String, u32)) -> Key<'_> {
    (id, *rep)
}

async fn fetch<R: TableRow>(objects: Arc<dyn Objects>, segment: Segment) -> Result<(Bytes, Vec<R>)> {
    let text = objects.read(&segment.object.digest).await?;
    task::blocking(move || decode(&segment, &text).map(|rows| (text, rows))).await
}

/// Decodes a segment, and checks that its rows are those that the table lists for it.
fn decode<R: TableRow>(segment: &Segment, text: &Bytes) -> Result<Vec<R>> {
    let digest = segment.object.digest;
    let malformed = |why: &dyn Display| Error::corrupt(format!("the segment {digest} is malformed: {why}"));
    let whole = str::from_utf8(text).map_err(|error| malformed(&error))?;
    let unterminated = (!whole.is_empty() && !whole.ends_with('\n')).then_some(whole.len());
    let mut rows = Vec::with_capacity(segment.rows.min(SEGMENT_ROWS) as usize);
    let mut bytes = 0;
    for end in memchr::memchr_iter(b'\n', text).chain(unterminated) {
        // No writer goes on past these limits. Decoded rows are many times larger than short lines.
        if bytes >= SEGMENT_BYTES || rows.len() as u64 == SEGMENT_ROWS {
            return Err(malformed(&format_args!("it goes on past {SEGMENT_BYTES} bytes or {SEGMENT_ROWS} rows")));
        }
        rows.push(R::decode(&whole[bytes..end], text).map_err(|error| malformed(&error))?);
        bytes = end + 1;
    }
    let as_listed = rows.len() as u64 == segment.rows
        && rows.first().map(R::key) == Some(borrow(&segment.first))
        && rows.last().map(R::key) == Some(borrow(&segment.last))
        && rows.is_sorted_by(|a, b| key_cmp(a.key(), b.key()).is_lt());
    if as_listed { Ok(rows) } else { Err(malformed(&"its rows are not those that its table lists")) }
}

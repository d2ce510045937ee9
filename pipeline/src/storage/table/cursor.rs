//! Reads a table row by row, from the store or while it is being written.

use std::ops::Range;

use evalvault_cas::Hasher;

use super::format::{Key, Table, TableRow};
use super::segments::Segments;
use super::stream::RowReceiver;
use crate::base::{Result, json};
use crate::storage::archive::Archive;
use crate::storage::record::Stored;

pub(crate) struct Cursor<R> {
    /// The rows that are decoded, and not yet taken.
    rows: std::vec::IntoIter<R>,
    source: Source<R>,
}

enum Source<R> {
    Stored(Box<Segments<R>>),
    Stream(RowReceiver<R>),
}

impl<R> From<RowReceiver<R>> for Cursor<R> {
    fn from(stream: RowReceiver<R>) -> Self {
        Self { rows: Default::default(), source: Source::Stream(stream) }
    }
}

impl<R: TableRow> Cursor<R> {
    /// Refuses a table that holds another kind of row, or whose segments are out of order.
    pub(crate) fn new(archive: &Archive, table: &Stored<Table>) -> Result<Self> {
        Ok(Self { rows: Default::default(), source: Source::Stored(Segments::new(archive, table)?.into()) })
    }

    pub(crate) fn set_prefetch(&mut self, count: usize) {
        if let Source::Stored(segments) = &mut self.source {
            segments.prefetch = count;
        }
    }

    /// Checks, once the last row of a stored table has been read, that the rows hash to the table's identity.
    pub(crate) fn demand_identity(&mut self) {
        if let Source::Stored(segments) = &mut self.source {
            segments.read = Some(Hasher::default());
        }
    }

    /// Skips to the case `first`. Segments that hold no case from there to `last`, or to the end, are never read.
    pub(crate) async fn narrow(&mut self, first: &str, last: Option<&str>) -> Result<()> {
        if let Source::Stored(segments) = &mut self.source {
            segments.narrow(first, last);
        }
        while self.next_if(|(id, _)| json::utf16_cmp(id, first).is_lt()).await?.is_some() {}
        Ok(())
    }

    /// Skips to the row with the index `rows.start`. Segments that hold none of `rows` are never read.
    pub(crate) async fn narrow_to_rows(&mut self, rows: Range<u64>) -> Result<()> {
        let mut next = match &mut self.source {
            Source::Stored(segments) => segments.narrow_to_rows(&rows),
            Source::Stream(_) => 0,
        };
        while next < rows.start && self.next().await?.is_some() {
            next += 1;
        }
        Ok(())
    }

    pub(crate) async fn next(&mut self) -> Result<Option<R>> {
        self.next_if(|_| true).await
    }

    /// The next row, if there is one and its key is `wanted`.
    pub(crate) async fn next_if(&mut self, wanted: impl FnOnce(Key<'_>) -> bool) -> Result<Option<R>> {
        let is_wanted = self.peek().await?.first().is_some_and(|row| wanted(row.key()));
        Ok(if is_wanted { self.rows.next() } else { None })
    }

    /// The next rows, as far as they are decoded. There are none only at the end.
    pub(crate) async fn peek(&mut self) -> Result<&[R]> {
        if self.rows.as_slice().is_empty() {
            self.rows = Default::default();
            let rows = match &mut self.source {
                Source::Stored(segments) => segments.next().await?,
                Source::Stream(stream) => stream.next().await?,
            };
            self.rows = rows.into_iter();
        }
        Ok(self.rows.as_slice())
    }
}

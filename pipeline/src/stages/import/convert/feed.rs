//! Passes the rows of each candidate to a reader while its tables are being written.

use tokio::sync::mpsc;

use crate::model::case::Case;
use crate::model::cell::Cell;
use crate::storage::table::{Cursor, RowSender, row_stream};

/// Rows are sent in pieces of about this size.
const PIECE_BYTES: usize = 512 << 10;

/// A case is sent only with all of its reps. One that is larger than this ends the feed, so that memory stays bounded.
const MAX_UNSENT_BYTES: usize = 8 << 20;

/// The rows of a candidate that is being imported. The first piece of `cells` has all the reps of the first case.
///
/// The import waits for whoever holds these, and goes on if they are dropped. If it stops sending, they give an error.
pub(crate) struct NewRows {
    /// `None` if the cases come from elsewhere.
    pub(crate) cases: Option<Cursor<Case>>,
    pub(crate) cells: Cursor<Cell>,
}

/// Both streams are sent together. So the reader never waits for one while the import waits for room in the other.
pub(super) struct Feed {
    cases: Option<RowSender<Case>>,
    cells: RowSender<Cell>,
    /// Whether a case has ended since the last piece.
    has_whole_case: bool,
}

impl Feed {
    /// Gives `reader` the rows of the next candidate, unless it is gone. It blocks until the reader has room.
    pub(super) fn open(reader: &mpsc::Sender<NewRows>, has_cases: bool) -> Option<Self> {
        let ((cases, new_cases), (cells, new_cells)) = (has_cases.then(row_stream).unzip(), row_stream());
        reader.blocking_send(NewRows { cases: new_cases.map(Cursor::from), cells: new_cells.into() }).ok()?;
        Some(Self { cases, cells, has_whole_case: false })
    }

    pub(super) fn push_cell(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.cells.push(write);
    }

    /// Adds the case whose cells came last.
    pub(super) fn end_case(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.has_whole_case = true;
        if let Some(cases) = &mut self.cases {
            cases.push(write);
        }
    }

    /// Whether it is time to [`settle`](Self::settle).
    pub(super) fn is_backed_up(&self) -> bool {
        self.unsent_bytes() > if self.has_whole_case { PIECE_BYTES } else { MAX_UNSENT_BYTES }
    }

    /// Sends a piece if one is due. It returns the feed, unless that has ended early.
    pub(super) async fn settle(mut self) -> Option<Self> {
        if !self.is_backed_up() {
            return Some(self);
        }
        if self.unsent_bytes() > MAX_UNSENT_BYTES {
            return None;
        }
        if let Some(cases) = &mut self.cases {
            cases.send().await.ok()?;
        }
        self.cells.send().await.ok()?;
        Some(Self { has_whole_case: false, ..self })
    }

    pub(super) async fn finish(self) {
        futures::join!(futures::future::OptionFuture::from(self.cases.map(RowSender::finish)), self.cells.finish());
    }

    fn unsent_bytes(&self) -> usize {
        self.cases.as_ref().map_or(0, RowSender::unsent_bytes) + self.cells.unsent_bytes()
    }
}

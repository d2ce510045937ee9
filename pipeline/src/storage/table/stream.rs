//! Passes rows from the writer of a table straight to a reader, which then has no need to read the segments back.

use std::mem;

use bytes::Bytes;
use tokio::sync::mpsc::{self, error::SendError};

use super::format::TableRow;
use crate::base::error::Cause;
use crate::base::task::{self, Task};
use crate::base::{Error, Result};

/// How many pieces may wait for the reader. They are decoded meanwhile.
const PIECES_AHEAD: usize = 3;

/// Rows that are being decoded. `None` follows the last of them.
type Piece<R> = Option<Task<Vec<R>>>;

pub(crate) fn row_stream<R>() -> (RowSender<R>, RowReceiver<R>) {
    let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
    (RowSender { text: Vec::new(), pieces: sender }, RowReceiver { pieces: receiver, has_ended: false })
}

/// If it is dropped before it has finished, the reader gets an error.
pub(crate) struct RowSender<R> {
    text: Vec<u8>,
    pieces: mpsc::Sender<Piece<R>>,
}

impl<R: TableRow> RowSender<R> {
    /// Adds the row that `write` appends as canonical JSON. Rows must come in table order.
    pub(crate) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.text);
        self.text.push(b'\n');
    }

    pub(crate) fn unsent_bytes(&self) -> usize {
        self.text.len()
    }

    /// Sends the rows so far, once the reader has room for them. It fails if the reader is gone.
    pub(crate) async fn send(&mut self) -> Result<(), SendError<()>> {
        if self.text.is_empty() {
            return Ok(());
        }
        let room = self.pieces.reserve().await?;
        let next = Vec::with_capacity(self.text.len() + self.text.len() / 8);
        let text = Bytes::from(mem::replace(&mut self.text, next));
        room.send(Some(task::blocking(move || {
            decode(&text).map_err(|error| Error::corrupt(format!("a new row is malformed: {error}")))
        })));
        Ok(())
    }

    pub(crate) async fn finish(mut self) {
        if self.send().await.is_ok() {
            let _ = self.pieces.send(None).await;
        }
    }
}

pub(crate) struct RowReceiver<R> {
    pieces: mpsc::Receiver<Piece<R>>,
    has_ended: bool,
}

impl<R: TableRow> RowReceiver<R> {
    /// The rows of the next piece. There are none at the end.
    pub(super) async fn next(&mut self) -> Result<Vec<R>> {
        if !self.has_ended {
            match self.pieces.recv().await.ok_or_else(|| Error::invalid("the rows stopped before their end"))? {
                Some(rows) => return rows.await,
                None => self.has_ended = true,
            }
        }
        Ok(Vec::new())
    }
}

fn decode<R: TableRow>(text: &Bytes) -> Result<Vec<R>, Cause> {
    let (whole, mut start) = (str::from_utf8(text)?, 0);
    memchr::memchr_iter(b'\n', text)
        .map(|end| R::decode(&whole[mem::replace(&mut start, end + 1)..end], text))
        .collect()
}

//! Writes a table, a segment at a time.

use std::collections::VecDeque;
use std::{future, mem};

use bytes::Bytes;
use evalvault_cas::{Batch, Hasher};
use tokio::sync::oneshot;

use super::format::{Key, SEGMENT_ROWS, Segment, Table, TableKind};
use crate::base::Result;
use crate::base::task::{self, Task};

/// How many segments may be on their way to the store while the next one is filled.
const MAX_IN_FLIGHT: usize = 2;

/// A segment that passes this size gets room for its whole length.
const SMALL_BYTES: usize = 64 << 10;

/// Writes rows as segments. Rows may be pushed from any thread of the runtime, including blocking ones. To bound
/// memory, await [`settle`](Self::settle) after each batch of rows.
pub(crate) struct TableWriter {
    batch: Batch,
    holds: TableKind,
    segment_bytes: usize,
    /// The task that hashes the finished segments, in order.
    identity: Task<Hasher>,
    open: OpenSegment,
    in_flight: VecDeque<Task<Segment>>,
    written: Vec<Segment>,
}

#[derive(Default)]
struct OpenSegment {
    text: Vec<u8>,
    first: (String, u32),
    last: (String, u32),
    rows: u64,
}

impl TableWriter {
    pub(crate) fn new(batch: &Batch, holds: TableKind, segment_bytes: usize) -> Self {
        Self {
            batch: batch.clone(),
            holds,
            segment_bytes,
            identity: task::spawn(async { Ok(Hasher::default()) }),
            open: OpenSegment::default(),
            in_flight: VecDeque::new(),
            written: Vec::new(),
        }
    }

    /// Adds the row that `write` appends as canonical JSON. Keys must come in table order.
    pub(crate) fn push(&mut self, (id, rep): Key<'_>, write: impl FnOnce(&mut Vec<u8>)) {
        let open = &mut self.open;
        if open.rows == 0 {
            open.first = (id.to_owned(), rep);
        }
        id.clone_into(&mut open.last.0);
        open.last.1 = rep;
        open.rows += 1;
        write(&mut open.text);
        open.text.push(b'\n');
        if open.text.len() >= self.segment_bytes || open.rows == SEGMENT_ROWS {
            self.cut();
        } else if open.text.len() > SMALL_BYTES && open.text.capacity() < self.segment_bytes {
            // Growing by steps would copy the rows again and again. Memory that is only reserved costs nothing.
            open.text.reserve_exact(self.segment_bytes + SMALL_BYTES - open.text.len());
        }
    }

    /// Whether it is time to [`settle`](Self::settle).
    pub(crate) fn is_backed_up(&self) -> bool {
        self.in_flight.len() > MAX_IN_FLIGHT
    }

    /// Waits until the store has caught up.
    pub(crate) async fn settle(&mut self) -> Result<()> {
        self.wait_for(self.in_flight.len().saturating_sub(MAX_IN_FLIGHT)).await
    }

    /// Stages the last segment, and returns the table's record for the caller to store.
    pub(crate) async fn finish(mut self) -> Result<Table> {
        if self.open.rows > 0 {
            self.cut();
        }
        self.wait_for(self.in_flight.len()).await?;
        let rows = self.written.iter().map(|segment| segment.rows).sum();
        Ok(Table {
            holds: self.holds,
            identity: self.identity.await?.finish(),
            rows,
            segments: self.written,
            targets: None,
            target_from: None,
            subset: None,
        })
    }

    fn cut(&mut self) {
        let OpenSegment { text, first, last, rows } = mem::take(&mut self.open);
        let (text, batch, (hashed, until_hashed)) = (Bytes::from(text), self.batch.clone(), oneshot::channel());
        let (earlier, piece) = (mem::replace(&mut self.identity, task::spawn(future::pending())), text.clone());
        self.identity = task::spawn(async move {
            let hash = |hasher: &mut Hasher| {
                hasher.update(piece);
                Ok(())
            };
            task::step(earlier.await?, hash).await.inspect(|_| _ = hashed.send(()))
        });
        let put = async move {
            let (object, _) = futures::join!(batch.put(text), until_hashed);
            Ok(Segment { object: object?, first, last, rows })
        };
        self.in_flight.push_back(task::spawn(put));
    }

    async fn wait_for(&mut self, count: usize) -> Result<()> {
        for put in self.in_flight.drain(..count) {
            self.written.push(put.await?);
        }
        Ok(())
    }
}

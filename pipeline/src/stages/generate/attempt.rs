//! Saves the outputs of one surface as they arrive, so that an interrupted execution can be resumed.

use bytes::Bytes;
use evalvault_cas::{Batch, Digest, Store};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::calls::log::{Journal, PackIndex};
use crate::model::cell::Cell;
use crate::model::run::Row;
use crate::storage::record::Record;
use crate::storage::table::{Key, TableRow};
use crate::storage::{Vault, sets};

/// Marks the start of an attempt, in the set of all attempts with the same key.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Start {
    #[serde(rename = "terms")]
    key: Digest,
    /// The id of the dispatcher that began it, and a number that tells its attempts apart.
    execution: String,
    nonce: u32,
}

impl Record for Start {
    const SCHEMA: &'static str = "evalvault.attempt/1";

    fn links(&self) -> Vec<evalvault_cas::Link> {
        Vec::new()
    }
}

pub(super) struct Attempt {
    /// The set of packs that holds its cells.
    set: String,
    earlier: Option<PackIndex>,
}

impl Attempt {
    /// Stages a new attempt. `key` is the digest of all that it is to do.
    pub(super) async fn begin(key: Digest, execution: &str, batch: &Batch) -> Result<Self> {
        let start = Start { key, execution: execution.to_owned(), nonce: fastrand::u32(..) }.put(batch).await?;
        batch.add_as_latest(&attempts(key), start.link).await?;
        Ok(Self { set: outputs(start.digest()), earlier: None })
    }

    pub(super) async fn exists(key: Digest, store: &Store) -> Result<bool> {
        Ok(!store.members(&attempts(key), Some(1)).await?.is_empty())
    }

    /// The latest attempt with this key.
    #[boxed]
    pub(super) async fn resume(key: Digest, vault: &Vault) -> Result<Self> {
        let store: &Store = &vault.store;
        Journal::recover(store).await?;
        let Some(start) = store.members(&attempts(key), Some(1)).await?.pop() else {
            return Err(Error::missing("there is nothing to resume").with_hint(
                "the name, surface, cases, runner, reps and seed must be the same; or start anew without resuming",
            ));
        };
        let set = outputs(vault.archive.load::<Start>(&start.digest).await?.digest());
        let earlier =
            PackIndex::load(store, &set, |line| decode(line.to_owned().into()).map(|cell| place(cell.key()))).await?;
        Ok(Self { set, earlier: Some(earlier) })
    }

    /// Fills in the cells that the resumed attempt had finished, and returns their number.
    pub(super) async fn recall(&self, rows: &mut [Row]) -> Result<u64> {
        let Some(earlier) = &self.earlier else { return Ok(0) };
        let lines = earlier.get(rows.iter().map(|row| place(row.key())).collect()).await?;
        for (row, line) in rows.iter_mut().zip(lines) {
            row.cell = line.map(|line| decode(line.into())).transpose()?;
        }
        Ok(rows.iter().filter(|row| row.cell.is_some()).count() as u64)
    }

    /// Writes a cell to the journal, unless it failed.
    pub(super) fn keep(&self, journal: &Journal, cell: &Cell) {
        let mut line = Vec::new();
        cell.write(&mut line);
        if let (None, Ok(row)) = (&cell.error, serde_json::from_slice::<&RawValue>(&line)) {
            journal.append(&self.set, &row);
        }
    }
}

fn attempts(key: Digest) -> String {
    format!("attempts-{}", key.hex())
}

fn outputs(start: Digest) -> String {
    format!("{}{}", sets::GENERATIONS_PREFIX, start.hex())
}

fn place((id, rep): Key<'_>) -> Vec<u8> {
    [id.as_bytes(), &rep.to_be_bytes()].concat()
}

fn decode(line: Bytes) -> Result<Cell> {
    let cell = str::from_utf8(&line).ok().and_then(|text| Cell::decode(text, &line).ok());
    cell.ok_or_else(|| Error::corrupt("a pack of generated outputs holds a row that is no cell"))
}

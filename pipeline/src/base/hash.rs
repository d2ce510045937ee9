//! Hashes a long stream on another thread, so that one writer can keep several hashes going at once.

use std::io::{self, Write};
use std::mem;

use evalvault_cas::{Digest, Hasher};

use super::task::{self, Task};

/// A stream shorter than this never leaves the writer's thread.
const CHUNK_BYTES: usize = 256 << 10;

/// Fills one chunk while the previous one is hashed. Its methods block if the hashing has fallen behind.
pub(crate) struct BackgroundHasher {
    chunk: Vec<u8>,
    /// It gives back the previous chunk too, to be filled again.
    hashing: Option<Task<(Hasher, Vec<u8>)>>,
    /// Used instead if no core is spare. Handing chunks over would then only add a copy.
    in_place: Option<Hasher>,
}

impl BackgroundHasher {
    pub(crate) fn starting_with(bytes: impl Into<Vec<u8>>) -> Self {
        Self::on_cores(task::cores(), bytes.into())
    }

    fn on_cores(cores: usize, start: Vec<u8>) -> Self {
        if cores > 2 {
            return Self { chunk: start, hashing: None, in_place: None };
        }
        let mut hasher = Hasher::default();
        hasher.update(start);
        Self { chunk: Vec::new(), hashing: None, in_place: Some(hasher) }
    }

    /// The digest of all that was written, followed by `ending`.
    pub(crate) fn finish(&mut self, ending: &str) -> io::Result<Digest> {
        let mut hasher = self.in_place.take().unwrap_or(self.wait()?.0);
        hasher.update(mem::take(&mut self.chunk));
        hasher.update(ending);
        Ok(hasher.finish())
    }

    fn wait(&mut self) -> io::Result<(Hasher, Vec<u8>)> {
        let hashed = self.hashing.take().map(futures::executor::block_on).transpose();
        Ok(hashed.map_err(io::Error::other)?.unwrap_or_default())
    }
}

impl Write for BackgroundHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(hasher) = &mut self.in_place {
            return hasher.write(bytes);
        }
        if self.chunk.len() + bytes.len() > CHUNK_BYTES {
            let (mut hasher, spare) = self.wait()?;
            let mut full = mem::replace(&mut self.chunk, spare);
            self.hashing = Some(task::blocking(move || {
                hasher.update(&full);
                full.clear();
                Ok((hasher, full))
            }));
        }
        let taken = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.chunk.extend_from_slice(taken);
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_digest_is_that_of_all_the_pieces() {
        for cores in [2, 8] {
            let (mut hasher, mut whole) = (BackgroundHasher::on_cores(cores, b"[".to_vec()), b"[".to_vec());
            for (byte, length) in (0..).zip([0, 7, CHUNK_BYTES - 8, 1, 3 * CHUNK_BYTES + 5, CHUNK_BYTES, 2]) {
                hasher.write_all(&vec![byte; length]).unwrap();
                whole.extend(vec![byte; length]);
            }
            assert_eq!(hasher.finish("]").unwrap(), Digest::of([&whole[..], b"]"].concat()));
        }
    }
}

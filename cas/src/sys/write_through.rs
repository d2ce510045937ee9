//! Writes bytes that are about to be synced, so that the sync has little left to do.

use std::fs::File;
use std::io::{self, Write};

/// Whether written bytes are worth keeping in the page cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caching {
    Keep,
    Bypass,
}

/// Appends `bytes` to `file`, and starts them on their way to the disk. Only a sync makes them durable.
#[cfg(target_os = "linux")]
pub(crate) fn write_through(mut file: &File, bytes: &[u8], caching: Caching) -> io::Result<()> {
    let written = if caching == Caching::Bypass { direct::write(file, bytes)? } else { 0 };
    if written < bytes.len() {
        file.write_all(&bytes[written..])?;
        // This hint starts the write-back. It frees only the pages that earlier calls have got written.
        let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn write_through(mut file: &File, bytes: &[u8], _: Caching) -> io::Result<()> {
    file.write_all(bytes)
}

/// Writes around the page cache. Filling new pages takes more processor time than hashing their bytes does, and would
/// push out data that is more likely to be read again.
#[cfg(target_os = "linux")]
mod direct {
    use rustix::fs::{OFlags, fcntl_setfl};

    use super::{File, Write, io};

    /// A direct write waits for the disk, so smaller ones would be slower than the page cache.
    const PIECE_BYTES: usize = 1 << 20;

    /// The address, the length and the offset of a direct write must be multiples of this.
    const ALIGNMENT: usize = 4096;

    /// Writes the whole pieces at the start of `bytes`, and returns their length. It stops at a piece that the file
    /// system refuses. The caller's plain write then reports any real fault, such as a full disk.
    pub(super) fn write(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() < PIECE_BYTES || fcntl_setfl(file, OFlags::DIRECT).is_err() {
            return Ok(0);
        }
        let mut buffer = Vec::<u8>::with_capacity(PIECE_BYTES + ALIGNMENT);
        let (padding, mut written) = (buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT, 0);
        while let Some(piece) = bytes.get(written..written + PIECE_BYTES) {
            buffer.resize(padding, 0);
            buffer.extend_from_slice(piece);
            let Ok(length @ 1..) = file.write(&buffer[padding..]) else { break };
            written += length;
        }
        fcntl_setfl(file, OFlags::empty())?;
        Ok(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_however_the_pieces_are_aligned() {
        const MIB: usize = 1 << 20;
        let mut bytes = vec![0; 3 * MIB];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let (file, mut expected) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        // The second piece has a tail, so the later ones start at offsets that a direct write cannot have.
        for piece in [&bytes[1..=MIB], &bytes[..2 * MIB + 5000], &bytes[..MIB], &bytes[..7]] {
            write_through(file.as_file(), piece, Caching::Bypass).unwrap();
            expected.extend_from_slice(piece);
        }
        assert!(std::fs::read(file.path()).unwrap() == expected);
    }
}

//! Writes bytes that are about to be synced, so that the sync has little left to do.

use std::fs::File;
use std::io::{self, Write};

/// Appends `bytes` to `file`, and starts them on their way to the disk. Only a sync makes them durable.
///
/// A large piece goes around the page cache if it can. Copying it into new pages takes more processor time than
/// hashing it, and would push out data that is more likely to be read again.
#[cfg(target_os = "linux")]
pub(crate) fn write_through(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    use rustix::fs::{self, Advice, OFlags};

    /// A direct write waits for the disk, so a smaller one would be slower.
    const MIN_DIRECT_BYTES: usize = 1 << 20;
    /// The memory, the length and the offset of a direct write must be multiples of this.
    const ALIGNMENT: usize = 4096;

    let mut written = 0;
    let is_eligible = bytes.len() >= MIN_DIRECT_BYTES && bytes.as_ptr().addr().is_multiple_of(ALIGNMENT);
    if is_eligible && fs::fcntl_setfl(file, OFlags::DIRECT).is_ok() {
        // Whatever the file system refuses is left to the plain write below, which also reports a full disk.
        written = file.write(&bytes[..bytes.len() - bytes.len() % ALIGNMENT]).unwrap_or(0);
        fs::fcntl_setfl(file, OFlags::empty())?;
    }
    if written < bytes.len() {
        file.write_all(&bytes[written..])?;
        // This hint starts the write-back, and frees the pages that are written already.
        let _ = fs::fadvise(file, 0, None, Advice::DontNeed);
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn write_through(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_however_the_pieces_are_aligned() {
        const MIB: usize = 1 << 20;
        let mut memory = vec![0; 2 * MIB];
        fastrand::Rng::with_seed(1).fill(&mut memory);
        let aligned = &memory[memory.as_ptr().align_offset(4096)..];
        let (file, mut expected) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        // The second piece has a tail, so the later ones start at offsets that a direct write cannot have.
        for piece in [&aligned[..MIB], &aligned[..MIB + 5000], &aligned[..MIB], &aligned[1..MIB + 1], &aligned[..7]] {
            write_through(file.as_file(), piece).unwrap();
            expected.extend_from_slice(piece);
        }
        assert!(std::fs::read(file.path()).unwrap() == expected);
    }
}

//! What is imported: a file, or a stream that is saved as one.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;
use evalvault_cas::{Digest, Link, Store};
use futures::TryStreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::compression::{self, Codec};
use super::dataset::{self, Shard};
use crate::base::error::Cause;
use crate::base::progress::{Progress, Stage, Unwatched};
use crate::base::sync::lock;
use crate::base::task::boxed;
use crate::base::{Error, Result, task};

/// The largest row that is imported.
pub(crate) const MAX_ROW_BYTES: usize = 64 << 20;

/// Something to import.
pub struct Input {
    /// The file or, for a stream, just a name.
    pub(crate) path: PathBuf,
    stream: Option<Box<dyn Read + Send>>,
    batches: Option<Batches>,
}

/// A table that is in no file. It can be read once.
#[derive(Clone)]
pub(crate) struct Batches(Arc<Mutex<Option<Box<dyn RecordBatchReader + Send>>>>);

impl Batches {
    pub(crate) fn take(&self) -> Option<Box<dyn RecordBatchReader + Send>> {
        lock(&self.0).take()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Batches")
    }
}

impl Input {
    /// The file at `path`, or a folder: a [data set](Self::is_dataset), or one with a file or workspace for each case.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), stream: None, batches: None }
    }

    /// The bytes of `reader`, which may block, as if they were a file called `name`.
    pub fn reader(name: impl Into<PathBuf>, reader: impl Read + Send + 'static) -> Self {
        Self { path: name.into(), stream: Some(Box::new(reader)), batches: None }
    }

    /// The rows of an Arrow table, as if they were a file called `name`. There is no source file to archive.
    ///
    /// It is for our own bindings, and no part of the promised API: its type changes with each release of Arrow.
    #[doc(hidden)]
    pub fn batches(name: impl Into<PathBuf>, batches: impl RecordBatchReader + Send + 'static) -> Self {
        let batches = Batches(Arc::new(Mutex::new(Some(Box::new(batches)))));
        Self { batches: Some(batches), ..Self::reader(name, io::empty()) }
    }

    /// Whether this is a folder that holds one table: Parquet shards, or a saved Hugging Face data set. Blocks.
    pub fn is_dataset(&self) -> bool {
        self.is_folder() && !matches!(dataset::shards(&self.path), Ok(None))
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.stream.is_none() && self.path.is_dir()
    }

    pub(crate) async fn stored(name: String, store: &Store, digest: &Digest) -> Result<Self> {
        let chunks = store.stream(digest).await?.map_err(io::Error::other);
        Ok(Self::reader(name, SyncIoBridge::new(StreamReader::new(chunks))))
    }

    #[boxed]
    pub(crate) async fn open(self, scratch: PathBuf) -> Result<Source> {
        let Self { path, stream, batches } = self;
        task::blocking(move || {
            let shards = if stream.is_none() && path.is_dir() { dataset::shards(&path)? } else { None };
            let shards = shards.unwrap_or_default();
            let first = Source::open(shards.first().map_or(&path, |shard| &shard.path), stream, &scratch)?;
            Ok(Source { path: path.into(), shards: shards.into(), batches, ..first })
        })
        .await
    }
}

/// Opens `path`. A stream or a pipe is first copied to a temporary file, because readers seek.
fn seekable(path: &Path, stream: Option<Box<dyn Read + Send>>, scratch: &Path) -> io::Result<(File, u64)> {
    let stream = match stream {
        Some(stream) => stream,
        None => match File::open(path).and_then(|file| Ok((file.metadata()?, file)))? {
            (metadata, file) if metadata.is_file() => return Ok((file, metadata.len())),
            (_, pipe) => Box::new(pipe),
        },
    };
    temporary_copy(stream, scratch)
}

fn temporary_copy(mut stream: impl Read, scratch: &Path) -> io::Result<(File, u64)> {
    let mut copy = io::BufWriter::with_capacity(256 << 10, tempfile::tempfile_in(scratch)?);
    let len = io::copy(&mut stream, &mut copy)?;
    Ok((copy.into_inner()?, len))
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("path", &self.path).finish_non_exhaustive()
    }
}

/// An open file. Only the bytes that it had when opened are read, so a log that still grows is parsed and archived alike.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub(crate) path: Arc<Path>,
    file: Arc<File>,
    pub(crate) len: u64,
    /// Set if the file is the listing of a folder.
    pub(crate) folder: Option<Folder>,
    /// The files of a data set's folder, of which `file` is the first. Empty for any other source.
    pub(crate) shards: Arc<[Shard]>,
    /// The rows, if they are in no file. `file` is then empty.
    pub(crate) batches: Option<Batches>,
}

/// The folder behind a [`Source`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Folder {
    pub(crate) tree: Link,
    /// Whether cells refer to trees inside it.
    pub(crate) has_workspaces: bool,
}

impl Source {
    /// Opens `stream` or, without one, the file at `path`. Blocks.
    pub(crate) fn open(path: &Path, stream: Option<Box<dyn Read + Send>>, scratch: &Path) -> Result<Self> {
        let (file, len) = seekable(path, stream, scratch)
            .map_err(|error| Error::io(format_args!("read {}", path.display()), error))?;
        Ok(Self { path: path.into(), file: Arc::new(file), len, folder: None, shards: Arc::default(), batches: None })
    }

    /// The source without its gzip or zstd, in a temporary file, for formats that are not read from the start. Blocks.
    pub(crate) fn decompressed(&self, scratch: &Path) -> Result<Self> {
        let mut head = Vec::new();
        self.reader().take(4).read_to_end(&mut head).map_err(|error| self.unreadable(error))?;
        if Codec::of(&head).is_none() {
            return Ok(self.clone());
        }
        let copy = compression::expanded(self.reader(), self.len).and_then(|bytes| temporary_copy(bytes, scratch));
        let (file, len) = copy.map_err(|error| self.unreadable(error))?;
        Ok(Self { file: Arc::new(file), len, ..self.clone() })
    }

    /// A reader with its own position, at the start of the file.
    pub(crate) fn reader(&self) -> SourceReader {
        SourceReader { source: self.clone(), position: 0, progress: Arc::new(Unwatched) }
    }

    /// The error for a file that is not a whole `kind`, such as "Parquet file".
    pub(crate) fn damaged(&self, kind: &str, cause: impl Into<Cause>) -> Error {
        let cause = cause.into();
        Error::invalid(format!("{self}: the {kind} is damaged or cut short: {cause}")).with_source(cause)
    }

    pub(crate) fn unreadable(&self, cause: impl Into<Cause>) -> Error {
        Error::io(format_args!("read {self}"), cause)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

#[derive(Clone)]
pub(crate) struct SourceReader {
    source: Source,
    position: u64,
    progress: Arc<dyn Progress>,
}

impl SourceReader {
    /// The length of the whole file.
    pub(crate) fn file_len(&self) -> u64 {
        self.source.len
    }

    /// Another reader, at `position`.
    pub(crate) fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Reports the bytes that are read to `progress`.
    pub(crate) fn with_progress(self, progress: &Arc<dyn Progress>) -> Self {
        Self { progress: progress.clone(), ..self }
    }
}

impl Read for SourceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.source.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let read = self.source.file.read_at(&mut buffer[..wanted], self.position)?;
        if read == 0 && wanted > 0 {
            return Err(io::Error::other("it was cut short while it was being read"));
        }
        self.position += read as u64;
        self.progress.advance(Stage::Read, read as u64);
        Ok(read)
    }
}

impl Seek for SourceReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.source.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

//! The directory of a store. Every change to it goes through the [`Disk`] trait, so that tests can simulate power cuts.
//!
//! Paths are relative to the root, with `/` between components. Each is resolved one component at a time from an open
//! handle on the root, so no symbolic link inside the store is ever followed.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};

use super::task::in_parallel;
use crate::format::error::{Error, Result};
use crate::format::layout;

/// Concurrent syncs share a commit of the file system's journal.
const SYNC_THREADS: usize = 16;

/// From this many paths on, one `syncfs` beats a sync of each, even though it also waits for other programs' writes.
#[cfg(target_os = "linux")]
const BULK_SYNC_PATHS: usize = 200;

const PRIVATE_FILE: Mode = Mode::RUSR.union(Mode::WUSR);

/// The operations whose order decides what a power cut leaves behind.
pub(crate) trait Disk: Debug + Send + Sync {
    /// Makes a private file that did not exist.
    fn create(&self, path: &str) -> Result<File>;

    /// Makes a private directory in an existing one, unless it is there.
    fn create_dir(&self, path: &str) -> Result<()>;

    /// Moves a file, replacing whatever has the new name.
    fn rename(&self, from: &str, to: &str) -> Result<()>;

    /// Removes a file, if it is there.
    fn remove(&self, path: &str) -> Result<()>;

    /// Makes each file's bytes and each directory's entries durable. A path that does not exist is skipped.
    #[track_caller]
    fn sync(&self, paths: &[&str]) -> Result<()>;
}

/// The metadata of a file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FileInfo {
    pub(crate) bytes: u64,
    /// The bytes of the blocks that the file occupies.
    pub(crate) allocated: u64,
    pub(crate) modified: Timestamp,
    pub(crate) inode: u64,
}

/// The root directory of a store, on the real file system.
#[derive(Debug)]
pub(crate) struct Dir {
    path: PathBuf,
    handle: File,
}

impl Dir {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let handle = fs::open(&path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into();
        Ok(Self { path, handle })
    }

    /// The absolute path of the root, free of symbolic links.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn error(&self, action: &str, path: &str, error: impl Into<io::Error>) -> Error {
        let (full, error) = (self.path.join(path), error.into());
        let refused_link = [Errno::LOOP, Errno::NOTDIR].map(Some).contains(&Errno::from_io_error(&error));
        let error = Error::io(action, full.display(), error);
        if refused_link { error.with_hint("symbolic links inside a store are never followed") } else { error }
    }

    /// Opens a file or directory for reading, if it is there.
    pub(crate) fn open_file(&self, path: &str) -> Result<Option<File>> {
        // Without `NONBLOCK`, a pipe in place of a file would block for ever.
        self.if_present("open", path, self.open_with(path, OFlags::RDONLY | OFlags::NONBLOCK))
    }

    /// Opens a lock file, creating it if needed.
    pub(crate) fn open_lock(&self, path: &str) -> Result<File> {
        self.open_with(path, OFlags::RDWR | OFlags::CREATE).map_err(|errno| self.error("open", path, errno))
    }

    /// How many bytes an ordinary user can still write to the file system.
    pub(crate) fn free_bytes(&self) -> Option<u64> {
        fs::fstatvfs(&self.handle).ok().map(|stat| stat.f_bavail.saturating_mul(stat.f_frsize))
    }

    /// Reads a file, or the first `max_bytes` of it.
    pub(crate) fn read(&self, path: &str, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.open_file(path)? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(max_bytes).read_to_end(&mut bytes).map_err(|error| self.error("read", path, error))?;
        Ok(Some(bytes))
    }

    /// The metadata of a regular file. Anything else, such as a directory, counts as absent.
    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
    pub(crate) fn stat(&self, path: &str) -> Result<Option<FileInfo>> {
        let stat = self.in_parent(path, |dir, name| fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW));
        let stat = self.if_present("look at", path, stat)?;
        Ok(stat.filter(|stat| FileType::from_raw_mode(stat.st_mode).is_file()).map(|stat| FileInfo {
            bytes: stat.st_size as u64,
            allocated: stat.st_blocks as u64 * 512,
            modified: Timestamp::new(stat.st_mtime as i64, stat.st_mtime_nsec as i32).unwrap_or_default(),
            inode: stat.st_ino as u64,
        }))
    }

    /// The sorted paths of a directory's entries. A missing directory has none.
    pub(crate) fn list(&self, path: &str) -> Result<Vec<String>> {
        let entries = match self.open_with(path, OFlags::RDONLY | OFlags::DIRECTORY).and_then(fs::Dir::new) {
            Err(Errno::NOENT) => return Ok(Vec::new()),
            entries => entries.map_err(|errno| self.error("list", path, errno))?,
        };
        let mut paths = Vec::new();
        for entry in entries {
            let entry = entry.map_err(|errno| self.error("list", path, errno))?;
            match entry.file_name().to_str() {
                Ok("." | "..") | Err(_) => {}
                Ok(name) if path.is_empty() => paths.push(name.to_owned()),
                Ok(name) => paths.push(format!("{path}/{name}")),
            }
        }
        paths.sort_unstable();
        Ok(paths)
    }

    /// As [`list`](Self::list), without the regular files that desktops and editors leave about.
    pub(crate) fn list_dirs(&self, path: &str) -> Result<Vec<String>> {
        let mut paths = self.list(path)?;
        paths.retain(|path| !matches!(self.stat(path), Ok(Some(_))));
        Ok(paths)
    }

    fn if_present<T>(&self, action: &str, path: &str, result: Result<T, Errno>) -> Result<Option<T>> {
        match result {
            Err(Errno::NOENT) => Ok(None),
            result => result.map(Some).map_err(|errno| self.error(action, path, errno)),
        }
    }

    fn open_with(&self, path: &str, flags: OFlags) -> Result<File, Errno> {
        self.in_parent(path, |dir, name| open_at(dir, name, flags)).map(File::from)
    }

    /// Calls `act` with the directory that holds `path`, and the last component.
    fn in_parent<T>(&self, path: &str, act: impl FnOnce(BorrowedFd, &str) -> Result<T, Errno>) -> Result<T, Errno> {
        let (parent, name) = layout::split(path);
        let mut dir: Option<OwnedFd> = None;
        for component in parent.split_terminator('/') {
            let above = dir.as_ref().map_or(self.handle.as_fd(), AsFd::as_fd);
            dir = Some(open_at(above, component, OFlags::RDONLY | OFlags::DIRECTORY)?);
        }
        act(dir.as_ref().map_or(self.handle.as_fd(), AsFd::as_fd), if name.is_empty() { "." } else { name })
    }
}

fn open_at(dir: BorrowedFd, name: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
    fs::openat(dir, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, PRIVATE_FILE)
}

impl Disk for Dir {
    fn create(&self, path: &str) -> Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        self.open_with(path, flags).map_err(|errno| self.error("create", path, errno))
    }

    fn create_dir(&self, path: &str) -> Result<()> {
        match self.in_parent(path, |dir, name| fs::mkdirat(dir, name, Mode::RWXU)) {
            Ok(()) | Err(Errno::EXIST) => Ok(()),
            Err(errno) => Err(self.error("create", path, errno)),
        }
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.in_parent(from, |old_dir, old| match layout::split(to) {
            (parent, new) if parent == layout::parent(from) => fs::renameat(old_dir, old, old_dir, new),
            _ => self.in_parent(to, |new_dir, new| fs::renameat(old_dir, old, new_dir, new)),
        })
        .map_err(|errno| self.error("publish", to, errno))
    }

    fn remove(&self, path: &str) -> Result<()> {
        let removed = self.in_parent(path, |dir, name| fs::unlinkat(dir, name, AtFlags::empty()));
        self.if_present("remove", path, removed).map(drop)
    }

    fn sync(&self, paths: &[&str]) -> Result<()> {
        #[cfg(target_os = "linux")]
        if paths.len() >= BULK_SYNC_PATHS {
            return fs::syncfs(&self.handle).map_err(|errno| self.error("sync", "", errno));
        }
        in_parallel(paths, SYNC_THREADS, |path| match self.open_file(path)? {
            Some(file) => retry_on_intr(|| fs::fsync(&file)).map_err(|errno| self.error("sync", path, errno)),
            None => Ok(()),
        })?;
        // On macOS `fsync` only hands the bytes to the drive. One flush of the drive's cache then serves all the files.
        #[cfg(target_vendor = "apple")]
        if !paths.is_empty() {
            return match retry_on_intr(|| fs::fcntl_fullfsync(&self.handle)) {
                // A network file system has no such flush, and `fsync` is all that it offers.
                Ok(()) | Err(Errno::NOTSUP | Errno::INVAL) => Ok(()),
                Err(errno) => Err(self.error("sync", "", errno)),
            };
        }
        Ok(())
    }
}

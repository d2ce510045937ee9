//! Writing files and directories back out.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use futures::{TryStreamExt, stream};

use super::handle::Store;
use crate::format::digest::Digest;
use crate::format::error::{Error, Result};
use crate::format::node::Link;
use crate::format::tree::{MAX_DEPTH, Tree, TreeItem};
use crate::local::files::copy_hashing;
use crate::local::handle::Local;
use crate::sys::task::{blocking, boxed};

const FILES_AT_ONCE: usize = 16;

// The user's umask narrows these.
const FILE_MODE: u32 = 0o666;
const EXECUTABLE_MODE: u32 = 0o777;

impl Store {
    /// Writes a tree as a directory, and any other object as a file.
    ///
    /// The result is checked and then moved into place, so `target` appears whole or not at all, and nothing is written
    /// outside it. A file replaces an existing one. A tree needs `target` to be absent or an empty directory.
    pub async fn restore(&self, link: &Link, target: &Path) -> Result<()> {
        let tree = if link.node { Tree::from_node(&self.node(&link.digest).await?)? } else { None };
        let (target, is_tree) = (target.to_owned(), tree.is_some());
        let (target, workspace) = blocking(move || prepare(&target, is_tree).map_err(unwritable(&target))).await?;
        let draft = workspace.path().join("draft");
        let written = match tree {
            Some(tree) => self.write_tree(tree, draft.clone()).await,
            None => self.write_file(link.digest, draft.clone(), FILE_MODE).await,
        };
        blocking(move || {
            let _removed_here = workspace;
            written?;
            move_into_place(&draft, &target).map_err(unwritable(&target))
        })
        .await
    }

    /// Every path here is new and every name is one component, so no write can follow a symbolic link out of `root`.
    #[boxed]
    async fn write_tree(&self, tree: Tree, root: PathBuf) -> Result<()> {
        let mut below = self.write_dir(tree, root).await?.into_iter().map(|dir| (dir, 1)).collect::<Vec<_>>();
        while let Some(((link, path), depth)) = below.pop() {
            let tree =
                Tree::from_node(&self.node(&link.digest).await?)?.filter(|_| depth <= MAX_DEPTH).ok_or_else(|| {
                    Error::invalid(format!("{} is not a tree within {MAX_DEPTH} levels of the top", link.digest))
                })?;
            below.extend(self.write_dir(tree, path).await?.into_iter().map(|dir| (dir, depth + 1)));
        }
        Ok(())
    }

    /// Writes one directory's files and symbolic links, and returns its subdirectories, which are still to write.
    async fn write_dir(&self, tree: Tree, dir: PathBuf) -> Result<Vec<(Link, PathBuf)>> {
        let (mut files, mut dirs, mut symlinks) = (Vec::new(), Vec::new(), Vec::new());
        for entry in tree.entries {
            let path = dir.join(entry.name);
            match entry.item {
                TreeItem::File(link) => files.push(Ok((link, path, FILE_MODE))),
                TreeItem::Executable(link) => files.push(Ok((link, path, EXECUTABLE_MODE))),
                TreeItem::Directory(link) => dirs.push((link, path)),
                TreeItem::Symlink(target) => symlinks.push((target, path)),
            }
        }
        blocking(move || {
            fs::create_dir(&dir).map_err(unwritable(&dir))?;
            symlinks.iter().try_for_each(|(target, path)| symlink(target, path).map_err(unwritable(path)))
        })
        .await?;
        let write = |(link, path, mode): (Link, PathBuf, u32)| self.write_file(link.digest, path, mode);
        stream::iter(files).try_for_each_concurrent(FILES_AT_ONCE, write).await?;
        Ok(dirs)
    }

    #[boxed]
    async fn write_file(&self, digest: Digest, path: PathBuf, mode: u32) -> Result<()> {
        let copy = move |_: &Local, digest: &Digest, object: &File| {
            let write = || {
                let file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
                if copy_hashing(object, file)? == *digest {
                    Ok(Some(()))
                } else {
                    fs::remove_file(&path).map(|()| None)
                }
            };
            write().map_err(unwritable(&path))
        };
        self.verified(&digest, false, copy).await
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io("write", path.display(), error)
}

/// Checks that `target` can be written. Returns its real path, and a private directory on the same file system.
fn prepare(target: &Path, is_tree: bool) -> io::Result<(PathBuf, tempfile::TempDir)> {
    let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
    let refusal = match fs::metadata(&target) {
        Ok(found) if is_tree && !found.is_dir() => Some("it exists, and is not a directory"),
        Ok(_) if is_tree => fs::read_dir(&target)?.next().map(|_| "it is a directory that is not empty"),
        Ok(found) if !found.is_file() => Some("it exists, and is not a regular file"),
        _ => None,
    };
    if let Some(refusal) = refusal {
        return Err(io::Error::other(refusal));
    }
    let home = if target.is_dir() { &target } else { target.parent().unwrap_or(&target) };
    fs::create_dir_all(home)?;
    let workspace =
        tempfile::Builder::new().prefix(".evalvault-").permissions(Permissions::from_mode(0o700)).tempdir_in(home)?;
    Ok((target, workspace))
}

fn move_into_place(draft: &Path, target: &Path) -> io::Result<()> {
    if !target.is_dir() {
        return fs::rename(draft, target);
    }
    // An existing directory is filled, not replaced: it may be a mount point, or someone's working directory.
    let names = fs::read_dir(draft)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.iter().try_for_each(|name| fs::rename(draft.join(name), target.join(name)))
}

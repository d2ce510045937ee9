//! What imported candidates are called.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::base::{Error, Result};

/// Whether a file manager would hide the file. Windows leaves some files about whose names have no dot first.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || ["desktop.ini", "thumbs.db"].iter().any(|it| it.eq_ignore_ascii_case(name))
}

pub(crate) struct Names {
    /// For each input, the name of its candidate, or the prefix if it has several.
    bases: Vec<String>,
    /// Whether a label is a whole name, as it is for a single wide file with no name given.
    pub(crate) bare_labels: bool,
    taken: HashSet<String>,
}

impl Names {
    pub(crate) fn new(paths: &[&Path], given: Option<&str>) -> Self {
        let bases = match (given, paths.len()) {
            (Some(name), 1) => vec![name.to_owned()],
            (Some(prefix), _) => distinct_stems(paths).iter().map(|stem| format!("{prefix}/{stem}")).collect(),
            (None, _) => distinct_stems(paths),
        };
        Self { bases, bare_labels: given.is_none() && paths.len() == 1, taken: HashSet::new() }
    }

    /// The name of the candidate with this `label` in the input at `index`.
    pub(crate) fn take(&mut self, index: usize, label: Option<&str>) -> Result<String> {
        let name = match label {
            None => self.bases[index].clone(),
            Some(label) if self.bare_labels => label.to_owned(),
            Some(label) => format!("{}/{label}", self.bases[index]),
        };
        if self.taken.insert(name.clone()) {
            return Ok(name);
        }
        Err(Error::invalid(format!("two candidates would both be called `{name}`"))
            .with_hint("import them one at a time, and give each a name")
            .with_options(&["name"]))
    }
}

/// A distinct name for each path: a file's stem, or a folder's name. Equal stems get their parent folders in front
/// (`a/out`, `b/out`) or, in the same folder, keep their extensions.
fn distinct_stems(paths: &[&Path]) -> Vec<String> {
    let absolute: Vec<_> = paths.iter().map(|path| std::path::absolute(path).unwrap_or_default()).collect();
    let mut names: Vec<_> = paths.iter().map(|path| if path.is_dir() { file_name(path) } else { stem(path) }).collect();
    let mut neighbours = HashMap::<_, Vec<usize>>::new();
    for (index, (name, path)) in names.iter().zip(&absolute).enumerate() {
        neighbours.entry((name.clone(), path.parent())).or_default().push(index);
    }
    for index in neighbours.into_values().filter(|alike| alike.len() > 1).flatten() {
        names[index] = file_name(paths[index]);
    }
    let mut folders: Vec<_> =
        absolute.iter().map(|path| path.ancestors().skip(1).filter_map(Path::file_name)).collect();
    loop {
        let mut uses = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        let mut changed = false;
        for (name, folders) in names.iter_mut().zip(&mut folders).filter(|(name, _)| uses[name.as_str()] > 1) {
            if let Some(folder) = folders.next() {
                *name = format!("{}/{name}", folder.display());
                changed = true;
            }
        }
        if !changed {
            return names;
        }
    }
}

/// The last part of `path`. For `.` and `..` it is the name of the folder that they stand for.
pub(crate) fn file_name(path: &Path) -> String {
    let named = if path.file_name().is_some() { path.to_owned() } else { path.canonicalize().unwrap_or_default() };
    named.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

fn stem(path: &Path) -> String {
    without_extension(uncompressed(&file_name(path))).to_owned()
}

/// The extension in lower case, ignoring that of a compression: `csv` for `a.CSV.gz`.
pub(crate) fn extension(path: &Path) -> Option<String> {
    split_extension(uncompressed(&file_name(path))).map(|(_, extension)| extension.to_ascii_lowercase())
}

pub(crate) fn without_extension(name: &str) -> &str {
    split_extension(name).map_or(name, |(stem, _)| stem)
}

fn uncompressed(name: &str) -> &str {
    let is_compression = |extension: &str| ["gz", "zst", "zstd"].iter().any(|it| it.eq_ignore_ascii_case(extension));
    split_extension(name).filter(|(_, extension)| is_compression(extension)).map_or(name, |(stem, _)| stem)
}

/// An extension starts with a letter, so `llama-3.1` has none.
fn split_extension(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('.').filter(|(stem, extension)| !stem.is_empty() && extension.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_stems_take_as_many_folders_as_they_need() {
        let paths = ["/r/cot/sort.json", "/r/direct/sort.json", "/r/cot/count.json", "/a/x/o.jsonl", "/b/x/o.jsonl"];
        assert_eq!(distinct_stems(&paths.map(Path::new)), ["cot/sort", "direct/sort", "count", "a/x/o", "b/x/o"]);
    }
}

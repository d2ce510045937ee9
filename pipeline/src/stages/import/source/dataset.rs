//! A folder that holds one table: Parquet shards, or a Hugging Face data set saved with `save_to_disk`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::naming;
use crate::base::{Error, Result, json};

/// How many levels of subfolders are searched for shards.
const MAX_DEPTH: usize = 16;

/// What Hive calls the partition of rows whose value is null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file of a data set.
#[derive(Debug)]
pub(crate) struct Shard {
    pub(crate) path: PathBuf,
    /// The fields that its folders give to all its rows, such as `model=small/`. They are not in the file itself.
    pub(crate) partition: Vec<(String, Value)>,
}

/// The shards in `folder`, in order, or `None` if it is not a data set. Blocks.
pub(super) fn shards(folder: &Path) -> Result<Option<Vec<Shard>>> {
    let listed = |file: &str, key: &str| {
        let document = json::parse(&fs::read(folder.join(file)).ok()?).ok()?;
        Some(document[key].as_array()?.clone())
    };
    if let Some(splits) = listed("dataset_dict.json", "splits") {
        return match Vec::from_iter(splits.iter().filter_map(Value::as_str).filter(|name| is_plain(name)))[..] {
            [only] => shards(&folder.join(only)),
            ref several => Err(several_splits(folder, several)),
        };
    }
    if let Some(files) = listed("state.json", "_data_files").filter(|files| !files.is_empty()) {
        let names = files.iter().map(|file| file["filename"].as_str().filter(|name| is_plain(name)));
        return Ok(names.map(|name| Some(Shard { path: folder.join(name?), partition: Vec::new() })).collect());
    }
    let mut found = Vec::new();
    if find(folder, &[], 0, &mut found).is_none() || found.is_empty() {
        return Ok(None);
    }
    let splits: BTreeSet<_> =
        found.iter().filter_map(|shard| split_of(shard.path.strip_prefix(folder).ok()?)).collect();
    if splits.len() > 1 {
        return Err(several_splits(folder, &Vec::from_iter(splits)));
    }
    Ok(Some(found))
}

/// Whether `name` stays inside the folder that lists it.
fn is_plain(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|last| last == name)
}

/// Adds the shards under `folder`. Returns `None` on meeting anything that a data set would not hold.
fn find(folder: &Path, partition: &[(String, Value)], depth: usize, found: &mut Vec<Shard>) -> Option<()> {
    let names = fs::read_dir(folder).ok()?.map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.collect::<Option<_>>()?;
    // Shorter names first, so that `part-2` comes before `part-10`.
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    for name in names.iter().filter(|name| !is_metadata(name)) {
        let (path, mut partition) = (folder.join(name), partition.to_vec());
        if path.is_dir() && depth < MAX_DEPTH {
            partition.extend(name.split_once('=').map(|(key, value)| (key.to_owned(), partition_value(value))));
            find(&path, &partition, depth + 1, found)?;
            continue;
        }
        // A folder of workspaces may hold nothing but Parquet too, so a shard in a subfolder needs a further sign.
        let is_placed = depth == 0 || !partition.is_empty() || folder.ends_with("data") || split_of(&path).is_some();
        let is_shard = matches!(naming::extension(&path).as_deref(), Some("parquet" | "pq" | "arrow" | "feather"));
        found.push((is_shard && is_placed).then_some(Shard { path, partition })?);
    }
    Some(())
}

/// Files that Spark and the Hugging Face Hub put beside the shards.
fn is_metadata(name: &str) -> bool {
    let starts = ["_", "README", "LICENSE", "dataset_info"];
    !name.contains('=') && (naming::is_hidden(name) || starts.iter().any(|start| name.starts_with(start)))
}

fn partition_value(text: &str) -> Value {
    if text == NULL_PARTITION { Value::Null } else { percent_decode_str(text).decode_utf8_lossy().into() }
}

/// `main/test`, for a shard that is named as on the Hub: `main/test-00000-of-00002.parquet`.
fn split_of(path: &Path) -> Option<&str> {
    let (split, number) = path.to_str()?.rsplit_once("-of-")?.0.rsplit_once('-')?;
    number.parse::<u32>().is_ok().then_some(split)
}

fn several_splits(folder: &Path, splits: &[&str]) -> Error {
    let splits = splits.join(", ");
    Error::invalid(format!("{} holds several splits: {}", folder.display(), json::clip(&splits, 400)))
        .with_hint("give the folder or the file of one of them")
}

//! A folder with a file or a workspace for each case.
//!
//! The folder is stored first and its rows are made from the stored tree, so the two agree even if the
//! folder is still changing.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use encoding_rs::Encoding;
use evalvault_cas::{Batch, Store, Tree, TreeEntry, TreeItem};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::input::{Folder, Input, MAX_ROW_BYTES, Source};
use super::{naming, text};
use crate::base::{Error, Result, json};
use crate::stages::import::report::Report;

const READS_AT_ONCE: usize = 4;

/// Stores the folder at `path`, which commits `batch`, and lists it as JSONL.
pub(crate) async fn open(
    path: &Path,
    (store, batch): (&Store, &Batch),
    (scratch, encoding): (&Path, Option<&'static Encoding>),
    report: &mut Report,
) -> Result<Source> {
    let tree = batch.put_path(path).await?;
    batch.commit().await?;
    let listed = Tree::from_node(&store.node(&tree.digest).await?)?;
    let mut entries = listed.ok_or_else(|| Error::invalid(format!("{} is not a folder", path.display())))?.entries;
    entries.retain(|entry| !naming::is_hidden(&entry.name));
    let is_log = |entry: &&TreeEntry| {
        matches!(
            naming::extension(entry.name.as_ref()).as_deref(),
            Some("jsonl" | "eval" | "parquet" | "arrow" | "xlsx")
        )
    };
    if let Some(TreeEntry { name, .. }) = entries.iter().find(is_log) {
        let path = path.display();
        report
            .warnings
            .push(format!("{path}: {name} is taken as one output; to import its rows, name the file itself"));
    }
    let has_workspaces = entries.iter().any(|entry| matches!(entry.item, TreeItem::Directory(_)));
    let store = store.clone();
    let rows = stream::iter(ids(&entries).into_iter().zip(entries))
        .map(move |(id, entry)| row(store.clone(), id, entry, encoding))
        .buffered(READS_AT_ONCE)
        .map_ok(|row| Bytes::from(format!("{row}\n")))
        .map_err(io::Error::other);
    let listing = Input::reader(path, SyncIoBridge::new(StreamReader::new(rows.boxed())));
    let mut source = listing.open(scratch.to_owned()).await?;
    source.folder = Some(Folder { tree, has_workspaces });
    Ok(source)
}

/// The id of each entry: a workspace's name, or a file's stem. Files that share a stem keep their whole names.
fn ids(entries: &[TreeEntry]) -> Vec<String> {
    let short = |entry: &TreeEntry| match entry.item {
        TreeItem::Directory(_) => entry.name.clone(),
        _ => naming::without_extension(&entry.name).to_owned(),
    };
    let mut uses = HashMap::<String, usize>::new();
    entries.iter().for_each(|entry| *uses.entry(short(entry)).or_default() += 1);
    entries
        .iter()
        .map(|entry| Some(short(entry)).filter(|id| uses[id] == 1).unwrap_or_else(|| entry.name.clone()))
        .collect()
}

async fn row(
    store: Store,
    id: String,
    TreeEntry { name, item, .. }: TreeEntry,
    encoding: Option<&'static Encoding>,
) -> Result<Value> {
    let failed = |why: &str| json!({ "id": id, "error": format!("{} {why}", json::clip(&name, 200)) });
    Ok(match item {
        TreeItem::Directory(tree) => json!({ "id": id, "output": tree.digest, "tree": tree.digest }),
        TreeItem::File(file) | TreeItem::Executable(file) if file.bytes > MAX_ROW_BYTES as u64 / 2 => {
            failed(&format!("is larger than the limit of {} MiB", MAX_ROW_BYTES >> 21))
        }
        TreeItem::File(file) | TreeItem::Executable(file) => {
            let mut text = String::new();
            match text::decoded(&store.read(&file.digest).await?[..], encoding).read_to_string(&mut text) {
                Ok(_) => json!({ "id": id, "output": text }),
                Err(_) => failed("is not UTF-8 text"),
            }
        }
        _ => failed("is a symbolic link, which is not followed"),
    })
}

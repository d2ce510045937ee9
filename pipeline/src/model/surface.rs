//! Reads surfaces from files, from folders and from the store.

use std::collections::BTreeMap;
use std::path::Path;

use evalvault_cas::{Link, Store, Tree, TreeItem};
use serde_json::Value;

use super::lookup;
use crate::base::task::boxed;
use crate::base::{Error, Result, file, json, task};
use crate::pure::evidence::Surface;
use crate::storage::Vault;
use crate::storage::reference::locate;

/// A surface is held in memory, and sent whole with each request to a runner.
const MAX_SURFACE_BYTES: u64 = 16 << 20;
const MAX_FOLDER_ENTRIES: usize = 10_000;

impl Surface {
    /// Reads a surface from a file or a folder. A file is a text, unless it holds a surface written as JSON. A folder
    /// becomes components that are named by their paths, leaving out names that start with a dot.
    pub async fn load(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        task::blocking(move || if path.is_dir() { read_folder(&path) } else { read_file(&path) }).await
    }
}

impl Vault {
    /// The surface with this name or digest: a stored file or folder, or the surface of a candidate or a run.
    pub async fn surface(&self, reference: &str) -> Result<Surface> {
        surface(self, reference).await
    }
}

#[boxed]
pub(crate) async fn surface(vault: &Vault, reference: &str) -> Result<Surface> {
    let (name, link) = locate(&vault.store, reference).await?;
    let surface = if !link.node {
        stored_text(&vault.store, &link).await.and_then(surface_in)
    } else if vault.store.node(&link.digest).await?.schema == Tree::SCHEMA {
        stored_folder(&vault.store, link).await
    } else {
        let surface = lookup::candidate(vault, reference).await?.stored.surface;
        let surface = surface.ok_or_else(|| Error::missing(format!("{name} was imported without a surface")))?;
        json::parse(&vault.store.read(&surface.object.digest).await?).and_then(Surface::from_json)
    };
    surface.map_err(|error| error.at(name))
}

async fn stored_folder(store: &Store, root: Link) -> Result<Surface> {
    let (mut components, mut folders) = (Components::default(), vec![(String::new(), root)]);
    while let Some((prefix, folder)) = folders.pop() {
        let tree = Tree::from_node(&store.node(&folder.digest).await?)?;
        for entry in tree.into_iter().flat_map(|tree| tree.entries) {
            let Some(name) = components.admit(&prefix, &entry.name)? else { continue };
            match entry.item {
                TreeItem::Directory(link) => folders.push((name + "/", link)),
                TreeItem::File(link) | TreeItem::Executable(link) => {
                    let text = stored_text(store, &link).await.map_err(|error| error.at(&name))?;
                    components.add(name, text)?;
                }
                _ => return Err(Error::invalid(format!("{name} is neither a file nor a folder"))),
            }
        }
    }
    Surface::from_components(components.texts)
}

async fn stored_text(store: &Store, link: &Link) -> Result<String> {
    if link.bytes > MAX_SURFACE_BYTES {
        return Err(too_large());
    }
    file::text(&store.read(&link.digest).await?).and_then(without_key)
}

fn read_file(path: &Path) -> Result<Surface> {
    let text = read_text(path)?;
    // A `.json` file that does not parse has a typo, and must not be taken for a prompt.
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let surface = match is_json.then(|| json::parse(text.as_bytes())) {
        Some(Err(error)) => Err(error),
        Some(Ok(Value::String(text))) => Ok(Surface::from_text(text)),
        _ => surface_in(text),
    };
    surface.map_err(|error| error.at(path.display()))
}

/// The surface that `text` describes in JSON or, if it describes none, `text` as a plain text.
fn surface_in(text: String) -> Result<Surface> {
    match json::parse(text.as_bytes()) {
        Ok(value) if matches!(value["kind"].as_str(), Some("components" | "code")) => Surface::from_json(value),
        _ => Surface::from_material(text.as_bytes()),
    }
}

fn read_folder(root: &Path) -> Result<Surface> {
    let (mut components, mut prefixes) = (Components::default(), vec![String::new()]);
    let here = |error: Error| error.at(root.display());
    while let Some(prefix) = prefixes.pop() {
        let folder = root.join(&prefix);
        let failed = |error| Error::io(format_args!("list {}", folder.display()), error);
        for entry in folder.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let admitted = components.admit(&prefix, &entry.file_name().to_string_lossy()).map_err(here)?;
            match admitted {
                Some(name) if entry.path().is_dir() => prefixes.push(name + "/"),
                Some(name) if entry.path().is_file() => {
                    components.add(name, read_text(&entry.path())?).map_err(here)?
                }
                Some(name) => return Err(here(Error::invalid(format!("{name} is neither a file nor a folder")))),
                None => {}
            }
        }
    }
    Surface::from_components(components.texts).map_err(here)
}

fn read_text(path: &Path) -> Result<String> {
    without_key(file::read_text(path, MAX_SURFACE_BYTES)?).map_err(|error| error.at(path.display()))
}

/// Refuses a signing key. Every bundle carries the surface, so a key in its folder would be published.
fn without_key(text: String) -> Result<String> {
    match crate::pure::signing::SigningKey::from_pem(&text) {
        Ok(_) => Err(Error::invalid("this is a signing key, which cannot be part of a surface")),
        Err(_) => Ok(text),
    }
}

fn too_large() -> Error {
    Error::invalid(format!("a surface may have {MAX_SURFACE_BYTES} bytes in {MAX_FOLDER_ENTRIES} files and folders"))
}

/// The files of a folder, within the limits.
#[derive(Default)]
struct Components {
    texts: BTreeMap<String, String>,
    entries: usize,
    bytes: u64,
}

impl Components {
    /// The component name of an entry, unless it is hidden.
    fn admit(&mut self, prefix: &str, name: &str) -> Result<Option<String>> {
        self.entries += 1;
        if self.entries > MAX_FOLDER_ENTRIES {
            return Err(too_large());
        }
        Ok((!name.starts_with('.')).then(|| format!("{prefix}{name}")))
    }

    fn add(&mut self, name: String, text: String) -> Result<()> {
        self.bytes += text.len() as u64;
        self.texts.insert(name, text);
        if self.bytes > MAX_SURFACE_BYTES { Err(too_large()) } else { Ok(()) }
    }
}

//! A surface to generate from, and the name that its outputs will have.

use std::path::{Path, PathBuf};

use evalvault_cas::{Link, Store, Tree};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::base::task::boxed;
use crate::base::{Error, Result, json};
use crate::calls::definition::scratch_folder;
use crate::model::lookup;
use crate::model::surface::surface;
use crate::pure::evidence::Surface;
use crate::stages::import::Names;
use crate::storage::reference::locate;
use crate::storage::{Vault, sets};

const TREE: &str = "tree:";

/// A surface to generate from.
#[derive(Debug, Clone)]
pub struct NamedSurface {
    name: String,
    surface: Surface,
    tree: Option<Link>,
}

/// A surface as a runner gets it.
pub(crate) struct Staged {
    pub(super) value: Value,
    /// The same, canonical.
    pub(super) text: Vec<u8>,
    _restored: Option<TempDir>,
}

impl NamedSurface {
    /// A surface whose outputs are to be called `name`.
    pub fn new(name: impl Into<String>, surface: Surface) -> Self {
        Self { name: name.into(), surface, tree: None }
    }

    pub(crate) fn of_tree(name: String, tree: Link) -> Result<Self> {
        Ok(Self { name, surface: surface_of(&tree)?, tree: Some(tree) })
    }

    /// The name that its outputs will have.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The surface.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    pub(crate) fn renamed(&self, name: String) -> Self {
        Self { name, ..self.clone() }
    }

    pub(crate) fn tree(&self) -> Option<Link> {
        self.tree
    }

    /// Restores a tree into a scratch folder, so that what runs is what is archived.
    pub(crate) async fn stage(&self, store: &Store) -> Result<Staged> {
        let (mut value, mut restored) = (self.surface.to_json(), None);
        if let Some(tree) = &self.tree {
            let path = restored.insert(scratch_folder()?).path().join("surface");
            store.restore(tree, &path).await?;
            value = json!({ "kind": "tree", "digest": tree.digest, "path": path.to_string_lossy() });
        }
        Ok(Staged { text: json::canonical(&value), value, _restored: restored })
    }
}

impl Vault {
    /// The surface for each of `references`: a path as for [`Surface::load`], a name or digest as for
    /// [`surface`](Self::surface), or `tree:` and a folder that is to be run as it is, on disk or stored.
    ///
    /// A file or folder is named as [`import`](Self::import) would name it. What is stored keeps its own name, so its
    /// outputs get that name and `-outputs`. `name` replaces the name of a single surface, and is the prefix of the names of several.
    pub async fn entrants(&self, references: &[String], name: Option<&str>) -> Result<Vec<NamedSurface>> {
        let paths: Vec<_> = references.iter().map(|it| as_file(it.strip_prefix(TREE).unwrap_or(it))).collect();
        let mut names = Names::new(&Vec::from_iter(paths.iter().map(PathBuf::as_path)), name);
        let mut entrants = Vec::new();
        for (index, reference) in references.iter().enumerate() {
            entrants.push(named_surface(self, reference, names.take(index, None)?).await?);
        }
        Ok(entrants)
    }
}

#[boxed]
async fn named_surface(vault: &Vault, reference: &str, name: String) -> Result<NamedSurface> {
    let path = Path::new(reference);
    if let Some(folder) = reference.strip_prefix(TREE) {
        return NamedSurface::of_tree(name, tree(vault, folder).await?);
    }
    if path.exists() {
        let hint = |error: Error| match path.is_dir() {
            true => error.with_hint(format!("a folder is read as texts; to run it as code, write {TREE}{reference}")),
            false => error,
        };
        return Ok(NamedSurface::new(name, Surface::load(path).await.map_err(hint)?));
    }
    let surface = surface(vault, reference).await?;
    // The candidate of a tree has that tree attached.
    let attached = lookup::candidate(vault, reference).await.map(|it| it.stored.record.attachments).unwrap_or_default();
    let tree = attached.into_iter().find(|tree| surface_of(tree).is_ok_and(|it| it == surface));
    Ok(NamedSurface { name, surface, tree })
}

/// The stored tree that `reference` names, or the folder at that path, which is stored now.
async fn tree(vault: &Vault, reference: &str) -> Result<Link> {
    if Path::new(reference).is_dir() {
        let batch = vault.store.batch().await?;
        let tree = batch.put_path(&Path::new(reference).join(".")).await?;
        batch.add_to_set(sets::SURFACES, tree).await?;
        return Ok(batch.commit().await.map(|()| tree)?);
    }
    match locate(&vault.store, reference).await?.1 {
        link if link.node && Tree::from_node(&vault.store.node(&link.digest).await?)?.is_some() => Ok(link),
        _ => Err(Error::invalid(format!("{reference} is not a folder"))),
    }
}

/// The surface of a tree is the one component `tree`, which holds its digest.
fn surface_of(tree: &Link) -> Result<Surface> {
    Surface::from_components([("tree".to_owned(), tree.digest.to_string())].into())
}

/// A path whose stem is what the outputs of `reference` are called.
fn as_file(reference: &str) -> PathBuf {
    match Path::new(reference) {
        path if path.is_dir() => path.canonicalize().unwrap_or_else(|_| path.to_owned()).with_added_extension("d"),
        path if path.exists() => path.to_owned(),
        _ => PathBuf::from(format!("{}-outputs.d", reference.replace('/', "-"))),
    }
}

//! Imports a bundle into a store.

use std::io::Seek;

use evalvault_cas::{Batch, Link};

use super::format::{damaged, object_entry};
use super::reader::Bundle;
use crate::base::task::boxed;
use crate::base::{Error, Remedy, Result};
use crate::model::run::Run;
use crate::storage::renames::Rename;
use crate::storage::{Vault, sets};

const MAX_OBJECT_BYTES_IN_MEMORY: usize = 8 << 20;

impl Vault {
    /// Checks all of `bundle`, and stores its run, receipt, signatures and sources. They are durable on return.
    ///
    /// The candidate is stored under `name`. Without one it takes the name that it was scored under, unless that is in
    /// use: an untrusted file must not move an existing name. Its verdicts never enter the cache.
    pub async fn import_bundle(&self, bundle: &Bundle, name: Option<&str>) -> Result<Run> {
        import_bundle(self, bundle, name).await
    }
}

#[boxed]
pub(crate) async fn import_bundle(vault: &Vault, bundle: &Bundle, name: Option<&str>) -> Result<Run> {
    let Some(run) = bundle.audit().await? else {
        return Err(Error::invalid("a redacted bundle has no cases or outputs to import")
            .with_hint("it can still be checked")
            .with_remedy(Remedy::operation("verify").on("FILE")));
    };
    let batch = vault.store.batch().await?;
    for link in bundle.objects().await? {
        copy_object(vault, bundle, link, &batch).await?;
    }
    for (imported, sources) in &bundle.manifest.sources {
        for source in sources {
            batch.add_to_set(&sets::sources_of(imported), *source).await?;
        }
    }
    for signature in bundle.signatures() {
        signature.put(&batch).await?;
    }
    let run = Run::new(&vault.archive, run.stored)?;
    run.publish(&batch).await?;
    name_candidate(vault, &run, name, &batch).await?;
    batch.commit().await?;
    Ok(run)
}

async fn copy_object(vault: &Vault, bundle: &Bundle, link: Link, batch: &Batch) -> Result<()> {
    let entry = object_entry(&link.digest);
    let stored = if link.node {
        batch.put_node(&bundle.archive.node(&link.digest).await?.1).await?
    } else {
        let spool = tempfile::spooled_tempfile_in(MAX_OBJECT_BYTES_IN_MEMORY, &vault.archive.scratch);
        let mut spool = bundle.entries.copy(&entry, spool).await?;
        spool.rewind().map_err(|error| Error::io("read a temporary file", error))?;
        batch.put_reader(spool).await?
    };
    if stored == link { Ok(()) } else { Err(damaged(&entry, "it is not in the form that a store keeps")) }
}

async fn name_candidate(vault: &Vault, run: &Run, chosen: Option<&str>, batch: &Batch) -> Result<()> {
    let name = chosen.unwrap_or(run.name());
    let holder = vault.store.name(name).await?.and_then(|entry| entry.target);
    let in_use = match holder {
        Some(holder) => holder != run.stored.candidate,
        // Names take priority over digest prefixes, so a name that looks like one would hide a stored object.
        None => !matches!(vault.store.expand(name).await, Ok(None)),
    };
    if chosen.is_none() && in_use {
        let digest = run.digest().short();
        tracing::warn!(
            options = "name",
            "the name {name} is in use and is unchanged; use the run {digest}, or choose a name"
        );
        return Ok(());
    }
    if name != run.name() {
        Rename::new(name, vec![run.digest()], vec![run.candidate()], Vec::new()).publish(batch).await?;
    }
    batch.set_name(name, Some(run.stored.candidate)).await?;
    Ok(batch.add_as_latest(&sets::runs_of(name, &run.candidate()), run.stored.link).await?)
}

//! The files that candidates and cases were imported from.

use evalvault_cas::Link;
use serde::{Deserialize, Serialize};

use crate::base::Result;
use crate::base::task::boxed;
use crate::storage::record::Record;
use crate::storage::{Vault, sets};

/// A file or a folder as it was imported, byte for byte.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SourceRecord {
    pub(crate) name: String,
    pub(crate) file: Link,
}

impl Record for SourceRecord {
    const SCHEMA: &'static str = "evalvault.source/1";
    fn links(&self) -> Vec<Link> {
        vec![self.file]
    }
}

#[boxed]
pub(crate) async fn sources(vault: &Vault, imported: &evalvault_cas::Digest) -> Result<Vec<(String, Link)>> {
    let mut sources = Vec::new();
    for member in vault.store.members(&sets::sources_of(imported), None).await? {
        let SourceRecord { name, file } = vault.archive.load(&member.digest).await?.record;
        sources.push((name, file));
    }
    Ok(sources)
}

impl Vault {
    /// The name and digest of each archived file that `candidate` was imported from, newest first.
    pub async fn sources(&self, candidate: &evalvault_cas::Digest) -> Result<Vec<(String, Link)>> {
        sources(self, candidate).await
    }
}

//! The entry points of import.

mod stage;

use evalvault_cas::Batch;

pub(crate) use self::stage::StagedImport;
use self::stage::import_cases;
use super::options::ImportOptions;
use super::report::Report;
use super::source::Input;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::model::{Candidate, Cases, lookup};
use crate::storage::Vault;
use crate::storage::record::{Record, Stored};
use crate::storage::reference::locate;
use crate::storage::table::{Table, TableKind};

impl Vault {
    /// Archives the outputs in each input, and points a name at each candidate.
    ///
    /// On return all of them are durable. After an error or a cancellation no name has changed.
    pub async fn import(&self, inputs: Vec<Input>, options: &ImportOptions) -> Result<(Vec<Candidate>, Report)> {
        let pending = self.store.batch().await?;
        let imported = self.import_pending(inputs, options, &pending).await?;
        Ok(pending.commit().await.map(|()| imported)?)
    }

    /// Like [`import`](Self::import), but only stages the names in `pending`, so that the caller can first see whether
    /// its own work succeeds. The candidates can be read at once. Unless `pending` is committed, nothing refers to
    /// them, and garbage collection removes them.
    #[boxed]
    pub(crate) async fn import_pending(
        &self,
        inputs: Vec<Input>,
        options: &ImportOptions,
        pending: &Batch,
    ) -> Result<(Vec<Candidate>, Report)> {
        StagedImport::new(self, inputs, options, &self.store.batch().await?, None).await?.commit(pending).await
    }

    /// Archives a file of cases, each with all the fields of its row, under [`ImportOptions::name`] if that is set.
    pub async fn import_cases(&self, input: Input, options: &ImportOptions) -> Result<(Cases, Report)> {
        import_cases(self, input, options).await
    }

    /// The stored cases with this name or digest, or those of this candidate or run. A file that was stored as it is
    /// is imported with `options`.
    pub async fn cases(&self, reference: &str, options: &ImportOptions) -> Result<(Cases, Report)> {
        let (name, link) = locate(&self.store, reference).await?;
        if !link.node {
            return self.import_cases(Input::stored(name, &self.store, &link.digest).await?, options).await;
        }
        let (link, node) = self.archive.node(&link.digest).await?;
        let table = if Table::is_kind_of(&node.schema) {
            Stored::<Table>::from_node(link, node)?
        } else {
            self.archive.load(&lookup::cases_behind(self, reference).await?.digest).await?
        };
        match table.holds {
            TableKind::Cases => Ok((Cases(table), Report::default())),
            _ => Err(Error::invalid(format!("{name} is a table, but not of cases"))),
        }
    }
}

//! Rebuilds the judges of a stored run, and tells what running them would do.

use super::spec::Judge;
use crate::base::Result;
use crate::base::task::boxed;
use crate::calls::definition::{self, Kind};
use crate::model::evaluator::Evaluator;
use crate::model::run::Run;
use crate::storage::archive::Archive;

/// What a stored judge does outside this process. Whoever stored it chose that, so ask the user before running it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExternalAccess {
    /// It executes this command: with the user's rights or, if it is an `exec` judge, in the sandbox.
    Command(String),
    /// It sends cases and outputs to a server.
    Endpoint {
        /// The server's base URL.
        url: String,
        /// The environment variable whose value it sends as its key.
        key_variable: Option<String>,
    },
}

impl Run {
    /// The run's judges, rebuilt from its record with the same identities, on any host.
    ///
    /// This starts nothing, but scoring with them does all that [`Evaluator::reaches`] lists. An in-process judge cannot
    /// be rebuilt, so the error names it.
    pub async fn judges(&self) -> Result<Vec<Judge>> {
        self.evaluator().restore(&self.archive).await
    }
}

impl Evaluator {
    /// What each command or model among the judges would do if it were run, by its name.
    pub fn reaches(&self) -> Result<Vec<(&str, ExternalAccess)>> {
        let mut reaches = Vec::new();
        for (name, (decisive, setup)) in self.judges.iter().filter_map(|it| Some((&it.name, it.paid_part()?))) {
            let (it, _) = definition::stored(&decisive, setup)?;
            let reach = match it.kind {
                Kind::InProcess => continue,
                Kind::Llm => {
                    ExternalAccess::Endpoint { url: it.endpoint.unwrap_or_default(), key_variable: it.api_key_env }
                }
                _ => {
                    ExternalAccess::Command(shlex::try_join(it.words().iter().map(String::as_str)).unwrap_or_default())
                }
            };
            reaches.push((name.as_str(), reach));
        }
        Ok(reaches)
    }

    /// The judges, ready to score with on this host. Their files go to scratch folders that last as long as they do.
    #[boxed]
    pub(crate) async fn restore(&self, archive: &Archive) -> Result<Vec<Judge>> {
        let mut judges = Vec::new();
        for record in &self.judges {
            judges.push(Judge::restore(record, archive).await?);
        }
        Ok(judges)
    }
}

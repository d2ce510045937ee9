//! Tells what kind of thing a name or a digest refers to.

use super::search::{Claim, ClaimRecord, Search, SearchRecord};
use crate::analysis::compare::{Comparison, ComparisonRecord};
use crate::base::Result;
use crate::base::task::boxed;
use crate::model::Candidate;
use crate::model::lookup::{self, Found};
use crate::model::run::Run;
use crate::pure::evidence::Receipt;
use crate::storage::Vault;
use crate::storage::record::{Record, Stored};

/// What a name or a digest turns out to be.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "one is looked up at a time")]
pub enum Item {
    /// Archived outputs.
    Candidate(Candidate),
    /// A run record.
    Run(Box<Run>),
    /// A receipt that is consistent in itself. It may have been issued elsewhere.
    Receipt(Box<Receipt>),
    /// A stored decision.
    Comparison(Box<Comparison>),
    /// An optimizer's search.
    Search(Box<Search>),
    /// The decision on a search's finalists.
    Claim(Box<Claim>),
}

impl Vault {
    /// The item with this name or, if no name matches, with this digest or the start of one.
    pub async fn find(&self, reference: &str) -> Result<Item> {
        find(self, reference).await
    }
}

#[boxed]
pub(crate) async fn find(vault: &Vault, reference: &str) -> Result<Item> {
    Ok(match lookup::find(vault, reference).await? {
        Found::Candidate(candidate) => Item::Candidate(candidate),
        Found::Run(run) => Item::Run(run.into()),
        Found::Receipt(receipt) => Item::Receipt(receipt.into()),
        Found::Other(_, link, node) if ComparisonRecord::is_kind_of(&node.schema) => {
            Item::Comparison(Comparison(Stored::from_node(link, node)?).into())
        }
        Found::Other(_, link, node) if SearchRecord::is_kind_of(&node.schema) => {
            Item::Search(Search(Stored::from_node(link, node)?).into())
        }
        Found::Other(_, link, node) if ClaimRecord::is_kind_of(&node.schema) => {
            Item::Claim(Claim::load(&vault.archive, Stored::from_node(link, node)?).await?.into())
        }
        Found::Other(name, ..) => return Err(lookup::unusable(&name)),
    })
}

//! Starts the viewer.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use super::api::Api;
use super::routes;
use crate::base::task::boxed;
use crate::base::{Remedy, Result};
use crate::model::lookup::is_pattern;
use crate::model::run::Run;
use crate::storage::Vault;
use crate::workflows::catalog::{self, Item};
use crate::workflows::http::{Listener, Token};

/// How to serve the viewer.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ViewOptions {
    /// Where its URL leads. One name or digest opens that item, and two runs open side by side. Anything else, such as
    /// a pattern, opens the part of the archive that matches.
    pub names: Vec<String>,
    /// The port on loopback. By default, any free one.
    pub port: u16,
    /// The token that requests must carry. By default one is generated.
    pub token: Option<String>,
    /// Turns off labels and corrections, which are all that the viewer writes.
    pub read_only: bool,
    /// The author that the form for corrections suggests.
    pub author: Option<String>,
    /// Writes a remedy as the front end's own option or command. By default remedies are left out.
    pub spell_remedy: Option<fn(&Remedy) -> String>,
}

/// A viewer that is listening. Requests wait until it is [run](Self::run).
pub struct Viewer {
    listener: Listener,
    token: Token,
    api: Arc<Api>,
    /// The fragment of the first page's URL.
    start: String,
}

impl Vault {
    /// Listens on loopback. It is an error if one of the names refers to nothing, or if the port is taken.
    pub async fn view(&self, options: ViewOptions) -> Result<Viewer> {
        let ViewOptions { names, port, token, read_only, author, spell_remedy } = options;
        let (token, start) = (Token::new(token)?, start(self, &names).await?);
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, port).into())?;
        Ok(Viewer { listener, token, api: Arc::new(Api::new(self, read_only, author, spell_remedy)), start })
    }
}

impl Viewer {
    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The URL to open. It carries the token, so whoever has it and can reach the port can read the archive.
    pub fn url(&self) -> String {
        format!("http://{}/?{}{}", self.address(), query([("token", self.token.text().to_owned())]), self.start)
    }

    /// Answers requests until `end` resolves.
    pub async fn run(self, end: impl Future<Output = ()>) {
        self.listener.serve(routes::router(self.api, self.token), end).await;
    }
}

#[boxed]
async fn start(vault: &Vault, names: &[String]) -> Result<String> {
    let mut runs = Vec::<Run>::new();
    for name in names {
        if is_pattern(name) {
            vault.select(name).await?;
            continue;
        }
        match catalog::find(vault, name).await? {
            Item::Search(_) if names.len() == 1 => {
                return Ok(format!("#/search?{}", query([("search", name.clone())])));
            }
            Item::Search(_) => {}
            Item::Candidate(candidate) => runs.extend(vault.latest_run(&candidate).await?),
            Item::Comparison(comparison) => runs.extend(vault.compared_runs(&comparison).await?.into_iter().take(2)),
            Item::Claim(claim) => runs.extend(claim.runs().take(2).map(|(_, run)| run.clone())),
            _ => runs.push(vault.run(name).await?),
        }
    }
    let named =
        |keys: &[&'static str]| query(keys.iter().zip(&runs).map(|(key, run)| (*key, run.digest().to_string())));
    Ok(match (names.len(), runs.len()) {
        (0, _) => String::new(),
        (1, 1) => format!("#/run?{}", named(&["run"])),
        (1 | 2, 2) => format!("#/compare?{}", named(&["base", "run"])),
        _ => format!("#/archive?{}", query(names.iter().map(|name| ("name", name.clone())))),
    })
}

fn query(pairs: impl IntoIterator<Item = (&'static str, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// Leaves out the token.
impl fmt::Debug for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Viewer").field("address", &self.address()).finish_non_exhaustive()
    }
}

/// Leaves out the token.
impl fmt::Debug for ViewOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ViewOptions").field("names", &self.names).field("port", &self.port).finish_non_exhaustive()
    }
}

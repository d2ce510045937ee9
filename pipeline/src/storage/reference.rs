//! Resolves a reference: a name, a digest, or the start of a digest.

use evalvault_cas::{Link, Store};

use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Remedy, Result, json};

/// How many records a listing reads at once. Each read may be a request to the bucket.
pub(crate) const READS_AT_ONCE: usize = 16;

/// The object that `reference` refers to, and what to call it in messages. A name wins over a digest.
#[boxed]
pub(crate) async fn locate(store: &Store, reference: &str) -> Result<(String, Link)> {
    if let Some(link) = store.name(reference).await?.and_then(|entry| entry.target) {
        return Ok((reference.to_owned(), link));
    }
    match store.expand(reference).await? {
        Some(digest) => Ok((digest.to_string(), store.link(&digest).await?)),
        None if std::path::Path::new(reference).is_file() => {
            Err(Error::missing(format!("{reference} is a file, and this takes a stored name or digest"))
                .with_hint("store the file first; it is named after its stem")
                .with_remedy(Remedy::operation("import").on(reference)))
        }
        None => Err(unknown("no file, name or digest is", reference)),
    }
}

/// The error for a reference or a pattern that matches nothing.
pub(crate) fn unknown(what: &str, reference: &str) -> Error {
    Error::missing(format!("{what} `{}`", json::clip(reference, 200)))
        .with_hint("list the candidates")
        .with_remedy(Remedy::operation("ls"))
}

/// For listings, which show all that they can: if `what` is lost or damaged, warns and gives `None`.
pub(crate) fn unless_lost<T>(what: impl std::fmt::Display, read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if matches!(error.kind(), ErrorKind::Missing | ErrorKind::Corrupt) => {
            tracing::warn!(operation = "fsck", "{what} is left out: {error}; check the store");
            Ok(None)
        }
        read => read.map(Some),
    }
}

//! Mechanisms that `evalvault-pipeline` shares with this crate. They are not for other users, and may change in any release.

use crate::format::digest::Digest;
use crate::format::error::Result;
pub use crate::format::pack::Pack;
pub use crate::store::forget::{
    Forget, Graph, LiveRoot, Owner, all_roots, forgotten_subjects, has_log_bucket, hear_orders, markers_of,
    may_have_orders, those_forgotten, without_remote,
};
use crate::store::handle::Store;
pub use crate::store::write::journal::Journal;
pub use crate::sys::sqlite::{Database, Db, Fault, Key, Schema};
pub use crate::sys::task::{Task, boxed, cores, locked, spawn, spawn_blocking};

/// A database of derived data in the root of `store`.
pub fn database(store: &Store, schema: Schema) -> Database {
    Database::new(&store.local.dir, &store.local.disk, schema, "")
}

/// A handle whose commits drop their names and members. Its new objects count as forgotten until they are put again,
/// so they are never uploaded, and `gc` removes them.
pub fn for_dry_run(store: &Store) -> Store {
    Store { is_dry_run: true, serves_forgotten: true, ..store.clone() }
}

/// Reads an object that must be a pack.
pub async fn read_pack(store: &Store, digest: Digest) -> Result<Pack> {
    Pack::parse(digest, store.read(&digest).await?)
}

//! Setting, changing and removing the remote of a store.

use std::sync::Arc;

use super::handle::Store;
use crate::format::digest::Digest;
use crate::format::error::{Error, Result};
use crate::format::layout;
use crate::format::records::receipt::check_namespace;
use crate::format::remedy::Remedy;
use crate::index::roots::Roots;
use crate::local::handle::Local;
use crate::remote::handle::Remote;
use crate::remote::options::RemoteOptions;
use crate::sys::sqlite::{Db, Fault};
use crate::sys::task::{boxed, locked};

impl Store {
    /// Makes a bucket the durable tier of this store, or changes how it is used. The choice is saved.
    ///
    /// The bucket is contacted only if objects have to be evicted. What is written from now on is copied in the background; what the store holds
    /// already is copied by [`sync`](Self::sync). Receipts from another remote are ignored, so nothing is evicted
    /// until this one holds it. Processes that opened the store earlier stop evicting until they open it again.
    pub async fn set_remote(&self, options: RemoteOptions) -> Result<()> {
        check_namespace(options.namespace())?;
        let force = options.force;
        self.change_remote(Some(options), force).await
    }

    /// Stops using a remote. That is refused while it holds the only copy of something, unless `force` is set.
    pub async fn remove_remote(&self, force: bool) -> Result<()> {
        self.change_remote(None, force).await
    }

    /// The remote that is in use.
    pub fn remote_options(&self) -> Option<RemoteOptions> {
        self.remote().map(|remote| remote.options.clone().with_force(false))
    }

    /// Checks that the bucket exists and answers to our credentials.
    pub async fn check_remote(&self) -> Result<()> {
        self.required_remote()?.probe().await.map(drop)
    }

    #[boxed]
    async fn change_remote(&self, mut options: Option<RemoteOptions>, force: bool) -> Result<()> {
        let earlier = self.remote_options().filter(|_| !force);
        if let Some(old) = self.remote() {
            old.queue.copies_finished().await;
        }
        let slot = self.remote.clone();
        let change = move |local: &Arc<Local>| {
            if let Some(location) = options.as_mut().and_then(RemoteOptions::location_mut) {
                location.note_mount_point(earlier.as_ref().and_then(RemoteOptions::location));
            }
            // Evictions are transactions too, so none can slip in between the check and the change.
            local.update(|db| local.change_remote(db, options.as_ref(), force))?;
            let remote = options.map(|options| Remote::new(local, options));
            locked(&slot).clone_from(&remote);
            Ok(remote)
        };
        match self.local.run(change).await? {
            Some(remote) => remote.make_room(0).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Local {
    fn change_remote(&self, db: &Db, options: Option<&RemoteOptions>, force: bool) -> Result<(), Fault> {
        let mut config = self.current_config()?;
        let (old, new) = (config.destination(), options.map(RemoteOptions::destination));
        if let Some(old) = old.filter(|old| Some(old) != new.as_ref() && !force)
            && let Some(digest) = self.an_absent_object(db)?
        {
            let message = format!("{old} holds the only copy of {digest}, and perhaps of more");
            let hint = "start a new store, or copy the bucket's contents to the new place and force the change";
            return Err(Error::invalid(message).advising(hint, Remedy::option("force")).into());
        }
        self.switch_destination(db, new.as_ref())?;
        let ephemeral = options.is_some_and(RemoteOptions::is_ephemeral);
        self.change_durability(db, config.is_ephemeral(), ephemeral)?;
        config.remote = options.map(RemoteOptions::to_saved).transpose()?;
        config.namespace = options.map(|options| options.namespace().to_owned()).or(config.namespace);
        config.save(&self.dir, &*self.disk)?;
        self.set_ephemeral(ephemeral);
        Ok(())
    }

    /// An object that was evicted, or that a name or set reaches and was never fetched.
    fn an_absent_object(&self, db: &Db) -> Result<Option<Digest>, Fault> {
        let reached = self.trace_all(db.roots(Roots::All)?)?;
        for link in db.objects_where(|known| known.offloaded)?.iter().chain(reached.links()) {
            if db.is_forgotten(&link.digest)? {
                continue;
            }
            if self.dir.stat(&layout::object(&link.digest))?.is_none() {
                return Ok(Some(link.digest));
            }
        }
        Ok(None)
    }
}

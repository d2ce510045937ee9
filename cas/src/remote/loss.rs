//! What a host does when the bucket has lost something.
//!
//! Any sign of a loss stops eviction, and has all receipts compared with a listing of the bucket before the next copy.
//! What the bucket lacks is then pending again. Eviction goes on once a sync has left nothing pending.

use std::collections::HashSet;

use futures::TryStreamExt;

use super::handle::Remote;
use crate::format::copy::{OBJECT_FOLDERS, ObjectKey};
use crate::format::digest::Digest;
use crate::format::error::Result;
use crate::format::layout;
use crate::format::node::Link;
use crate::index::flags::Flag;
use crate::index::roots::Roots;
use crate::local::handle::Local;
use crate::sys::sqlite::Db;
use crate::sys::task::boxed;

impl Remote {
    /// Withdraws the receipt of an object that the bucket has lost or damaged. If it had one, that is a sign of loss.
    pub(crate) async fn report_lost(&self, digest: Digest) -> Result<()> {
        if self.query(move |db| db.object(&digest)).await?.is_some_and(|known| known.offloaded) {
            let message = format!("{} has no sound copy of object {digest}", self.destination);
            self.update(move |db| db.note_loss(&message)).await?;
            self.revoke(vec![digest]).await?;
        }
        Ok(())
    }

    /// Notes that the bucket has lost `count` records, which the caller has made pending again.
    pub(crate) async fn report_lost_records(&self, count: usize) -> Result<()> {
        let message = format!("{} has lost {count} of its records", self.destination);
        self.update(move |db| db.note_loss(&message)).await
    }

    /// Withdraws receipts, durably. The objects that have a local copy are then pending again.
    pub(crate) async fn revoke(&self, digests: Vec<Digest>) -> Result<()> {
        let local = self.local.clone();
        let revoke = move |db: &Db| {
            digests.iter().try_for_each(|digest| {
                local.disk.remove(&layout::receipt(digest))?;
                db.mark_not_offloaded(digest)
            })
        };
        self.update(revoke).await?;
        // A receipt that came back after a power cut would hide that the object is pending.
        self.local.run(|local| local.sync(&[layout::RECEIPTS, layout::INDEX_LOG])).await
    }

    /// Revokes the receipts of all the objects that a listing of the bucket does not show.
    pub(super) async fn audit_receipts(&self) -> Result<()> {
        // Taken before the listing, so that what another process sends meanwhile does not look lost.
        let receipted = self.query(|db| db.objects_where(|known| known.offloaded)).await?;
        let listed: HashSet<_> = self.list_copies().await?.into_iter().map(|(key, _)| key).collect();
        let destination = self.destination.clone();
        let find_missing = move |local: &Local| {
            let mut missing = Vec::new();
            for Link { digest, .. } in receipted {
                if !local.receipted(&digest, &destination)?.is_some_and(|copy| listed.contains(&copy.key)) {
                    missing.push(digest);
                }
            }
            Ok(missing)
        };
        self.revoke(self.local.run(move |local| find_missing(local)).await?).await
    }

    /// After a loss, makes sure that all which a root reaches can be pending.
    ///
    /// A forgotten object never is. But a root that the order's writer had not seen may reach it all the same.
    pub(super) async fn unforget_needed(&self) -> Result<()> {
        if !self.local.may_have_orders() || self.query(|db| db.flag(Flag::Loss)).await?.is_none() {
            return Ok(());
        }
        let local = self.local.clone();
        self.update(move |db| db.unforget_reached(&local.trace_all(db.roots(Roots::All)?)?.digests())).await
    }

    /// Every copy of an object in the bucket, and its size there.
    pub(crate) async fn list_copies(&self) -> Result<Vec<(ObjectKey, u64)>> {
        let mut copies = Vec::new();
        for folder in OBJECT_FOLDERS {
            let mut listing = self.bucket()?.list(&format!("{folder}/"), None);
            while let Some(entry) = listing.try_next().await? {
                copies.extend(ObjectKey::parse(&entry.key).map(|key| (key, entry.len)));
            }
        }
        Ok(copies)
    }

    /// Returns what showed that the bucket had lost something. If nothing is pending any more, the bucket is trusted
    /// again, so the loss is returned only this once.
    #[boxed]
    pub(crate) async fn settle_loss(&self) -> Result<Option<String>> {
        let Some(loss) = self.query(|db| db.flag(Flag::Loss)).await? else { return Ok(None) };
        self.unforget_needed().await?;
        let settle = move |db: &Db| {
            if db.pending()?.is_empty() && db.flag(Flag::Audit)?.is_none() {
                db.clear_flag(Flag::Loss, &loss)?;
            }
            Ok(Some(loss.clone()))
        };
        self.update(settle).await
    }
}

//! What orders have said about objects.

use std::collections::HashSet;

use super::flags::Flag;
use crate::format::digest::Digest;
use crate::format::error::Result;
use crate::format::layout;
use crate::format::records::order::Order;
use crate::sys::sqlite::{Db, Fault, Key};

impl Db {
    /// Applies all of an order but its tombstones.
    pub(super) fn add_order(&self, path: &str, order: &Order) -> Result<(), Fault> {
        for digest in &order.objects {
            self.note_forgotten(digest)?;
        }
        for digest in &order.lost {
            self.execute("INSERT OR IGNORE INTO lost VALUES (?)", [Key(*digest)])?;
            self.execute("UPDATE objects SET offloaded = 0 WHERE digest = ?", [Key(*digest)])?;
        }
        for (digest, generation) in &order.condemned {
            let sql =
                "INSERT INTO condemned VALUES (?1, ?2) ON CONFLICT DO UPDATE SET generation = ?2 WHERE generation < ?2";
            if self.execute(sql, (Key(*digest), generation))? > 0 {
                // Otherwise the object would now be pending, and be uploaded again for no root.
                self.note_forgotten(digest)?;
                self.execute("UPDATE objects SET offloaded = 0 WHERE digest = ?", [Key(*digest)])?;
                self.set_flag(Flag::Condemnation, path)?;
            }
        }
        if order.tombstones.iter().any(|tombstone| layout::is_entry(&tombstone.path)) {
            self.set_flag(Flag::Unscrubbed, path)?;
        }
        Ok(())
    }

    pub(crate) fn note_forgotten(&self, digest: &Digest) -> Result<(), Fault> {
        self.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [Key(*digest)]).map(drop)
    }

    /// Whether an order has forgotten this object or only a dry run has put it, and no root was found to reach it since.
    pub(crate) fn is_forgotten(&self, digest: &Digest) -> Result<bool, Fault> {
        Ok(!self.column::<bool>("SELECT 1 FROM forgotten WHERE digest = ?", [Key(*digest)])?.is_empty())
    }

    /// Notes that an object is wanted after all: it has been put again, or a root reaches it.
    pub(crate) fn unforget(&self, digest: &Digest) -> Result<(), Fault> {
        self.execute("DELETE FROM forgotten WHERE digest = ?", [Key(*digest)]).map(drop)
    }

    /// Notes that a root reaches each of `reached`, so that none of them counts as forgotten.
    pub(crate) fn unforget_reached(&self, reached: &HashSet<Digest>) -> Result<(), Fault> {
        self.forgotten()?.intersection(reached).try_for_each(|digest| self.unforget(digest))
    }

    pub(crate) fn forgotten(&self) -> Result<HashSet<Digest>, Fault> {
        self.digests("SELECT digest FROM forgotten")
    }

    /// The objects whose loss has been accepted.
    pub(crate) fn lost(&self) -> Result<HashSet<Digest>, Fault> {
        self.digests("SELECT digest FROM lost")
    }

    pub(crate) fn condemned(&self) -> Result<HashSet<Digest>, Fault> {
        self.digests("SELECT digest FROM condemned")
    }

    fn digests(&self, sql: &str) -> Result<HashSet<Digest>, Fault> {
        Ok(self.column::<Key>(sql, [])?.into_iter().map(|Key(digest)| digest).collect())
    }

    /// The first generation of an object's keys that has not been condemned.
    pub(crate) fn generation(&self, digest: &Digest) -> Result<u32, Fault> {
        Ok(self.column("SELECT generation + 1 FROM condemned WHERE digest = ?", [Key(*digest)])?.pop().unwrap_or(0))
    }
}

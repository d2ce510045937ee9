//! Keeps several processes within one limit, such as all the attempts at one shard of a job.
//!
//! A process that is killed cannot report what it spent, so it reports beforehand: no call starts until the bucket
//! holds a lease record that covers it. Each record is a step ahead of the real spending, and the last one returns
//! what was not used. A process counts the latest record of every other process as spent.
//!
//! A scheduler may run two attempts at once. Each reads the records *after* it has written its own, so the later of
//! the two always sees the earlier.

use std::collections::HashMap;

use evalvault_cas::Link;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::limits::{Limits, StopReason, Used};
use crate::base::Result;
use crate::base::task::boxed;
use crate::storage::Vault;
use crate::storage::record::Record;

/// A record is ahead of the spending by one of this many steps of the limit. A killed process loses about that much.
const STEPS: u64 = 20;

/// The most that an attempt has spent, until it writes another record.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct LeaseRecord {
    attempt: String,
    serial: u64,
    #[serde(flatten)]
    used: Used,
}

impl Record for LeaseRecord {
    const SCHEMA: &'static str = "evalvault.advance/1";

    fn links(&self) -> Vec<Link> {
        Vec::new()
    }
}

/// One process's share of a limit.
#[derive(Debug)]
pub(super) struct Lease {
    vault: Vault,
    set: String,
    limits: Limits,
    attempt: String,
    /// The latest record of this process, reduced to what the other processes have left.
    own: Mutex<LeaseRecord>,
}

impl Lease {
    pub(super) fn new(vault: &Vault, set: String, limits: Limits) -> Self {
        let attempt = format!("{:016x}", fastrand::u64(..));
        let own = Mutex::new(LeaseRecord { attempt: attempt.clone(), ..LeaseRecord::default() });
        Self { vault: vault.clone(), set, limits, attempt, own }
    }

    /// What all other processes have used.
    #[boxed]
    pub(super) async fn others(&self) -> Result<Used> {
        let mut latest = HashMap::<String, LeaseRecord>::new();
        for member in self.vault.store.members_strict(&self.set).await? {
            let record = self.vault.archive.load::<LeaseRecord>(&member.digest).await?.record;
            let is_later = latest.get(&record.attempt).is_none_or(|other| other.serial < record.serial);
            if is_later && record.attempt != self.attempt {
                latest.insert(record.attempt.clone(), record);
            }
        }
        Ok(latest.into_values().fold(Used::default(), |sum, record| sum.plus(record.used)))
    }

    /// On return the bucket holds the record.
    async fn write(&self, own: &mut LeaseRecord, used: Used) -> Result<()> {
        (own.serial, own.used) = (own.serial + 1, used);
        let batch = self.vault.store.batch().await?;
        batch.add_to_set(&self.set, own.clone().put(&batch).await?.link).await?;
        batch.commit().await?;
        Ok(self.vault.store.deliver().await?)
    }

    /// Records a step more than `needed`, and returns what the other processes have left.
    async fn renew(&self, own: &mut LeaseRecord, needed: &Used) -> Result<Limits> {
        let ahead = |needed: u64, limit: Option<u64>| needed.saturating_add(limit.unwrap_or(0) / STEPS);
        let (calls, nanos) = (ahead(needed.calls, self.limits.calls), ahead(needed.nanos, self.limits.nanos));
        self.write(own, Used { calls, nanos, ..needed.clone() }).await?;
        let left = self.limits.less(&self.others().await?);
        own.used.calls = calls.min(left.calls.unwrap_or(calls));
        own.used.nanos = nanos.min(left.nanos.unwrap_or(nanos));
        Ok(left)
    }

    /// Succeeds if this process may use `needed` in all.
    pub(super) async fn cover(&self, needed: Used) -> Result<(), StopReason> {
        // A record that is far too high is renewed too. That happens when a first call of unknown cost reserves all.
        let fits = |needed: u64, leased: u64, limit: Option<u64>| {
            limit.is_none_or(|limit| leased.checked_sub(needed).is_some_and(|spare| spare <= 2 * (limit / STEPS)))
        };
        let mut own = self.own.lock().await;
        if fits(needed.calls, own.used.calls, self.limits.calls)
            && fits(needed.nanos, own.used.nanos, self.limits.nanos)
        {
            return Ok(());
        }
        match self.renew(&mut own, &needed).await {
            Err(error) => Err(StopReason::Fault(format!("cannot draw on its part of the job's limits: {error}"))),
            Ok(left) if left.calls.is_some_and(|left| needed.calls > left) => Err(StopReason::MaxCalls),
            Ok(left) if left.nanos.is_some_and(|left| needed.nanos > left) => Err(StopReason::MaxCost),
            Ok(_) => Ok(()),
        }
    }

    /// Records what was spent in the end, which returns the rest to the other processes.
    pub(super) async fn settle(&self, spent: Used) -> Result<()> {
        let mut own = self.own.lock().await;
        if own.serial == 0 { Ok(()) } else { self.write(&mut own, spent).await }
    }
}

#[cfg(test)]
mod tests;

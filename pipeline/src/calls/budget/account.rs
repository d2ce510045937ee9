//! A budget: limits on calls and cost that hold however many calls run at once, and the switch that stops all calls.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::lease::Lease;
use super::limits::{Limits, StopReason, Used};
use crate::base::Result;
use crate::base::sync::lock;
use crate::base::task::boxed;
use crate::pure::cost::{Cost, dollars, nanos};
use crate::storage::Vault;

/// A call with no stated price reserves this many times the highest cost so far, in case it costs more.
const HEADROOM: u64 = 4;

/// How much may be spent. Clones share one account.
///
/// Each call reserves the most that it can cost before it starts, and returns what it did not use. A call that does not
/// fit waits for those in flight; if it does not fit then either, the budget stops for good.
#[derive(Debug, Clone, Default)]
pub struct Budget(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    limits: Limits,
    lease: Option<Lease>,
    account: Mutex<Account>,
    /// Calls reserve in order of arrival, so that cheap calls cannot starve an expensive one.
    queue: tokio::sync::Mutex<()>,
    settled: Notify,
    stop: OnceLock<StopReason>,
    stopped: CancellationToken,
    abandoned: CancellationToken,
}

#[derive(Debug, Default)]
struct Account {
    in_flight: u64,
    /// Spent, or reserved by calls in flight.
    used: Used,
    /// The callees that have cost more than their bound. A model that reasons past `max_tokens` does that.
    over_bound: BTreeSet<String>,
}

impl Budget {
    /// A budget with these limits. The default has none.
    pub fn new(max_calls: Option<u64>, max_cost_usd: Option<f64>) -> Self {
        let limits = Limits { calls: max_calls, nanos: max_cost_usd.map(nanos) };
        Self(Arc::new(Shared { limits, ..Shared::default() }))
    }

    /// A budget for one process among several that share `limits`, such as the attempts at one shard of a job.
    ///
    /// Each process records what it uses in the store's set `set`. See [`Lease`].
    #[boxed]
    pub(crate) async fn leased(vault: &Vault, set: String, limits: Limits) -> Result<Self> {
        if limits == Limits::default() {
            return Ok(Self::default());
        }
        let lease = Lease::new(vault, set, limits);
        let others = lease.others().await?;
        let limits = limits.less(&others);
        let used = Used { highest_nanos: others.highest_nanos, ..Used::default() };
        let account = Mutex::new(Account { used, ..Account::default() });
        Ok(Self(Arc::new(Shared { limits, lease: Some(lease), account, ..Shared::default() })))
    }

    /// What remains of `max_cost_usd` after earlier processes spent `spent_usd`.
    ///
    /// It starts out stopped if a call that costs `highest_usd`, the most that one has cost so far, would not fit.
    pub(crate) fn resumed(max_cost_usd: Option<f64>, spent_usd: f64, highest_usd: f64) -> Self {
        let budget = Self::new(None, max_cost_usd.map(|max| max - spent_usd));
        if budget.0.limits.nanos.is_some_and(|left| left < nanos(highest_usd)) {
            budget.stop(StopReason::MaxCost);
        }
        budget
    }

    /// Counts one call that costs nothing. Returns `false` if the limit on calls is used up.
    pub(crate) fn try_count(&self) -> bool {
        self.try_reserve("", Some(0)).is_ok()
    }

    /// Starts no more calls. Those in flight finish, and their answers are kept.
    pub fn interrupt(&self) {
        self.stop(StopReason::Interrupted);
    }

    /// Starts no more calls, and gives up on those in flight.
    pub fn abandon(&self) {
        self.interrupt();
        self.0.abandoned.cancel();
    }

    /// Why calls have stopped, if they have.
    pub fn stopped(&self) -> Option<&StopReason> {
        self.0.stop.get()
    }

    /// Whether a signal or a fault has stopped the calls. Reaching a limit does not count, because cached verdicts can
    /// still complete later work.
    pub fn is_cut_short(&self) -> bool {
        matches!(self.stopped(), Some(StopReason::Interrupted | StopReason::Fault(_)))
    }

    /// Resolves once calls have stopped.
    pub async fn until_stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    /// What counts against the limit on cost: known costs, and the reservations of calls in flight or of unknown cost.
    pub fn committed_usd(&self) -> f64 {
        dollars(lock(&self.0.account).used.nanos)
    }

    /// By how much the calls have passed the limit on cost, if they have. No call may be in flight.
    pub(crate) fn overspent_usd(&self) -> Option<f64> {
        self.used().nanos.checked_sub(self.0.limits.nanos?).filter(|nanos| *nanos > 0).map(dollars)
    }

    pub(crate) async fn unless_abandoned<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        self.0.abandoned.run_until_cancelled(call).await
    }

    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.0.stopped.run_until_cancelled(work).await
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.limits
    }

    /// Records the final spending in the lease, if there is one. No call may be in flight.
    pub(crate) async fn settle(&self) -> Result<()> {
        let Some(lease) = &self.0.lease else { return Ok(()) };
        lease.settle(self.used()).await
    }

    fn used(&self) -> Used {
        lock(&self.0.account).used.clone()
    }

    pub(crate) fn limits_cost(&self) -> bool {
        self.0.limits.nanos.is_some()
    }

    /// Stops all calls. If they have stopped already, the first reason is kept.
    pub(crate) fn stop(&self, reason: StopReason) {
        self.0.stop.get_or_init(|| reason);
        self.0.stopped.cancel();
    }

    /// Reserves one call to `callee` that costs at most `bound_usd`, or returns `None` once calls have stopped.
    ///
    /// Under a limit on cost, the first call to each callee runs alone, to show what a call really costs. If there is
    /// no bound, or a call has cost more than its bound, later calls reserve by the highest cost so far.
    pub(crate) async fn reserve<'a>(&'a self, callee: &'a str, bound_usd: Option<f64>) -> Option<Reservation<'a>> {
        let _first_in_line = self.0.queue.lock().await;
        while self.stopped().is_none() {
            let settled = self.0.settled.notified();
            match self.try_reserve(callee, bound_usd.map(nanos)) {
                Ok(Some(reservation)) => return self.covered(reservation).await,
                Ok(None) => self.unless_stopped(settled).await?,
                Err(reason) => self.stop(reason),
            }
        }
        None
    }

    /// Gives up the reservation unless the lease, if there is one, covers it.
    async fn covered<'a>(&self, mut reservation: Reservation<'a>) -> Option<Reservation<'a>> {
        let Some(lease) = &self.0.lease else { return Some(reservation) };
        let Err(reason) = lease.cover(self.used()).await else { return Some(reservation) };
        self.stop(reason);
        reservation.charge = None;
        lock(&self.0.account).used.calls -= 1;
        None
    }

    /// `Ok(None)` means that there may be room once a call in flight has settled.
    fn try_reserve<'a>(&'a self, callee: &'a str, bound: Option<u64>) -> Result<Option<Reservation<'a>>, StopReason> {
        let mut account = lock(&self.0.account);
        if self.0.limits.calls.is_some_and(|max| account.used.calls >= max) {
            return Err(StopReason::MaxCalls);
        }
        let alone = account.in_flight == 0;
        let highest = account.used.highest_nanos.get(callee).copied();
        let likely = bound.or(highest);
        let mut held = likely.unwrap_or(0);
        if let Some(max) = self.0.limits.nanos {
            let left = max.saturating_sub(account.used.nanos);
            let is_over_bound = account.over_bound.contains(callee);
            held = match (bound, highest) {
                (_, None) if !alone && bound != Some(0) => return Ok(None),
                (None, None) => left.max(1),
                (Some(bound), _) if !is_over_bound => bound.max(highest.unwrap_or(0)),
                (_, highest) => {
                    let (highest, bound) = (highest.unwrap_or(0), bound.unwrap_or(0));
                    // Near the limit, a call that runs alone needs less headroom.
                    let (least, most) =
                        (highest.saturating_mul(1 + u64::from(is_over_bound)), highest.saturating_mul(HEADROOM));
                    bound.max(if alone { left.clamp(least, most) } else { most })
                }
            };
            if held > left {
                return if alone { Err(StopReason::MaxCost) } else { Ok(None) };
            }
        }
        account.used.calls += 1;
        account.in_flight += 1;
        account.used.nanos = account.used.nanos.saturating_add(held);
        Ok(Some(Reservation { budget: self, callee, held, bound, charge: likely }))
    }
}

/// The part of the budget that is held for one call. If it is dropped without being settled, it is
/// charged as a call of unknown cost.
#[derive(Debug)]
pub(crate) struct Reservation<'a> {
    budget: &'a Budget,
    callee: &'a str,
    held: u64,
    bound: Option<u64>,
    charge: Option<u64>,
}

impl Reservation<'_> {
    /// Charges what the call cost. An unknown cost is charged as the most that the call was thought to cost.
    ///
    /// `name` is what messages call the callee.
    pub(crate) fn settle(mut self, name: &str, cost: Cost, failed: bool) {
        let known = cost.usd().map(nanos);
        self.charge = known.or(self.charge);
        // A failed call that cost nothing does not show what a successful one costs.
        if (failed && known.unwrap_or(0) == 0) || !self.budget.limits_cost() {
            return;
        }
        if self.charge.is_none() {
            return self.budget.stop(StopReason::Fault(format!(
                "{name} reports no cost, so the limit on cost cannot be kept: reply with `costUsd`, or set `cost_per_call`"
            )));
        }
        let mut account = lock(&self.budget.0.account);
        account.used.note_cost(self.callee, known.unwrap_or(0));
        if self.bound.is_some_and(|bound| known > Some(bound)) && account.over_bound.insert(self.callee.to_owned()) {
            tracing::warn!(
                "a call to {name} cost more than its definition allows for, so the limit on cost is not firm; correct \
                 its `cost_per_call` or `price`, or limit the model's reasoning in `params`"
            );
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut account = lock(&self.budget.0.account);
        account.in_flight -= 1;
        account.used.nanos = account.used.nanos.saturating_sub(self.held).saturating_add(self.charge.unwrap_or(0));
        drop(account);
        self.budget.0.settled.notify_waiters();
    }
}

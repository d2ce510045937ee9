//! A search that is open on this host: it is locked, its log is read, and its workers are ready.

use std::fs::File;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::examples::Examples;
use super::feedback::FeedbackFilter;
use super::service::EvaluationService;
use crate::base::progress::Unwatched;
use crate::base::task::{Task, boxed};
use crate::base::{Error, Result};
use crate::calls::budget::{Budget, StopReason};
use crate::calls::dispatch::{DispatchOptions, Dispatcher};
use crate::pure::cost::dollars;
use crate::stages::generate::Generator;
use crate::stages::judge::JudgeSession;
use crate::storage::Vault;
use crate::workflows::search::claim::{self, record_training_use};
use crate::workflows::search::local_state::LocalState;
use crate::workflows::search::log::{self, Event, Reason, SearchSummary, Writer};
use crate::workflows::search::record::{self, SearchSpec};

/// The fewest concurrent evaluations, even with one worker, so that several share each commit of the log.
const MIN_SLOTS: usize = 16;

/// The first four are as in [`ServeOptions`](crate::search::ServeOptions).
#[derive(Default)]
pub(crate) struct SessionOptions {
    pub(crate) max_evaluations: u64,
    pub(crate) max_cost_usd: Option<f64>,
    pub(crate) scores_only: bool,
    pub(crate) dispatch: DispatchOptions,
    /// Keeps every event for [`Writer::take_events`], logs outputs before they are judged, and counts what claims have
    /// spent against the limit on cost.
    pub(crate) optimizing: bool,
    /// Refuses a search that another host has open, where otherwise that is a warning.
    pub(crate) exclusive: bool,
    /// Keeps back the money for this many evaluations of each test case.
    pub(crate) held_back_per_case: u64,
}

pub(crate) struct Session {
    pub(crate) service: Arc<EvaluationService>,
    /// What earlier sessions did, with the limits that hold now.
    pub(crate) summary: SearchSummary,
    host: String,
    /// The caller's budget, which serves only to interrupt the session.
    switch: Budget,
    writing: Task<()>,
    _lock: File,
}

impl Session {
    /// Begins the search `name`, or resumes it from its log.
    #[boxed]
    pub(crate) async fn open(vault: &Vault, name: &str, spec: &SearchSpec, options: SessionOptions) -> Result<Self> {
        let SessionOptions {
            max_evaluations,
            max_cost_usd,
            scores_only,
            dispatch,
            optimizing,
            exclusive,
            held_back_per_case,
        } = options;
        let switch = dispatch.allowance.clone();
        let limits = dispatch.allowance.limits();
        if limits != Budget::default().limits() && limits != Budget::new(None, max_cost_usd).limits() {
            return Err(Error::invalid("a search has its own limits, so those of the dispatcher would be ignored")
                .with_options(&["max_evaluations", "max_cost"]));
        }
        let local = LocalState::new(&vault.store, name);
        let _lock = local.lock("serve").await?;
        let (search, judge_set) = Box::pin(record::begin(vault, name, spec)).await?;
        local.remember(&search, &spec.runner, &judge_set).await?;
        let pages = log::pages(&vault.store, &search, true).await?;
        let mut events = optimizing.then(Vec::new);
        let keep = |event| _ = events.as_mut().map(|events| events.push(event));
        let (mut summary, log) = SearchSummary::visiting(&vault.archive, &search, pages, keep).await?;
        let max_cost_usd = max_cost_usd.or(summary.max_cost_usd);
        let host = local.host().await?;
        summary.max_evaluations = max_evaluations;
        summary.max_cost_usd = max_cost_usd;
        summary.served.warn_of_changes();
        if summary.open_hosts.has_other_than(&host) && vault.store.has_remote() {
            if exclusive {
                return Err(open_elsewhere(name));
            }
            tracing::warn!(
                operation = "sync",
                "the last server of {name} has not closed; if it ran on another host, sync there first, \
                 or what it had not uploaded is spent again"
            );
        }

        let callees = judge_set.paid().map(|(judge, _)| judge).chain([&spec.runner.0]);
        let money = &mut summary.money;
        money.evaluating.stated_usd = callees.filter_map(|callee| callee.definition.pricing().per_call_usd).sum();
        let unclaimed = claim::budget(vault, &search, None, max_cost_usd.filter(|_| optimizing)).await?.limits().nanos;
        let allowance =
            Budget::resumed(unclaimed.map(dollars).or(max_cost_usd), money.charged_usd(), money.evaluating.highest_usd);
        let dispatcher = Dispatcher::new(vault, DispatchOptions { allowance, ..dispatch });
        let examples = Examples::load(&vault.archive, &search).await?;
        record_training_use(vault, &search, &examples.cases).await?;
        let session = Box::pin(JudgeSession::open(judge_set, &dispatcher, Arc::new(Unwatched))).await?;
        let jobs = session.jobs().max(dispatcher.options().cells_at_once(&spec.runner.0.definition));
        let (writer, writing) = Writer::open(&vault.store, &search, &log, &summary, events);
        let service = EvaluationService {
            store: vault.store.clone(),
            generator: Generator::new(&spec.runner, &examples.cases, &dispatcher)?,
            filter: FeedbackFilter::new(search.evaluator(), scores_only)?,
            held_back: held_back_per_case.saturating_mul(spec.cases.count().saturating_sub(examples.cases.count())),
            keeps_outputs: optimizing && session.judge_set.paid().next().is_some(),
            unjudged: std::mem::take(&mut summary.unjudged).into(),
            examples,
            search,
            session,
            log: writer,
            evaluations: Budget::new(Some(max_evaluations.saturating_sub(summary.evaluations)), None),
            slots: Semaphore::new(MIN_SLOTS.max(2 * jobs)).into(),
            closing: CancellationToken::new(),
            in_flight: TaskTracker::new(),
        };
        let open = Event::Open { max_evaluations, max_cost_usd, host: Some(host.clone()) };
        if let Err(stopped) = service.log.append(open, Vec::new()).await {
            return Err(writing.await.err().unwrap_or(stopped));
        }
        let session = Self { service: service.into(), summary, host, switch, writing, _lock };
        if exclusive && let Err(error) = session.check_alone(log.pages.len() + 1).await {
            return session.close().await.and(Err(error));
        }
        Ok(session)
    }

    /// Two hosts may open a search together. Each looks again after the bucket has its own page, so one sees the other.
    async fn check_alone(&self, known_pages: usize) -> Result<()> {
        let EvaluationService { store, search, .. } = &*self.service;
        if store.has_remote() {
            store.deliver().await?;
            if log::pages(store, search, true).await?.len() > known_pages {
                return Err(open_elsewhere(search.name()));
            }
        }
        Ok(())
    }

    /// Whether the caller has interrupted the session, or a fault has stopped it.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.switch.stopped().is_some() || self.service.stopped() == Some(Reason::Closing)
    }

    /// Resolves once the session is interrupted or cannot go on, and no evaluation is in flight.
    pub(crate) async fn until_drained(&self) {
        self.until_cut_short().await;
        self.drain().await;
    }

    pub(crate) async fn until_cut_short(&self) {
        let Self { service, switch, .. } = self;
        let calls = service.session.dispatcher.allowance();
        let fault = async {
            calls.until_stopped().await;
            // A server whose budget is spent stays up, so that it can tell its clients.
            if calls.stopped() == Some(&StopReason::MaxCost) {
                std::future::pending().await
            }
        };
        tokio::select! {
            () = switch.until_stopped() => {}
            () = service.log.until_broken() => {}
            () = fault => {}
        }
    }

    /// Refuses new work, and waits for the work in flight unless the caller abandons it.
    pub(crate) async fn drain(&self) {
        let Self { service, switch, .. } = self;
        service.closing.cancel();
        service.in_flight.close();
        if switch.unless_abandoned(service.in_flight.wait()).await.is_none() {
            service.session.dispatcher.allowance().abandon();
            service.in_flight.wait().await;
        }
    }

    /// Logs the end of the session and lets the workers exit. Returns the fault that stopped it, if any.
    #[boxed]
    pub(crate) async fn close(self) -> Result<()> {
        let dispatcher = &self.service.session.dispatcher;
        let logged = self.service.log.append(Event::Close { host: Some(self.host) }, Vec::new()).await;
        let (finished, ()) = tokio::join!(dispatcher.clone().finish(), self.service.generator.close());
        if logged.is_err() {
            return self.writing.await.and(logged);
        }
        match dispatcher.allowance().stopped() {
            Some(StopReason::Fault(fault)) => Err(Error::invalid(fault).with_hint("fix that, then resume the search")),
            _ => finished,
        }
    }
}

fn open_elsewhere(name: &str) -> Error {
    Error::invalid(format!("another host has the search {name} open, and each host would spend its whole budget"))
        .with_hint("wait for it to end; if it was killed, sync that host and then take the search over")
        .with_options(&["force"])
}

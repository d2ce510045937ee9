//! Gets an external judge's verdicts: from the cache where it has them, and otherwise by a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::join_all;

use super::keys::CacheKeys;
use super::request::JudgeRequest;
use super::rubric::Rubric;
use super::{exec, worker};
use crate::base::Result;
use crate::calls::adapter::Adapter;
use crate::calls::definition::{Definition, Kind, Source};
use crate::calls::dispatch::{CacheUse, Dispatcher, Purpose};
use crate::calls::error::CallError;
use crate::calls::permit::{CalleeId, SpendCounter};
use crate::model::case::Case;
use crate::model::evaluator::JudgeRecord;
use crate::model::verdict::Verdict;
use crate::pure::cost::Tokens;
use crate::stages::judge::cache::{Cache, CacheScope, Found, Key, Precedence};

/// What the judges have done for one candidate.
#[derive(Debug, Default)]
pub(crate) struct JudgeCounts {
    pub(crate) spend_counter: SpendCounter,
    /// Verdicts that a judge was asked for.
    pub(crate) judged: AtomicU64,
    /// Verdicts that came from the cache.
    pub(crate) cached: AtomicU64,
}

impl JudgeCounts {
    pub(crate) fn new(candidate: &str) -> Arc<Self> {
        Arc::new(Self { spend_counter: SpendCounter::new(candidate), ..Self::default() })
    }
}

/// How a request becomes a call, and its reply a verdict.
pub(crate) enum Method {
    Worker,
    Exec,
    Rubric(Box<Rubric>),
}

impl Method {
    pub(crate) fn new(definition: &Definition) -> Result<Self> {
        Ok(match definition.kind {
            Kind::Cmd | Kind::InProcess => Self::Worker,
            Kind::Exec => Self::Exec,
            Kind::Llm => Self::Rubric(Rubric::new(definition)?.into()),
        })
    }

    /// What the call is likely to cost by the definition's prices, or why it cannot be made.
    pub(crate) fn likely_usd(&self, definition: &Definition, request: &JudgeRequest) -> Result<Option<f64>, CallError> {
        Ok(match self {
            Self::Worker => definition.cost_per_call,
            Self::Exec => Some(0.0),
            Self::Rubric(rubric) => rubric.request(request)?.0.likely_usd(definition),
        })
    }
}

/// Checks all that can be checked without starting the judge.
pub(crate) fn check(source: &Source) -> Result<()> {
    Adapter::check(source).and(Method::new(&source.definition)).map(drop)
}

/// Whether the judge's rubric cannot be filled in without a target.
pub(crate) fn needs_target(source: &Source) -> bool {
    matches!(Method::new(&source.definition), Ok(Method::Rubric(rubric)) if rubric.needs_target())
}

/// An external judge that is ready to give verdicts.
pub(crate) struct ExternalJudge {
    dispatcher: Dispatcher,
    cache: Arc<Cache>,
    scope: CacheScope,
    keys: CacheKeys,
    method: Method,
    /// `None` if only the cache may be used.
    adapter: Option<Arc<Adapter>>,
}

impl ExternalJudge {
    /// Reads the verdicts that other processes and hosts have stored for the judge. Makes no call.
    pub(crate) async fn open(source: &Arc<Source>, record: &JudgeRecord, dispatcher: &Dispatcher) -> Result<Self> {
        let callee = CalleeId { purpose: Purpose::Judge, name: record.name.clone(), identity: record.identity() };
        let scope = CacheScope::of(callee.identity);
        let may_call = dispatcher.options().cache != CacheUse::Only;
        let adapter = may_call.then(|| dispatcher.adapter_as(source, callee)).transpose()?;
        let (method, cache) = (Method::new(&source.definition)?, Cache::of(dispatcher).await?);
        cache.refresh(&scope).await?;
        let keys = CacheKeys::new(&source.definition, dispatcher.options());
        Ok(Self { dispatcher: dispatcher.clone(), cache, scope, keys, method, adapter })
    }

    /// A verdict for each request, or `None` where it is not cached and no call may be made. Calls `done` after each.
    pub(crate) async fn judge(
        &self,
        counts: &JudgeCounts,
        requests: &[(Key, JudgeRequest)],
        done: &(dyn Fn() + Sync),
    ) -> Result<Vec<Option<Verdict>>> {
        let found = self.look_up(requests.iter().map(|(key, _)| key.clone()).collect()).await?;
        let conclude = |verdict: &Option<Verdict>, called: bool, key: &Key| {
            let scored = verdict.as_ref().is_some_and(|verdict| verdict.score.is_some());
            if called && !scored {
                self.cache.release(&self.keys.own(key));
            } else if !called && scored {
                self.adapter.iter().for_each(|adapter| adapter.mark_working());
                counts.cached.fetch_add(1, Relaxed);
            }
            done();
        };
        let (mut verdicts, mut waiting) = (vec![None; found.len()], Vec::new());
        for ((verdict, found), (key, request)) in verdicts.iter_mut().zip(found).zip(requests) {
            match found {
                Found::Verdict(cached) => {
                    *verdict = Some(cached);
                    conclude(verdict, false, key);
                }
                Found::Pending(pending, precedence) => waiting.push(async move {
                    let mut called = false;
                    let call = || {
                        called = true;
                        Box::pin(self.call(counts, (key, precedence), request))
                    };
                    verdict.clone_from(pending.get_or_init(call).await);
                    conclude(verdict, called, key);
                }),
            }
        }
        join_all(waiting).await;
        Ok(verdicts)
    }

    async fn look_up(&self, plain: Vec<Key>) -> Result<Vec<Found>> {
        if !self.keys.is_exec() {
            return self.cache.look_up(plain).await;
        }
        let stored = self.keys.stored(&self.cache, &plain).await?;
        let missing =
            plain.iter().zip(&stored).filter(|(_, stored)| stored.is_none()).map(|(key, _)| self.keys.own(key));
        let mut missing = self.cache.look_up(missing.collect()).await?.into_iter();
        Ok(stored.into_iter().filter_map(|stored| stored.map(Found::Verdict).or_else(|| missing.next())).collect())
    }

    /// Whether this is an `exec` judge that passes an empty output for `case`.
    ///
    /// The verdict is cached apart from those of real outputs. The call is free, so no limit or count includes it.
    pub(crate) async fn passes_empty_output(&self, case: &Case) -> Result<bool> {
        if !self.keys.is_exec() {
            return Ok(false);
        }
        let (id, output) = (case.id.clone(), "\"\"".into());
        let request = JudgeRequest { id, rep: 0, case: case.json.clone(), output, tree: None };
        let key = self.scope.key(&request.id, &request.case, &request.output, None).within("trial");
        let (request, plain) = (&request, &key);
        let run = |precedence| async move {
            let (adapter, counter) = (self.adapter.as_ref()?, SpendCounter::default());
            let _permit = adapter.permit(&counter, (&request.id, 0)).await?;
            let running = Box::pin(exec::run(adapter, self.dispatcher.store(), request));
            let verdict = self.dispatcher.allowance().unless_stopped(running).await?.ok()?;
            let (journal, key) = (&self.dispatcher.log().journal, self.keys.for_verdict(plain, &verdict));
            Cache::record(journal, &self.scope, (&key, precedence), &request.id, None, &verdict);
            Some(verdict)
        };
        let verdict = match self.look_up(vec![key.clone()]).await?.pop() {
            Some(Found::Pending(pending, precedence)) => pending.get_or_init(|| run(precedence)).await.clone(),
            Some(Found::Verdict(verdict)) => Some(verdict),
            None => None,
        };
        Ok(verdict.is_some_and(|verdict| verdict.score == Some(1.0)))
    }

    async fn call(
        &self,
        counts: &JudgeCounts,
        (key, precedence): (&Key, Precedence),
        request: &JudgeRequest,
    ) -> Option<Verdict> {
        let adapter = self.adapter.as_ref()?;
        let mut permit = adapter.permit(&counts.spend_counter, (&request.id, request.rep)).await?;
        // Thousands of requests wait for a permit at once, so the state of a call is allocated only when it has one.
        let answer = match &self.method {
            Method::Worker => Box::pin(worker::judge(adapter, &mut permit, request)).await?,
            Method::Exec => Box::pin(exec::judge(adapter, &mut permit, self.dispatcher.store(), request)).await?,
            Method::Rubric(rubric) => Box::pin(rubric.judge(adapter, &mut permit, request)).await?,
        };
        counts.judged.fetch_add(1, Relaxed);
        Some(match permit.conclude(answer)? {
            Ok(verdict) => {
                let (journal, usage) = (&self.dispatcher.log().journal, permit.usage);
                // What a server had cached varies from call to call, so only the ledger has the finer counts.
                let tokens = usage.tokens.map(|tokens| Tokens::new(tokens.input, tokens.output));
                let verdict = Verdict { model: usage.model, tokens, ..verdict };
                let key = self.keys.for_verdict(key, &verdict);
                Cache::record(journal, &self.scope, (&key, precedence), &request.id, usage.cost.usd(), &verdict);
                verdict
            }
            Err(CallError { reason, raw, .. }) => Verdict { raw, ..Verdict::failed(reason) },
        })
    }
}

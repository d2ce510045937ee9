//! One dispatcher's journal, which a background task keeps durable.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use evalvault_cas::Store;
use evalvault_cas::internal::Pack;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::ledger::{self, Call, Journal};
use crate::base::sync::lock;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::calls::budget::{Budget, StopReason};
use crate::storage::{packs, sets};

/// Is told of each pack that the journal stores. The verdict cache uses this to index new verdicts.
pub(crate) trait Subscriber: Any + Send + Sync {
    /// Called on a thread that may block, once `pack` is a durable member of `set`.
    fn on_seal(&self, set: &str, pack: &Pack) -> Result<()>;
}

pub(crate) struct CallLog {
    /// The id of the dispatcher.
    pub(crate) execution: String,
    pub(crate) budget: Budget,
    pub(crate) journal: Arc<Journal>,
    subscriber: Arc<OnceCell<Arc<dyn Subscriber>>>,
    /// The sets of verdicts that the journal has added packs to.
    grown: Arc<Mutex<BTreeSet<String>>>,
    /// The error that ended the background task.
    failure: Arc<OnceLock<Error>>,
    _task: AbortOnDropHandle<()>,
}

impl CallLog {
    /// Starts the background task. If the journal cannot be written, `budget` is stopped, since answers would be lost.
    pub(crate) fn open(store: &Store, execution: &str, budget: &Budget) -> Self {
        let (subscriber, failure) = (Arc::new(OnceCell::<Arc<dyn Subscriber>>::new()), Arc::new(OnceLock::new()));
        let grown = Arc::new(Mutex::new(BTreeSet::new()));
        let (told, noted) = (subscriber.clone(), grown.clone());
        let journal = Arc::new(Journal::new(store, move |set, pack| {
            lock(&noted).extend(set.starts_with(sets::VERDICTS_PREFIX).then(|| set.to_owned()));
            told.get().map_or(Ok(()), |it| it.on_seal(set, pack))
        }));
        let (kept, failed, stopped) = (journal.clone(), failure.clone(), budget.clone());
        let _task = AbortOnDropHandle::new(tokio::spawn(async move {
            let error = kept.keep().await;
            stopped.stop(StopReason::Fault(failed.get_or_init(|| error).to_string()));
        }));
        Self { execution: execution.to_owned(), budget: budget.clone(), journal, subscriber, grown, failure, _task }
    }

    /// The log's only subscriber. The first caller creates it with `open`.
    pub(crate) async fn subscriber<S: Subscriber>(&self, open: impl Future<Output = Result<Arc<S>>>) -> Result<Arc<S>> {
        let open = || async { open.await.map(|subscriber| subscriber as Arc<dyn Subscriber>) };
        let subscriber: Arc<dyn Any + Send + Sync> = self.subscriber.get_or_try_init(open).await?.clone();
        subscriber.downcast().map_err(|_| Error::invalid("the call log has a subscriber of another type"))
    }

    pub(crate) fn record(&self, call: &Call) {
        self.journal.append(ledger::SET, call);
    }

    /// Merges small packs in the sets of verdicts that this log has added to.
    #[boxed]
    pub(crate) async fn merge_packs(&self, store: &Store) {
        let grown = std::mem::take(&mut *lock(&self.grown));
        for set in grown {
            packs::merge_or_skip(store, &set).await;
        }
    }

    /// On return, every row so far is in a pack in the store.
    pub(crate) async fn flush(&self) -> Result<()> {
        self.journal.seal().await?;
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

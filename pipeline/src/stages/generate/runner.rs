//! Runners: what turns a surface and a case into an output.

use std::sync::Arc;

use evalvault_cas::Digest;
use serde_json::{Value, json};

use super::chat::Chat;
use super::in_process::{InProcessRunner, source_of};
use super::mask::TargetMask;
use super::surface::Staged;
use crate::base::task::boxed;
use crate::base::{Error, Result, json, task};
use crate::calls::adapter::Adapter;
use crate::calls::definition::{Role, Source};
use crate::calls::dispatch::{Dispatcher, Purpose};
use crate::calls::error::CallError;
use crate::calls::permit::{CallPermit, Outcome, SpendCounter};
use crate::model::Cases;
use crate::model::case::Case;
use crate::model::cell::{Cell, Generation};
use crate::model::runner::{Backend, RunnerRecord, StoredRunner};
use crate::storage::archive::Archive;

/// A command, a model or in-process code that generates outputs.
#[derive(Debug, Clone)]
pub struct Runner(pub(crate) Arc<Source>);

impl Runner {
    /// The runner that `spec` names: `cmd:COMMAND`, or the path of a `.toml` file.
    pub async fn from_spec(spec: &str) -> Result<Self> {
        let spec = spec.to_owned();
        task::blocking(move || {
            let source = Source::from_spec(&spec, Role::Runner).unwrap_or_else(|| {
                Err(Error::invalid(format!("`{}` is not a runner", json::clip(&spec, 80)))
                    .with_hint("a runner is cmd:COMMAND, or a .toml file"))
            })?;
            let checked = Adapter::check(&source).and(Chat::of(&source.definition));
            checked.map(|_| Self(source.into())).map_err(|error| error.at(&spec))
        })
        .await
    }

    /// A runner that is the caller's own code. See [`InProcessRunner`] for an example.
    pub fn in_process(runner: impl InProcessRunner) -> Result<Self> {
        Ok(Self(source_of(runner)?.into()))
    }

    /// Rebuilds a stored runner, with its files in a scratch folder. It runs nothing.
    #[boxed]
    pub(crate) async fn restore(stored: &StoredRunner, archive: &Archive) -> Result<Self> {
        Ok(Self(Source::restore(&stored.definition, &stored.setup, Role::Runner, archive).await?.into()))
    }

    /// The digest of all that can change its outputs.
    pub fn identity(&self) -> Digest {
        json::digest(&self.0.decisive())
    }

    pub(super) fn record(&self, backend: Backend) -> RunnerRecord {
        RunnerRecord { stored: self.stored(), backend }
    }

    pub(crate) fn stored(&self) -> StoredRunner {
        StoredRunner { definition: self.0.decisive(), setup: self.0.setup(), files: self.0.links() }
    }
}

/// Generates outputs for one set of cases.
pub(crate) struct Generator {
    adapter: Arc<Adapter>,
    mask: TargetMask,
    /// The messages to send, if the runner is a model.
    chat: Option<Chat>,
}

/// An output, and whether it was cut at the limit on tokens.
type Output = (Vec<u8>, bool);

impl Generator {
    pub(crate) fn new(Runner(source): &Runner, cases: &Cases, dispatcher: &Dispatcher) -> Result<Self> {
        let (chat, adapter) = (Chat::of(&source.definition)?, dispatcher.adapter(source, Purpose::Generate)?);
        Ok(Self { adapter, mask: TargetMask::new(cases), chat })
    }

    /// Generates one cell, which holds the error if that fails. `None` means that calls have stopped.
    pub(crate) async fn generate(
        &self,
        surface: &Staged,
        case: &Case,
        rep: u32,
        seed: u64,
        counter: &SpendCounter,
    ) -> Option<Cell> {
        let mut permit = self.adapter.permit(counter, (&case.id, rep)).await?;
        let answer = match self.mask.view(case) {
            Ok(case) => Box::pin(self.call(&mut permit, surface, &case, rep, seed)).await?,
            Err(error) => Err(error.into()),
        };
        let (output, error, fields) = match permit.conclude(answer)? {
            Ok((output, cut)) => (output, None, cut.then(|| json!({ "cut": true }))),
            Err(CallError { reason, raw, .. }) => (b"null".into(), Some(reason), raw.map(|raw| json!({ "raw": raw }))),
        };
        let generation =
            Some(Generation { duration_ms: Some(permit.duration.as_millis() as f64), usage: permit.usage }.into());
        let fields = fields.map(|fields| json::canonical(&fields).into());
        Some(Cell { id: case.id.clone(), rep, output: output.into(), error, fields, generation, tree: None })
    }

    async fn call(
        &self,
        permit: &mut CallPermit<'_>,
        surface: &Staged,
        case: &Value,
        rep: u32,
        seed: u64,
    ) -> Outcome<Output> {
        if let Some(chat) = &self.chat {
            return match chat.request(&surface.value, case, seed) {
                Ok(request) => {
                    self.adapter.chat(permit, request, |it| Ok((json::canonical(&it.text.into()), it.cut))).await
                }
                Err(failure) => Some(Err(failure)),
            };
        }
        let (case, rep, seed) = (json::canonical(case), rep.to_string(), seed.to_string());
        let members =
            [("surface", &*surface.text), ("case", &case), ("rep", rep.as_bytes()), ("seed", seed.as_bytes())];
        let read = |reply: &Value| match &reply["output"] {
            Value::Null => Err("the reply has no output".to_owned()),
            output => Ok((json::canonical(output), false)),
        };
        self.adapter.ask(permit, &members, read).await
    }

    /// Lets the workers exit.
    pub(crate) async fn close(&self) {
        self.adapter.close().await;
    }
}

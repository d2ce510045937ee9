//! Brings runs that differ only in the version of a built-in judge to the same version.

use evalvault_cas::Digest;
use serde_json::{Value, json};

use crate::analysis::correct::carry_over;
use crate::base::task::boxed;
use crate::base::{Result, json};
use crate::calls::dispatch::{CacheUse, DispatchOptions, Dispatcher};
use crate::model::Cases;
use crate::model::evaluator::Evaluator;
use crate::model::run::Run;
use crate::stages::score::{ScoreOptions, score};
use crate::storage::Vault;

/// Equal for judges whose scores may share a column: built-ins of any version, and each candidate's own labels under
/// one file name.
pub(crate) fn judge_family(evaluator: &Evaluator) -> Digest {
    digest_without(evaluator, &["version", "labels"])
}

/// A digest of the judges that leaves out these members of each built-in's definition.
fn digest_without(evaluator: &Evaluator, members: &[&str]) -> Digest {
    let judges = evaluator.definitions().map(|(name, definition)| {
        let mut definition = definition.clone();
        if let Some(builtin) = definition.as_object_mut().filter(|it| it.contains_key("builtin")) {
            builtin.retain(|member, _| !members.contains(&member.as_str()));
        }
        // Judges that share a name get a suffix from their identity, which covers the version.
        let name = name.rsplit_once('#').filter(|_| definition["builtin"] != "labels").map_or(name, |(name, _)| name);
        json::digest(&json!([name, definition]))
    });
    json::digest(&json!([std::collections::BTreeSet::from_iter(judges), evaluator.on_error()]))
}

/// Each built-in judge of a run with its version.
fn versions(run: &Run) -> impl Iterator<Item = (&str, u32)> {
    let version = |it: &Value| it.get("builtin").and(it["version"].as_str()?.parse().ok());
    run.evaluator().definitions().filter_map(move |(name, definition)| Some((name, version(definition)?)))
}

/// Scores again each of `runs` that differs from another only in having older built-ins, and says so in a sentence.
#[boxed]
pub(crate) async fn align_versions(vault: &Vault, runs: &mut [Run]) -> Result<Vec<String>> {
    let kinds: Vec<_> = runs.iter().map(|run| digest_without(run.evaluator(), &["version"])).collect();
    let newness = |run: &Run| versions(run).map(|(_, version)| u64::from(version)).sum::<u64>();
    let spell = |run: &Run| Vec::from_iter(versions(run).map(|(name, it)| format!("{name}@{it}"))).join(", ");
    let mut notes = Vec::new();
    for index in 0..runs.len() {
        let alike = runs.iter().zip(&kinds).filter(|(_, kind)| **kind == kinds[index]).map(|(run, _)| run);
        let Some(newest) = alike.max_by_key(|run| newness(run)).filter(|it| newness(it) > newness(&runs[index])) else {
            continue;
        };
        let (old, new) = (&runs[index], rescored(vault, &runs[index], newest).await?);
        let [before, after] = [old, &new].map(|run| run.summary().mean.map_or("none".into(), |it| format!("{it:.4}")));
        let (name, was, is) = (old.name(), spell(old), spell(&new));
        notes.push(format!(
            "{name} was scored with {was}, so it was scored again with {is}: its mean was {before} and is {after}"
        ));
        runs[index] = new;
    }
    Ok(notes)
}

/// `old` under the judges of `like`. It is stored once, and does not become its candidate's latest run, so that a name
/// still refers to the run that its owner scored and perhaps signed.
async fn rescored(vault: &Vault, old: &Run, like: &Run) -> Result<Run> {
    let set = format!("rescored.{}", json::digest(&json!([old.digest(), like.evaluator().digest()])).hex());
    for stored in vault.store.members(&set, Some(1)).await? {
        let run = Run::load(&vault.archive, &stored.digest).await?;
        if run.summary().scored >= old.summary().scored && run.corrections().len() == old.corrections().len() {
            return Ok(run);
        }
    }
    // Any other judge is the same in both runs, so its verdicts are cached. Nothing is executed or paid for here.
    let dispatcher = Dispatcher::new(vault, DispatchOptions { cache: CacheUse::Only, ..DispatchOptions::default() });
    let method = &old.stored.method;
    let options = ScoreOptions {
        cases: Some(Cases(vault.archive.load(&old.stored.cases.digest).await?)),
        on_error: method.evaluator.on_error(),
        seed: method.seed,
        pass_k: method.pass_k.clone(),
        dispatcher: Some(dispatcher.clone()),
        listed_in: Some(set),
        ..ScoreOptions::new(like.judges().await?)
    };
    let runs = score(vault, &[old.scored_candidate().await?], &options).await;
    dispatcher.finish().await?;
    carry_over(vault, old, runs?.remove(0), &options).await
}

//! Working out what forgetting something would erase, and doing it.

use std::collections::{BTreeSet, HashMap, HashSet};

use evalvault_cas::internal::{self, Forget, LiveRoot};
use evalvault_cas::{Digest, Link, Node};
use serde::Serialize;

use super::load::{name_of, owner_of, records_among, set_of, targets};
use super::rows::Rewrites;
use super::select::Selection;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::calls::log::{Journal, LEDGER};
use crate::model::run::Run;
use crate::model::source::SourceRecord;
use crate::storage::{Vault, sets};
use crate::workflows::search::SearchRecord;

/// What [`Vault::forget`] will erase.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ForgetPlan {
    /// The names that lose some or all of their history.
    pub names: Vec<String>,
    /// The runs, which go with their receipts and signatures.
    pub runs: Vec<Digest>,
    /// The names of the archived source files.
    pub sources: Vec<String>,
    /// How many cached verdicts.
    pub verdicts: u64,
    /// How many objects in all.
    pub objects: u64,
    /// Their size, uncompressed.
    pub bytes: u64,
    /// What stays, because something else reaches it.
    pub kept: Vec<Kept>,
    #[serde(skip)]
    reference: String,
    /// The paths of all the roots that there were.
    #[serde(skip)]
    seen: HashSet<String>,
    #[serde(skip)]
    order: Forget,
    #[serde(skip)]
    rewrites: Rewrites,
    #[serde(skip)]
    regrouped: Vec<(&'static str, Node)>,
}

/// A part of what was to be forgotten that something else still reaches.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Kept {
    /// The part, such as `the cases` or `the source file outputs.jsonl`.
    pub what: String,
    /// What reaches it: names or, if there are none, set members such as `comparisons 9f86d081a3c5`.
    pub by: Vec<String>,
}

impl Vault {
    /// Works out what forgetting a name or a digest would erase. It reads every node in the store, so it needs the
    /// bucket, and that must have format 2.
    pub async fn plan_forget(&self, reference: &str) -> Result<ForgetPlan> {
        plan(self, reference).await
    }

    /// Carries out a plan. On return this host no longer lists or serves what it covers, and other hosts stop once
    /// the order has reached the bucket. [`Vault::gc`] then frees the space.
    ///
    /// If the store has changed since the plan was made, it is made again. It is an error if more names would then go.
    pub async fn forget(&self, plan: ForgetPlan) -> Result<()> {
        let plan = up_to_date(self, plan).await?;
        let batch = self.store.batch().await?;
        plan.rewrites.stage(&batch).await?;
        for (set, node) in &plan.regrouped {
            batch.add_to_set(set, batch.put_node(node).await?).await?;
        }
        plan.order.stage(&batch);
        Ok(batch.commit().await?)
    }
}

#[boxed]
async fn up_to_date(vault: &Vault, shown: ForgetPlan) -> Result<ForgetPlan> {
    let roots = internal::all_roots(&vault.store).await?;
    if roots.len() == shown.seen.len() && roots.iter().all(|root| shown.seen.contains(root.path())) {
        return Ok(shown);
    }
    let current = Box::pin(plan(vault, &shown.reference)).await?;
    if let Some(name) = current.names.iter().find(|name| !shown.names.contains(name)) {
        return Err(Error::invalid(format!("nothing was forgotten, because the name {name} would now go too"))
            .with_hint("try again to see what would go"));
    }
    Ok(current)
}

#[boxed]
async fn plan(vault: &Vault, reference: &str) -> Result<ForgetPlan> {
    Journal::recover(&internal::without_remote(&vault.store)).await?;
    let mut selection = Selection::of(vault, reference).await?;
    let rewrites = rewrites(vault, &selection).await?;
    let packs: HashSet<_> = rewrites.going.iter().map(|root| (&root.owner, root.target)).collect();
    selection.take(|root| packs.contains(&(&root.owner, root.target)));
    drop(packs);

    let Selection { graph, going, staying, asked, .. } = &selection;
    let regrouped = selection.regrouped.iter().flat_map(|(_, group)| &group.links).copied();
    let live: HashSet<_> =
        graph.below(targets(staying).into_iter().chain(regrouped)).iter().map(|link| link.digest).collect();
    let mut objects = Vec::from_iter(graph.below([targets(going), asked.clone()].concat()));
    objects.retain(|link| !live.contains(&link.digest));
    objects.sort_unstable_by_key(|link| link.digest);
    let sources =
        targets(going.iter().filter(|root| set_of(root).is_some_and(|set| set.starts_with(sets::SOURCES_PREFIX))));
    let sources: Vec<SourceRecord> = records_among(vault, sources).await?.into_iter().map(|it| it.record).collect();
    let mut kept = kept(&selection, &sources, &live);
    if !rewrites.sharing_runs.is_empty() {
        let by = rewrites.sharing_runs.iter().map(|run| format!("{} {}", sets::RUNS, run.short())).collect();
        kept.push(Kept { what: "the cached verdicts".to_owned(), by });
    }
    if !records_among::<SearchRecord>(vault, asked.clone()).await?.is_empty() {
        let what = "the log of the search, with the surfaces and results in it".to_owned();
        kept.push(Kept { what, by: vec!["the record of budgets spent".to_owned()] });
    }
    if going.is_empty() && objects.is_empty() {
        let holders = kept.first().map(|kept| kept.by.join(", ")).unwrap_or_default();
        return Err(Error::invalid(format!("{reference} is only a part of something else: {holders}"))
            .with_hint("forget that instead"));
    }
    let runs: Vec<_> = selection.runs.iter().map(Run::digest).collect();
    let subjects = selection.candidates.iter().map(|it| it.digest()).chain(runs.iter().copied());
    let order = Forget {
        roots: going.clone(),
        objects: objects.iter().map(|link| link.digest).collect(),
        subjects: subjects.filter(|digest| !live.contains(digest)).collect(),
        dependent_sets: [sets::RUNS, sets::RECEIPTS, sets::PARTS].map(str::to_owned).into(),
        lost: Vec::new(),
    };
    let sources: BTreeSet<_> =
        sources.into_iter().filter(|source| !live.contains(&source.file.digest)).map(|source| source.name).collect();
    Ok(ForgetPlan {
        names: going.iter().filter_map(name_of).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect(),
        runs,
        sources: sources.into_iter().collect(),
        verdicts: rewrites.verdicts,
        objects: objects.len() as u64,
        bytes: objects.iter().map(|link| link.bytes).sum(),
        kept,
        reference: reference.to_owned(),
        seen: going.iter().chain(staying).map(|root| root.path().to_owned()).collect(),
        order,
        rewrites,
        regrouped: selection.regrouped,
    })
}

async fn rewrites(vault: &Vault, selection: &Selection) -> Result<Rewrites> {
    let Selection { going, staying, candidates, runs, other_runs, .. } = selection;
    let mut rewrites = Rewrites::default();
    rewrites.drop_verdicts(vault, candidates, runs, other_runs).await?;
    rewrites.drop_generations(vault, candidates).await?;
    // Under a name that stays, the calls may be those of another version. They are blanked only if the cases go.
    let live = selection.graph.below(targets(staying));
    let cases_go = candidates.iter().any(|candidate| !live.contains(&candidate.stored.cases));
    let mut names: HashSet<_> = going.iter().filter_map(name_of).chain(runs.iter().map(Run::name)).collect();
    if !cases_go {
        let staying_names: HashSet<_> = staying.iter().filter_map(name_of).collect();
        names.retain(|name| !staying_names.contains(name));
    }
    let ledger = internal::markers_of(&vault.store, LEDGER).await?;
    rewrites.blank_calls(vault, candidates, ledger, |name| names.contains(name)).await?;
    rewrites.drop_stale_merges(vault, going).await?;
    Ok(rewrites)
}

/// The parts that stay, from the largest. A part of one that is already listed is not listed again.
fn kept(selection: &Selection, sources: &[SourceRecord], live: &HashSet<Digest>) -> Vec<Kept> {
    let Selection { graph, staying, owners, asked, candidates, runs, copies, .. } = selection;
    let mut parts: Vec<(String, Vec<Link>)> =
        asked.iter().map(|link| (format!("the object {}", link.digest.short()), vec![*link])).collect();
    parts.extend(runs.iter().map(|run| (format!("the run {}", run.digest().short()), vec![run.stored.link])));
    parts.push(("the outputs".into(), candidates.iter().map(|it| it.stored.outputs).collect()));
    parts.push(("the cases".into(), candidates.iter().map(|it| it.stored.cases).collect()));
    if candidates.is_empty() {
        parts.push(("the verdicts".into(), runs.iter().map(|run| run.stored.verdicts).collect()));
    }
    parts.push(("a copy of some of the cases".into(), copies.clone()));
    parts.extend(sources.iter().map(|source| (format!("the source file {}", source.name), vec![source.file])));
    // A run's links are its candidate and its judges, which are no part of what was asked for.
    let content = asked.iter().filter(|link| runs.iter().all(|run| run.stored.link != **link)).copied();
    parts.push((
        "some of its data".into(),
        graph.below(content.chain(sources.iter().map(|it| it.file))).into_iter().collect(),
    ));

    let (mut kept, mut listed) = (Vec::new(), HashSet::new());
    for (what, mut links) in parts {
        links.retain(|link| live.contains(&link.digest) && !listed.contains(link));
        if !links.is_empty() {
            let above = graph.above(links.iter().map(|link| link.digest));
            kept.push(Kept { what, by: holders(staying, owners, &above) });
            listed.extend(graph.below(links));
        }
    }
    kept
}

/// Describes the roots that refer to one of `reaching`.
fn holders(roots: &[LiveRoot], owners: &HashMap<Digest, String>, reaching: &HashSet<Digest>) -> Vec<String> {
    let holding =
        || roots.iter().filter_map(|root| Some((root, root.target.filter(|it| reaching.contains(&it.digest))?)));
    let sets: HashSet<_> = holding().filter_map(|(root, _)| set_of(root)).collect();
    // A name also holds the files that its target was imported from.
    let holds =
        |target: Link| reaching.contains(&target.digest) || sets.contains(sets::sources_of(&target.digest).as_str());
    let entries = roots.iter().filter(|root| root.target.is_some_and(holds));
    let names: BTreeSet<_> = entries.filter_map(|root| owner_of(root, owners)).map(str::to_owned).collect();
    let member = |(root, target): (&LiveRoot, Link)| {
        Some(format!("{} {}", set_of(root)?.split('.').next()?, target.digest.short()))
    };
    let holders = if names.is_empty() { holding().filter_map(member).collect() } else { names };
    holders.into_iter().collect()
}

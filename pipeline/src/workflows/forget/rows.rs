//! Taking what is forgotten out of packs: cached verdicts, saved generations, and the details in the ledger.
//!
//! A pack may hold rows of many candidates, so it is replaced by one without the forgotten rows.

use std::collections::{BTreeSet, HashMap, HashSet};

use evalvault_cas::internal::{self, Forget, LiveRoot, Pack, read_pack};
use evalvault_cas::{Batch, Digest};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::Value;

use super::load::{set_of, targets, unless_lost};
use crate::base::{Error, Result};
use crate::calls::log::{Call, LEDGER, LedgerPackId};
use crate::model::Candidate;
use crate::model::evaluator::{Evaluator, JudgeRecord, OnError};
use crate::model::run::{Design, Join, Row, Run};
use crate::stages::judge::{CacheScope, JudgeSet};
use crate::storage::reference::READS_AT_ONCE;
use crate::storage::{Vault, packs, sets};

/// What stands in the ledger for a name, a case id or an error that was forgotten.
const FORGOTTEN: &str = "(forgotten)";

/// Packs that go, and the packs that replace them.
#[derive(Debug, Default)]
pub(super) struct Rewrites {
    pub(super) going: Vec<LiveRoot>,
    replacements: Vec<(String, Vec<u8>)>,
    pub(super) verdicts: u64,
    /// The runs that stay, and have the candidate and a cached judge of a run that goes.
    pub(super) sharing_runs: BTreeSet<Digest>,
}

enum Edit {
    Keep,
    Drop,
    Replace(Vec<u8>),
}

impl Rewrites {
    /// Drops the cached verdicts of `candidates` and `runs`, apart from those that `other_runs` used too.
    pub(super) async fn drop_verdicts(
        &mut self,
        vault: &Vault,
        candidates: &[Candidate],
        runs: &[Run],
        other_runs: &[Run],
    ) -> Result<()> {
        for set in packs::sets_starting(&vault.store, sets::VERDICTS_PREFIX).await? {
            let Ok(judge) = Digest::from_hex(&set[sets::VERDICTS_PREFIX.len()..]) else { continue };
            let record_in =
                |run: &Run| run.evaluator().judges.iter().find(|record| record.identity() == judge).cloned();
            // A run that was killed has left verdicts but no record. Any other run tells how the judge reads answers.
            let record = runs.iter().chain(other_runs).find_map(record_in);
            let (mut designs, mut keys) = (Vec::new(), HashSet::new());
            for candidate in candidates {
                designs.extend(unless_lost(Design::of(&vault.archive, candidate, None).await)?);
            }
            for run in runs.iter().filter(|run| record_in(run).is_some()) {
                designs.extend(unless_lost(run.design().await)?);
            }
            designs.sort_by_key(identity);
            designs.dedup_by_key(|design| identity(design));
            let keyer = Keyer::new(vault, judge, record).await;
            for design in &designs {
                keyer.each_key(vault, design, |key| _ = keys.insert(key)).await?;
            }
            let mut seen = HashSet::new();
            for run in other_runs.iter().filter(|run| record_in(run).is_some()) {
                if runs.iter().any(|going| going.candidate() == run.candidate() && record_in(going).is_some()) {
                    self.sharing_runs.insert(run.digest());
                }
                if !keys.is_empty()
                    && seen.insert((run.candidate(), run.stored.cases))
                    && let Some(design) = unless_lost(run.design().await)?
                {
                    keyer.each_key(vault, &design, |key| _ = keys.remove(&key)).await?;
                }
            }
            #[derive(Deserialize)]
            struct Keyed {
                key: Digest,
                of: Option<Digest>,
            }
            if !keys.is_empty() {
                let is_forgotten = |line: &[u8]| {
                    serde_json::from_slice(line).is_ok_and(|Keyed { key, of }| keys.contains(&of.unwrap_or(key)))
                };
                let markers = internal::markers_of(&vault.store, &set).await?;
                self.verdicts += self
                    .rewrite(vault, markers, |line| if is_forgotten(line) { Edit::Drop } else { Edit::Keep })
                    .await?;
            }
        }
        Ok(())
    }

    /// Drops the outputs of `candidates` that were saved while they were generated.
    pub(super) async fn drop_generations(&mut self, vault: &Vault, candidates: &[Candidate]) -> Result<()> {
        let mut cells = HashSet::new();
        for candidate in candidates.iter().filter(|candidate| candidate.stored.runner.is_some()) {
            let hash = |rows: &mut [Row]| {
                for cell in rows.iter().filter_map(|row| row.cell.as_ref()) {
                    let mut line = Vec::new();
                    cell.write(&mut line);
                    cells.insert(Digest::of(line.trim_ascii_end()));
                }
                Ok(())
            };
            each_row_of(vault, candidate, hash).await?;
        }
        if !cells.is_empty() {
            let edit =
                |line: &[u8]| if cells.contains(&Digest::of(line.trim_ascii_end())) { Edit::Drop } else { Edit::Keep };
            self.rewrite(vault, internal::markers_of(&vault.store, sets::GENERATIONS_PREFIX).await?, edit).await?;
        }
        Ok(())
    }

    /// Blanks the name, case id and error of the calls in these `packs` of the ledger that were made for a case of
    /// `candidates` under a name that `is_forgotten` picks. Their costs stay.
    pub(super) async fn blank_calls(
        &mut self,
        vault: &Vault,
        candidates: &[Candidate],
        packs: Vec<LiveRoot>,
        is_forgotten: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut ids = BTreeSet::new();
        for candidate in candidates.iter().filter(|_| !packs.is_empty()) {
            let collect = |rows: &mut [Row]| {
                ids.extend(rows.iter().map(|row| row.case.id.clone()));
                Ok(())
            };
            each_row_of(vault, candidate, collect).await?;
        }
        let edit = |line: &[u8]| {
            let Ok(mut call) = serde_json::from_slice::<Value>(line) else { return Edit::Keep };
            if !(call["candidate"].as_str().is_some_and(&is_forgotten)
                && call["case"].as_str().is_some_and(|id| ids.contains(id)))
            {
                return Edit::Keep;
            }
            for member in ["candidate", "case", "error"] {
                call.get_mut(member).into_iter().for_each(|text| *text = FORGOTTEN.into());
            }
            Edit::Replace(format!("{call}\n").into())
        };
        let packs = packs.into_iter().filter(|root| set_of(root) == Some(LEDGER) && !ids.is_empty()).collect();
        self.rewrite(vault, packs, edit).await.map(drop)
    }

    /// Hosts that forget at the same time may each replace one pack of the ledger, and each blank other rows. This
    /// replaces such copies by one in which all those rows are blank.
    pub(super) async fn join_ledger_copies(&mut self, vault: &Vault) -> Result<()> {
        let mut copies = HashMap::<_, Vec<_>>::new();
        let mut packs = read_packs(vault, internal::markers_of(&vault.store, &format!("{LEDGER}/")).await?);
        while let Some((root, pack)) = packs.try_next().await? {
            copies.entry(LedgerPackId::of(&pack.rows()?)).or_default().push(root);
        }
        let is_blank = |line: &[u8]| serde_json::from_slice(line).is_ok_and(|call: Call| call.candidate == FORGOTTEN);
        for markers in copies.into_values().filter(|markers| markers.len() > 1) {
            let packs: Vec<_> = read_packs(vault, markers).try_collect().await?;
            let Some((_, first)) = packs.first() else { continue };
            let mut lines: Vec<_> = first.lines().collect();
            for (_, pack) in &packs {
                for (line, other) in lines.iter_mut().zip(pack.lines()).filter(|(_, other)| is_blank(other)) {
                    *line = other;
                }
            }
            let text = Pack::text_of(lines);
            let joined = Digest::of(&text);
            self.going.extend(packs.into_iter().filter(|(_, pack)| pack.digest != joined).map(|(root, _)| root));
            self.replacements.push((LEDGER.to_owned(), text));
        }
        Ok(())
    }

    /// Also takes the merged packs that cover a pack which goes, or has gone.
    pub(super) async fn drop_stale_merges(&mut self, vault: &Vault, also_going: &[LiveRoot]) -> Result<()> {
        let digest = |root: &LiveRoot| root.target.map(|target| target.digest);
        let mut members: HashSet<_> =
            internal::markers_of(&vault.store, sets::VERDICTS_PREFIX).await?.iter().filter_map(digest).collect();
        self.going.iter().chain(also_going).filter_map(digest).for_each(|pack| _ = members.remove(&pack));
        self.going.extend(packs::stale_merges(&vault.store, &members).await?);
        Ok(())
    }

    /// Stages the packs that replace those which go.
    pub(super) async fn stage(self, batch: &Batch) -> Result<()> {
        for (set, text) in self.replacements {
            batch.add_to_set(&set, batch.put(text).await?).await?;
        }
        Ok(())
    }

    /// Replaces the packs, with an order of their own.
    pub(super) async fn commit(self, vault: &Vault) -> Result<()> {
        if self.going.is_empty() {
            return Ok(());
        }
        let batch = vault.store.batch().await?;
        let objects = targets(&self.going).iter().map(|link| link.digest).collect();
        Forget { objects, roots: self.going.clone(), ..Forget::default() }.stage(&batch);
        self.stage(&batch).await?;
        Ok(batch.commit().await?)
    }

    /// Edits each row of these packs, and returns how many rows changed.
    async fn rewrite(&mut self, vault: &Vault, markers: Vec<LiveRoot>, edit: impl Fn(&[u8]) -> Edit) -> Result<u64> {
        let (mut packs, mut total) = (read_packs(vault, markers), 0);
        while let Some((root, pack)) = packs.try_next().await? {
            let (mut lines, mut changed) = (Vec::new(), 0);
            for line in pack.lines() {
                let edit = edit(line);
                changed += u64::from(!matches!(edit, Edit::Keep));
                match edit {
                    Edit::Keep => lines.push(line.to_vec()),
                    Edit::Replace(line) => lines.push(line),
                    Edit::Drop => {}
                }
            }
            if changed > 0 {
                let set = set_of(&root).filter(|_| !lines.is_empty());
                self.replacements.extend(set.map(|set| (set.to_owned(), Pack::text_of(lines))));
                self.going.push(root);
                total += changed;
            }
        }
        Ok(total)
    }
}

/// Reads the pack of each marker, and leaves out those that are lost.
fn read_packs(vault: &Vault, markers: Vec<LiveRoot>) -> BoxStream<'_, Result<(LiveRoot, Pack)>> {
    let read = |root: LiveRoot| async move {
        let Some(link) = root.target else { return Ok(None) };
        let pack = unless_lost(read_pack(&vault.store, link.digest).await.map_err(Error::from))?;
        Ok::<_, Error>(pack.map(|pack| (root, pack)))
    };
    let reads: Vec<_> = markers.into_iter().map(read).collect();
    stream::iter(reads).buffered(READS_AT_ONCE / 4).filter_map(|read| std::future::ready(read.transpose())).boxed()
}

fn identity(design: &Design) -> [Digest; 2] {
    [design.cases.digest(), design.outputs.digest()]
}

/// Computes the keys under which one judge's verdicts are cached.
struct Keyer {
    scope: CacheScope,
    /// The judge itself, since it may be asked about an answer that it extracts from the output.
    restored: Option<JudgeSet>,
}

impl Keyer {
    async fn new(vault: &Vault, judge: Digest, record: Option<JudgeRecord>) -> Self {
        let mut restored = None;
        let extracts =
            |it: &JudgeRecord| ["extract", "extractTarget", "reading"].iter().any(|key| !it.definition[key].is_null());
        if let Some(record) = record.filter(extracts) {
            let name = record.name.clone();
            let evaluator = Evaluator { judges: vec![record], on_error: OnError::default() };
            match evaluator.restore(&vault.archive).await.and_then(|it| JudgeSet::new(&it, evaluator.on_error)) {
                Ok(judges) => restored = Some(judges),
                Err(error) => tracing::warn!("the cached verdicts of {name} on extracted answers stay: {error}"),
            }
        }
        Self { scope: CacheScope::of(judge), restored }
    }

    async fn each_key(&self, vault: &Vault, design: &Design, mut take: impl FnMut(Digest)) -> Result<()> {
        let keys = |rows: &mut [Row]| {
            for Row { case, cell, .. } in &*rows {
                // An `exec` judge is also tried on an empty output.
                take(self.scope.key(&case.id, &case.json, b"\"\"", None).digest);
                if let Some(cell) = cell {
                    take(self.scope.key(&case.id, &case.json, &cell.output, cell.tree).digest);
                }
            }
            for requests in self.restored.as_ref().map(|judges| judges.prepare(rows)).transpose()?.unwrap_or_default() {
                requests.questions.iter().for_each(|(key, _)| take(key.digest));
            }
            Ok(())
        };
        each_row(vault, design, keys).await
    }
}

async fn each_row_of(vault: &Vault, candidate: &Candidate, take: impl FnMut(&mut [Row]) -> Result<()>) -> Result<()> {
    match unless_lost(Design::of(&vault.archive, candidate, None).await)? {
        Some(design) => each_row(vault, &design, take).await,
        None => Ok(()),
    }
}

/// Passes the rows of `design` in batches, up to the first segment that is lost.
async fn each_row(vault: &Vault, design: &Design, mut take: impl FnMut(&mut [Row]) -> Result<()>) -> Result<()> {
    let mut join = Join::new(&vault.archive, design, OnError::default())?;
    while let Some(mut rows) = unless_lost(join.next_batch().await)?.filter(|rows| !rows.is_empty()) {
        take(&mut rows)?;
    }
    Ok(())
}

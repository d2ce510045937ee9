//! Scoring during an import gives the run that scoring from the tables gives.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use bytes::Bytes;
use evalvault_cas::{Digest, Store};
use serde_json::{Value, json};

use super::*;
use crate::model::run::Run;
use crate::storage::archive::Objects;
use crate::testing::{self, jsonl};

/// Counts the reads of segments of outputs.
struct Counting(Store, AtomicU64);

#[async_trait]
impl Objects for Counting {
    async fn read(&self, digest: &Digest) -> Result<Bytes> {
        let bytes = self.0.read(digest).await?;
        self.1.fetch_add(u64::from(memchr::memmem::find(&bytes, b",\"output\":\"x").is_some()), Relaxed);
        Ok(bytes)
    }

    async fn check(&self, digest: &Digest) -> Result<()> {
        Objects::check(&self.0, digest).await
    }
}

/// `reps` has the number of rows for each case. Every third row is wrong.
fn rows(reps: impl IntoIterator<Item = usize>, output_bytes: usize) -> Vec<Value> {
    let ids = (0..).zip(reps).flat_map(|(id, reps)| vec![id; reps]);
    let row = |(row, id): (u32, u32)| {
        let output = format!("{}\n#### {}", "x".repeat(output_bytes), id + u32::from(row % 3 == 0));
        json!({"id": format!("c{id:04}"), "target": id, "output": output})
    };
    (0..).zip(ids).map(row).collect()
}

/// The runs of `files`, and whether any outputs were read back for them. `change` comes between import and scoring.
async fn scored(
    files: &[Vec<Value>],
    cases: Option<&[Value]>,
    score_early: bool,
    change: fn(&mut ScoreOptions),
) -> Result<(Vec<Value>, bool)> {
    let (mut vault, _folder) = testing::vault().await;
    let counting = Arc::new(Counting(vault.store.clone(), AtomicU64::default()));
    vault.archive.objects = counting.clone();
    let mut gather = GatherOptions { score_early, ..GatherOptions::default() };
    if let Some(cases) = cases {
        gather.import.cases = Some(vault.import_cases(jsonl("cases", cases), &gather.import).await?.0);
    }
    let files = Vec::from_iter(files.iter().enumerate().map(|(number, rows)| jsonl(&format!("f{number}"), rows)));
    let mut options = testing::options(&["numeric"]).await;
    let (candidates, _) = vault.gather(files, Vec::new(), &gather, &mut options).await?;
    change(&mut options);
    let runs = vault.score(&candidates, &options).await?;
    let was_read = counting.1.load(Relaxed) > 0;
    for (candidate, run) in candidates.iter().zip(&runs) {
        assert_eq!(vault.run(candidate.name()).await?.digest(), run.digest());
        vault.archive.check_reachable(run.stored.link, HashSet::new()).await?;
    }
    let facts = |run: &Run| json!([run.digests(), run.summary(), run.stored.verdicts, run.execution().judged]);
    Ok((runs.iter().map(facts).collect(), was_read))
}

#[track_caller]
fn check(files: &[Vec<Value>], cases: Option<&[Value]>, change: fn(&mut ScoreOptions), is_read_back: bool) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let [early, late] = [true, false].map(|early| runtime.block_on(scored(files, cases, early, change)).unwrap());
    assert_eq!((early, late.1), ((late.0, is_read_back), true));
}

#[test]
fn outputs_are_not_read_back_if_every_case_has_the_same_reps() {
    check(&[rows([1; 900], 4000)], None, |_| {}, false);
    check(&[rows([12; 4], 100_000)], None, |_| {}, false);
    check(&Vec::from_iter((1..8).map(|reps| rows([reps; 3], 10))), None, |_| {}, false);
}

#[test]
fn other_outputs_are_scored_from_their_tables() {
    for reps in [[1, 2, 2], [2, 2, 1], [2, 1, 3]] {
        check(&[rows([2; 3], 10), rows(reps, 300_000)], None, |_| {}, true);
    }
    // One case is too large to be passed on.
    check(&[rows([9; 2], 1 << 20)], None, |_| {}, true);
}

#[test]
fn cases_may_come_from_elsewhere() {
    let cases = Vec::from_iter((0..5).map(|id| json!({"id": format!("c{id:04}"), "target": 2})));
    check(&[rows([2; 5], 10)], Some(&cases), |_| {}, false);
    check(&[rows([2; 4], 10)], Some(&cases), |_| {}, true);
}

#[test]
fn options_that_change_after_the_import_are_followed() {
    check(&[rows([2; 3], 10)], None, |options| options.seed = 7, true);
    check(&[rows([2; 3], 10)], None, |options| options.pass_k = vec![2], true);
    check(&[rows([2; 3], 10)], None, |options| options.judges[0] = Judge::builtin("f1").unwrap(), true);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_that_the_import_finds_late_is_reported() {
    let mut rows = rows([1; 600], 4000);
    rows.push(json!({"id": "c0599", "target": 0, "output": "x"}));
    let error = scored(&[rows], None, true, |_| {}).await.unwrap_err();
    assert!(error.to_string().contains("has another input or target"), "{error}");
}

//! The judges of a run, together.

use std::sync::Arc;

use evalvault_cas::Batch;

use super::builtin::labels::Labels;
use super::cache::{CacheScope, Key};
use super::external::JudgeRequest;
use super::spec::{Judge, Kind, Prepared};
use crate::base::{Error, Result};
use crate::calls::definition::Source;
use crate::model::evaluator::{Evaluator, OnError};
use crate::model::run::Row;

/// The judges of a run.
#[derive(Debug, Clone)]
pub(crate) struct JudgeSet {
    /// Each with its scope in the verdict cache, which only an external judge uses.
    judges: Arc<[(Judge, CacheScope)]>,
    pub(crate) evaluator: Evaluator,
}

/// The requests to one external judge for a batch of rows.
pub(crate) struct JudgeRequests {
    /// The judge's index in the set.
    pub(super) judge: usize,
    pub(crate) questions: Vec<(Key, JudgeRequest)>,
    /// For each request, the index of its row in the batch.
    pub(crate) rows: Vec<usize>,
}

impl JudgeSet {
    /// The order in which judges are given, and a judge given twice, change nothing.
    pub(crate) fn new(judges: &[Judge], on_error: OnError) -> Result<Self> {
        if judges.is_empty() {
            return Err(Error::invalid("there is no judge to score with"));
        }
        let mut judges: Vec<_> = judges.iter().map(|judge| (judge.record(), judge.clone())).collect();
        judges.sort_by_cached_key(|(record, _)| (record.name.clone(), record.identity()));
        judges.dedup_by_key(|(record, _)| (record.name.clone(), record.identity()));
        let (mut records, judges): (Vec<_>, Vec<_>) = judges.into_iter().unzip();
        for namesakes in records.chunk_by_mut(|a, b| a.name == b.name).filter(|namesakes| namesakes.len() > 1) {
            for record in namesakes {
                record.name = format!("{}#{}", record.name, &record.identity().hex()[..6]);
            }
        }
        let scopes = records.iter().map(|record| CacheScope::of(record.identity()));
        Ok(Self {
            judges: judges.into_iter().zip(scopes).collect(),
            evaluator: Evaluator { judges: records, on_error },
        })
    }

    /// The name of a judge that cannot work without targets.
    pub(crate) fn needing_target(&self) -> Option<&str> {
        self.judges.iter().find(|(judge, _)| judge.needs_target()).map(|(judge, _)| judge.name())
    }

    /// The external judges.
    pub(crate) fn paid(&self) -> impl Iterator<Item = (&Arc<Source>, &CacheScope)> {
        self.judges.iter().filter_map(|(judge, scope)| match &judge.kind {
            Kind::Paid(source) => Some((source, scope)),
            Kind::Builtin(_) => None,
        })
    }

    /// The labels of each `labels:` judge.
    pub(crate) fn labels(&self) -> Vec<&Labels> {
        self.judges.iter().filter_map(|(judge, _)| judge.labels()).collect()
    }

    /// How many verdicts in `rows` are those of built-in judges.
    pub(super) fn builtin_verdicts(&self, rows: &[Row]) -> usize {
        let verdicts = rows.iter().flat_map(|row| row.verdicts.iter().zip(self.judges.iter()));
        verdicts.filter(|(verdict, (judge, _))| verdict.is_some() && !judge.is_paid()).count()
    }

    /// Stages the objects that the evaluator links to. A record that holds it can then rebuild the judges anywhere.
    pub(crate) async fn put_files(&self, batch: &Batch) -> Result<()> {
        for (source, _) in Vec::from_iter(self.paid()) {
            source.put_files(batch).await?;
        }
        for labels in self.labels() {
            batch.put(labels.bytes.clone()).await?;
        }
        Ok(())
    }

    /// Gives each row that has an output the verdicts that need no call, and returns the requests for each external judge.
    pub(crate) fn prepare(&self, rows: &mut [Row]) -> Result<Vec<JudgeRequests>> {
        let no_requests = |judge: usize| {
            let room = if self.judges[judge].0.is_paid() { rows.len() } else { 0 };
            JudgeRequests { judge, questions: Vec::with_capacity(room), rows: Vec::with_capacity(room) }
        };
        let mut all_requests: Vec<_> = (0..self.judges.len()).map(no_requests).collect();
        // Each clone of a regex has its own scratch space. Threads that shared one would wait for each other.
        let judges = self.judges.to_vec();
        for (place, row) in rows.iter_mut().enumerate() {
            let Some(cell) = row.judgeable() else { continue };
            let mut verdicts = Vec::with_capacity(self.judges.len());
            for ((judge, scope), requests) in judges.iter().zip(&mut all_requests) {
                verdicts.push(match judge.prepare(&row.case, cell)? {
                    Prepared::Verdict(verdict) => Some(verdict),
                    Prepared::Unlabelled => None,
                    Prepared::Request(it) => {
                        requests.questions.push((scope.key(&it.id, &it.case, &it.output, it.tree), it));
                        requests.rows.push(place);
                        None
                    }
                });
            }
            row.verdicts = verdicts;
        }
        all_requests.retain(|requests| self.judges[requests.judge].0.is_paid());
        Ok(all_requests)
    }
}

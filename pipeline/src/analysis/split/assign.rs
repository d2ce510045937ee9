//! Assigns splits by seed. Cases that share a unit or an input form a group, and a group goes to one split.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use evalvault_cas::Digest;
use futures::stream::{self, BoxStream, StreamExt};
use serde_json::Value;

use super::label::Label;
use super::leaks::Leaks;
use super::partition::CaseWriter;
use crate::base::json::{self, Path};
use crate::base::task::boxed;
use crate::base::{Error, Result, task};
use crate::model::Cases;
use crate::model::case::{Case, the_case};
use crate::model::split::Split;
use crate::storage::record::Record;
use crate::storage::table::{Cursor, Table};
use crate::storage::{Vault, sets};

/// How to assign splits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SplitOptions {
    /// The sizes of train, selection and test, in proportion: 60, 20 and 20 by default.
    pub ratios: [f64; 3],
    /// The same seed and cases give the same splits, in whatever order the cases come.
    pub seed: u32,
    /// The dotted path of a field to copy to `unit`.
    pub unit: Option<String>,
    /// Assigns every case again. Otherwise a case keeps the split that it has, so that no test case is ever trained on.
    pub reassign: bool,
    /// The name to store the cases under. Cases that are already stored under it keep their splits too.
    pub name: Option<String>,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self { ratios: [60.0, 20.0, 20.0], seed: 0, unit: None, reassign: false, name: None }
    }
}

impl SplitOptions {
    /// The case with its unit, and without a split that is to be replaced.
    fn read(&self, case: &Case) -> Result<(Value, Label)> {
        let mut value = case.to_value()?;
        if let Some(path) = self.unit.as_ref().map(Path::new) {
            let unit = path.get(&value).ok_or_else(|| Error::invalid(path.not_found(&value)).at(the_case(&case.id)))?;
            let unit = unit.clone();
            replace(&mut value, "unit", unit);
        }
        if self.reassign {
            replace(&mut value, "split", Value::Null);
        }
        let label = Label::read(&case.id, &value, &Value::Null)?;
        Ok((value, label))
    }
}

/// Sets a field, in place of any that differs from it only in spelling.
fn replace(case: &mut Value, name: &str, value: Value) {
    if let Some(members) = case.as_object_mut() {
        members.retain(|key, _| !json::folded(key).eq(name.chars()));
        members.insert(name.to_owned(), value);
    }
}

impl Vault {
    /// Stores `cases` with a split for each, and says how many each split has. On return they are durable.
    ///
    /// It takes about 100 bytes of memory for each case.
    pub async fn assign_splits(&self, cases: &Cases, options: &SplitOptions) -> Result<(Cases, BTreeMap<Split, u64>)> {
        let ratios = options.ratios;
        if !ratios.iter().all(|ratio| ratio.is_finite() && *ratio >= 0.0) || ratios == [0.0; 3] {
            return Err(Error::invalid("the ratios must be numbers from 0 up, and not all 0"));
        }
        let (mut groups, mut rows) = (Groups::default(), Cursor::<Case>::new(&self.archive, &cases.0)?);
        while let Some(case) = rows.next().await? {
            groups.push(&case.id, &options.read(&case)?.1, options.seed);
        }
        if let Some(name) = options.name.as_ref().filter(|_| !options.reassign) {
            inherit(self, name, &mut groups).await?;
        }
        let splits = task::blocking(move || groups.assign(ratios)).await?;

        let (batch, mut rows) = (self.store.batch().await?, Cursor::<Case>::new(&self.archive, &cases.0)?);
        let (mut writer, mut leaks) = (CaseWriter::new(self, &batch), Leaks::new(self.archive.scratch.clone()));
        let mut sizes = BTreeMap::from(Split::ALL.map(|split| (split, 0)));
        for split in splits {
            let Some(case) = rows.next().await? else { break };
            let (mut value, label) = options.read(&case)?;
            replace(&mut value, "split", json::to_value(&split));
            leaks.push(&case.id, split, &label)?;
            writer.push(&case, &json::canonical(&value));
            writer.table.settle().await?;
            *sizes.entry(split).or_default() += 1;
        }
        task::blocking(|| leaks.check()).await?;
        let assigned = writer.finish(&cases.0).await?.put(&batch).await?;
        batch.add_to_set(sets::CASES, assigned.link).await?;
        if let Some(name) = &options.name {
            batch.set_name(name, Some(assigned.link)).await?;
        }
        batch.commit().await?;
        Ok((Cases(assigned), sizes))
    }

    /// The cases as lines of JSON, in order of id.
    ///
    /// A target that was copied from another field is written only in that field. If both were written and imported
    /// again, only `target` would be hidden from a runner, and the other field would give the answer away.
    pub fn case_lines(&self, cases: &Cases) -> Result<BoxStream<'static, Result<Bytes>>> {
        let is_copy = cases.0.target_from.is_some();
        let lines = stream::try_unfold(Cursor::<Case>::new(&self.archive, &cases.0)?, move |mut rows| async move {
            let Some(case) = rows.next().await? else { return Ok(None) };
            let mut value = case.to_value()?;
            if let Some(members) = value.as_object_mut().filter(|_| is_copy) {
                members.remove("target");
            }
            let mut line = json::canonical(&value);
            line.push(b'\n');
            Ok(Some((line.into(), rows)))
        });
        Ok(lines.boxed())
    }
}

/// Gives cases the splits that they have under `name`, so that adding cases to a file does not move the old ones.
#[boxed]
async fn inherit(vault: &Vault, name: &str, groups: &mut Groups) -> Result<()> {
    let entry = vault.store.name(name).await?.filter(|it| it.schema.as_deref().is_some_and(Table::is_kind_of));
    let Some(earlier) = entry.and_then(|entry| entry.target) else { return Ok(()) };
    let (mut rows, mut kept) = (Cursor::<Case>::new(&vault.archive, &vault.archive.load(&earlier.digest).await?)?, 0);
    while let Some(case) = rows.next().await? {
        kept += u64::from(Label::of(&case).is_ok_and(|label| groups.inherit(&case.id, &label)));
    }
    if kept > 0 {
        tracing::warn!(options = "reassign", "{kept} of the cases keep the splits that they have in {name}");
    }
    Ok(())
}

/// Disjoint sets of cases. A set's root is its first case in table order.
#[derive(Default)]
struct Groups {
    members: Vec<Member>,
    first_with: HashMap<[u8; 16], usize>,
}

struct Member {
    /// An earlier case of the same group, or itself.
    parent: usize,
    /// A seeded hash, by which the groups are shuffled.
    shuffle_key: [u8; 16],
    split: Option<Split>,
    /// For each split, whether an earlier set of cases had it there.
    was_in: [bool; 3],
}

impl Member {
    /// The splits that it must keep: those that it had, unless its row states one.
    fn inherited(&self) -> impl Iterator<Item = Split> {
        Split::ALL.into_iter().filter(|split| self.split.is_none() && self.was_in[*split as usize])
    }
}

impl Groups {
    fn push(&mut self, id: &str, label: &Label, seed: u32) {
        let (index, own) = (self.members.len(), label.fingerprint(id));
        let shuffle_key = half(Digest::of(format!("{seed} {own}")));
        self.members.push(Member { parent: index, shuffle_key, split: label.split, was_in: [false; 3] });
        let unit = label.unit.as_ref().map(|unit| Digest::of(format!("unit {unit}")));
        for key in unit.into_iter().chain([own]) {
            let first = *self.first_with.entry(half(key)).or_insert(index);
            let (one, other) = (self.root(first), self.root(index));
            self.members[one.max(other)].parent = one.min(other);
        }
    }

    /// Records the split of an earlier case. Returns whether that case is among these and has no split of its own.
    fn inherit(&mut self, id: &str, earlier: &Label) -> bool {
        let Some(&index) = self.first_with.get(&half(earlier.fingerprint(id))) else { return false };
        let Some(split) = earlier.split else { return false };
        self.members[index].was_in[split as usize] = true;
        self.members[index].split.is_none()
    }

    fn root(&mut self, mut index: usize) -> usize {
        while self.members[index].parent != index {
            let grandparent = self.members[self.members[index].parent].parent;
            self.members[index].parent = grandparent;
            index = grandparent;
        }
        index
    }

    /// The split of each case. In shuffled order, each group goes to the split that is furthest behind its share.
    fn assign(mut self, ratios: [f64; 3]) -> Result<Vec<Split>> {
        let roots: Vec<_> = (0..self.members.len()).map(|index| self.root(index)).collect();
        let (mut sizes, mut assigned) = (vec![0_u64; roots.len()], vec![None; roots.len()]);
        for (index, &root) in roots.iter().enumerate() {
            sizes[root] += 1;
            assigned[root] = assigned[root].or(self.members[index].split);
            self.members[root].shuffle_key = self.members[root].shuffle_key.min(self.members[index].shuffle_key);
        }
        for (member, &root) in self.members.iter().zip(&roots) {
            for earlier in member.inherited() {
                let split = *assigned[root].get_or_insert(earlier);
                if split != earlier {
                    let message =
                        format!("a case that was in {earlier} now shares a unit or an input with one in {split}");
                    let hint =
                        "assign every case again; a search that used the earlier splits may then have seen test cases";
                    return Err(Error::invalid(message).with_hint(hint).with_options(&["reassign"]));
                }
            }
        }
        let mut groups: Vec<_> = (0..roots.len()).filter(|&index| roots[index] == index).collect();
        groups.sort_unstable_by_key(|&root| (assigned[root].is_none(), self.members[root].shuffle_key));
        let wanted = || Split::ALL.into_iter().filter(|split| ratios[*split as usize] > 0.0);
        let (mut totals, any_new) = ([0_u64; 3], groups.iter().any(|&root| assigned[root].is_none()));
        for &root in &groups {
            let fill = |split: &Split| totals[*split as usize] as f64 / ratios[*split as usize];
            assigned[root] = assigned[root].or_else(|| wanted().min_by(|a, b| fill(a).total_cmp(&fill(b))));
            assigned[root].iter().for_each(|split| totals[*split as usize] += sizes[root]);
        }
        if let Some(empty) = wanted().find(|split| any_new && totals[*split as usize] == 0) {
            let message =
                format!("no case is left for {empty}: the {} cases make {} groups", roots.len(), groups.len());
            let hint = "cases of one unit or one input stay together; name the input field that tells them apart";
            return Err(Error::invalid(message).with_hint(hint).with_options(&["input"]));
        }
        Ok(self.members.iter().zip(roots).filter_map(|(member, root)| member.split.or(assigned[root])).collect())
    }
}

fn half(digest: Digest) -> [u8; 16] {
    digest.as_bytes().first_chunk().copied().unwrap_or_default()
}

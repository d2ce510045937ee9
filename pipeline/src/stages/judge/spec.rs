//! One judge: how it is named, how it reads, what its identity is, and how it is rebuilt from a record.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::builtin::labels::Labels;
use super::builtin::{Builtin, Edition, Subject};
use super::external::{self, InProcessJudge, JudgeRequest};
use super::extract::Extractor;
use super::reading::{Defaults, Pick, Reader, Reading};
use crate::base::task::boxed;
use crate::base::{Error, ErrorKind, Result, json, task};
use crate::calls::definition::{Role, Source};
use crate::model::case::{Case, parse_stored};
use crate::model::cell::Cell;
use crate::model::evaluator::JudgeRecord;
use crate::model::verdict::Verdict;
use crate::pure::answer::{Take, Wanted};
use crate::storage::archive::Archive;

/// One judge.
#[derive(Debug, Clone)]
pub struct Judge {
    pub(super) kind: Kind,
    /// Holds only options that change what this judge does, so that judges that behave alike have one identity.
    reading: Reading,
    extract: Option<Extractor>,
    extract_target: Option<Extractor>,
}

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Builtin(Builtin),
    Paid(Arc<Source>),
}

/// A judge's verdict on a cell, or the call that it takes to get one.
pub(super) enum Prepared {
    Verdict(Verdict),
    Request(JudgeRequest),
    /// The judge has labels, but none for this cell.
    Unlabelled,
}

impl Judge {
    /// The judge that `spec` names: a built-in such as `numeric`, `choice@1` or `regex:^yes`, `cmd:COMMAND`,
    /// `exec:COMMAND`, or the path of a `.toml` file. Its files are read now. Nothing is started.
    pub async fn from_spec(spec: &str) -> Result<Self> {
        if let Some(file) = spec.strip_prefix("labels:") {
            let (name, labels) = Labels::read(file).await?;
            return Ok(Self::of_kind(Kind::Builtin(Builtin::of_labels(name, labels))));
        }
        let spec = spec.to_owned();
        task::blocking(move || Self::from_spec_in(Path::new(""), &spec, None)).await
    }

    /// As [`from_spec`](Self::from_spec), with paths relative to `folder`, which `scratch` keeps if it is temporary.
    pub(crate) fn from_spec_in(folder: &Path, spec: &str, scratch: Option<Arc<TempDir>>) -> Result<Self> {
        let kind = match Source::from_spec_in(folder, spec, Role::Judge) {
            Some(source) => Kind::paid(source?.keeping(scratch)).map_err(|error| error.at(spec))?,
            None => Kind::builtin(spec)?,
        };
        Ok(Self::of_kind(kind))
    }

    /// The command or model that `source` defines.
    pub(crate) fn of_source(source: Source) -> Result<Self> {
        Kind::paid(source).map(Self::of_kind)
    }

    fn of_kind(kind: Kind) -> Self {
        Self { kind, reading: Reading::default(), extract: None, extract_target: None }
    }

    pub(crate) fn labels(&self) -> Option<&Labels> {
        if let Kind::Builtin(builtin) = &self.kind { builtin.labels() } else { None }
    }

    /// A judge that is the caller's own code. See [`InProcessJudge`] for an example.
    pub fn in_process(judge: impl InProcessJudge) -> Result<Self> {
        Ok(Self {
            kind: Kind::paid(external::source_of(judge)?)?,
            reading: Reading::default(),
            extract: None,
            extract_target: None,
        })
    }

    /// The built-in judge that `spec` names. Unlike [`from_spec`](Self::from_spec), it needs no runtime.
    pub fn builtin(spec: &str) -> Result<Self> {
        Ok(Self { kind: Kind::builtin(spec)?, reading: Reading::default(), extract: None, extract_target: None })
    }

    /// The verdict of a built-in judge on one output, as a run would give it. It needs no store and no runtime.
    ///
    /// ```
    /// use evalvault_pipeline::judge::Judge;
    ///
    /// let verdict = Judge::builtin("math")?.grade(&r"So it is $\boxed{0.5}$.".into(), Some(&"1/2".into()))?;
    /// assert_eq!(verdict.score, Some(1.0));
    /// # Ok::<(), evalvault_pipeline::Error>(())
    /// ```
    pub fn grade(&self, output: &Value, target: Option<&Value>) -> Result<Verdict> {
        match &self.kind {
            Kind::Builtin(builtin) if !builtin.reads_fields() => {
                let subject = Subject { output, target, fields: None };
                Ok(builtin.judge(&subject, &self.reader(), self.extract_target.as_ref()))
            }
            _ => Err(Error::invalid(format!("{} needs a store, so it can only score a candidate", self.name()))),
        }
    }

    /// Judges only the last match of `pattern` in each output, or its first group. No match is no answer.
    pub fn extract(self, pattern: &str) -> Result<Self> {
        Ok(Self { extract: Some(Extractor::new(pattern)?), ..self })
    }

    /// Compares with only the last match of `pattern` in each target, or its first group.
    pub fn extract_target(self, pattern: &str) -> Result<Self> {
        Ok(Self { extract_target: Some(Extractor::new(pattern)?), ..self })
    }

    /// Gives each option of `reading` to those of `judges` that it affects, on top of the options that they have.
    ///
    /// It is an error if an option affects none of them. Call [`Judge::extract`] first, since a pattern makes
    /// [`Reading::answer`] matter to any judge.
    pub fn read_with(mut judges: Vec<Self>, reading: &Reading) -> Result<Vec<Self>> {
        let mut apply = |option: &'static str, why: &str, set: &dyn Fn(&mut Self) -> bool| {
            let affected = judges.iter_mut().filter(|judge| judge.reads_output()).map(set).filter(|it| *it).count();
            (affected > 0).then_some(()).ok_or_else(|| Error::invalid(why).with_options(&[option]))
        };
        if let Some(take) = reading.take {
            apply("take", "the part of the output to judge cannot be chosen for any of these judges", &|judge| {
                let Defaults { take: default, wanted, .. } = judge.defaults();
                judge.reading.take = Some(take).filter(|_| take != default && wanted == Wanted::Text);
                wanted == Wanted::Text || take == default
            })?;
        }
        if reading.stops.iter().any(String::is_empty) {
            return Err(Error::invalid("a stop cannot be empty").with_options(&["stop"]));
        }
        if !reading.stops.is_empty() {
            apply("stop", "a stop has no effect, since no judge reads the output", &|judge| {
                judge.reading.stops.extend_from_slice(&reading.stops);
                judge.reading.stops.sort();
                judge.reading.stops.dedup();
                true
            })?;
        }
        if reading.keep_reasoning {
            apply("keep_reasoning", "there is no reasoning to keep, since no judge drops it", &|judge| {
                judge.reading.keep_reasoning = judge.reader().take() != Take::Output;
                judge.reading.keep_reasoning
            })?;
        }
        if let Some(pick) = reading.answer {
            apply(
                "take",
                "there is no first or last answer to choose, since no judge looks for marked ones",
                &|judge| {
                    let chooses = judge.reader().take() == Take::Answer || judge.extract.is_some();
                    judge.reading.answer = Some(pick).filter(|_| chooses && pick != Pick::Last);
                    chooses
                },
            )?;
        }
        Ok(judges)
    }

    /// The name under which its scores are shown.
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Builtin(builtin) => builtin.name(),
            Kind::Paid(source) => source.name(),
        }
    }

    /// Whether it calls a command or a model, so that its verdicts are cached.
    pub fn is_paid(&self) -> bool {
        matches!(self.kind, Kind::Paid(_))
    }

    /// This judge with the newest rules, if it is a built-in. Its options stay.
    pub fn latest_version(self) -> Self {
        self.map_builtin(Builtin::latest_version)
    }

    /// `judges` as they are, and then as each earlier release read their specs. What was made with those can then
    /// still be matched.
    pub(crate) fn in_each_edition(judges: &[Self]) -> impl Iterator<Item = Vec<Self>> {
        let respelled =
            |edition| judges.iter().map(|judge| judge.clone().map_builtin(|it| it.in_edition(edition))).collect();
        Edition::NEWEST_FIRST.into_iter().map(respelled)
    }

    fn map_builtin(self, change: impl FnOnce(Builtin) -> Builtin) -> Self {
        match self.kind {
            Kind::Builtin(builtin) => Self { kind: Kind::Builtin(change(builtin)), ..self },
            Kind::Paid(_) => self,
        }
    }

    /// Swaps the source of a paid judge for whatever `equal` gives, which must have the same identity.
    pub(crate) fn map_source(self, equal: impl FnOnce(Arc<Source>) -> Arc<Source>) -> Self {
        match self.kind {
            Kind::Paid(source) => Self { kind: Kind::Paid(equal(source)), ..self },
            Kind::Builtin(_) => self,
        }
    }

    pub(super) fn needs_target(&self) -> bool {
        match &self.kind {
            Kind::Builtin(builtin) => builtin.needs_target(),
            Kind::Paid(source) => self.extract_target.is_some() || external::needs_target(source),
        }
    }

    fn reads_output(&self) -> bool {
        !matches!(&self.kind, Kind::Builtin(builtin) if builtin.reads_fields() || builtin.labels().is_some())
    }

    fn defaults(&self) -> Defaults {
        match &self.kind {
            Kind::Builtin(builtin) => builtin.defaults(),
            Kind::Paid(source) => Defaults::text(source.definition.take.unwrap_or(Take::Output)),
        }
    }

    fn reader(&self) -> Reader<'_> {
        Reader { defaults: self.defaults(), reading: &self.reading, extract: self.extract.as_ref() }
    }

    pub(super) fn record(&self) -> JudgeRecord {
        let (mut definition, files, setup) = match &self.kind {
            Kind::Builtin(builtin) => (
                json!({"builtin": builtin.spec(), "version": builtin.version()}),
                Vec::from_iter(self.labels().map(|it| it.link)),
                None,
            ),
            Kind::Paid(source) => (source.decisive(), source.links(), Some(source.setup())),
        };
        if let Some(labels) = self.labels() {
            definition["labels"] = json!(labels.link.digest);
        }
        definition["extract"] = self.extract.as_ref().map(Extractor::pattern).into();
        definition["extractTarget"] = self.extract_target.as_ref().map(Extractor::pattern).into();
        // Left out when it is empty, so that judges from before these options keep their identities.
        if self.reading != Reading::default() {
            definition["reading"] = json::to_value(&self.reading);
        }
        JudgeRecord { name: self.name().to_owned(), definition, files, setup }
    }

    /// The judge that made `record`, with its files in a scratch folder. It is an error if its identity is another.
    #[boxed]
    pub(crate) async fn restore(record: &JudgeRecord, archive: &Archive) -> Result<Self> {
        let other = || {
            Error::new(ErrorKind::NewerFormat, format!("this release does not have the run's judge {}", record.name))
                .with_hint("use the release that the receipt names")
        };
        let kind = match record.paid_part() {
            Some((decisive, setup)) => Kind::paid(Source::restore(&decisive, setup, Role::Judge, archive).await?)?,
            None => Kind::Builtin(match Labels::restore(record, archive).await? {
                Some(labels) => Builtin::of_labels(record.name.clone(), labels),
                None => Builtin::stored(&record.definition).ok_or_else(other)?,
            }),
        };
        let extractor = |key: &str| record.definition[key].as_str().map(Extractor::new).transpose();
        let reading = Reading::stored(&record.definition);
        let judge = Self { kind, reading, extract: extractor("extract")?, extract_target: extractor("extractTarget")? };
        if judge.record().identity() == record.identity() { Ok(judge) } else { Err(other()) }
    }

    pub(super) fn prepare(&self, case: &Case, cell: &Cell) -> Result<Prepared> {
        let Kind::Builtin(builtin) = &self.kind else { return self.request(case, cell) };
        if let Some(labels) = builtin.labels() {
            return Ok(labels
                .score(&cell.id, cell.rep)
                .map_or(Prepared::Unlabelled, |it| Prepared::Verdict(Verdict::scored(it))));
        }
        let output = parse_stored(&cell.output)?;
        let target = case.target.as_deref().map(parse_stored).transpose()?;
        let fields = builtin.reads_fields().then(|| parse_stored(cell.fields.as_deref().unwrap_or(b"{}")));
        let fields = fields.transpose()?;
        let subject = Subject { output: &output, target: target.as_ref(), fields: fields.as_ref() };
        Ok(Prepared::Verdict(builtin.judge(&subject, &self.reader(), self.extract_target.as_ref())))
    }

    /// The request for a paid judge. It holds only what was read, so that equal answers share a cached verdict.
    fn request(&self, case: &Case, cell: &Cell) -> Result<Prepared> {
        let (id, output) = (cell.id.clone(), cell.output.clone());
        let mut request = JudgeRequest { id, rep: cell.rep, case: case.json.clone(), output, tree: cell.tree };
        if let Some(extractor) = &self.extract_target {
            let mut whole = case.to_value()?;
            let Some(target) = narrowed(&whole["target"], extractor) else {
                let reason = format!("`{}` finds nothing in the target", extractor.pattern());
                return Ok(Prepared::Verdict(Verdict::failed(reason)));
            };
            whole["target"] = target;
            request.case = json::canonical(&whole).into();
        }
        let reader = self.reader();
        if reader.is_verbatim() {
            return Ok(Prepared::Request(request));
        }
        let output = parse_stored(&cell.output)?;
        let Some(text) = reader.text_of(&output) else {
            return Ok(Prepared::Verdict(Verdict::failed("the output is not text, so nothing can be extracted")));
        };
        Ok(reader.read(&text, |answers| match answers.chosen {
            Some(answer) => {
                Prepared::Request(JudgeRequest { output: json::canonical(&answer.text.into()).into(), ..request })
            }
            None => Prepared::Verdict(Verdict { cut_short: answers.reply.cut_short, ..Verdict::no_answer() }),
        }))
    }
}

/// The match in a target, or in each of an array of targets.
fn narrowed(target: &Value, extractor: &Extractor) -> Option<Value> {
    match target {
        Value::Array(targets) => targets.iter().map(|target| narrowed(target, extractor)).collect(),
        _ => extractor.last(target.as_str()?).map(Value::from),
    }
}

impl Kind {
    fn builtin(spec: &str) -> Result<Self> {
        Builtin::parse(spec)?.map(Self::Builtin).ok_or_else(|| {
            Error::invalid(format!("`{}` is not a judge", json::clip(spec, 80))).with_hint(
                "the built-in judges are exact, contains, numeric, math, choice, f1, squad, bleu, chrf, json, \
                 regex:PATTERN, field:PATH and labels:FILE; your own is cmd:COMMAND, exec:COMMAND or a .toml file",
            )
        })
    }

    fn paid(source: Source) -> Result<Self> {
        external::check(&source).map(|()| Self::Paid(source.into()))
    }
}

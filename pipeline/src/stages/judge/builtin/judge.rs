//! A built-in judge: its spec, its version, and its verdict on one output.

use std::sync::Arc;

use serde_json::Value;

use super::field;
use super::labels::Labels;
use super::options::{self, Options};
use super::rule::{Edition, Rule};
use super::scoring::Scoring;
use super::targets::Targets;
use crate::base::json::Path;
use crate::base::{Error, Result};
use crate::model::verdict::Verdict;
use crate::pure::answer::{Take, Wanted};
use crate::stages::judge::extract::Extractor;
use crate::stages::judge::reading::{Defaults, Reader};

/// A built-in judge with its options.
#[derive(Debug, Clone)]
pub(crate) struct Builtin {
    name: String,
    kind: Kind,
    version: u8,
    /// The spec named the version, as `choice@2` does.
    pinned: bool,
}

#[derive(Debug, Clone)]
enum Kind {
    /// Reads the output.
    Rule(Rule),
    /// Takes the score that the row recorded.
    Field(Path),
    /// Looks the score up by the case's id.
    Labels(Arc<Labels>),
}

impl Kind {
    /// The edition of each version.
    fn editions(&self) -> &'static [Edition] {
        match self {
            Self::Rule(rule) => rule.editions(),
            Self::Field(_) | Self::Labels(_) => &[Edition::Second],
        }
    }

    fn latest_version(&self) -> u8 {
        self.editions().len() as u8
    }
}

/// What a built-in judge looks at.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) output: &'a Value,
    pub(crate) target: Option<&'a Value>,
    /// The row's unmapped fields, for a judge that [reads them](Builtin::reads_fields).
    pub(crate) fields: Option<&'a Value>,
}

impl Builtin {
    /// The judge that `spec` describes, as `NAME[@VERSION][:OPTION,OPTION]`, or `None` if it names no built-in.
    pub(crate) fn parse(spec: &str) -> Result<Option<Self>> {
        let (head, text) = spec.split_once(':').unwrap_or((spec, ""));
        let (name, version) = head.split_once('@').map_or((head, None), |(name, version)| (name, Some(version.trim())));
        let name = name.trim().to_ascii_lowercase();
        let options = Options { judge: &name, text };
        let (kind, name) = if name == "field" {
            let path = options.argument("a path", "field:score")?;
            (Kind::Field(Path::new(path)), format!("field:{path}"))
        } else {
            let Some(rule) = options.rule()? else { return Ok(None) };
            (Kind::Rule(rule), name)
        };
        let latest = kind.latest_version();
        let known = version.map_or(Some(latest), |version| (1..=latest).find(|known| known.to_string() == version));
        let known = known.ok_or_else(|| {
            Error::invalid(format!("this release has no judge `{}`", head.trim()))
                .with_hint(format!("the newest version of `{name}` is {latest}"))
        })?;
        Ok(Some(Self { name, kind, version: known, pinned: version.is_some() }))
    }

    pub(crate) fn of_labels(name: String, labels: Labels) -> Self {
        Self { name, kind: Kind::Labels(labels.into()), version: 1, pinned: true }
    }

    pub(crate) fn labels(&self) -> Option<&Labels> {
        if let Kind::Labels(labels) = &self.kind { Some(labels) } else { None }
    }

    /// The judge of a stored definition, or `None` if this release does not have it.
    pub(crate) fn stored(definition: &Value) -> Option<Self> {
        let builtin = Self::parse(definition["builtin"].as_str()?).ok()??;
        let version = definition["version"].as_str()?.parse().ok().filter(|it| (1..=builtin.version).contains(it))?;
        Some(Self { version, pinned: true, ..builtin })
    }

    /// The one spelling of this judge and its options, without its version. It parses back.
    pub(crate) fn spec(&self) -> String {
        let options = match &self.kind {
            Kind::Rule(rule) => options::spell(rule),
            Kind::Field(_) => String::new(),
            Kind::Labels(_) => return "labels".to_owned(),
        };
        if options.is_empty() { self.name.clone() } else { format!("{}:{options}", self.name) }
    }

    pub(crate) fn version(&self) -> String {
        self.version.to_string()
    }

    pub(crate) fn latest_version(self) -> Self {
        Self { version: self.kind.latest_version(), ..self }
    }

    /// The version that `edition` had, unless the spec named another.
    pub(crate) fn in_edition(self, edition: Edition) -> Self {
        let version = self.kind.editions().partition_point(|it| *it <= edition).max(1) as u8;
        Self { version: if self.pinned { self.version } else { version }, ..self }
    }

    /// The judge's name in tables and verdicts.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn needs_target(&self) -> bool {
        !matches!(self.kind, Kind::Rule(Rule::Regex(_)) | Kind::Field(_) | Kind::Labels(_))
    }

    pub(crate) fn reads_fields(&self) -> bool {
        matches!(self.kind, Kind::Field(_))
    }

    fn edition(&self) -> Edition {
        self.kind.editions()[usize::from(self.version) - 1]
    }

    pub(in crate::stages::judge) fn defaults(&self) -> Defaults {
        let marked = |wanted| Defaults { wanted, ..Defaults::text(Take::Answer) };
        match &self.kind {
            _ if self.edition() == Edition::Original => Defaults::text(Take::Output),
            Kind::Rule(Rule::Choice { .. }) => marked(Wanted::Choice),
            Kind::Rule(Rule::Numeric(_)) => marked(Wanted::Number(self.edition().revision())),
            Kind::Rule(Rule::Math(_)) => marked(Wanted::Maths(self.edition().revision())),
            Kind::Rule(Rule::Regex(it)) => {
                Defaults { keep_reasoning: it.needs_reasoning(), ..Defaults::text(Take::Reply) }
            }
            _ => Defaults::text(Take::Reply),
        }
    }

    pub(in crate::stages::judge) fn judge(
        &self,
        subject: &Subject<'_>,
        reader: &Reader<'_>,
        extract_target: Option<&Extractor>,
    ) -> Verdict {
        let judged = match &self.kind {
            Kind::Rule(rule) => {
                let targets = Targets { rule, value: subject.target, extract: extract_target };
                Scoring { rule, edition: self.edition(), targets }.verdict(subject.output, reader)
            }
            Kind::Field(path) => field::recorded(path, subject.fields),
            Kind::Labels(_) => Err("labels are looked up by the case's id".to_owned()),
        };
        judged.unwrap_or_else(Verdict::failed)
    }
}

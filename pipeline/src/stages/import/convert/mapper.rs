//! Turns raw rows into the text of cases and cells. Chunks are independent, so this runs on every core.

use std::sync::Arc;

use serde_json::Value;

use super::condition::RowCondition;
use super::entry::{Counts, Entry, Mapped, Template};
use super::{matcher, parse};
use crate::base::json::{self, Path};
use crate::base::{Error, Result};
use crate::pure::evidence::quoted;
use crate::stages::import::fields::template::Fields;
use crate::stages::import::fields::{GenerationKeys, Layout, Role, error_message, layout};
use crate::stages::import::format::Format;
use crate::stages::import::logs::promptfoo::Column;
use crate::stages::import::options::{Mapping, Purpose};
use crate::stages::import::readers::{Chunk, Raw, Reader};
use crate::stages::import::report::Place;
use crate::stages::import::source::MAX_ROW_BYTES;

const MAX_ID_BYTES: usize = 64 << 10;

/// Every sample of a row repeats the row's case and other fields. All of that together may take this many bytes.
const MAX_EXPLODED_BYTES: usize = 4 * MAX_ROW_BYTES;

/// The members that every case has or may have, so that a further field cannot take their names.
const CASE_MEMBERS: [&str; 5] = ["id", "input", "target", "kind", "seedGroup"];

#[derive(Clone)]
pub(super) struct Mapper {
    mapping: Arc<Mapping>,
    purpose: Purpose,
    log: Option<Format>,
    is_folder: bool,
    /// Whether rows that have an id need their inputs too, because the cases may have no real ids.
    checks_ids: bool,
    conditions: Vec<RowCondition>,
    named_outputs: Vec<Path>,
    parsed: Vec<Path>,
    /// Each further field of the case, with its name there.
    case_fields: Vec<(String, Path)>,
    /// The layout of the previous row, which the next one usually shares.
    layout: Option<(Arc<Layout>, Arc<GenerationKeys>)>,
}

impl Mapper {
    pub(super) fn new(reader: &Reader) -> Result<Self> {
        let mapping = &reader.options.mapping;
        let mut case_fields = Vec::<(String, Path)>::new();
        for path in &mapping.case_fields {
            let name = path.rsplit('.').next().unwrap_or(path);
            if CASE_MEMBERS.contains(&name) || case_fields.iter().any(|(other, _)| other == name) {
                return Err(Error::invalid(format!("a case already has a field called `{name}`"))
                    .with_options(&["case_fields"]));
            }
            case_fields.push((name.to_owned(), Path::new(path)));
        }
        Ok(Self {
            mapping: Arc::new(mapping.clone()),
            purpose: reader.purpose,
            log: reader.plan.log,
            is_folder: reader.source.folder.is_some(),
            checks_ids: reader.options.cases.as_ref().is_some_and(matcher::may_be_numbered),
            conditions: mapping.conditions.iter().map(RowCondition::new).collect(),
            named_outputs: mapping.named_outputs.iter().map(|(_, path)| Path::new(path)).collect(),
            parsed: mapping.parse.iter().map(Path::new).collect(),
            case_fields,
            layout: None,
        })
    }

    pub(super) fn map(mut self, chunk: Chunk) -> Mapped {
        let mut mapped = Mapped::default();
        mapped.templates.reserve(chunk.text.len() + 96 * chunk.rows.len());
        mapped.rows.reserve(chunk.rows.len());
        mapped.cells.reserve(chunk.rows.len());
        mapped.counts.non_finite = chunk.non_finite;
        for (mut place, raw) in chunk.rows {
            let mut non_finite = 0;
            let row = match raw {
                Raw::Text(range) => parse::row(&chunk.text[range], &mut place, &mut non_finite),
                Raw::Bad(fault) => Err(fault),
            };
            match (row.and_then(parse::with_fields), self.log) {
                (Ok(row), None) => self.map_row(row, place, non_finite, &mut mapped),
                (Ok(row), Some(log)) => match log.adapt(row) {
                    Ok(rows) => {
                        rows.for_each(|row| self.map_row(row, place, std::mem::take(&mut non_finite), &mut mapped))
                    }
                    Err(fault) => mapped.rows.push((place, Err(fault))),
                },
                (Err(fault), _) => mapped.rows.push((place, Err(fault))),
            }
        }
        mapped
    }

    fn map_row(&mut self, mut row: Value, place: Place, mut non_finite: u64, mapped: &mut Mapped) {
        let (counts, start) = (&mut mapped.counts, mapped.templates.len());
        if counts.first_row.is_none() && self.parsed.len() + self.case_fields.len() > 0 {
            counts.first_row = Some(row.clone());
        }
        let parsed = self.parse_fields(&mut row, &mut non_finite, counts);
        if let Some(condition) = self.conditions.iter().find(|condition| !condition.holds(&row)) {
            counts.filtered_out += 1;
            counts.first_miss.get_or_insert_with(|| condition.describe_miss(&row));
            return;
        }
        let entry = parsed.and_then(|()| self.entry(&row, mapped));
        if entry.is_ok() {
            mapped.counts.non_finite += non_finite
        } else {
            mapped.templates.truncate(start)
        }
        mapped.rows.push((place, entry));
    }

    /// Parses the fields that the mapping names. A role's name, such as `target`, stands for the field that plays it.
    fn parse_fields(&mut self, row: &mut Value, non_finite: &mut u64, counts: &mut Counts) -> Result<()> {
        for path in self.parsed.clone() {
            let mut is_found = parse::field(row, &path, non_finite)?;
            if let Some(role) = Role::ALL.into_iter().find(|role| !is_found && role.name() == path.as_str())
                && let Some(path) = self.layout_of(row)?.0.path(role)
            {
                is_found = parse::field(row, path, non_finite)?;
            }
            if is_found {
                counts.mark_found(&path);
            }
        }
        Ok(())
    }

    fn entry(&mut self, row: &Value, mapped: &mut Mapped) -> Result<Entry> {
        let (layout, generation) = self.layout_of(row)?;
        let mut fields = Fields::find(row, &layout, &generation)?;
        for (name, path) in self.case_fields.iter().filter(|_| self.purpose.has_cases()) {
            if let Some(value) = path.get(row) {
                fields.add_to_case(name, value);
                mapped.counts.mark_found(path);
            }
        }
        let (id, rep) = (fields.id.map(id_text).transpose()?, fields.rep.map(rep_number).transpose()?);
        let first_cell = mapped.cells.len();
        self.write_templates(&fields, &layout, mapped)?;
        let inputs = layout.inputs.iter().filter(|_| id.is_none() || self.checks_ids);
        let inputs = inputs.filter_map(|path| matcher::comparable(path.get(row)?)).collect();
        let has_target = fields.target.is_some();
        let column = (self.log == Some(Format::Promptfoo)).then(|| Column::of(row).map(Box::new)).transpose()?;
        Ok(Entry { id, rep, layout, has_target, inputs, column, cells: first_cell..mapped.cells.len() })
    }

    fn write_templates(&self, fields: &Fields<'_>, layout: &Layout, mapped: &mut Mapped) -> Result<()> {
        let Mapped { templates: out, cells: templates, counts, .. } = mapped;
        let first = out.len();
        if self.purpose == Purpose::Cases {
            fields.write_whole_case(out)?;
            out.push(b'\n');
            templates.push(Template { output: 0, is_later_sample: false, range: first..out.len() });
        }
        let trails = self.output_trails(fields, layout)?;
        for (output, own) in (0..).zip(&trails) {
            let samples = own.last().filter(|_| self.mapping.explode).and_then(|output| samples(output));
            counts.has_samples |= samples.is_some();
            for index in 0..samples.map_or(1, <[_]>::len) {
                let start = out.len();
                fields.write_case(out);
                out.push(b'\n');
                fields.write_cell(out, own, &trails, samples.map(|samples| (index, &samples[index])));
                templates.push(Template { output, is_later_sample: index > 0, range: start..out.len() });
                if index > 0 && out.len() - first > MAX_EXPLODED_BYTES {
                    let limit = MAX_EXPLODED_BYTES >> 20;
                    return Err(Error::invalid(format!("the row's samples take more than the limit of {limit} MiB")));
                }
            }
        }
        Ok(())
    }

    fn layout_of(&mut self, row: &Value) -> Result<(Arc<Layout>, Arc<GenerationKeys>)> {
        if let Some(known) = self.layout.as_ref().filter(|(layout, _)| layout.fits(row)) {
            return Ok(known.clone());
        }
        let layout = Layout::of(row, &self.mapping, self.purpose)?;
        let generation = Arc::new(GenerationKeys::of(&layout, self.is_folder));
        Ok(self.layout.insert((Arc::new(layout), generation)).clone())
    }

    /// For each candidate, the values that lead to its output. A row with an error needs none.
    fn output_trails<'v>(&self, fields: &Fields<'v>, layout: &Layout) -> Result<Vec<Vec<&'v Value>>> {
        let row = fields.row;
        let trail = |path: Option<&Path>| match path.and_then(|path| path.trail(row)) {
            Some(trail) => Ok(trail),
            None if fields.error.and_then(error_message).is_some() => Ok(Vec::new()),
            None => {
                Err(path.map_or_else(|| layout::no_output(row, layout), |path| layout::not_found(path, "output", row)))
            }
        };
        match (self.purpose, self.named_outputs.as_slice()) {
            (Purpose::Cases, _) => Ok(Vec::new()),
            (_, []) => Ok(vec![trail(layout.path(Role::Output))?]),
            (_, named) => named.iter().map(|path| trail(Some(path))).collect(),
        }
    }
}

/// The samples in an output, if it is a list. A conversation is one sample, and an empty list is one failed sample.
fn samples(output: &Value) -> Option<&[Value]> {
    static NO_SAMPLE: [Value; 1] = [Value::Null];
    let items = output.as_array()?;
    let is_conversation = items.iter().any(|item| item["role"].as_str().is_some_and(|role| role != "assistant"));
    (!is_conversation).then_some(if items.is_empty() { &NO_SAMPLE } else { items })
}

fn id_text(id: &Value) -> Result<String> {
    match id {
        Value::String(text) if text.len() > MAX_ID_BYTES => {
            Err(Error::invalid(format!("the id is longer than the limit of {MAX_ID_BYTES} bytes")))
        }
        Value::String(text) if json::is_text(text) => Ok(text.clone()),
        Value::String(_) => Err(Error::invalid("the id is blank")),
        Value::Number(_) => Ok(String::from_utf8_lossy(&json::canonical(id)).into_owned()),
        other => Err(Error::invalid(format!("an id is text or a number, and this is {}", json::kind_of(other)))),
    }
}

fn rep_number(rep: &Value) -> Result<i64> {
    let number = rep.as_f64().or_else(|| rep.as_str()?.trim().parse().ok());
    let whole = number.filter(|number| number.fract() == 0.0).map(|number| number as i64);
    whole.ok_or_else(|| Error::invalid(format!("a rep is a whole number, and this is {}", quoted(rep))))
}

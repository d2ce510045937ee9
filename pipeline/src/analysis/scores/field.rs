//! Reads one field of each row of a run, without parsing the rest of the row.

use jiter::{Jiter, JiterError};
use serde_json::{Map, Value};

use crate::base::json::{self, Path};
use crate::base::{Error, Result};
use crate::model::case::{DEFAULT_KIND, parse_stored};
use crate::model::run::Row;

/// A dotted path into the imported row or, failing that, into the case.
///
/// As in an exported cell, `score`, `status`, `rep` and `output` are the cell's own, and `fields.PATH` and `case.PATH`
/// name one of the two places.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    path: Path,
    /// Where to look, in order.
    places: Vec<(Place, Lookup)>,
    found: bool,
    /// A row without the field, whose fields an error lists.
    example: Option<Row>,
}

#[derive(Debug, Clone, Copy)]
enum Place {
    Fields,
    Case,
    Output,
}

impl Field {
    pub(crate) fn new(path: &str) -> Self {
        let mut places = vec![(Place::Fields, Lookup::new(path)), (Place::Case, Lookup::new(path))];
        let prefixes = [("fields.", Place::Fields), ("case.", Place::Case), ("output.", Place::Output)];
        places.extend(prefixes.iter().filter_map(|(it, place)| Some((*place, Lookup::new(path.strip_prefix(it)?)))));
        Self { path: Path::new(path), places, found: false, example: None }
    }

    pub(crate) fn path(&self) -> &str {
        self.path.as_str()
    }

    /// The field's value as text, or each item of a list. Empty if the row lacks it, or it is null or blank.
    pub(crate) fn labels(&mut self, row: &Row) -> Result<Vec<String>> {
        let mut labels: Vec<_> = match self.value(row)? {
            Some(Value::Array(items)) => items.iter().filter_map(label).collect(),
            value => value.iter().filter_map(label).collect(),
        };
        labels.sort_unstable();
        labels.dedup();
        Ok(labels)
    }

    fn value(&mut self, row: &Row) -> Result<Option<Value>> {
        let value = self.look_up(row)?;
        self.found |= value.is_some();
        if !self.found && self.example.as_ref().is_none_or(|example| example.cell.is_none()) {
            self.example = Some(row.clone());
        }
        Ok(value)
    }

    fn look_up(&self, row: &Row) -> Result<Option<Value>> {
        let (cell, mut blank) = (row.cell.as_ref(), None);
        match self.path() {
            "score" => return Ok(Some(row.score().into())),
            "status" => return Ok(Some(json::to_value(&row.status()))),
            "rep" => return Ok(Some(row.rep.into())),
            "output" => return cell.map(|cell| parse_stored(&cell.output)).transpose(),
            _ => {}
        }
        for (place, lookup) in &self.places {
            let object = match place {
                Place::Fields => cell.and_then(|cell| cell.fields.as_ref()),
                Place::Case => Some(&row.case.json),
                Place::Output => cell.map(|cell| &cell.output).filter(|output| output.starts_with(b"{")),
            };
            match object.map(|object| lookup.get(object)).transpose()?.flatten() {
                Some(value) if value.is_null() || value == "" => blank = Some(value),
                Some(value) => return Ok(Some(value)),
                None => {}
            }
        }
        Ok(blank)
    }

    /// Call it after the last row. It is an error, which lists the fields of a row, if no row had this one.
    pub(crate) fn check_found(&self) -> Result<()> {
        let Some(row) = self.example.as_ref().filter(|_| !self.found) else { return Ok(()) };
        let mut all = Map::new();
        for object in [Some(&row.case.json), row.cell.as_ref().and_then(|cell| cell.fields.as_ref())] {
            if let Some(Value::Object(members)) = object.map(|object| parse_stored(object)).transpose()? {
                all.extend(members.into_iter().filter(|(key, value)| key != "kind" || value != DEFAULT_KIND));
            }
        }
        Err(Error::invalid(format!("in every row there is {}", self.path.not_found(&all.into())))
            .with_hint("a field that was imported as the id, the input or the target now has that name"))
    }
}

/// The field that says which cases are related, such as paraphrases of one question.
#[derive(Debug, Clone, Default)]
pub(crate) struct UnitField {
    field: Option<Field>,
    /// The user named it, so some row must have it.
    required: bool,
}

impl UnitField {
    /// The field at `path`, or else `unit` if the rows have it. With `id`, every case stands alone.
    pub(crate) fn new(path: Option<&str>) -> Self {
        Self { field: (path != Some("id")).then(|| Field::new(path.unwrap_or("unit"))), required: path.is_some() }
    }

    pub(crate) fn of(&mut self, row: &Row) -> Result<Option<String>> {
        let Some(field) = &mut self.field else { return Ok(None) };
        Ok(field.value(row)?.as_ref().and_then(label))
    }

    pub(crate) fn check_found(&self) -> Result<()> {
        self.field.iter().filter(|_| self.required).try_for_each(Field::check_found)
    }
}

/// A value as the name of a group: 7 and "7" are the same, and null or a blank is none.
pub(crate) fn label(value: &Value) -> Option<String> {
    Some(json::trim(&json::as_text(value)).to_owned()).filter(|text| !value.is_null() && !text.is_empty())
}

/// A path into the text of a JSON object.
#[derive(Debug, Clone)]
struct Lookup {
    path: Path,
    folded: Vec<char>,
}

impl Lookup {
    fn new(path: &str) -> Self {
        Self { path: Path::new(path), folded: json::folded(path).collect() }
    }

    fn get(&self, object: &[u8]) -> Result<Option<Value>> {
        let members =
            self.members(object).map_err(|error| Error::corrupt(format!("a stored row is not JSON: {error}")))?;
        if members.is_empty() {
            return Ok(None);
        }
        let members = members.into_iter().map(|(key, text)| Ok((key, parse_stored(text)?)));
        Ok(self.path.get(&Value::Object(members.collect::<Result<_>>()?)).cloned())
    }

    /// The members that the path could start with, unparsed.
    fn members<'j>(&self, object: &'j [u8]) -> Result<Vec<(String, &'j [u8])>, JiterError> {
        let (mut jiter, mut members) = (Jiter::new(object), Vec::new());
        let keep = |key: &str| self.may_start_with(key).then(|| key.to_owned());
        let mut next = jiter.next_object()?.map(keep);
        while let Some(key) = next {
            let start = jiter.current_index();
            jiter.next_skip()?;
            members.extend(key.map(|key| (key, &object[start..jiter.current_index()])));
            next = jiter.next_key()?.map(keep);
        }
        Ok(members)
    }

    fn may_start_with(&self, key: &str) -> bool {
        let mut path = self.folded.iter();
        json::folded(key).all(|letter| path.next() == Some(&letter)) && matches!(path.next(), None | Some('.'))
    }
}

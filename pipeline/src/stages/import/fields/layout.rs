//! Finds the field that plays each role in a row.

use serde_json::{Map, Value};

use super::role::{self, Role};
use crate::base::json::{self, Path};
use crate::base::{Error, Remedy, Result};
use crate::stages::import::options::{Mapping, Purpose};

/// The path of each role, for all rows that have the same keys. Most files have one layout.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    keys: Vec<String>,
    /// The same, folded.
    folded_keys: Vec<String>,
    paths: [Option<Path>; 5],
    /// The roles whose field is a guess: the user did not give it, and it does not have the role's own name.
    pub(crate) guessed: Vec<Role>,
    /// Another field that could be the output, if that is a guess.
    pub(crate) other_output: Option<String>,
    /// The fields that could be the input, when the cases come from elsewhere.
    pub(crate) inputs: Vec<Path>,
}

/// What a list of samples is called. These names count only if lists are to be exploded.
const SAMPLE_LISTS: [&str; 6] = ["outputs", "completions", "predictions", "responses", "generations", "samples"];

impl Layout {
    pub(crate) fn of(row: &Value, mapping: &Mapping, purpose: Purpose) -> Result<Self> {
        let keys: Vec<_> = row.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        let folded_keys = keys.iter().map(|key| json::folded(key).collect()).collect();
        let mut layout = Self { keys, folded_keys, ..Self::default() };
        let roles = Role::ALL.into_iter().filter(|role| role.is_read(mapping, purpose));
        let exists = |path: &Path| path.get(row).is_some();
        // A field that has one role is not guessed for another: an output in `answer` is not the target too.
        let mut assigned: Vec<String> =
            role::given_paths(mapping, purpose).map(|it| json::folded(it).collect()).collect();
        // The output is settled first, because it may take the name `answer` from the target.
        for role in roles.rev() {
            // The given id applies to outputs and cases alike, but the cases may call it just `id`.
            let is_optional = purpose == Purpose::Cases && role == Role::Id;
            let mut path = role.given(mapping).map(Path::new).filter(|path| !is_optional || exists(path));
            if path.is_none() {
                let is_free = |path: &&String| !assigned.contains(&json::folded(path).collect());
                path = match role.preferred(mapping).iter().filter(is_free).map(Path::new).find(exists) {
                    None if role == Role::Output => layout.guess_output(&assigned, mapping)?.map(Path::new),
                    None => layout.guess(role, &assigned)?.map(Path::new),
                    preferred => preferred,
                };
                if let Some(path) = path.as_ref().filter(|path| json::folded(path.as_str()).ne(role.name().chars())) {
                    layout.guessed.push(role);
                    assigned.push(json::folded(path.as_str()).collect());
                }
            }
            layout.paths[role as usize] = path;
        }
        if layout.guessed.contains(&Role::Output) && mapping.preferred.output.is_empty() {
            let other = layout.free_keys(&assigned).find(|(key, _)| Role::Output.has_synonym(key));
            layout.other_output = other.map(|(key, _)| key.to_owned());
        }
        if purpose == Purpose::Outputs {
            let usual = layout.free_keys(&assigned).map(|(key, _)| key).filter(|key| Role::Input.has_synonym(key));
            let named = mapping.input.iter().chain(&mapping.preferred.input).map(String::as_str);
            layout.inputs = named.chain(usual).map(Path::new).filter(exists).collect();
        }
        Ok(layout)
    }

    /// Each key that has no role yet, with its folded form.
    fn free_keys<'a>(&'a self, assigned: &[String]) -> impl Iterator<Item = (&'a str, &'a str)> {
        let free = self.keys.iter().zip(&self.folded_keys).filter(|(_, folded)| !assigned.contains(folded));
        free.map(|(key, folded)| (key.as_str(), folded.as_str()))
    }

    fn guess(&self, role: Role, assigned: &[String]) -> Result<Option<&str>> {
        let name = role.name();
        if self.free_keys(assigned).any(|(key, _)| key == name) {
            return Ok(Some(name));
        }
        for tier in role.spellings() {
            let mut found = self.free_keys(assigned).filter(|(_, folded)| tier.contains(folded)).map(|(key, _)| key);
            match (found.next(), found.next()) {
                (None, _) => {}
                (Some(only), None) => return Ok(Some(only)),
                (Some(one), Some(other)) => {
                    let error = Error::invalid(format!("both `{one}` and `{other}` could be the {name}"));
                    return Err(error.with_hint("choose one").with_options(&[name]));
                }
            }
        }
        Ok(None)
    }

    fn guess_output(&self, assigned: &[String], mapping: &Mapping) -> Result<Option<&str>> {
        let named = |names: &[&str]| self.free_keys(assigned).find(|(_, it)| names.contains(it)).map(|(key, _)| key);
        // Ragas calls the output `answer`, and the target `ground_truth`.
        let answer = || named(&["answer"]).filter(|_| self.key(&["groundtruth", "groundtruths"]).is_some());
        let samples = || named(&SAMPLE_LISTS).filter(|_| mapping.explode);
        Ok(self.guess(Role::Output, assigned)?.or_else(samples).or_else(answer))
    }

    pub(crate) fn fits(&self, row: &Value) -> bool {
        row.as_object().into_iter().flat_map(Map::keys).eq(&self.keys)
    }

    pub(crate) fn path(&self, role: Role) -> Option<&Path> {
        self.paths[role as usize].as_ref()
    }

    /// The row's key whose folded form is one of `spellings`.
    pub(crate) fn key(&self, spellings: &[&str]) -> Option<&str> {
        let index = spellings.iter().find_map(|wanted| self.folded_keys.iter().position(|key| key == wanted))?;
        Some(&self.keys[index])
    }

    /// The value that plays `role`. It is an error if the user gave a path that the row lacks.
    pub(crate) fn get<'v>(&self, role: Role, row: &'v Value) -> Result<Option<&'v Value>> {
        let Some(path) = self.path(role) else { return Ok(None) };
        path.get(row).map(Some).ok_or_else(|| not_found(path, role.name(), row))
    }
}

/// The error for a row that lacks `path`, which the user gave as `option`.
pub(crate) fn not_found(path: &Path, option: &'static str, row: &Value) -> Error {
    with_field_hint(Error::invalid(path.not_found(row)), path.likeliest(row), option, row)
}

pub(crate) fn no_output(row: &Value, layout: &Layout) -> Error {
    let error = Error::invalid(format!("no output field; the row has {}", json::contents(row)));
    let members = || row.as_object().into_iter().flatten();
    let nested = members().flat_map(|(key, value)| {
        value.as_object().into_iter().flatten().map(move |(inner, value)| (format!("{key}.{inner}"), value))
    });
    // Of fields that rank alike the last wins, so one at the top wins over a nested one.
    let texts = nested.chain(members().map(|(key, value)| (key.clone(), value))).filter(|(key, value)| {
        let has_role = layout.paths.iter().flatten().chain(&layout.inputs).any(|path| path.as_str() == key);
        !has_role && (value.is_string() || value[0].is_string())
    });
    // The likeliest field has a name like an output's or, failing that, the longest text.
    let rank = |(key, value): &(String, &Value)| {
        let key: String = json::folded(key).collect();
        let mut words = Role::Output.spellings().iter().copied().flatten().chain(&["reply", "answer", "solution"]);
        (words.any(|word| key.contains(word) || strsim::osa_distance(&key, word) == 1), json::as_text(value).len())
    };
    // Beside an array of rows, a text is only a remark on the whole document.
    let has_role = |key: &String| Role::ALL.iter().any(|role| role.has_synonym(key));
    let mut items = members().filter_map(|(_, value)| value[0].as_object());
    let is_document = items.any(|item| item.keys().any(has_role));
    let likeliest = texts.max_by_key(rank).filter(|field| !is_document || rank(field).0);
    with_field_hint(error, likeliest.map(|(key, _)| key), "output", row)
}

/// Suggests the `likeliest` field. Without one, a row that holds an array of objects may be a whole document.
fn with_field_hint(error: Error, likeliest: Option<String>, option: &'static str, row: &Value) -> Error {
    let arrays = row.as_object().into_iter().flatten().filter(|(_, value)| value[0].is_object());
    let array = arrays.max_by_key(|(_, items)| items.as_array().map(Vec::len));
    let rows = array.map(|(key, _)| (format!("read the items of `{key}` as rows"), Remedy::option("rows").value(key)));
    let field = match likeliest.map(|path| json::clip(&path, 200).into_owned()) {
        Some(path) => (format!("the likeliest field is `{path}`"), Remedy::option(option).value(path)),
        None => ("name the right field".to_owned(), Remedy::option(option)),
    };
    let (hints, remedies): (Vec<_>, Vec<_>) = [field].into_iter().chain(rows).unzip();
    remedies.into_iter().fold(error.with_hint(hints.join(", or ")), Error::with_remedy)
}

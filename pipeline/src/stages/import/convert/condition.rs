//! Selects the rows of a file by a field.

use serde_json::Value;

use crate::base::json::Path;
use crate::pure::evidence::quoted;

/// `PATH=VALUE` or `PATH!=VALUE`. A row without the field meets neither, so a misspelt path selects nothing.
#[derive(Clone)]
pub(super) struct RowCondition {
    /// All before the `=`. It counts first, since the name of a field may end in `!`.
    path: Path,
    /// The same without its `!`, if it ends in one.
    negated: Option<Path>,
    value: String,
}

impl RowCondition {
    pub(super) fn new((path, value): &(String, String)) -> Self {
        Self { path: Path::new(path), negated: path.strip_suffix('!').map(Path::new), value: value.clone() }
    }

    pub(super) fn holds(&self, row: &Value) -> bool {
        let equals = |path: &Path| path.get(row).map(|value| is_spelled(value, &self.value));
        equals(&self.path).unwrap_or_else(|| self.negated.as_ref().and_then(equals) == Some(false))
    }

    pub(super) fn describe_miss(&self, row: &Value) -> String {
        let path = self.negated.as_ref().unwrap_or(&self.path);
        match path.get(row) {
            Some(value) => format!("`{path}` is {}", quoted(value)),
            None => format!("there is {}", path.not_found(row)),
        }
    }
}

/// Whether `value` equals `text` as a person would type it: `1` matches 1.0, and `True` matches true.
fn is_spelled(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string == text,
        Value::Number(number) => text.parse::<f64>().ok() == number.as_f64(),
        other => other.to_string().eq_ignore_ascii_case(text),
    }
}

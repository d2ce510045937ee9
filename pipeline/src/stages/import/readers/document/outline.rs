//! Looks at the start of a JSON file, to tell what kind it is.

use std::io::BufRead;

use serde_json::{Map, Value};

use super::scanner::{Scanner, Stop};
use crate::base::{Result, json};
use crate::stages::import::source::Source;

/// What the start of a text shows about its JSON structure.
#[derive(Default)]
pub(crate) struct Outline {
    /// The fields of the first object, which may be an item of an array. A large value is replaced by an empty
    /// one, except that an array of objects keeps the outline of its first item.
    pub(crate) fields: Map<String, Value>,
    /// The text opens an array, or an object that is spread over lines. Anything else is read as JSONL.
    pub(crate) is_document: bool,
    /// The text is one object and nothing else, as far as it was read.
    pub(crate) is_one_object: bool,
}

pub(crate) fn outline(mut text: impl BufRead, source: &Source) -> Outline {
    let mut outline = Outline::default();
    // Whatever is wrong with the text is reported, with its place, when the rows are read.
    let _ = outline.fill(&mut Scanner::new(&mut text, source), 0);
    outline
}

impl Outline {
    const MAX_FIELDS: usize = 1000;
    const MAX_VALUE_BYTES: usize = 64 << 10;

    fn fill(&mut self, scanner: &mut Scanner<'_, &mut dyn BufRead>, depth: u8) -> Result<(), Stop> {
        self.is_document = scanner.peek()? == Some(b'[');
        if self.is_document {
            scanner.expect(b'[')?;
        }
        if scanner.peek()? != Some(b'{') {
            return Ok(());
        }
        let first_line = scanner.line;
        self.is_one_object = !self.is_document;
        for index in 0..Self::MAX_FIELDS {
            if !scanner.next_element(b'}', index == 0)? {
                // Only an object that closes counts, since a JSONL row that lacks a bracket also spans lines.
                self.is_document |= scanner.line > first_line;
                self.is_one_object &= scanner.peek()?.is_none();
                break;
            }
            self.is_document |= index == 0 && scanner.line > first_line;
            let key = scanner.key()?;
            self.is_document |= scanner.line > first_line;
            let empty = match scanner.peek()? {
                Some(b'{') => Map::new().into(),
                Some(b'[') => Value::Array(Vec::new()),
                _ => Value::from(""),
            };
            let (value, mut text) = (self.fields.entry(key).or_insert(empty), Vec::new());
            // A value that runs past the end of the text still has its start in `text`.
            let len = scanner.value(Some(&mut text));
            if len.as_ref().is_ok_and(|len| *len <= Self::MAX_VALUE_BYTES)
                && let Ok(small) = json::parse_logged(&text, &mut 0)
            {
                *value = small;
            } else if value.is_array() && depth == 0 {
                let mut first = Self::default();
                let _ = first.fill(&mut Scanner::new(&mut &text[..], scanner.source), depth + 1);
                *value = Value::from_iter((!first.fields.is_empty()).then_some(first.fields));
            }
            len?;
        }
        Ok(())
    }
}

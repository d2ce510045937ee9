//! Writes canonical JSON.
//!
//! Numbers are spelled by `ryu-js`, and unusual strings by `serde_json`. This file walks the value. Its functions append to a
//! buffer, because tables and digests splice canonical text together and never hold a whole document as a value.

use std::borrow::Cow;

use evalvault_cas::Digest;
use serde::Serialize;
use serde_json::Value;

use super::text::utf16_cmp;

/// The canonical text of `value`.
pub fn canonical(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    write_value(&mut out, value);
    out
}

/// The canonical text of `value` and a newline, which is how a document is stored as a file.
pub(crate) fn canonical_line(value: &Value) -> Vec<u8> {
    let mut line = canonical(value);
    line.push(b'\n');
    line
}

/// The digest of the canonical text of `value`.
pub fn digest(value: &Value) -> Digest {
    Digest::of(canonical(value))
}

/// Text as it is, and any other value as canonical JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(String::from_utf8(canonical(other)).unwrap_or_default()),
    }
}

/// A number to at most `digits` significant digits, spelled as in canonical JSON.
pub(crate) fn rounded(number: f64, digits: usize) -> String {
    let rounded = format!("{number:.*e}", digits.saturating_sub(1)).parse().unwrap_or(number);
    ryu_js::Buffer::new().format(rounded).to_owned()
}

pub(crate) fn write_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(true) => out.extend_from_slice(b"true"),
        Value::Bool(false) => out.extend_from_slice(b"false"),
        Value::Number(number) => write_number(out, number.as_f64().unwrap_or(f64::NAN)),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => write_array(out, items, write_value),
        Value::Object(members) => {
            let in_order = members.keys().is_sorted_by(|a, b| utf16_cmp(a, b).is_le());
            let members = members.iter().map(|(key, value)| (key.as_str(), value));
            if in_order { write_sorted(out, members, write_value) } else { write_object(out, members, write_value) }
        }
    }
}

pub(crate) fn write_array<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_item(out, item);
    }
    out.push(b']');
}

/// Writes an object of these members, which may come in any order but must not repeat a key.
pub(crate) fn write_object<'a, T>(
    out: &mut Vec<u8>,
    members: impl IntoIterator<Item = (&'a str, T)>,
    write_member: impl FnMut(&mut Vec<u8>, T),
) {
    // An object of one member, as most in a campaign's cell are, is written without an allocation.
    let mut members = members.into_iter().fuse().peekable();
    let mut only = members.next();
    let mut several = Vec::new();
    if members.peek().is_some() {
        several.extend(only.take().into_iter().chain(members));
        several.sort_unstable_by(|(a, _), (b, _)| utf16_cmp(a, b));
    }
    write_sorted(out, only.into_iter().chain(several), write_member);
}

fn write_sorted<'a, T>(
    out: &mut Vec<u8>,
    members: impl Iterator<Item = (&'a str, T)>,
    mut write_member: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(b'{');
    for (index, (key, member)) in members.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_string(out, key);
        out.push(b':');
        write_member(out, member);
    }
    out.push(b'}');
}

/// Writes one of our own types.
pub(crate) fn write_serialized(out: &mut Vec<u8>, value: &impl Serialize) {
    write_value(out, &to_value(value));
}

/// One of our own types as a value. That fails only for maps whose keys are not text, which none of them has.
pub(crate) fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    // Ids and keys are most of the strings that are written. They are too short to gain from the vectors below.
    if text.len() < 32 && text.bytes().all(|byte| byte > b'"' && byte != b'\\') {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        return out.push(b'"');
    }
    // Without an early exit this loop takes a whole vector of bytes at a time.
    let (mut has_common_escapes, mut has_rare_escapes) = (false, false);
    for byte in text.bytes() {
        has_common_escapes |= (byte == b'"') | (byte == b'\\') | (byte == b'\n');
        has_rare_escapes |= (byte < b' ') & (byte != b'\n');
    }
    if has_rare_escapes {
        // Writing a string to memory cannot fail.
        let _ = serde_json::to_writer(out, text);
        return;
    }
    let (bytes, mut done) = (text.as_bytes(), 0);
    out.reserve(bytes.len() + 2);
    out.push(b'"');
    if has_common_escapes {
        for at in memchr::memchr3_iter(b'"', b'\\', b'\n', bytes) {
            out.extend_from_slice(&bytes[done..at]);
            out.extend_from_slice(&[b'\\', if bytes[at] == b'\n' { b'n' } else { bytes[at] }]);
            done = at + 1;
        }
    }
    out.extend_from_slice(&bytes[done..]);
    out.push(b'"');
}

/// Writes `number` as ECMAScript prints it, or `null` if it is not finite.
pub(crate) fn write_number(out: &mut Vec<u8>, number: f64) {
    let small_integer = number as i32;
    if f64::from(small_integer) == number && (0..10).contains(&small_integer) {
        out.push(b'0' + small_integer as u8);
    } else if f64::from(small_integer) == number {
        out.extend_from_slice(itoa::Buffer::new().format(small_integer).as_bytes());
    } else if number.is_finite() {
        out.extend_from_slice(ryu_js::Buffer::new().format_finite(number).as_bytes());
    } else {
        out.extend_from_slice(b"null");
    }
}

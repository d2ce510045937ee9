//! Canonical JSON (RFC 8785): one spelling for each value, so that equal values have equal digests.
//!
//! ```
//! use evalvault_pipeline::json;
//!
//! let value = json::parse(br#"{ "b": 1.50, "a": [1e21] }"#)?;
//! assert_eq!(json::canonical(&value), br#"{"a":[1e+21],"b":1.5}"#);
//! # Ok::<(), evalvault_pipeline::Error>(())
//! ```

mod members;
mod path;
mod python;
mod read;
mod text;
mod write;

pub(crate) use members::{members, unquote};
pub(crate) use path::{Path, contents, folded, kind_of};
pub(crate) use python::parse_python;
pub use read::parse;
pub(crate) use read::{MAX_DEPTH, check_values, parse_logged};
pub(crate) use text::{clip, is_text, trim, utf16_cmp, utf16_rank, utf16_unrank};
pub(crate) use write::{
    as_text, canonical_line, rounded, to_value, write_array, write_number, write_object, write_serialized,
    write_string, write_value,
};
pub use write::{canonical, digest};

#[cfg(test)]
mod tests;

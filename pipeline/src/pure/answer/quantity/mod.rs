//! Reads the number or the formula that a reply gives as its answer.

mod duration;
mod formula;
mod han;
mod han_value;
mod marked;
mod revision;
mod sentence;
mod unmarked;
mod words;

pub(crate) use revision::Revision;

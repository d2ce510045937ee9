//! Turns raw rows into the tables of candidates and cases: maps each row, sorts them, and assembles the tables.

mod assemble;
pub(super) mod collect;
mod condition;
mod entry;
mod feed;
mod mapper;
pub(super) mod matcher;
mod parse;
mod seen;

pub(super) use assemble::{Assembler, Tables};
pub(crate) use feed::NewRows;

//! The judges that need no process and no model. They cost less than a look-up, so they are never cached.

mod field;
mod judge;
pub(super) mod labels;
mod options;
mod rule;
mod scoring;
mod targets;
mod words;

pub(crate) use field::recorded_verdict;
pub(super) use judge::{Builtin, Subject};
pub(super) use rule::Edition;

#[cfg(test)]
mod tests;

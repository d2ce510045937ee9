//! Reads the answer out of what a model wrote.
//!
//! A [`Reply`] is the output without reasoning, colour codes and whatever follows a stop. [`read`] then finds the
//! answer in it: a marked one such as `\boxed{7}` or "the answer is B" if there is one, and otherwise an unmarked one.

mod choice;
mod code;
mod found;
mod marks;
mod messages;
mod quantity;
mod reader;
mod reply;
mod run_on;
mod text;

pub(crate) use choice::Letters;
pub(crate) use code::code;
pub(crate) use found::Found;
pub use found::{AnswerRule, Take};
pub(crate) use messages::last_assistant_message;
pub(crate) use quantity::Revision;
pub(crate) use reader::{Wanted, before_run_on, formula_of, read};
pub(crate) use reply::{Reply, mentions_reasoning, reasoning_in};
pub(crate) use run_on::without_end_tokens;

#[cfg(test)]
mod tests;

//! The revisions of the rules that read a number or a formula. Each stays, so that old runs replay.

use std::borrow::Cow;

use super::duration::time_taken;
use super::han;
use super::marked::marked;
use super::unmarked::unmarked;
use crate::pure::answer::found::{AnswerRule, Found};
use crate::pure::answer::marks::Mark;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Revision {
    First,
    /// Adds Chinese and Japanese numerals, and the time that a task takes.
    Second,
}

impl Revision {
    /// The answer after `mark` in `reply`. With `words`, an answer such as "even" counts too.
    pub(in crate::pure::answer) fn marked<'t>(self, reply: &'t str, mark: &Mark<'t>, words: bool) -> Option<Found<'t>> {
        let first = || marked(reply, mark, words);
        match self {
            Self::First => first(),
            Self::Second => han::marked(mark, words).or_else(|| Some(or_time_taken(reply, first()?))),
        }
    }

    /// The answer of a reply that marks none.
    pub(in crate::pure::answer) fn unmarked(self, reply: &str, words: bool) -> Option<Found<'_>> {
        let first = || unmarked(reply, words);
        match self {
            Self::First => first(),
            Self::Second => han::unmarked(reply, words).or_else(|| Some(or_time_taken(reply, first()?))),
        }
    }

    /// The values of `text` in digits, if it is a numeral that only this revision reads.
    pub(crate) fn values_of(self, text: &str) -> Vec<String> {
        if self == Self::First { Vec::new() } else { han::in_digits(text) }
    }

    /// The likeliest of those values, or else `text` as it is.
    pub(crate) fn in_digits(self, text: &str) -> Cow<'_, str> {
        self.values_of(text).into_iter().next().map_or(Cow::Borrowed(text), Cow::Owned)
    }
}

fn or_time_taken<'t>(reply: &'t str, found: Found<'t>) -> Found<'t> {
    let may_be_subject = matches!(found.rule, AnswerRule::Label | AnswerRule::Last);
    Found { text: may_be_subject.then(|| time_taken(reply, found.text)).flatten().unwrap_or(found.text), ..found }
}

//! The revisions of the rules that read a number or a formula. Each stays, so that old runs replay.

use std::borrow::Cow;

use super::duration::time_taken;
use super::marked::marked;
use super::unmarked::unmarked;
use super::{han, han_value};
use crate::pure::answer::found::{AnswerRule, Found};
use crate::pure::answer::marks::Mark;
use crate::pure::answer::text::{after, range_in, strip_word};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Revision {
    Basic,
    /// Adds Chinese and Japanese numerals, and the time that a task takes.
    Extended,
}

impl Revision {
    /// The answer after `mark` in `reply`. With `words`, an answer such as "even" counts too.
    pub(in crate::pure::answer) fn marked<'t>(self, reply: &'t str, mark: &Mark<'t>, words: bool) -> Option<Found<'t>> {
        if self == Self::Basic {
            return marked(reply, mark, words);
        }
        // 答： heads the sentence that closes a solution, as "Answer:" does.
        let is_label = reply[..range_in(reply, mark.body).start].ends_with("答：");
        let mark = &Mark { rule: if is_label { AnswerRule::Label } else { mark.rule }, ..*mark };
        han::marked(mark, words).or_else(|| Some(revised(reply, marked(reply, mark, words)?)))
    }

    /// The answer of a reply that marks none.
    pub(in crate::pure::answer) fn unmarked(self, reply: &str, words: bool) -> Option<Found<'_>> {
        if self == Self::Basic {
            return unmarked(reply, words);
        }
        han::unmarked(reply, words).or_else(|| Some(revised(reply, unmarked(reply, words)?)))
    }

    /// The values of `text` in digits, if it is a numeral that only this revision reads.
    pub(crate) fn values_of(self, text: &str) -> Vec<String> {
        if self == Self::Basic { Vec::new() } else { han_value::in_digits(text) }
    }

    /// The likeliest of those values, or else `text` as it is.
    pub(crate) fn in_digits(self, text: &str) -> Cow<'_, str> {
        self.values_of(text).into_iter().next().map_or(Cow::Borrowed(text), Cow::Owned)
    }
}

/// What the extended rules make of a number that the basic ones found.
fn revised<'t>(reply: &'t str, found: Found<'t>) -> Found<'t> {
    let may_be_subject = matches!(found.rule, AnswerRule::Label | AnswerRule::Phrase | AnswerRule::Last);
    let time = may_be_subject.then(|| time_taken(reply, found.text, found.rule != AnswerRule::Last)).flatten();
    Found { text: time.or_else(|| japanese_hedge(reply, found.text)).unwrap_or(found.text), ..found }
}

/// All of `12か13` (12 or 13), if `number` starts it.
fn japanese_hedge<'t>(reply: &'t str, number: &str) -> Option<&'t str> {
    let other = strip_word(after(reply, number), &["か", "または"])?;
    let rest = other.trim_start_matches(char::is_numeric);
    (rest.len() < other.len()).then(|| &reply[range_in(reply, number).start..reply.len() - rest.len()])
}

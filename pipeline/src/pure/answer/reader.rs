//! Chooses the answer among the marked and unmarked ones in a reply.

use super::choice;
use super::found::{AnswerRule, Found};
use super::marks::{Mark, marks};
use super::quantity::Revision;
use super::run_on::{headings, is_formatted, unlabelled_question};
use super::text::{first_sentence, head, range_in, unwrapped};

/// The kind of answer that a judge compares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// The letter of an option.
    Choice,
    /// A formula with a number in it.
    Number(Revision),
    /// A formula, or a few words such as "even".
    Maths(Revision),
    Text,
}

/// The first and the last answer of a reply. They are the same unless it marks several.
pub(crate) fn read<'t>(reply: &'t str, wanted: Wanted) -> Option<[Found<'t>; 2]> {
    // Most targets of a numeric judge are just digits, and each is read for every cell.
    if wanted != Wanted::Choice && !reply.is_empty() && reply.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some([Found::new(reply, AnswerRule::Whole); 2]);
    }
    let marked = marked(reply, wanted);
    if marked.is_some_and(|[_, last]| !last.weak) {
        return marked;
    }
    let both = |found: Option<Found<'t>>| found.filter(|it| !it.text.is_empty()).map(|it| [it; 2]);
    both(opening_line(reply, wanted)).or(marked).or_else(|| both(unmarked(reply, wanted)))
}

/// The formula that a target gives. A target is usually just that, but may be a sentence or a worked solution.
pub(crate) fn formula_of(target: &str, revision: Revision) -> &str {
    let Some([_, found]) = read(target, Wanted::Maths(revision)) else { return target };
    let lead = &target[..range_in(target, found.text).start];
    let words = lead.split(' ').filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
    let is_prose = lead.contains(['\n', ':']) || words.count() > 2;
    if found.rule == AnswerRule::Last && !is_prose { target } else { found.text }
}

/// `reply` up to the first new question that follows an answer.
///
/// A chat model may restate the question before it answers, so a heading such as "Question:" is not enough.
pub(crate) fn before_run_on(reply: &str, wanted: Wanted) -> &str {
    let mut headings = headings(reply);
    if wanted == Wanted::Choice && headings.is_empty() {
        headings.extend(unlabelled_question(reply));
    }
    // Each heading has all the text before it read again, so only the first few are tried.
    for (place, heading) in headings.iter().enumerate().take(8) {
        let before = reply[..heading.at].trim_end();
        // After "Question 1:", the later numbers are steps of the same reply.
        if before.is_empty() || (heading.numbered && place > 0) {
            continue;
        }
        let repeats = headings[place + 1..].iter().any(|next| next.plain);
        let is_few_shot =
            || heading.plain && !is_formatted(before) && (repeats || unmarked(before, wanted).is_some_and(is_answer));
        if marked(before, wanted).is_some() || is_few_shot() {
            return before;
        }
    }
    reply
}

/// Whether something unmarked is an answer, and not a short greeting such as "Sure!".
fn is_answer(found: Found<'_>) -> bool {
    found.text.len() == 1 || !found.text.chars().all(|c| c.is_alphabetic() || " ,!'".contains(c))
}

fn marked(reply: &str, wanted: Wanted) -> Option<[Found<'_>; 2]> {
    let marks = marks(reply);
    let read = |mark| match wanted {
        Wanted::Choice => choice::marked(mark),
        Wanted::Number(revision) => revision.marked(reply, mark, false),
        Wanted::Maths(revision) => revision.marked(reply, mark, true),
        Wanted::Text => marked_text(mark),
    };
    [false, true].into_iter().find_map(|weak| {
        let mut answers = marks.iter().filter_map(read).filter(|found| found.weak == weak && !found.text.is_empty());
        let last = answers.next_back()?;
        Some([answers.next().unwrap_or(last), last])
    })
}

/// A letter or a number that is the first paragraph of a reply, which then explains it.
fn opening_line(reply: &str, wanted: Wanted) -> Option<Found<'_>> {
    let (line, rest) = head(reply.trim_start(), 48).split_once('\n')?;
    let is_explained =
        rest.starts_with(['\n', '\r']) && rest.trim_start_matches(['\n', '\r', '*']).starts_with(char::is_alphabetic);
    let wanted = Some(wanted).filter(|it| *it != Wanted::Text && is_explained && !line.contains('='))?;
    let found = unmarked(line, if let Wanted::Maths(revision) = wanted { Wanted::Number(revision) } else { wanted })?;
    (found.rule == AnswerRule::Whole).then_some(Found { rule: AnswerRule::Line, ..found })
}

fn unmarked(reply: &str, wanted: Wanted) -> Option<Found<'_>> {
    match wanted {
        Wanted::Choice => choice::unmarked(reply),
        Wanted::Number(revision) => revision.unmarked(reply, false),
        Wanted::Maths(revision) => revision.unmarked(reply, true),
        Wanted::Text => Some(Found::new(reply.trim(), AnswerRule::Whole)),
    }
}

fn marked_text<'t>(mark: &Mark<'t>) -> Option<Found<'t>> {
    let is_open = matches!(mark.rule, AnswerRule::Label | AnswerRule::Phrase);
    // A JSON string ends at its quote.
    let quoted = mark.body.strip_prefix('"').and_then(|rest| rest.split_once('"')).map(|(inner, _)| inner);
    let text = unwrapped(if is_open { quoted.unwrap_or_else(|| first_sentence(mark.body)) } else { mark.body });
    (!text.is_empty()).then(|| Found::new(text, mark.rule))
}

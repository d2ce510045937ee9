//! Finds the answer in "3 workers finish the job in 4 hours", which is the time and not the subject.

use super::formula::Formulas;
use crate::pure::answer::text::{after, first_sentence, head, range_in, strip_last_word, strip_word, tail};

/// Words after which a number is the subject of a clause.
const OPENERS: &[&str] = &["so", "therefore", "thus", "hence", "then", "that", "means"];

/// Words that may stand between the subject and its verb.
const AUXILIARIES: &[&str] = &["can", "could", "will", "would", "working", "together"];

/// Verbs for getting a task done, in their plain form.
const VERBS: &[&str] = &["finish", "complete", "do", "fill", "empty", "drain", "paint", "build", "dig", "clean", "mow"];

const TIME_UNITS: &[&str] = &["second", "minute", "hour", "day", "week", "month", "year"];

/// The time that `subject`, a number in `text`, takes for a task.
///
/// The same sentence answers "how many workers?", so the number that the reply worked out last decides. If it worked
/// out neither, the time counts unless `subject` is marked as the answer.
pub(super) fn time_taken<'t>(text: &'t str, subject: &str, is_marked: bool) -> Option<&'t str> {
    let clause = first_sentence(head(after(text, subject).strip_prefix(' ')?, 200));
    let mut words = clause.split(' ');
    let noun = words.next().filter(|noun| noun.chars().all(char::is_alphabetic))?;
    let verb = words.find(|word| !AUXILIARIES.contains(word))?;
    let is_form_of =
        |plain: &&str| verb.strip_prefix(plain).is_some_and(|it| matches!(it, "" | "s" | "es" | "d" | "ed"));
    let before = tail(&text[..range_in(text, subject).start], 2000).trim_end_matches(' ');
    let opens_clause = before.is_empty() || before.ends_with(['.', ',', ':', '\n']);
    if !VERBS.iter().any(is_form_of) || !(opens_clause || strip_last_word(before, OPENERS).is_some()) {
        return None;
    }
    let (task, rest) = after(clause, noun).rsplit_once(" in ")?;
    let time = Formulas::of(rest).next()?;
    let unit = after(rest, time).trim_matches([' ', '.', '!']);
    let ends_on_time = strip_word(unit.trim_end_matches('s'), TIME_UNITS) == Some("");
    let is_answer = match (worked_out_at(before, time), worked_out_at(before, subject)) {
        (None, None) => !is_marked,
        (time, subject) => time > subject,
    };
    (is_answer && ends_on_time && !task.contains(',')).then_some(time)
}

/// Where `number` is last the result of a calculation in `working`.
fn worked_out_at(working: &str, number: &str) -> Option<usize> {
    let is_result = |at: &usize| {
        let rest = working[at + 1..].trim_start_matches([' ', '$', '*', '\\', '(']).strip_prefix(number);
        rest.is_some_and(|rest| !rest.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit()))
    };
    working.rmatch_indices('=').map(|(at, _)| at).find(is_result)
}

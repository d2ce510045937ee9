//! Finds the number or the formula in a reply that marks no answer.

use super::formula::has_number;
use super::sentence::{is_bold, most_prominent};
use super::words::{is_short, spelled};
use crate::pure::answer::found::{AnswerRule, Found};
use crate::pure::answer::marks::MAX_ANSWER_BYTES;
use crate::pure::answer::text::{
    after, first_line, first_sentence, head, last_line, range_in, strip_last_word, strip_word, tail, unwrapped,
};
use crate::pure::math::{Number, is_notation};

/// Words that start the sentence which concludes a reply.
const CONCLUSIONS: &[&str] = &["so", "therefore", "thus", "hence"];

/// Labels of what a reply adds after its answer.
const AFTERWORDS: &[&str] = &["note", "check", "verification", "verify", "to verify", "to check", "confidence"];

/// Words that start an offer of more help.
const OFFERS: &[&str] = &["let me know", "feel free", "would you like", "if you'd like", "if you want", "if you need"];

/// Common words of the languages that write 70,000.5 as `70.000,5`.
#[rustfmt::skip]
const CONTINENTAL_WORDS: &[&str] = &[
    "der", "einen", "ist", "hat", "von", "beträgt", "de", "es", "est", "el", "una", "que", "é", "di", "adalah", "là",
];

/// The answer of a reply that marks none. With `words`, an answer such as "even" counts too.
pub(super) fn unmarked(text: &str, words: bool) -> Option<Found<'_>> {
    let text = text.trim();
    if Number::whole(text).is_some() {
        return Some(Found::new(text, AnswerRule::Whole));
    }
    if words && is_bare(text) {
        return Some(Found::new(unwrapped(text), AnswerRule::Whole));
    }
    let Some((sentence, formula)) = last_formula(text, words) else { return without_digits(text, words) };
    // "So she has eight apples."
    let rest = after(text, formula);
    let closing = &rest[sentence_start(rest)..];
    if concludes(closing)
        && !has_number(closing)
        && let Some(number) = spelled(closing)
    {
        return Some(Found::new(number, AnswerRule::Last));
    }
    if let Some(headline) = headline(text, words).filter(|_| !concludes(sentence) && !is_bold(sentence, formula)) {
        return Some(Found::new(headline, AnswerRule::Line));
    }
    let is_whole = unwrapped(text).len() <= formula.len() + 1;
    let exclaimed = !words && formula.ends_with('!');
    let rule = if is_whole && !exclaimed { AnswerRule::Whole } else { AnswerRule::Last };
    let decimal_comma = formula.contains('.') && sentence.split(' ').any(|word| CONTINENTAL_WORDS.contains(&word));
    Some(Found { decimal_comma, ..Found::new(formula, rule) })
}

/// The last sentence that has a formula, and its most prominent one. An afterword counts only if nothing else does.
fn last_formula(text: &str, words: bool) -> Option<(&str, &str)> {
    let (mut rest, mut in_afterword) = (text, None);
    // A sentence with a digit may still have no formula, as with "COVID-19".
    for _ in 0..8 {
        let Some(last) = rest.rfind(|c: char| c.is_numeric() || (words && matches!(c, '\\' | 'π' | '∞'))) else {
            break;
        };
        let start = sentence_start(&rest[..last]);
        let sentence = head(&rest[start..], 2 * MAX_ANSWER_BYTES);
        let found = most_prominent(sentence, words).map(|formula| (sentence, formula));
        match afterword_start(rest, start) {
            None if found.is_some() => return found,
            None => rest = &rest[..start],
            Some(start) => {
                in_afterword = in_afterword.or(found);
                rest = &rest[..start];
            }
        }
    }
    in_afterword
}

/// If the sentence at `start` is part of a note, a check, a question or an offer, where that starts.
fn afterword_start(text: &str, start: usize) -> Option<usize> {
    let undecorated = |at: usize| text[at..].trim_start_matches([' ', '*', '_', '#', '>']);
    let is_labelled = |at: &usize| {
        let line = undecorated(*at);
        let label = strip_word(line.trim_start_matches('('), AFTERWORDS);
        label.is_some_and(|rest| line.starts_with('(') || rest.trim_start_matches('*').starts_with([':', ',']))
    };
    let sentence = first_sentence(head(undecorated(start), 400));
    if sentence.trim_end().ends_with('?') || strip_word(sentence, OFFERS).is_some() {
        return Some(start);
    }
    let line = start - last_line(tail(&text[..start], 400)).len();
    [start, line].into_iter().find(is_labelled).filter(|_| !concludes(sentence))
}

/// The bold answer in the sentence with which a reply opens, before it shows its working.
fn headline(text: &str, words: bool) -> Option<&str> {
    let opening = head(text, 240);
    let line = first_line(opening);
    let (line, rest) = (line.trim_end(), opening.get(line.len() + 1..)?);
    let is_sentence = line.trim_end_matches('*').ends_with(['.', '!']) && !line.contains(": ") && !line.contains(". ");
    if !is_sentence || !line.contains("**") || !first_line(rest).trim().is_empty() {
        return None;
    }
    let formula = most_prominent(line, words)?;
    let is_heading = strip_last_word(line[..range_in(line, formula).start].trim_end(), &["step", "part", "problem"]);
    let all_bold = line.starts_with("**") && line.ends_with("**");
    (is_heading.is_none() && (all_bold || is_bold(line, formula))).then_some(formula)
}

/// The answer of a reply that has no digit: a number in words or, with `words`, a short or bold answer or a formula.
fn without_digits(text: &str, words: bool) -> Option<Found<'_>> {
    let whole = unwrapped(text);
    let line = tail(last_line(text), MAX_ANSWER_BYTES);
    let bold = || line.trim_end_matches('.').strip_suffix("**")?.rsplit("**").next().filter(|it| is_short(it));
    let answer = match spelled(line) {
        None if !words => return None,
        Some(number) if !words || after(line, number).split_whitespace().nth(1).is_none() => number,
        _ if is_short(whole) => whole,
        number => most_prominent(line, words).or_else(bold).or(number)?,
    };
    Some(Found::new(answer, if answer == whole { AnswerRule::Whole } else { AnswerRule::Last }))
}

fn concludes(sentence: &str) -> bool {
    strip_word(sentence.trim_start_matches([' ', '*']), CONCLUSIONS).is_some()
}

/// Where the sentence that `before` ends in starts. A matrix counts as part of one sentence.
fn sentence_start(before: &str) -> usize {
    let near = tail(before, MAX_ANSWER_BYTES);
    let matrix = memchr::memchr(b'\\', near.as_bytes()).and_then(|_| near.rfind("\\begin{"));
    let matrix = matrix.filter(|at| near[*at..].matches("matrix}").count() == 1);
    let line = last_line(&near[..matrix.unwrap_or(near.len())]);
    range_in(before, line).start
        + line.as_bytes().array_windows().rposition(|pair| pair == b". ").map_or(0, |stop| stop + 2)
}

/// Whether `text` is one line of mathematics with no prose in it.
fn is_bare(text: &str) -> bool {
    let is_prose = |word: &str| {
        let word = word.trim_matches(['*', '.', ',', '(', ')']);
        let is_word = word.len() > 1 && word.chars().all(char::is_alphabetic) && !is_notation(word);
        is_word || word.ends_with(':') || word.contains(|c| ('\u{E00}'..'\u{2000}').contains(&c) || c >= '\u{3000}')
    };
    text.contains(char::is_alphanumeric)
        && !text.contains('\n')
        && !text.contains("</")
        && !text.split(' ').any(is_prose)
}

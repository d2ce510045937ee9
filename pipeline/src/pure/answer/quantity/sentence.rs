//! Finds the formula that a sentence is about: 64 in "she pays $64 to buy 16 glasses".

use super::formula::{Formulas, has_number};
use crate::pure::answer::text::{after, head, range_in, strip_last_word, strip_word, tail};

/// What a formula does in its sentence, from the least likely answer to the most likely.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    /// It is in brackets, or only restates or annotates: "[1]", "2 hours and 40 minutes".
    Aside,
    /// It says when, why or for what: "for 16 glasses", "because she sells 9".
    Circumstance,
    /// It follows a word that leads to a circumstance as often as to an answer: "7 packs of 12", "it comes to 12".
    Linked,
    Main,
    Bold,
}

/// Words directly after which a number is a circumstance.
#[rustfmt::skip]
const CIRCUMSTANCES: &[&str] = &[
    "for", "in", "after", "over", "within", "during", "per", "every", "each", "the", "all", "these", "those", "his",
    "her", "their", "on", "when", "if", "across", "out of", "für", "pour", "por", "para", "за",
];

const LINKS: &[&str] = &["of", "to", "with", "at", "by", "from"];

/// Words directly after which a number is stated, although some end like a circumstance.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "is", "are", "gives", "get", "equals", "total of", "sum of", "total to", "comes to", "amounts to", "equal to",
    "up to", "down to", "simplifies to", "left with", "up with", "results in", "resulting in", "leaving", "giving",
    "making", "earning", "yielding", "totaling", "totalling", "remaining", "makes", "leaves", "it at", "obtain", "find",
];

/// Words that start a clause which only explains or qualifies the one before it.
const CONJUNCTIONS: &[&str] =
    &["because", "since", "when", "if", "where", "assuming", "including", "before", "until", "attained", "achieved"];

const DENIALS: &[&str] = &["not", "than", "instead of"];

/// The smaller unit of a quantity such as "2 hours and 40 minutes", by the larger one.
const SUBDIVISIONS: [(&str, &str); 6] = [
    ("hour", "minute"),
    ("minute", "second"),
    ("day", "hour"),
    ("year", "month"),
    ("feet", "inch"),
    ("dollar", "cent"),
];

/// The last formula with the highest role in the last clause that has one. With `words`, it needs no digit.
pub(super) fn most_prominent(sentence: &str, words: bool) -> Option<&str> {
    let mut best: Option<(Role, &str)> = None;
    let mut previous: Option<(Role, &str)> = None;
    let mut formulas = Formulas::of(sentence).filter(|it| words || has_number(it)).peekable();
    while let Some(formula) = formulas.next() {
        let start = range_in(sentence, formula).start;
        let from = previous.map_or(0, |(_, previous)| range_in(sentence, previous).end);
        // A formula that starts before `from` is the second half of the previous one.
        let Some(gap) = sentence.get(from..start) else { continue };
        let gap = gap.trim_end_matches([' ', '$', '\\', '*', '(']);
        let compound = compound(sentence, formula);
        let role = match compound {
            _ if strip_last_word(gap, DENIALS).is_some() => continue,
            // The only formula wins in any role.
            _ if previous.is_none() && formulas.peek().is_none() => Role::Main,
            Some(_) if previous.is_some() && strip_last_word(gap, &["or"]).is_some() => Role::Aside,
            _ => role(sentence, formula, gap, previous),
        };
        let formula = compound.unwrap_or_else(|| with_alternative(sentence, formula));
        // A new clause starts afresh: "there are 3 of them, so it is done in 4 hours".
        let starts_afresh = || role != Role::Aside && clause_lead(gap).is_some_and(is_main_clause);
        if best.is_none_or(|(best, _)| role >= best || (starts_afresh() && best != Role::Bold)) {
            best = Some((role, formula));
        }
        previous = Some((role, formula));
    }
    best.map(|(_, formula)| formula)
}

/// The role of `formula`, given the words between the `previous` one and it.
fn role(sentence: &str, formula: &str, gap: &str, previous: Option<(Role, &str)>) -> Role {
    let following = after(sentence, formula);
    if is_bold(sentence, formula) && !following.starts_with([':', '.']) {
        return Role::Bold;
    }
    let lead = clause_lead(gap);
    let clause = tail(lead.unwrap_or(gap), 200);
    let follows = |words| strip_last_word(clause, words).is_some();
    let explains = previous.is_some() && clause.split(' ').any(|word| CONJUNCTIONS.contains(&word));
    // "The minimum is 3 at x = 1" names a place, and "it is sold for 3 * 4 = 12" a result.
    let names_a_place = formula.starts_with(char::is_alphabetic) && (explains || follows(&["at", "for"]));
    if gap.ends_with('=') || (formula.contains('=') && !names_a_place) {
        return Role::Main;
    }
    if explains && !follows(STATEMENTS) {
        return Role::Circumstance;
    }
    if is_aside(sentence, formula) {
        return Role::Aside;
    }
    let after_a_result = previous.filter(|_| lead.is_none()).is_some_and(|(_, it)| is_result(sentence, it));
    match previous {
        // "For 3 pens and 2 books"
        Some((role, _)) if lead == Some("") && gap.ends_with("and") && role < Role::Main => role,
        _ if (follows(STATEMENTS) || follows_a_measure(clause)) && !clause.contains(" that ") => Role::Main,
        _ if follows(CIRCUMSTANCES) || follows_a_purpose(clause) || is_time(formula, following) => Role::Circumstance,
        _ if follows(LINKS) || after_a_result => Role::Linked,
        _ => Role::Main,
    }
}

/// The words of the last clause that starts in `gap`, if one does.
fn clause_lead(gap: &str) -> Option<&str> {
    let mut words = gap.split(' ').rev();
    let joint = words.find(|word| word.ends_with([',', ';']) || matches!(*word, "so" | "and" | "then" | "but"))?;
    Some(after(gap, joint).trim_start())
}

/// Whether a clause that starts with these words says something of its own, unlike ", each holding 40 people".
fn is_main_clause(lead: &str) -> bool {
    let qualifies = [CONJUNCTIONS, LINKS, &["each", "rounded"]].iter().any(|words| strip_word(lead, words).is_some());
    !lead.is_empty() && !qualifies
}

/// Whether `clause` ends like "to buy" or "by selling", but not like "needs to buy" or "is selling".
fn follows_a_purpose(clause: &str) -> bool {
    let mut words = clause.rsplit(' ');
    match [(); 3].map(|()| words.next().unwrap_or_default()) {
        [_, "to", "need" | "needs" | "has" | "have" | "had" | "going" | "able" | "expect" | "out"] => false,
        [verb, "to", _] => verb.starts_with(char::is_lowercase),
        [_, "is" | "are" | "was" | "were" | "be" | "up", _] => false,
        [verb, ..] => verb.ends_with("ing"),
    }
}

/// Whether `clause` ends like "has a total weight of", but not like "in a class of".
fn follows_a_measure(clause: &str) -> bool {
    let Some(noun) = clause.strip_suffix(" of") else { return false };
    let mut words = noun.rsplit(' ').take(4).skip_while(|word| !matches!(*word, "a" | "an"));
    words.nth(1).is_some_and(|word| !CIRCUMSTANCES.contains(&word) && !LINKS.contains(&word))
}

/// Whether `formula` says when, as in "5 pm" and "3 years ago".
fn is_time(formula: &str, following: &str) -> bool {
    if strip_last_word(formula, &["am", "pm", "a.m", "p.m"]).is_some() {
        return true;
    }
    let mut words = following.trim_end_matches('.').split_whitespace();
    matches!(
        [(); 3].map(|()| words.next().unwrap_or_default()),
        ["o'clock", ..] | [_, "ago" | "ago,", _] | [_, "from", "now" | "now,"]
    )
}

fn is_aside(sentence: &str, formula: &str) -> bool {
    let before = tail(&sentence[..range_in(sentence, formula).start], 80);
    let in_brackets = before.rsplit_once(" (").is_some_and(|(_, inside)| !inside.contains(')'));
    let is_precision = strip_word(after(sentence, formula).trim_start(), &["decimal", "significant"]).is_some();
    in_brackets || is_precision || (formula.starts_with(['(', '[']) && !formula.contains(','))
}

/// Whether `formula` is the outcome of a calculation that the sentence shows.
fn is_result(sentence: &str, formula: &str) -> bool {
    let before = sentence[..range_in(sentence, formula).start].trim_end_matches([' ', '$']);
    // In "3 x 7 = 21, and 2 more make 23" the calculation goes on.
    let goes_on = formula.ends_with('=') || formula.contains(" and ");
    !goes_on && (before.ends_with(['=', '>']) || (formula.contains('=') && !formula.starts_with(char::is_alphabetic)))
}

pub(super) fn is_bold(sentence: &str, formula: &str) -> bool {
    let before = tail(&sentence[..range_in(sentence, formula).start], 200);
    before.trim_end_matches(['$', '\\', '(', '€', '£']).ends_with("**")
        && head(after(sentence, formula), 40).contains("**")
}

/// All of a quantity in two units that starts with `formula`. Neither of its numbers is the answer.
fn compound<'t>(sentence: &'t str, formula: &'t str) -> Option<&'t str> {
    let mut words = after(sentence, formula).split_whitespace().take(4).filter(|word| *word != "and");
    let larger = words.next()?;
    let (_, smaller) = SUBDIVISIONS.iter().find(|(unit, _)| larger.starts_with(unit))?;
    words.next().filter(|number| is_integer(number))?;
    let last = words.next().filter(|unit| unit.starts_with(smaller))?;
    Some(through(sentence, formula, last.trim_end_matches(|c: char| !c.is_alphabetic())))
}

/// `formula` with the alternative that makes it a hedge: "18 or more", "2 hours or 3 hours", "18 (or maybe 19)".
pub(super) fn with_alternative<'t>(sentence: &'t str, formula: &'t str) -> &'t str {
    let words = head(after(sentence, formula), 80).split([' ', ',', '(', ')', '*']).map(|it| it.trim_end_matches('.'));
    let mut words = words.filter(|word| !matches!(*word, "" | "maybe" | "possibly" | "perhaps"));
    // Other pairs, such as "1/3 (or 0.333)", are more often one value.
    let are_integers = |other: &str| is_integer(formula) && is_integer(other);
    match [(); 4].map(|()| words.next()) {
        [Some("or"), Some(last @ ("more" | "less" | "fewer")), ..] => through(sentence, formula, last),
        [Some("or"), Some(last), None, _] if are_integers(last) => through(sentence, formula, last),
        [Some(unit), Some("or"), Some(_), Some(last)] if unit == last => through(sentence, formula, last),
        _ => formula,
    }
}

fn is_integer(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The part of `sentence` from the start of `first` to the end of `last`.
fn through<'t>(sentence: &'t str, first: &str, last: &str) -> &'t str {
    &sentence[range_in(sentence, first).start..range_in(sentence, last).end]
}

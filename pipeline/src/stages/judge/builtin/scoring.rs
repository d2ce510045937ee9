//! Scores the answer that was read from an output, by one rule.

use std::borrow::Cow;
use std::cell::Cell;

use serde_json::Value;

use super::rule::{Edition, Rule};
use super::targets::{Judged, Targets, as_text, quote};
use super::words::{self, Bag};
use crate::base::json;
use crate::model::verdict::Verdict;
use crate::pure::answer::{self, AnswerRule, Found, Letters, Wanted};
use crate::pure::math::{self, Number, Tolerance};
use crate::pure::metrics::{Counts, squad};
use crate::stages::judge::reading::Reader;

/// One rule, with the targets of one case.
pub(super) struct Scoring<'a> {
    pub(super) rule: &'a Rule,
    pub(super) edition: Edition,
    pub(super) targets: Targets<'a>,
}

impl Scoring<'_> {
    pub(super) fn verdict(&self, output: &Value, reader: &Reader<'_>) -> Judged<Verdict> {
        // To `json`, a list of messages is a value like any other.
        let text = reader.text_of(output).filter(|_| !matches!(self.rule, Rule::Json));
        let output = text.map_or_else(|| as_text(self.rule, "output", output), Ok)?;
        reader.read(&output, |answers| {
            let (answer, mut verdict) = self.score(answers.chosen)?;
            let is_whole = |answer: &&str| answer.len() == json::trim(&output).len();
            verdict.no_answer = answer.is_none();
            verdict.answer = answer.filter(|answer| !is_whole(answer)).map(|answer| quote(answer).into_owned());
            verdict.cut_short = answers.reply.cut_short;
            if answers.other.is_some() {
                verdict.other_score = self.score(answers.other)?.1.score.filter(|other| Some(*other) != verdict.score);
            }
            Ok(verdict)
        })
    }

    fn is_original(&self) -> bool {
        self.edition == Edition::Original
    }

    /// The ways to read `found` as mathematics.
    fn spellings<'t>(&self, found: Option<Found<'t>>) -> Vec<Cow<'t, str>> {
        let Some(found) = found else { return Vec::new() };
        found.spellings().chain(self.edition.revision().values_of(found.text).into_iter().map(Cow::Owned)).collect()
    }

    /// The part of `found` that the rule reads, and its verdict. Targets are read even when there is no answer, so
    /// that a bad one is always reported.
    fn score<'t>(&self, found: Option<Found<'t>>) -> Judged<(Option<&'t str>, Verdict)> {
        let trimmed = found.map(|found| json::trim(found.text));
        let (answer, targets) = (trimmed.filter(|answer| !answer.is_empty()), &self.targets);
        let (answer, score) = match self.rule {
            &Rule::Exact { ignore_case } | &Rule::Contains { ignore_case } => {
                let whole = matches!(self.rule, Rule::Exact { .. });
                let folded = answer.map(|answer| fold(answer, ignore_case));
                let score = targets.best("text", |target| {
                    let target = fold(target, ignore_case);
                    point(folded.as_ref().is_some_and(|it| if whole { *it == target } else { it.contains(&*target) }))
                })?;
                (answer, score)
            }
            Rule::Numeric(tolerance) if self.is_original() => {
                let number = answer.and_then(Number::last);
                let score = targets.best("number", |target| {
                    let target = Number::last(target)?;
                    point(number.as_ref().is_some_and(|number| number.matches(&target, tolerance)))
                })?;
                (number.map(|number| number.text()), score)
            }
            Rule::Numeric(tolerance) => (answer, self.numeric(found, *tolerance)?),
            Rule::Math(tolerance) => {
                let (answers, revision) = (self.spellings(found), self.edition.revision());
                let score = targets.best("text", |target| {
                    let target = revision.in_digits(answer::formula_of(target, revision));
                    point(answers.iter().any(|answer| math::equal(answer, &target, *tolerance)))
                })?;
                (answer, score)
            }
            &Rule::Choice { index_of_a } if self.is_original() => {
                let letter = answer.and_then(words::choice);
                let score = targets.best(LETTER, |target| {
                    let target = words::choice(lettered(target, index_of_a))?;
                    point(letter.is_some_and(|letter| letter.eq_ignore_ascii_case(target)))
                })?;
                (letter, score)
            }
            &Rule::Choice { index_of_a } => {
                let letters = answer.and_then(Letters::of);
                let score = targets.best(LETTER, |target| {
                    let target = Letters::of(answer::read(lettered(target, index_of_a), Wanted::Choice)?[1].text)?;
                    point(letters.is_some_and(|letters| letters.matches(target)))
                })?;
                (answer, score)
            }
            Rule::F1 => {
                let bag = if self.is_original() { Bag::as_written } else { Bag::normalized };
                let words = bag(answer.unwrap_or_default());
                (answer, targets.best("word", |target| words.f1(&bag(target)))?)
            }
            Rule::Squad => return self.squad(trimmed),
            Rule::Bleu => return self.translation(answer, Counts::bleu),
            Rule::Chrf => return self.translation(answer, Counts::chrf),
            Rule::Json => self.json(answer)?,
            Rule::Regex(pattern) => (answer, f64::from(answer.is_some_and(|answer| pattern.is_match(answer)))),
        };
        Ok((answer, Verdict::scored(score)))
    }

    fn numeric(&self, found: Option<Found<'_>>, tolerance: Tolerance) -> Judged<f64> {
        // What a target that cannot be read should have held.
        let lacking = Cell::new(None);
        // A reply that only repeats the question's `6*7` has not answered it.
        let is_unmarked = found.is_some_and(|found| matches!(found.rule, AnswerRule::Whole | AnswerRule::Last));
        let (mut answers, revision) = (self.spellings(found), self.edition.revision());
        // In "$70k" the letter is no variable.
        let thousands = found.and_then(|found| found.text.strip_suffix(['k', 'K'])).and_then(Number::whole);
        answers.extend(thousands.map(|number| format!("{}e3", number.text().replace(',', "")).into()));
        answers.retain(|answer| !is_unmarked || math::is_worked_out(answer));
        let best = self.targets.best("number", |target| {
            if is_accountants_negative(target) {
                lacking.set(Some(NEEDS_SIGN));
                return None;
            }
            let number = answer::read(target, Wanted::Number(revision)).map(|[_, last]| revision.in_digits(last.text));
            let Some(number) = number.as_deref().filter(|number| math::is_number(number)) else {
                lacking.set((number.is_some() || target.contains('\\')).then_some(NEEDS_MATH));
                return None;
            };
            point(answers.iter().any(|answer| math::equal(answer, number, tolerance)))
        });
        best.map_err(|reason| lacking.get().map_or(reason, |wanted| self.targets.unusable(wanted, true)))
    }

    /// A blank answer is right if the question is unanswerable, and is otherwise no answer.
    fn squad<'t>(&self, answer: Option<&'t str>) -> Judged<(Option<&'t str>, Verdict)> {
        let targets = self.targets.all()?;
        let (exact, f1) = answer.map_or((0.0, 0.0), |answer| squad::score(answer, targets.iter().map(String::as_str)));
        Ok(match answer.filter(|answer| !answer.is_empty() || exact > 0.0) {
            Some(answer) => {
                (Some(answer), Verdict { dimensions: [("f1".to_owned(), f1)].into(), ..Verdict::scored(exact) })
            }
            None => (None, Verdict::scored(0.0)),
        })
    }

    /// No answer counts as an empty translation, since its reference still adds to the corpus figure.
    fn translation<'t>(
        &self,
        answer: Option<&'t str>,
        count: fn(&str, &[&str]) -> Counts,
    ) -> Judged<(Option<&'t str>, Verdict)> {
        let references = self.targets.all()?;
        if references.is_empty() {
            return Err(self.targets.unusable("text", true));
        }
        let counts = count(answer.unwrap_or_default(), &Vec::from_iter(references.iter().map(String::as_str)));
        let name = if matches!(self.rule, Rule::Bleu) { "bleu" } else { "chrf" };
        let score = counts.sentence_score();
        Ok((answer, Verdict { counts: [(name.to_owned(), counts)].into(), ..Verdict::scored(score) }))
    }

    fn json<'t>(&self, answer: Option<&'t str>) -> Judged<(Option<&'t str>, f64)> {
        let fenced = || canonical_text(&answer::code(answer.filter(|_| !self.is_original())?)?);
        let found = answer.and_then(canonical_text).or_else(fenced);
        let equal = |target: &str| canonical_text(target).and_then(|it| point(Some(it) == found));
        let score = match self.targets.value.filter(|target| target.is_array()).map(json::canonical) {
            // An array may be the value itself, so its items need not be readable by themselves.
            Some(whole) if Some(&whole) == found.as_ref() => 1.0,
            Some(_) => self.targets.best("JSON", equal).unwrap_or(0.0),
            None => self.targets.best("JSON", equal)?,
        };
        Ok((answer.filter(|_| found.is_some()), score))
    }
}

const LETTER: &str = "letter, such as `B` or `(B)`; for an index from 0, use `choice:a=0`";
const NEEDS_MATH: &str = "plain number: use the `math` judge";
const NEEDS_SIGN: &str = "number with a clear sign: write a negative one as `-4`, and not as `(4)` or `4-`";

/// The letter of the option whose index is `target`, or else `target` as it is.
fn lettered(target: &str, index_of_a: Option<usize>) -> &str {
    let place = index_of_a.and_then(|first| target.parse::<usize>().ok()?.checked_sub(first));
    place.and_then(|place| "ABCDEFGHIJKLMNOPQRSTUVWXYZ".get(place..=place)).unwrap_or(target)
}

/// Whether a target is written as spreadsheets may show a negative number: `(4)`, `($1,250.00)` or `4-`.
fn is_accountants_negative(target: &str) -> bool {
    let bracketed = target.trim_start_matches('$').strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let number = bracketed.or_else(|| target.strip_suffix('-'));
    number.is_some_and(|number| Number::whole(number.trim_start_matches('$')).is_some())
}

/// The score against a target that could be read.
fn point(right: bool) -> Option<f64> {
    Some(f64::from(right))
}

fn fold(text: &str, ignore_case: bool) -> Cow<'_, str> {
    // Upper case has one sigma, and spells `ß` as `SS`; lower case keeps both distinctions.
    if ignore_case { Cow::Owned(text.to_uppercase()) } else { Cow::Borrowed(text) }
}

/// The canonical spelling of JSON text, read as imports are so that long integers keep every digit.
fn canonical_text(text: &str) -> Option<Vec<u8>> {
    let mut non_finite = 0;
    let value = json::parse_logged(text.as_bytes(), &mut non_finite).ok()?;
    (non_finite == 0).then(|| json::canonical(&value))
}

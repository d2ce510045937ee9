//! Finds the number or the formula after a mark, such as "the answer is".

use super::formula::{Formulas, has_number};
use super::sentence::{is_bold, most_prominent, with_alternative};
use super::unmarked::unmarked;
use super::words::{is_short, spelled};
use crate::pure::answer::found::{AnswerRule, Found};
use crate::pure::answer::marks::{MAX_ANSWER_BYTES, Mark};
use crate::pure::answer::text::{after, first_line, first_sentence, head, range_in, strip_word, unwrapped};

/// Words that may stand between a mark and its number.
const APPROXIMATELY: &[&str] =
    &["approximately", "about", "exactly", "roughly", "therefore", "indeed", "simply", "just", "equal to"];

/// The answer after `mark` in `reply`. With `words`, an answer such as "even" counts too.
pub(super) fn marked<'t>(reply: &'t str, mark: &Mark<'t>, words: bool) -> Option<Found<'t>> {
    let found = |text, weak| Some(Found { text, rule: mark.rule, weak, decimal_comma: mark.decimal_comma });
    match mark.rule {
        AnswerRule::Boxed => {
            // `\boxed{\text{She makes \$18 a day.}}`
            let inner = Some(unwrapped(mark.body)).filter(|it| mark.body.starts_with("\\text") && !it.contains('{'));
            let in_sentence =
                inner.filter(|it| it.split(' ').nth(3).is_some()).and_then(|it| most_prominent(it, false));
            return found(in_sentence.filter(|_| !words).unwrap_or(mark.body), !words && !has_number(mark.body));
        }
        AnswerRule::Tag | AnswerRule::Hashes => return found(unmarked(mark.body, words)?.text, false),
        _ => {}
    }
    let sentence = statement(mark.body);
    let Some(first) = Formulas::of(sentence).find(|it| words || has_number(it)) else {
        let text = unwrapped(sentence);
        let number = spelled(text).filter(|number| after(text, number).split_whitespace().nth(1).is_none());
        let is_direct = number.is_some_and(|number| text.starts_with(number));
        return found(number.or(Some(text).filter(|it| words && is_short(it)))?, !is_direct);
    };
    let lead = sentence[..range_in(sentence, first).start].trim_start();
    let lead = strip_word(lead, APPROXIMATELY).unwrap_or(lead);
    // In "9 eggs * $2 = $18" the first number only starts a calculation.
    let following = after(sentence, first);
    let mut next_words = following.split([',', '(']).next().unwrap_or_default().split_whitespace().take(3);
    let calculates = following.contains('=')
        && next_words.any(|it| matches!(it, "*" | "x" | "×" | "+" | "-" | "/" | "÷"))
        && strip_word(following.trim_start(), &["because", "since", "as", "from"]).is_none();
    let direct = !calculates && !lead.replace("\\displaystyle", "").contains(char::is_alphabetic);
    // After a label, a sentence or a calculation may be only the first step: "Answer: 16 eggs are laid. Of these…"
    let words_after = after(sentence, first).split([',', '(']).next().unwrap_or_default().split_whitespace().count();
    let may_be_a_step = mark.rule == AnswerRule::Label && (words_after > 3 || first.contains('='));
    if direct && !may_be_a_step {
        return found(with_alternative(sentence, first), false);
    }
    let answer = if direct { first } else { most_prominent(sentence, words)? };
    let rest = head(after(reply, sentence), MAX_ANSWER_BYTES);
    let ends_paragraph = first_line(rest).len() < 4 && rest.lines().nth(1).is_none_or(|line| line.trim().is_empty());
    let explained =
        strip_word(rest.trim_start_matches(|c: char| !c.is_alphanumeric()), &["explanation", "reasoning", "here"]);
    let is_label = mark.rule == AnswerRule::Label;
    let concludes = is_label && ((ends_paragraph && range_in(reply, sentence).start > 24) || explained.is_some());
    (concludes || is_bold(sentence, answer) || !has_number(rest)).then(|| found(answer, !direct && !is_label))?
}

/// The sentence that `text` starts with, or the displayed formula, which may have several lines.
fn statement(text: &str) -> &str {
    let display = [("\\[", "\\]"), ("$$", "$$")].into_iter().find_map(|(open, close)| {
        text.strip_prefix(open)?.find(close).map(|end| &text[..open.len() + end + close.len()])
    });
    display.unwrap_or_else(|| first_sentence(text))
}

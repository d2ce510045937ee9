//! Small steps over text that the readers share.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

/// The bit by which the two cases of an ASCII letter differ. One byte compared without it rules out most words.
const CASE_BIT: u8 = 0x20;

/// A searcher for any of `patterns` that prefers the earlier pattern where two start at one place.
#[expect(clippy::expect_used, reason = "the patterns are a few constants, and the tests use every searcher")]
pub(super) fn searcher<'p>(patterns: impl IntoIterator<Item = &'p str>) -> AhoCorasick {
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(patterns).expect("a small set of patterns")
}

/// Where `part`, which must be a slice of `text`, lies in it.
pub(super) fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
    start..start + part.len()
}

/// What follows `part`, which must be a slice of `text`.
pub(super) fn after<'t>(text: &'t str, part: &str) -> &'t str {
    &text[range_in(text, part).end..]
}

/// At most the first `max_bytes` of `text`.
pub(super) fn head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// At most the last `max_bytes` of `text`.
pub(super) fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

pub(super) fn first_line(text: &str) -> &str {
    &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())]
}

pub(super) fn last_line(text: &str) -> &str {
    &text[memchr::memrchr(b'\n', text.as_bytes()).map_or(0, |at| at + 1)..]
}

/// Whether `c` is a letter of a script that puts spaces between words.
pub(super) fn is_spaced_letter(c: char) -> bool {
    c.is_alphabetic() && c < '\u{0E00}'
}

/// What follows the first of `words` that `text` starts with, as a whole word and in any ASCII case.
pub(super) fn strip_word<'t>(text: &'t str, words: &[&str]) -> Option<&'t str> {
    let first = text.bytes().next().map(|byte| byte | CASE_BIT);
    words.iter().filter(|word| word.bytes().next().map(|byte| byte | CASE_BIT) == first).find_map(|word| {
        let (start, rest) = text.split_at_checked(word.len())?;
        let whole = || !(word.ends_with(is_spaced_letter) && rest.starts_with(is_spaced_letter));
        (start.eq_ignore_ascii_case(word) && whole()).then_some(rest)
    })
}

/// What precedes the first of `words` that `text` ends with, as a whole word and in any ASCII case.
pub(super) fn strip_last_word<'t>(text: &'t str, words: &[&str]) -> Option<&'t str> {
    let last = text.bytes().next_back().map(|byte| byte | CASE_BIT);
    words.iter().filter(|word| word.bytes().next_back().map(|byte| byte | CASE_BIT) == last).find_map(|word| {
        let (rest, end) = text.split_at_checked(text.len().checked_sub(word.len())?)?;
        let whole = || !(word.starts_with(is_spaced_letter) && rest.ends_with(is_spaced_letter));
        (end.eq_ignore_ascii_case(word) && whole()).then_some(rest)
    })
}

/// `text` up to the end of its first sentence or line. The point of `J. Smith` or `St. Louis` ends none.
pub(super) fn first_sentence(text: &str) -> &str {
    let line = first_line(text);
    let ends = |&(at, stop): &(usize, &str)| {
        let word = tail(&line[..at], 8).rsplit(' ').next().unwrap_or_default();
        let abbreviated = matches!(word, "Mr" | "Mrs" | "Ms" | "Dr" | "St" | "Rs" | "vs" | "approx")
            || (word.len() == 1 && word.starts_with(char::is_uppercase) && at < 3);
        stop == "。" || (line[at + 1..].trim_start_matches('*').starts_with(' ') && !abbreviated)
    };
    &line[..line.match_indices(['.', '。']).find(ends).map_or(line.len(), |(at, _)| at)]
}

/// The text inside the braces that `text` starts with. If they never close, the rest of the line.
pub(super) fn braced(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('{')?;
    let (mut depth, mut escaped) = (1, false);
    let close = inner.bytes().position(|byte| {
        if !std::mem::replace(&mut escaped, false) {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            escaped = byte == b'\\';
        }
        depth == 0
    });
    Some(close.map_or_else(|| first_line(inner), |close| &inner[..close]))
}

/// `text` without the white space, emphasis, maths delimiters and LaTeX fonts around it, and without a full stop.
pub(super) fn unwrapped(mut text: &str) -> &str {
    const PAIRS: [(&str, &str); 7] =
        [("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"), ("`", "`"), ("\"", "\""), ("“", "”"), ("__", "__")];
    // Each round removes one layer. The bound keeps absurd nesting from taking quadratic time.
    for _ in 0..8 {
        text = text.trim_matches(|c: char| c.is_whitespace() || c == '*');
        let paired = PAIRS.iter().find_map(|(open, close)| {
            text.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.trim_matches('$').contains(close))
        });
        let font = || {
            let rest = ["\\text", "\\textbf", "\\mathrm"]
                .iter()
                .find_map(|it| text.strip_prefix(it).filter(|it| it.starts_with('{')))?;
            braced(rest).filter(|inner| inner.len() + 2 == rest.len())
        };
        match paired.or_else(font).or_else(|| text.strip_suffix(['.', '。']).filter(|it| !it.ends_with('.'))) {
            Some(inner) => text = inner,
            None => break,
        }
    }
    text
}

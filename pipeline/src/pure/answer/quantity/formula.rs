//! Tells mathematics from prose: finds the formulas in "So the area is 2\sqrt{3} cm^2, or about 3.46."

use crate::pure::answer::text::{braced, head, is_spaced_letter, strip_word};
use crate::pure::math::{is_notation, is_short_word, is_suffix};

/// What a piece of text is.
#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Maths,
    /// White space or a delimiter such as `$`. It neither starts nor ends a formula.
    Gap,
    /// A comma, "and" or "or". It is part of a formula only if more mathematics follows.
    Joint,
    Prose,
}

/// The formulas of a text, in order. Each is a number, an expression or a list of them, with nothing cut off.
pub(super) struct Formulas<'t> {
    text: &'t str,
    at: usize,
    /// Open brackets, inside which commas do not end a formula.
    depth: usize,
    /// Inside `\(…\)` or `$…$`, where letters are variables.
    delimited: bool,
}

impl<'t> Formulas<'t> {
    pub(super) fn of(text: &'t str) -> Self {
        Self { text, at: 0, depth: 0, delimited: false }
    }

    /// The piece at the current place, and its length. `open` is the formula so far.
    fn piece(&mut self, open: &str) -> Option<(Piece, usize)> {
        let (before, rest) = self.text.split_at(self.at);
        let c = rest.chars().next()?;
        let next = &rest[c.len_utf8()..];
        let piece = match c {
            '0'..='9' => return Some((Piece::Maths, rest.bytes().take_while(u8::is_ascii_digit).count())),
            '\\' => return Some(self.command(next)),
            _ if is_spaced_letter(c) && !('Α'..='ω').contains(&c) && c != 'º' => return Some(self.word(open)),
            '$' => {
                let length = if next.starts_with('$') { 2 } else { 1 };
                self.delimited = !self.delimited && (length == 2 || opens_maths(next));
                return Some((Piece::Gap, length));
            }
            // GSM8K's `<<3*4=12>>`, and tags.
            '<' if next.starts_with('<') => {
                return Some((Piece::Prose, head(rest, 80).find(">>").map_or(2, |end| end + 2)));
            }
            '<' if !self.delimited
                && let Some(length) = tag(rest) =>
            {
                return Some((Piece::Prose, length));
            }
            '*' if next.starts_with('*') => {
                let is_power = before.ends_with(|c: char| c.is_alphanumeric() || c == ')')
                    && !open.is_empty()
                    && next[1..].starts_with(|c: char| c.is_ascii_digit() || c == '(');
                return Some((if is_power { Piece::Maths } else { Piece::Gap }, 2));
            }
            '-' | '=' if next.starts_with('>') => return Some((Piece::Prose, 2)),
            '\n' if self.delimited => Piece::Gap,
            '\n' => Piece::Prose,
            _ if c.is_whitespace() => Piece::Gap,
            '.' if next.starts_with(|c: char| c.is_ascii_digit())
                && !before.ends_with(|c: char| c == '.' || c.is_alphabetic()) =>
            {
                Piece::Maths
            }
            ',' | ';' if self.depth > 0 => Piece::Maths,
            ',' if !open.is_empty() && next.starts_with(|c: char| c.is_ascii_digit() || c == '\\') => Piece::Maths,
            ',' | '、' | '或' | '和' => Piece::Joint,
            ':' if !open.is_empty()
                && (next.starts_with(|c: char| c.is_ascii_digit()) || before.ends_with(' ') || self.delimited) =>
            {
                Piece::Maths
            }
            // The aside in "18 (9 × 2)" is not a factor.
            '(' if !self.delimited
                && self.depth == 0
                && before.ends_with(' ')
                && open.ends_with(|c: char| c.is_ascii_digit() || c == '%') =>
            {
                return Some((Piece::Prose, 0));
            }
            '(' | '[' | '{' => {
                self.depth += 1;
                Piece::Maths
            }
            ')' | ']' | '}' if self.depth == 0 => Piece::Prose,
            ')' | ']' | '}' => {
                self.depth -= 1;
                Piece::Maths
            }
            // A bullet or a dash, not a sign.
            '-' | '–' | '*' | '+' if open.is_empty() && !self.delimited && (c == '*' || next.starts_with(' ')) => {
                Piece::Prose
            }
            '|' if !self.delimited && next.chars().next().is_none_or(char::is_whitespace) && before.ends_with(' ') => {
                Piece::Prose
            }
            '万' | '萬' | '亿' | '億' | '!' | '%' | '％' | '°' | 'º' if !open.is_empty() => Piece::Maths,
            '．' | '／' if next.starts_with(char::is_numeric) => Piece::Maths,
            '€' | '£' | '¥' | '₹' | '~' | '&' => Piece::Gap,
            _ if c.is_numeric() || ('Α'..='ω').contains(&c) || "+-*/^_=<>|−–－×·⋅÷⁄±√∛∞≤≥≠≈∈∪∅⁻⌊⌋⌈⌉".contains(c) => {
                Piece::Maths
            }
            _ => Piece::Prose,
        };
        Some((piece, c.len_utf8()))
    }

    /// The LaTeX command whose backslash is followed by `rest`.
    fn command(&mut self, rest: &str) -> (Piece, usize) {
        let name = &rest[..rest.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let argument =
            || braced(head(&rest[name.len()..], 200)).map_or(0, |inner| inner.len() + 2).min(rest.len() - name.len());
        let (piece, length) = match (name, rest.chars().next()) {
            ("", Some(c @ ('(' | '[' | ')' | ']'))) => {
                self.delimited = matches!(c, '(' | '[');
                (Piece::Gap, 1)
            }
            ("", Some('{' | '}' | '%')) => (Piece::Maths, 1),
            ("", Some('\\')) if self.depth == 0 => (Piece::Prose, 1),
            ("", Some(',' | ';' | '!' | ':' | '$' | '\\')) => (Piece::Gap, 1),
            ("", _) | ("quad" | "qquad" | "displaystyle", _) => (Piece::Gap, name.len()),
            ("Rightarrow" | "implies" | "rightarrow" | "therefore" | "Longrightarrow", _) => (Piece::Prose, name.len()),
            ("begin" | "end", _) if head(rest, name.len() + argument()).contains("matrix") => {
                self.delimited |= name == "begin";
                self.depth = if name == "begin" { self.depth + 1 } else { self.depth.saturating_sub(1) };
                (Piece::Maths, name.len() + argument())
            }
            ("begin" | "end", _) => (Piece::Prose, name.len() + argument()),
            ("text" | "mbox" | "mathrm" | "textbf", _) => (Piece::Maths, name.len() + argument()),
            _ => (Piece::Maths, name.len()),
        };
        (piece, 1 + rest.floor_char_boundary(length))
    }

    /// The run of letters at the current place.
    fn word(&self, open: &str) -> (Piece, usize) {
        let (before, rest) = self.text.split_at(self.at);
        if !open.is_empty() && strip_word(rest, &["a.m", "p.m"]).is_some() {
            return (Piece::Maths, 3);
        }
        let (word, following) = rest.split_at(rest.find(|c| !is_spaced_letter(c)).unwrap_or(rest.len()));
        if matches!(word, "and" | "or" | "oder" | "ou" | "или") {
            return (Piece::Joint, word.len());
        }
        let spaced = following.trim_start_matches(' ');
        let operates = following.starts_with(['^', '_', '=', '+', '('])
            || ["= ", "+ ", "- ", "< ", "> ", "≤", "≥", "/ ", "* "].iter().any(|it| spaced.starts_with(it));
        let is_operand =
            open.ends_with(['+', '-', '=', '*', '^', '(', '{', '_']) || (open.ends_with('/') && word.len() == 1);
        let attached = !open.is_empty() && !before.ends_with([' ', '-', '/', '$', '*']);
        let next_word = following.strip_prefix([' ', '-', '&']).unwrap_or_default();
        let next_word = &next_word[..next_word.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let starts_words = (following.starts_with('&') || next_word.len() > 1)
            && open.ends_with(|c: char| c.is_ascii_digit())
            && !is_notation(next_word)
            && !matches!(next_word, "or" | "and");
        let is_maths = match word.len() {
            _ if is_notation(word)
                && (following.starts_with(['(', '{'])
                    || word.len() == 2
                    || !spaced.starts_with(char::is_alphabetic)
                    || !open.is_empty()) =>
            {
                true
            }
            _ if !open.is_empty() && is_suffix(word) => true,
            _ if !word.is_ascii() => false,
            // A function that is not known, and the sign of "negative 5".
            _ if following.strip_prefix('(').is_some_and(|it| !it.starts_with("s)")) => true,
            _ if word == "negative" => spaced.starts_with(|c: char| c.is_ascii_digit()),
            _ if self.delimited => true,
            1 if following.starts_with(['\'', '’']) || before.ends_with(['\'', '’']) => false,
            // A letter that starts the words after a number: "18 T-shirts", "18 y se va".
            1 if starts_words && !attached && !is_operand => false,
            1 => {
                operates
                    || is_operand
                    || attached
                    || !(matches!(word, "a" | "A" | "I") && spaced.starts_with(char::is_alphanumeric))
            }
            2 | 3 if matches!(word, "is" | "are" | "of" | "to" | "be" | "so" | "in") => false,
            // A unit, as in `72Mb`.
            2 | 3
                if attached && !operates && word.contains(char::is_uppercase) && word.contains(char::is_lowercase) =>
            {
                false
            }
            2 | 3 => {
                attached
                    || (is_operand && !before.ends_with('-') && !spaced.starts_with(char::is_alphabetic))
                    || (operates && !is_short_word(word))
            }
            _ => false,
        };
        if is_maths {
            return (Piece::Maths, word.len());
        }
        // The digits of `cm^2`, `cm²` and `COVID-19` belong to the word.
        let joined = following
            .strip_prefix(['^', '-', '/', '_'])
            .filter(|_| word != "is")
            .map(|it| it.strip_prefix('{').unwrap_or(it));
        let digits = joined
            .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
            .map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
        (Piece::Prose, rest.len() - digits.unwrap_or(following).trim_start_matches(['²', '³']).len())
    }
}

impl<'t> Iterator for Formulas<'t> {
    type Item = &'t str;

    fn next(&mut self) -> Option<&'t str> {
        while self.at < self.text.len() {
            let (mut start, mut end, mut joints) = (self.at, self.at, Vec::new());
            self.depth = 0;
            while let Some((piece, length)) = self.piece(&self.text[start..end]) {
                let at = self.at;
                self.at += length;
                match piece {
                    Piece::Maths if start == end => (start, end) = (at, self.at),
                    Piece::Maths => end = self.at,
                    Piece::Joint if start < end => joints.push((end, at)),
                    Piece::Gap | Piece::Joint => {}
                    Piece::Prose => break,
                }
            }
            // In "by 2020, 15 people came" the comma ends a clause, and does not make a list. So can "and".
            let following = self.text[end..].trim_start_matches(' ');
            if let [(first_end, joint), ..] = joints[..]
                && joints.iter().filter(|(_, at)| *at < end).count() == 1
                && let Some(rest) = strip_word(&self.text[joint..], &[",", "and"])
                && following.starts_with(is_spaced_letter)
                && strip_word(following, &["are", "respectively", "only"]).is_none()
            {
                (end, self.at) = (first_end, self.text.len() - rest.len());
            }
            let formula = tidy(&self.text[start..end]);
            // What follows the prose in "28 days / 7 days" is only the end of a calculation.
            let formula = match formula.rsplit_once('=') {
                Some((working, result)) if working.starts_with(['/', '×', '÷', '^']) => tidy(result),
                _ => formula,
            };
            if has_value(formula) {
                return Some(formula);
            }
        }
        None
    }
}

/// Whether the `$` before `rest` opens mathematics, as opposed to being the sign in "$5 for 2 and $7 for 3".
fn opens_maths(rest: &str) -> bool {
    let Some((inner, following)) = head(rest, 400).split_once('$') else { return false };
    let is_price = inner.starts_with(|c: char| c.is_ascii_digit() || c == '<')
        && following.starts_with(|c: char| c.is_ascii_digit() || c == '<');
    // `ABCD` names a figure.
    let is_word = |word: &str| {
        word.len() > 3 && word.bytes().all(|it| it.is_ascii_alphabetic()) && word.contains(char::is_lowercase)
    };
    !is_price && !inner.contains('\n') && !inner.split(' ').any(is_word)
}

/// The length of the tag, such as `</answer>`, that `text` starts with.
fn tag(text: &str) -> Option<usize> {
    let name = text[1..].trim_start_matches(['/', '|']);
    let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '|'));
    (rest.starts_with('>') && text.len() - rest.len() > 1).then(|| text.len() - rest.len() + 1)
}

/// A formula without what the prose around it left on its ends, as in "total = 18", "10-year" and "(about".
fn tidy(formula: &str) -> &str {
    let mut formula = formula
        .trim_start_matches(['=', '≈', '_', ' ', '$'])
        .trim_end_matches(['-', '–', '/', '*', '_', '(', '[', ' ', ',', ';']);
    let count = |text: &str, brackets: [char; 2]| text.matches(brackets).count();
    if formula.starts_with(['(', '[']) && count(formula, ['(', '[']) > count(formula, [')', ']']) {
        formula = &formula[1..];
    }
    formula.trim()
}

/// Whether a formula has a number, a constant or an operation in it. A lone letter is more often a label.
fn has_value(formula: &str) -> bool {
    formula.contains(|c: char| c.is_numeric() || matches!(c, '\\' | 'π' | '∞' | '∅'))
        || is_notation(formula)
        || (formula.contains(['+', '-', '/', '^', '(', '=']) && formula.matches(char::is_alphabetic).nth(1).is_some())
}

pub(super) fn has_number(text: &str) -> bool {
    text.contains(|c: char| c.is_numeric() || c == 'π') || text.contains("\\pi")
}

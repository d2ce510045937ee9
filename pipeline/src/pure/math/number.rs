//! Plain decimals and fractions of any length, compared digit by digit so that nothing is rounded.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Signed;

/// Arithmetic, which only fractions and tolerances need, stops at this many digits and this power of ten.
const MAX_DIGITS: usize = 400;

/// How far from the target an answer may be. Either bound suffices.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tolerance {
    pub(crate) absolute: f64,
    /// A share of the target's size.
    pub(crate) relative: f64,
}

impl Tolerance {
    /// The bounds that are set, as a judge's spec gives them.
    pub(crate) fn options(&self) -> String {
        let set = [("tolerance", self.absolute), ("relative", self.relative)].into_iter().filter(|(_, it)| *it > 0.0);
        set.map(|(key, bound)| format!("{key}={}", ryu_js::Buffer::new().format(bound))).collect::<Vec<_>>().join(",")
    }

    pub(super) fn is_exact(&self) -> bool {
        self.absolute == 0.0 && self.relative == 0.0
    }

    /// Whether `value` is close enough to `target`.
    pub(super) fn accepts(&self, value: &BigRational, target: &BigRational) -> bool {
        value == target || (!self.is_exact() && self.around(target).is_some_and(|by| (value - target).abs() <= by))
    }

    /// The distance allowed from `target`. A bound counts as the decimal that was typed, not as the nearest double.
    fn around(&self, target: &BigRational) -> Option<BigRational> {
        let typed = |bound| Number::last(ryu_js::Buffer::new().format(bound))?.rational();
        Some(typed(self.absolute)?.max(typed(self.relative)? * target.abs()))
    }
}

/// A number within a text.
#[derive(Debug)]
pub(crate) struct Number<'t> {
    text: &'t str,
    negative: bool,
    numerator: Decimal<'t>,
    denominator: Option<Decimal<'t>>,
}

impl<'t> Number<'t> {
    /// The last number in `text`. `None` if there is none, or if it has no value, as with `1/0`.
    pub(crate) fn last(text: &'t str) -> Option<Self> {
        let bytes = text.as_bytes();
        let end = bytes.iter().rposition(u8::is_ascii_digit)? + 1;
        // Only a reading from the left tells `1,234` from `12,34`, so go back to where no number can reach across.
        let joins = |byte: &u8| matches!(byte, b'0'..=b'9' | b',' | b'.' | b'/' | b'e' | b'E' | b'+' | b'-');
        let at = bytes[..end].iter().rposition(|byte| !joins(byte)).map_or(0, |before| before + 1);
        let mut scanner = Scanner { text, at };
        loop {
            let number = scanner.number();
            if scanner.at >= end {
                return number.filter(Self::has_value);
            }
        }
    }

    /// The number that `text` is, if it holds nothing else but a currency sign.
    pub(crate) fn whole(text: &'t str) -> Option<Self> {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Self { text, negative: false, numerator: Decimal::new(text, Some(0)), denominator: None });
        }
        let text = text.trim_start_matches(['$', '€', '£', '¥']);
        if text.starts_with(char::is_alphabetic) {
            return None;
        }
        Self::last(text).filter(|number| number.text.len() == text.len())
    }

    /// The number as the text spells it.
    pub(crate) fn text(&self) -> &'t str {
        self.text
    }

    pub(crate) fn matches(&self, target: &Self, tolerance: &Tolerance) -> bool {
        let plain = self.denominator.is_none() && target.denominator.is_none();
        let same_sign = self.negative == target.negative || self.numerator.is_zero();
        if plain && same_sign && self.numerator == target.numerator {
            return true;
        }
        // Arithmetic drops digits past its limit, which is harmless only within a tolerance.
        if tolerance.is_exact() && (plain || self.decimals().chain(target.decimals()).any(Decimal::is_long)) {
            return false;
        }
        let values = self.rational().zip(target.rational());
        values.is_some_and(|(value, target)| tolerance.accepts(&value, &target))
    }

    fn decimals(&self) -> impl Iterator<Item = &Decimal<'t>> {
        std::iter::once(&self.numerator).chain(&self.denominator)
    }

    fn has_value(&self) -> bool {
        self.decimals().all(|decimal| decimal.power.is_some())
            && !self.denominator.as_ref().is_some_and(Decimal::is_zero)
    }

    fn rational(&self) -> Option<BigRational> {
        let mut value = self.numerator.rational()?;
        if let Some(denominator) = &self.denominator {
            value /= denominator.rational()?;
        }
        Some(if self.negative { -value } else { value })
    }
}

/// The value 0.`digits` times ten to the `power`.
#[derive(Debug)]
struct Decimal<'t> {
    /// From the first digit that is not zero to the last, with any commas and point between them.
    digits: &'t str,
    /// `None` if the exponent is too long to hold.
    power: Option<i64>,
}

impl<'t> Decimal<'t> {
    fn new(mantissa: &'t str, exponent: Option<i32>) -> Self {
        let count = |text: &str| text.bytes().filter(u8::is_ascii_digit).count() as i64;
        let from_first = mantissa.trim_start_matches(['0', ',', '.']);
        let fraction = mantissa.bytes().rev().position(|byte| byte == b'.').unwrap_or(0) as i64;
        let digits = from_first.trim_end_matches(['0', ',', '.']);
        let power = exponent.map(|exponent| i64::from(exponent) + count(from_first) - fraction);
        Self { digits, power: if digits.is_empty() { Some(0) } else { power } }
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits.bytes().filter(u8::is_ascii_digit)
    }

    fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    fn is_long(&self) -> bool {
        self.digits().nth(MAX_DIGITS).is_some()
    }

    fn rational(&self) -> Option<BigRational> {
        let power = self.power.filter(|power| power.unsigned_abs() <= MAX_DIGITS as u64)?;
        let digits = self.digits().take(MAX_DIGITS);
        let (whole, power) = digits.fold((BigInt::ZERO, power), |(sum, power), it| (sum * 10 + (it - b'0'), power - 1));
        Some(BigRational::from_integer(whole) * BigRational::from_integer(10.into()).pow(power as i32))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.power == other.power && self.digits().eq(other.digits())
    }
}

/// Reads numbers from left to right. It moves over ASCII only, so `at` is always on a character boundary.
struct Scanner<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Scanner<'t> {
    /// The number that starts here. If none does, moves on by a byte.
    fn number(&mut self) -> Option<Number<'t>> {
        let before = &self.text[..self.at];
        // In `1.2.3`, `No.5` and `so...5`, the point does not start a decimal.
        let stray_point = self.follows(b".", 0) && before.ends_with(|c| is_word(c) || c == '.' || c == ')');
        let Some(numerator) = (!stray_point).then(|| self.decimal()).flatten() else {
            self.at += 1;
            return None;
        };
        let denominator = (self.follows(b"/", 0) && self.digits_at(1) > 0).then(|| {
            self.at += 1;
            self.decimal()
        });
        let sign = sign_at_end(before);
        let text = &self.text[sign.unwrap_or(before.len())..self.at];
        Some(Number { text, negative: sign.is_some(), numerator, denominator: denominator.flatten() })
    }

    fn decimal(&mut self) -> Option<Decimal<'t>> {
        let (start, leading) = (self.at, self.digits_at(0));
        self.at += leading;
        while (1..=3).contains(&leading) && self.follows(b",", 0) && self.digits_at(1) == 3 {
            self.at += 4;
        }
        if self.follows(b".", 0) && self.digits_at(1) > 0 {
            self.at += 1 + self.digits_at(1);
        }
        let mantissa = &self.text[start..self.at];
        (!mantissa.is_empty()).then(|| Decimal::new(mantissa, self.exponent()))
    }

    fn exponent(&mut self) -> Option<i32> {
        let (start, marks) = (self.at, 1 + usize::from(self.follows(b"+-", 1)));
        if !self.follows(b"eE", 0) || self.digits_at(marks) == 0 {
            return Some(0);
        }
        self.at += marks + self.digits_at(marks);
        self.text[start + 1..self.at].parse().ok()
    }

    fn follows(&self, any_of: &[u8], ahead: usize) -> bool {
        self.text.as_bytes().get(self.at + ahead).is_some_and(|byte| any_of.contains(byte))
    }

    fn digits_at(&self, ahead: usize) -> usize {
        let rest = self.text.as_bytes().get(self.at + ahead..).unwrap_or_default();
        rest.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }
}

/// Where the minus sign is, if `before` ends in one. A currency mark may stand between it and the digits.
fn sign_at_end(before: &str) -> Option<usize> {
    let unmarked = before.strip_suffix("\\$").or_else(|| before.strip_suffix(['$', '€', '£', '¥'])).unwrap_or(before);
    let rest = unmarked.strip_suffix(['-', '\u{2212}'])?;
    (!rest.ends_with(|c| is_word(c) || c == ')')).then_some(rest.len())
}

/// Whether a hyphen after `c` joins or subtracts. Chinese and Japanese put no space before a sign.
fn is_word(c: char) -> bool {
    c == '_' || (c.is_alphanumeric() && !('\u{2E80}'..='\u{9FFF}').contains(&c))
}

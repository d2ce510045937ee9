//! The value of a number in Chinese or Japanese characters, such as 三百六十五.

use crate::pure::answer::text::strip_word;

const DIGITS: [&str; 10] = ["零〇", "一", "二两兩", "三", "四", "五", "六", "七", "八", "九"];

/// From the largest down.
const SCALES: [(&str, u64); 5] = [("亿億", 100_000_000), ("万萬", 10_000), ("千", 1000), ("百", 100), ("十", 10)];

/// What joins the parts of a decimal or a fraction.
pub(super) const JOINTS: [char; 5] = ['点', '分', '之', 'の', '又'];

pub(super) const MINUS: &[&str] = &["负", "負", "零下", "マイナス"];

const MAX_NUMERAL_BYTES: usize = 120;

/// The values that `numeral` can have, in digits. There are two for 二百五, which is 250 in Chinese and 205 in Japanese.
///
/// There is none for `3万`, which is read like `3 million`.
pub(super) fn in_digits(numeral: &str) -> Vec<String> {
    if numeral.len() > MAX_NUMERAL_BYTES || numeral.trim_end_matches(['万', '萬', '亿', '億']).is_ascii() {
        return Vec::new();
    }
    let (sign, numeral) = strip_word(numeral, MINUS).map_or(("", numeral), |rest| ("-", rest));
    let values = match (numeral.split_once("分之").or(numeral.split_once("分の")), numeral.split_once('点')) {
        (Some(("百", percent)), _) => Vec::from_iter(decimal(percent).map(|percent| format!("{percent}%"))),
        (Some((under, over)), _) => Vec::from_iter(integer(over).zip(integer(under)).map(|(a, b)| format!("{a}/{b}"))),
        (_, Some(_)) => Vec::from_iter(decimal(numeral)),
        _ if numeral.ends_with('半') => {
            Vec::from_iter(numeral.split(|c| !is_numeral(c)).next().and_then(integer).map(|whole| format!("{whole}.5")))
        }
        _ => shortened(numeral).into_iter().chain(integer(numeral)).map(|value| value.to_string()).collect(),
    };
    values.into_iter().map(|value| format!("{sign}{value}")).collect()
}

/// Whether `c` is a digit or a scale.
pub(super) fn is_numeral(c: char) -> bool {
    digit(c).is_some() || scale(c).is_some()
}

fn decimal(numeral: &str) -> Option<String> {
    let Some((whole, fraction)) = numeral.split_once('点') else { return integer(numeral).map(|it| it.to_string()) };
    Some(format!("{}.{}", integer(whole)?, digits(fraction)?))
}

/// The value if the last scale is left unsaid, as 千 is in 两万五 (25,000).
fn shortened(numeral: &str) -> Option<u64> {
    let mut last = numeral.chars().rev();
    let (digit, scale) = (digit(last.next()?)?, scale(last.next()?).filter(|scale| *scale > 10)?);
    integer(numeral)?.checked_add(u64::from(digit) * (scale / 10 - 1))
}

fn integer(numeral: &str) -> Option<u64> {
    let split = |(signs, scale): &(&str, u64)| Some((numeral.split_once(|c| signs.contains(c))?, *scale));
    let Some(((count, rest), scale)) = SCALES.iter().find_map(split) else {
        // Digits side by side spell a year, as 二〇二四 does. But 三四 means "three or four".
        return digits(numeral).filter(|digits| digits.len() != 2 || numeral.is_ascii())?.parse().ok();
    };
    let count = if count.is_empty() && scale <= 1000 { 1 } else { integer(count)? };
    let rest = if rest.is_empty() { 0 } else { integer(rest.trim_start_matches(['零', '〇']))? };
    count.checked_mul(scale)?.checked_add(rest).filter(|_| rest < scale)
}

fn digits(numeral: &str) -> Option<String> {
    numeral.chars().map(|c| char::from_digit(digit(c)?, 10)).collect()
}

fn digit(c: char) -> Option<u32> {
    c.to_digit(10).or_else(|| (0..).zip(DIGITS).find(|(_, signs)| signs.contains(c)).map(|(value, _)| value))
}

fn scale(c: char) -> Option<u64> {
    SCALES.iter().find(|(signs, _)| signs.contains(c)).map(|(_, scale)| *scale)
}

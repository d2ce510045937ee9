//! Finds an answer that is a number in Chinese or Japanese characters.

use super::formula::has_number;
use super::han_value::{JOINTS, MINUS, in_digits, is_numeral};
use crate::pure::answer::found::{AnswerRule, Found};
use crate::pure::answer::marks::Mark;
use crate::pure::answer::text::{after, first_sentence, range_in, strip_last_word, strip_word, tail, unwrapped};

/// How much of the end of a reply is searched.
const MAX_ENDING_BYTES: usize = 600;

/// Measure words. They show that one character is a number, which the 三 of 三角形 (triangle) is not.
#[rustfmt::skip]
const COUNTERS: &[&str] = &[
    "个", "個", "只", "本", "人", "名", "位", "元", "块", "美元", "円", "岁", "歲", "歳", "年", "天", "日", "周", "小时", "時間",
    "分钟", "秒", "米", "千米", "公里", "厘米", "克", "千克", "公斤", "升", "倍", "次", "回", "件", "条", "张", "辆", "支", "颗",
    "瓶", "杯", "盒", "页", "度", "枚", "匹", "冊", "台", "つ",
];

/// Words that start the sentence which concludes a reply.
const CONCLUSIONS: &[&str] = &["所以", "因此", "故", "综上", "したがって", "よって"];

/// Signs that a numeral is in a sentence, and not in a term such as 一元二次方程 (quadratic equation).
const VERBS: [char; 12] = ['是', '为', '有', '共', '剩', '要', '了', '于', '得', '约', 'は', 'で'];

/// A numeral with more characters after it than this is seldom what its sentence is about.
const MAX_FOLLOWING_CHARS: usize = 10;

/// The numeral that `mark` gives. With `words`, an answer may be a term such as 二次函数, which is then left whole.
pub(super) fn marked<'t>(mark: &Mark<'t>, words: bool) -> Option<Found<'t>> {
    let statement = Some(unwrapped(first_sentence(mark.body))).filter(|it| !it.is_ascii())?;
    let statement = strip_word(statement, &["大约", "约", "約"]).unwrap_or(statement);
    let clause = statement.split(['，', '、', '（', '(']).next()?;
    let direct = closing_numeral(clause, words).filter(|numeral| range_in(clause, numeral).start == 0);
    let text = direct.or_else(|| closing_numeral(statement, words))?;
    Some(Found { weak: direct.is_none(), ..Found::new(text, mark.rule) })
}

/// The numeral that a reply ends on, before any closing remark. If the reply has digits too, it must come after them,
/// in a sentence that concludes it.
pub(super) fn unmarked(text: &str, words: bool) -> Option<Found<'_>> {
    let ending = Some(tail(text, MAX_ENDING_BYTES)).filter(|ending| !ending.is_ascii())?;
    let sentences = ending.rsplit(['。', '！', '\n']).map(unwrapped).take_while(|sentence| !has_number(sentence));
    let mut numerals = sentences.filter_map(|sentence| Some((sentence, closing_numeral(sentence, words)?)));
    let has_digits = has_number(text);
    let (_, numeral) = numerals.find(|(sentence, _)| strip_word(sentence, CONCLUSIONS).is_some() || !has_digits)?;
    Some(Found::new(numeral, if numeral == unwrapped(text) { AnswerRule::Whole } else { AnswerRule::Last }))
}

/// The numeral near the end of a sentence that has no other kind of number, and does not hedge.
fn closing_numeral(sentence: &str, words: bool) -> Option<&str> {
    let last = numerals(sentence, words).last()?;
    let (before, following) = (&sentence[..range_in(sentence, last).start], after(sentence, last));
    let is_clear = !has_number(before) && !has_number(following) && !before.contains("可能");
    (is_clear && following.chars().count() <= MAX_FOLLOWING_CHARS).then_some(last)
}

/// The numerals in `sentence` that state a number, and are not part of a word, an ordinal or a hedge.
fn numerals(sentence: &str, words: bool) -> impl Iterator<Item = &str> {
    let is_part = |c: char| JOINTS.contains(&c) || is_numeral(c);
    let runs = sentence.split(move |c| !is_part(c)).map(|run| run.trim_matches(JOINTS));
    runs.filter(|run| !run.is_ascii()).filter_map(move |run| {
        // The 千 of 千米 (kilometre) belongs to the unit.
        let is_kilo = after(sentence, run).starts_with(['米', '克', '瓦', '卡']);
        let run = run.strip_suffix('千').filter(|_| is_kilo).unwrap_or(run);
        let (before, following) = (&sentence[..range_in(sentence, run).start], after(sentence, run));
        let before = strip_last_word(before, MINUS).unwrap_or(before);
        // 两个半 is two and a half.
        let following = strip_word(following, COUNTERS).and_then(|rest| rest.strip_prefix('半')).unwrap_or(following);
        let signed = &sentence[before.len()..sentence.len() - following.len()];
        (is_stated(before, run, following, words) && !in_digits(signed).is_empty()).then_some(signed)
    })
}

fn is_stated(before: &str, numeral: &str, following: &str, words: bool) -> bool {
    let counted = strip_word(following, COUNTERS);
    let is_vague = counted.unwrap_or(following).starts_with(['几', '多', '余', '半', '或', '到', '至']);
    // 七到八 is a range, and 分到八 (gets eight) is not.
    let ends_range = before.strip_suffix('到').is_some_and(|it| it.ends_with(is_numeral));
    if is_vague
        || ends_range
        || before.ends_with(['第', '这', '那', '每', '另', '同', '前', '后', '或', '至', '.', ','])
    {
        return false;
    }
    // Without a measure word, the 三 of 星期三 (Wednesday) and the 一 of 唯一 (only) must not count.
    let is_led = !before.ends_with(char::is_alphabetic) || before.ends_with(VERBS);
    let may_be_in_term = words && !before.contains(VERBS);
    let ends = |rest: &str| !rest.starts_with(char::is_alphabetic) || rest.starts_with("です");
    let is_long = numeral.chars().nth(1).is_some();
    let stands_alone = counted.is_some() || (is_long && ends(following) && !before.ends_with("根号"));
    if !is_led && (!stands_alone || may_be_in_term) {
        return false;
    }
    // 一个 is mostly just "a", and 千万 "by all means".
    let is_article = numeral == "一" && strip_last_word(before, &["剩", "剩下", "只有"]).is_none();
    let leads_words = (is_long && numeral != "千万") || (counted.is_some() && !is_article);
    ends(following) || counted.is_some_and(ends) || (leads_words && !may_be_in_term)
}

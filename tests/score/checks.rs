//! Every run says what makes its number doubtful, and stays quiet when nothing does.

use serde_json::{Value, json};

use super::{ferry, pairs, pick, text};
use crate::support::Host;

/// The checks that scoring `rows` with these flags raises.
fn checks(rows: Vec<Value>, flags: &str) -> Vec<Value> {
    let host = Host::new();
    host.write_rows("rows.jsonl", rows);
    host.run(&format!("score rows.jsonl {flags} --json")).ok().row()["checks"].as_array().unwrap().clone()
}

/// The only check that scoring `rows` raises.
#[track_caller]
fn only(rows: Vec<Value>, flags: &str) -> Value {
    let [check] = <[Value; 1]>::try_from(checks(rows, flags)).unwrap();
    check
}

/// `odd` copies of a row, followed by plain right answers up to `total`.
fn among(odd: usize, row: Value, total: usize) -> Vec<Value> {
    (0..total).map(|index| if index < odd { row.clone() } else { json!({"output": "1", "target": "1"}) }).collect()
}

#[test]
fn the_bundled_example_raises_none() {
    let runs = ferry().run("score careful.jsonl terse.jsonl --judge numeric --strict --json").ok().rows();
    assert_eq!([&runs[0]["checks"], &runs[1]["checks"]], [&json!([]); 2]);
}

#[test]
fn several_answers_give_the_mean_under_the_other_choice() {
    let revised = "The answer is (A). Wait, the tide turns. The answer is (B).";
    let rows = || pairs(&[(revised, "B"), (revised, "B"), (revised, "C"), ("The answer is (D).", "D")]);
    let by_last = only(rows(), "--judge choice");
    assert_eq!(pick(&by_last, "code cells meanIf"), json!(["ambiguous-answer", 2, 0.25]));
    assert!(text(&by_last["message"]).contains("--answer first"), "{by_last}");
    let by_first = only(rows(), "--judge choice --answer first");
    assert_eq!(pick(&by_first, "code cells meanIf"), json!(["ambiguous-answer", 2, 0.75]));
    assert!(text(&by_first["message"]).contains("--answer last"), "{by_first}");

    assert!(checks(pairs(&[(revised, "C"), (revised, "D")]), "--judge choice").is_empty(), "wrong either way");
}

#[test]
fn the_other_mean_averages_reps_within_a_case() {
    let row = |id, output| json!({"id": id, "output": output, "target": "2"});
    let revised = "Answer: 1\nNo. Answer: 2";
    let rows = vec![row("a", revised), row("a", "2"), row("b", revised), row("b", revised)];
    assert_eq!(only(rows, "--judge numeric")["meanIf"], 0.25);
}

#[test]
fn only_a_large_share_without_an_answer_is_doubtful() {
    let silent = json!({"output": "I cannot say.", "target": "1"});
    assert!(checks(among(1, silent.clone(), 20), "--judge numeric").is_empty());
    let check = only(among(6, silent, 20), "--judge numeric");
    assert_eq!(pick(&check, "code cells"), json!(["no-answer", 6]));
    assert!(text(&check["message"]).contains(r#"case 0 ends with "I cannot say.""#), "{check}");
}

#[test]
fn outputs_that_were_cut_short_count_unless_they_had_answered() {
    for cut in [
        json!({"output": "<think>Perhaps it is 1, but wait", "target": "1"}),
        json!({"output": "First, 3 boats", "target": "1", "finish_reason": "length"}),
        json!({"output": "First, 3 boats", "target": "1", "stop_reason": "max_tokens"}),
    ] {
        assert_eq!(pick(&only(among(5, cut, 10), "--judge numeric"), "code cells"), json!(["cut-short", 5]));
    }
    let ran_on = json!({"output": "The answer is 1. And so", "target": "1", "finish_reason": "length"});
    assert!(checks(among(10, ran_on, 10), "--judge numeric").is_empty());
}

#[test]
fn recorded_scores_are_a_second_opinion() {
    let disputed = json!({"output": "It is 1.", "target": "1", "score": "C"});
    let check = only(among(4, disputed.clone(), 10), "--judge exact");
    assert_eq!(pick(&check, "code cells"), json!(["recorded-score-differs", 4]));
    assert!(checks(among(4, disputed.clone(), 10), "--judge numeric").is_empty());

    let mut mostly_agreed = vec![json!({"output": "1", "target": "1", "score": 1}); 20];
    mostly_agreed.push(disputed);
    assert!(checks(mostly_agreed, "--judge exact").is_empty());
    let rated = json!({"output": "2", "target": "1", "score": 4});
    assert!(checks(among(10, rated, 10), "--judge exact").is_empty(), "a rating is on another scale");
}

#[test]
fn exact_says_when_it_compared_prose_or_two_spellings_of_a_number() {
    let unfinished = json!({"output": "Sort the words by their first letters. ".repeat(8), "target": "ash elm"});
    for flags in ["--judge exact", "--task bbh"] {
        assert_eq!(pick(&only(among(3, unfinished.clone(), 10), flags), "code cells"), json!(["no-answer", 3]));
    }
    assert!(checks(among(3, unfinished, 10), "--judge contains").is_empty());

    let rows = || pairs(&[("7", "7.0"), ("1,000", "1000"), ("8", "9.0"), ("5", "5")]);
    assert_eq!(pick(&only(rows(), "--judge exact"), "code cells"), json!(["same-number", 2]));
    assert!(checks(rows(), "--judge numeric").is_empty());
}

#[test]
fn lists_that_were_judged_as_one_text_name_their_flag() {
    let listed = json!({"output": "Oslo", "target": "['Oslo', 'Christiania']"});
    let check = only(among(2, listed.clone(), 4), "--judge exact");
    assert_eq!(pick(&check, "code cells"), json!(["target-is-list", 2]));
    assert!(text(&check["message"]).contains("--parse"), "{check}");
    assert!(checks(among(2, listed, 4), "--judge exact --parse target").is_empty());

    let sampled = json!({"output": ["1", "2"], "target": "1"});
    let check = only(among(4, sampled.clone(), 4), "--judge exact --on-error zero");
    assert_eq!(pick(&check, "code cells"), json!(["output-is-list", 4]));
    assert!(text(&check["message"]).contains("--explode"), "{check}");
    assert!(checks(among(4, sampled, 4), "--judge exact --explode").is_empty());

    assert!(checks(pairs(&[("['a', 'c']", "['a', 'b']"), ("3", "[1, 2]")]), "--judge exact").is_empty());
}

#[test]
fn a_strict_run_with_a_check_has_the_same_result_and_no_receipt() {
    let host = Host::new();
    host.write_rows("rows.jsonl", pairs(&[("no idea", "1"), ("1", "1")]));
    let lenient = host.run("score rows.jsonl --judge numeric --json").ok().says("no-answer").row();
    let strict = host.run("score rows --judge numeric --strict --json").exits(1).says("no receipt").row();
    assert!(lenient["receipt"].is_string() && strict["receipt"].is_null());
    assert_eq!(pick(&strict, "resultDigest checks"), pick(&lenient, "resultDigest checks"));

    host.run("show rows").ok().says("no-answer").says("--extract");
    assert_eq!(host.run("show rows --json").ok().row()["checks"], strict["checks"]);
    host.run(&format!("verify --deep {}", text(&lenient["receipt"]))).ok();
    host.run("export rows --format bundle -o rows.zip").exits(2).says("raised `no-answer`");
}

#[test]
fn the_readme_shows_what_a_check_prints() {
    let host = Host::new();
    host.write("harbours.csv", include_str!("../../examples/ferry/harbours.csv"));
    let warned = host.run("score harbours.csv --judge exact").ok().says("0.0000").stderr;
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let warning = warned.lines().find(|line| line.starts_with("warning")).unwrap();
    assert!(words(include_str!("../../README.md")).contains(&words(warning)), "{warning}");
    host.run("score harbours.csv --judge exact --parse target --strict").ok().says("0.7500");
}

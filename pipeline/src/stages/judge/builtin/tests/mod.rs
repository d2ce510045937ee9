mod first_version;
mod reading;
mod revisions;

use serde_json::{Value, json};

use super::{Builtin, Subject};
use crate::model::verdict::Verdict;
use crate::stages::judge::extract::Extractor;
use crate::stages::judge::reading::{Reader, Reading};

fn builtin(spec: &str) -> Builtin {
    Builtin::parse(spec).unwrap().unwrap()
}

/// The verdict with these options, and with `pattern` applied to both the output and the target.
fn judge(spec: &str, subject: &Subject<'_>, reading: &Reading, pattern: Option<&str>) -> Verdict {
    let (builtin, extract) = (builtin(spec), pattern.map(|pattern| Extractor::new(pattern).unwrap()));
    let reader = Reader { defaults: builtin.defaults(), reading, extract: extract.as_ref() };
    builtin.judge(subject, &reader, extract.as_ref())
}

fn verdict(spec: &str, output: impl Into<Value>, target: impl Into<Value>) -> Verdict {
    let subject = Subject { output: &output.into(), target: Some(&target.into()), fields: None };
    judge(spec, &subject, &Reading::default(), None)
}

#[track_caller]
fn check(spec: &str, right: &[(&str, &str)], wrong: &[(&str, &str)]) {
    for (pairs, score) in [(right, 1.0), (wrong, 0.0)] {
        for &(output, target) in pairs {
            let verdict = verdict(spec, output, target);
            assert_eq!((verdict.score, verdict.no_answer), (Some(score), false), "{spec}: {output} / {target}");
        }
    }
}

#[test]
fn a_tolerance_includes_its_bound() {
    check("numeric:tolerance=0.01", &[("1.01", "1"), ("0.33", "1/3"), ("-0.005", "0.005")], &[("1.0101", "1")]);
    check("numeric:tolerance=0.3", &[("1.3", "1")], &[("-1", "1")]);
    check("numeric:relative=1e-3", &[("-1001", "-1000")], &[("1002", "1000"), ("1e-9", "0")]);
}

#[test]
fn text_is_not_normalised_unless_asked() {
    check("exact", &[(" C++\n", "C++"), ("] )", "] )")], &[("C++", "C"), (") ]", "] )"), ("paris", "Paris")]);
    check("exact:ignore-case", &[("paris", "Paris"), ("STRASSE", "Straße")], &[("Paris.", "Paris")]);
    check("contains", &[("It is Paris.", "Paris")], &[("It is paris.", "Paris"), ("Par", "Paris")]);
    check("contains:ignore-case", &[("It is ÉVRY.", "évry")], &[]);
    assert_eq!(verdict("exact", "42", 42), Verdict::scored(1.0));
    assert_eq!(verdict("exact", 42.0, json!(["x", "42"])), Verdict::scored(1.0));
}

#[test]
fn an_output_is_never_a_template_or_a_path() {
    for spec in ["exact", "contains", "numeric", "f1", "json"] {
        for output in ["{{ 6*7 }}", "file://notes.txt"] {
            assert_eq!(verdict(spec, output, "42").score, Some(0.0), "{spec}: {output}");
        }
    }
}

#[test]
fn f1_counts_shared_words() {
    let f1 = |output: &str, target: Value| verdict("f1", output, target).score.unwrap();
    assert_eq!(f1("The cat sat.", json!("the cat")), 0.8);
    assert_eq!(f1("no no no", json!("no")), 0.5);
    assert_eq!(f1("red fox", json!(["dog", "Fox, red"])), 1.0);
    assert_eq!(f1("東京都", json!("東京")), 0.8);
    assert_eq!(f1("3.14", json!("14.3")), 0.0);
}

#[test]
fn json_compares_values() {
    let wrong = [("[1,2]", "[2,1]"), ("\"1\"", "1"), ("9007199254740993", "9007199254740992"), ("1", "[1]")];
    check("json", &[(r#"{"b": 1.0, "a": [true]}"#, r#"{"a":[true],"b":1}"#)], &wrong);
    assert_eq!(verdict("json", json!({"a": 1}), json!([{"a": 2}, {"a": 1}])).score, Some(1.0));
    assert_eq!(verdict("json", r#"["x", "y"]"#, json!(["x", "y"])).score, Some(1.0));
    assert_eq!(verdict("json", r#"["x"]"#, json!(["x", "y"])).score, Some(0.0));
    assert_eq!(verdict("json", "NaN", "null"), Verdict::no_answer());
}

#[test]
fn a_pattern_needs_no_target() {
    assert!(!builtin("regex:^a,b:c$").needs_target());
    assert_eq!(verdict("regex:^a,b:c$", "x\r\na,b:c\r\ny", Value::Null), Verdict::scored(1.0));
    assert_eq!(verdict("regex:^a$", "ab", Value::Null), Verdict::scored(0.0));
}

#[test]
fn what_cannot_be_read_is_an_error_even_without_an_answer() {
    let error = |spec, output: Value, target: Value| verdict(spec, output, target).error.unwrap();
    assert_eq!(error("exact", json!(""), Value::Null), "the case has no target");
    assert_eq!(error("numeric", json!("no idea"), json!("many")), "the target \"many\" holds no number");
    assert_eq!(error("contains", json!("x"), json!(" ")), "the target \" \" holds no text");
    assert_eq!(error("exact", json!("x"), json!([])), "the target [] holds no text");
    assert_eq!(error("json", json!("{}"), json!("{")), "the target \"{\" holds no JSON");
    assert_eq!(error("exact", json!("1.5"), json!(1.5)), "the target is a number, not text: use the `numeric` judge");
    assert!(error("choice", json!("A"), json!(0)).contains("holds no letter"));
    assert!(error("exact", json!({"text": "x"}), json!("x")).contains("import the text in it as the output"));
}

#[test]
fn extraction_comes_first_on_both_sides() {
    let judge = |output: &str, target: &str| {
        let subject = Subject { output: &output.into(), target: Some(&target.into()), fields: None };
        judge("exact", &subject, &Reading::default(), Some("^A: *(.*)$"))
    };
    assert_eq!(judge("A: 7 \nbye", "so\nA: 7"), Verdict { answer: Some("7".into()), ..Verdict::scored(1.0) });
    assert_eq!(judge("7", "A: 7"), Verdict::no_answer());
    assert_eq!(judge("7", "7").error.unwrap(), "`^A: *(.*)$` finds nothing in the target \"7\"");
    assert_eq!(judge(&format!("A: {}", "é".repeat(999)), "A: 7").answer.unwrap().chars().count(), 201);
}

#[test]
fn a_recorded_score_is_never_guessed() {
    let judge = |fields: Value| {
        judge(
            "field:s.v",
            &Subject { output: &Value::Null, target: None, fields: Some(&fields) },
            &Reading::default(),
            None,
        )
    };
    let scores = [(json!(0.25), 0.25), (json!(true), 1.0), (json!("FALSE"), 0.0), (json!(" 1e-1"), 0.1)];
    for (value, score) in scores.into_iter().chain([(json!("C"), 1.0), (json!("I"), 0.0), (json!("P"), 0.5)]) {
        assert_eq!(judge(json!({"s": {"v": value}})), Verdict::scored(score));
    }
    assert_eq!(judge(json!({"s": {"v": "N"}})), Verdict::no_answer());
    for value in [json!(null), json!("NaN"), json!("inf"), json!(""), json!("good"), json!("0,5"), json!([1])] {
        assert_eq!(judge(json!({"s": {"v": value}})).score, None, "{value}");
    }
    assert_eq!(judge(json!({"s": {"w": 1}})).error.unwrap(), "no field `s.v`; `s` has the fields: w");
}

#[test]
fn a_spec_has_one_spelling() {
    let specs = [
        ("Exact", "exact"),
        ("contains: ignore-case", "contains:ignore-case"),
        ("numeric:tolerance=0", "numeric"),
        ("numeric:relative=1E-7, tolerance=.010", "numeric:tolerance=0.01,relative=1e-7"),
        ("numeric@1:tolerance=1", "numeric:tolerance=1"),
        ("regex: a@b", "regex: a@b"),
        ("field:a.b", "field:a.b"),
    ];
    for (typed, normal) in specs {
        assert_eq!((builtin(typed).spec(), builtin(normal).spec()), (normal.to_owned(), normal.to_owned()));
    }
    assert_eq!((builtin("regex:a").name(), builtin("field:a").name()), ("regex", "field:a"));
    assert!(builtin("field:a").reads_fields() && !builtin("json").reads_fields());
    for other in ["cmd:./judge", "exact.toml", ""] {
        assert!(Builtin::parse(other).unwrap().is_none());
    }
    for bad in [
        "exact:x",
        "f1:x",
        "regex",
        "regex:(",
        "field:",
        "numeric:tolerance=-1",
        "numeric:tolerance=0,5",
        "choice@3",
        "math@3",
        "f1@",
    ] {
        assert!(Builtin::parse(bad).is_err(), "{bad}");
    }
}

#[test]
fn squad_gives_an_exact_match_and_an_f1() {
    let scores = |output: &str, target| {
        let verdict = verdict("squad", output, target);
        (verdict.score.unwrap(), verdict.dimensions.get("f1").copied(), verdict.no_answer)
    };
    assert_eq!(scores("The red fox.", json!(["dog", "red fox"])), (1.0, Some(1.0), false));
    assert_eq!(scores("fox dog", json!({"text": ["red fox"], "answer_start": [7]})), (0.0, Some(0.5), false));
    assert_eq!(scores("", json!([])), (1.0, Some(1.0), false));
    assert_eq!(scores("fox", json!([])), (0.0, Some(0.0), false));
    assert_eq!(scores("", json!("fox")), (0.0, None, true));
    assert_eq!(scores("<think>Is there none?", json!([])), (0.0, None, true));
}

#[test]
fn a_missing_translation_still_counts_its_reference() {
    let blank = verdict("bleu", " ", "one two three");
    assert_eq!((blank.no_answer, &blank.counts["bleu"].values[..2]), (true, &[0.0, 3.0][..]));
    for spec in ["bleu", "chrf"] {
        assert_eq!(verdict(spec, "one two", json!(["three", "one two"])).score, Some(1.0));
        assert_eq!(verdict(spec, "one", json!([])).error.unwrap(), "the target [] holds no text");
    }
}

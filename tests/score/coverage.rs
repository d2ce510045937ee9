//! What is counted, and what is never a zero.

use serde_json::json;

use super::pick;
use crate::support::Host;

/// Three right, and three that failed to generate.
fn half_failed() -> Host {
    let host = Host::new();
    let row = |id| match id {
        0..3 => json!({ "id": id, "target": "1", "output": "1" }),
        3 => json!({ "id": id, "target": "1", "output": "1", "error": "rate limited" }),
        4 => json!({ "id": id, "target": "1", "error": { "message": "overloaded" } }),
        _ => json!({ "id": id, "target": "1", "output": null }),
    };
    host.write_rows("b.jsonl", (0..6).map(row));
    host
}

#[test]
fn errors_stay_beside_the_mean_and_forfeit_the_receipt() {
    let host = half_failed();
    let run = host.run("score b.jsonl --judge exact --json").exits(1).says("rate limited").row();
    assert_eq!(pick(&run, "cells scored errors missing mean receipt"), json!([6, 3, 3, 0, 1.0, null]));
    host.run("score b --judge exact").exits(1).says("3/6").says("has no receipt");
    host.run("ls").ok().says("3/6");
}

#[test]
fn errors_are_zeros_only_on_request_and_that_is_another_evaluator() {
    let host = half_failed();
    let strict = host.run("score b.jsonl --judge exact --json").exits(1).row();
    let lenient = host.run("score b --judge exact --on-error zero --json").ok().row();
    assert_eq!(pick(&lenient, "scored errors mean"), json!([6, 3, 0.5]));
    assert_ne!(strict["evaluatorDigest"], lenient["evaluatorDigest"]);
    host.run("verify --deep b").ok();
}

#[test]
fn a_missing_cell_is_never_a_zero() {
    let host = Host::new();
    host.write_rows("cases.jsonl", ["a", "b", "c"].map(|id| json!({ "id": id, "answer": "1" })));
    host.write_rows("rows.jsonl", ["a", "a", "c"].map(|id| json!({ "id": id, "output": "1" })));
    let run = host.run("score rows.jsonl --cases cases.jsonl --judge exact --on-error zero --json").exits(1).row();
    assert_eq!(pick(&run, "cells scored missing mean receipt"), json!([6, 3, 3, 1.0, null]));
    host.write_rows("uneven.jsonl", ["a", "a", "c"].map(|id| json!({ "id": id, "target": "1", "output": "1" })));
    host.run("score uneven.jsonl --judge exact").exits(1).says("every case needs as many reps");
}

#[test]
fn an_output_without_a_case_is_refused() {
    let host = Host::new();
    host.write_rows("cases.jsonl", ["b", "d"].map(|id| json!({ "id": id, "target": "1" })));
    for stray in ["a", "c", "e"] {
        host.write_rows("rows.jsonl", ["b", "d", stray].map(|id| json!({ "id": id, "output": "1" })));
        host.run("score rows.jsonl --cases cases.jsonl --judge exact").exits(2).says(&format!("the id `{stray}`"));
    }
    assert_eq!(host.run("ls runs --json").ok().stdout, "");
}

#[test]
fn a_recorded_nan_imports_and_is_an_error_not_a_zero() {
    let host = Host::new();
    host.write(
        "rows.jsonl",
        "{\"id\":\"a\",\"output\":\"x\",\"score\":NaN}\n{\"id\":\"b\",\"output\":\"y\",\"score\":1}\n",
    );
    host.run("import rows.jsonl").ok().says("1 NaN");
    let run = host.run("score rows --judge field:score --json").exits(1).row();
    assert_eq!(pick(&run, "scored errors judgeErrors mean"), json!([1, 1, 1, 1.0]));
    assert_eq!(pick(&host.run("export rows").ok().rows()[0], "status score"), json!(["judge-error", null]));
    assert_eq!(host.run("export rows --format campaign").ok().row()["cells"][0]["errorStage"], "judge");
}

#[test]
fn reps_are_averaged_within_a_case_first() {
    let host = Host::new();
    let outputs = [("a", "1"), ("a", "1"), ("a", "1"), ("b", "1"), ("b", "0"), ("b", "0")];
    host.write_rows("rows.jsonl", outputs.map(|(id, output)| json!({ "id": id, "output": output, "target": "1" })));
    let run = host.run("score rows.jsonl --judge exact --pass-k 2,1 --json").ok().row();
    // The cases score 1 and 1/3. Taken as six independent cells, the standard error would be 0.21.
    let figures = [&run["mean"], &run["stderr"], &run["passAt"]["2"], &run["passAll"]["2"], &run["passAll"]["1"]];
    for (figure, expected) in figures.into_iter().zip([2.0 / 3.0, 1.0 / 3.0, 5.0 / 6.0, 0.5, 2.0 / 3.0]) {
        assert!((figure.as_f64().unwrap() - expected).abs() < 1e-12, "{run}");
    }
    host.run("score rows --judge exact --pass-k 4").exits(2).says("which is 3");
}

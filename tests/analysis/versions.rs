//! Runs that differ in the version of a built-in judge, and the checks and subsets that runs carry.

use std::process::Command;

use super::*;

#[test]
fn a_baseline_of_release_0_1_is_scored_again_and_stays_the_latest_run() {
    let host = Host::new();
    let root = env!("CARGO_MANIFEST_DIR");
    let store = format!("{root}/tests/fixtures/v1/store");
    assert!(Command::new("cp").arg("-R").arg(store).arg(host.path(".evalvault")).status().unwrap().success());
    let before = host.run("show careful --json").ok().row();
    host.run("export careful -o cells.jsonl").ok();
    host.run("score cells.jsonl --as branch --judge numeric").ok();

    let said = "careful was scored with numeric@1, so it was scored again with numeric@3";
    let compare = || host.run("compare careful branch --max-drop 0 --json").ok().says(said).row();
    let decision = compare();
    assert_eq!((&decision["baseline"], &decision["delta"]), (&json!("careful"), &json!(0.0)));
    assert_ne!(decision["baselineRun"], before["run"]);
    assert_eq!(decision, compare(), "it is scored again only once");
    assert_verifies(&host, &decision);
    for format in ["table", "markdown", "html", "csv"] {
        host.run(&format!("report careful branch --format {format}")).ok().says(said);
    }
    assert_eq!(columns(&host.run("report '*' --json").ok().rows(), &["rank"]), json!([[1], [2], [3]]));
    assert_eq!(host.run("show careful --json").ok().row()["run"], before["run"]);
}

#[test]
fn scoring_again_changes_the_mean_and_keeps_corrections() {
    let host = Host::new();
    let row = |case| json!({"id": case, "target": "C", "output": if case < 7 { "ANSWER: C" } else { "(B)" }});
    host.write_rows("rows.jsonl", (0..10).map(row));
    host.run("score rows.jsonl --as old --judge choice@1").ok();
    host.run("correct old 9 --score 1 --note 'both are right'").ok();
    host.run("score rows.jsonl --as new --judge choice").ok();
    let decision = host.run("compare old new --json").exits(1).says("its mean was 0.1000 and is 0.8000").row();
    assert_eq!((&decision["mean"], &decision["baselineCorrected"]), (&json!(0.7), &json!(1)));
    assert_verifies(&host, &decision);
    assert_eq!(host.run("compare old new --allow-different-judges --json").exits(1).row()["baselineMean"], 0.1);
}

#[test]
fn compare_and_every_form_of_report_print_the_checks() {
    let host = Host::new();
    host.write_rows("mute.jsonl", (0..40).map(|case| json!({"id": case, "target": "4", "output": "I cannot say."})));
    host.write_rows("fine.jsonl", (0..40).map(|case| json!({"id": case, "target": "4", "output": "4"})));
    host.run("score mute.jsonl fine.jsonl --judge numeric").ok();
    let decision = host.run("compare mute fine --json").ok().says("no-answer").says("--extract").row();
    assert_eq!((&decision["baselineChecks"][0]["code"], &decision["checks"]), (&json!("no-answer"), &json!([])));
    for format in ["table", "markdown", "html", "csv"] {
        let report = host.run(&format!("report '*' --format {format}")).ok().says("--extract");
        assert!(report.stdout.contains("no-answer"), "{report:?}");
    }
    assert_eq!(host.run("report '*' --json").ok().rows()[1]["checks"][0]["cells"], 40);
}

#[test]
fn compare_and_every_form_of_report_say_that_a_run_is_on_a_subset() {
    let host = Host::new();
    for name in ["step1/sums", "step2/sums"] {
        score_rows(&host, name, (0..20).map(|case| (case < 9, json!({}))));
    }
    let trial = host.run("score step2/sums --judge exact --limit 5 --json").ok().row()["run"].clone();
    let decision =
        host.run("compare step1/sums step2/sums --common --max-drop 0 --json").ok().says("on a subset").row();
    assert_eq!((&decision["subset"]["cases"], &decision["baselineSubset"]), (&json!(5), &Value::Null));
    host.run(&format!("show {}", decision["comparison"])).ok().says("on a subset");
    for format in ["table", "markdown", "csv"] {
        host.run(&format!("report step1/sums {trial} --format {format}")).ok().says("step2/sums is on a subset");
    }
    host.run(&format!("report step1/sums {trial} --format html")).ok().says("step2&#x2f;sums is on a subset");
    assert!(host.run(&format!("report step1/sums {trial} --format csv")).ok().stdout.contains("\"true\""));

    let by_name = host.run("report '*' --json").ok().says("taken on the cases that the others have").rows();
    assert_eq!(columns(&by_name, &["cells"]), json!([[20], [20]]));
    host.run("compare 'step1/*' 'step2/*' --max-drop 0").ok();
}

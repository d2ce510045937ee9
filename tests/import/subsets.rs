//! `--limit` and `--common`: runs on only some of the cases.

use serde_json::{Value, json};

use super::{cells, column};
use crate::support::Host;

fn host_with_rows(count: u32) -> Host {
    let host = Host::new();
    let row =
        |n: u32| json!({"id": n / 2, "input": format!("Q{}", n / 2), "target": "1", "output": (n % 3).to_string()});
    host.write_rows("out.jsonl", (0..2 * count).map(row));
    host
}

fn ids(host: &Host, flags: &str) -> Vec<Value> {
    let mut ids = column(&cells(host, &format!("out.jsonl --judge exact {flags}")), "/id").as_array().unwrap().clone();
    ids.dedup();
    ids
}

#[test]
fn a_sample_is_seeded_keeps_all_reps_and_grows_by_adding_cases() {
    let host = host_with_rows(40);
    let (five, ten) = (ids(&host, "--limit 5"), ids(&host, "--limit 10"));
    assert_eq!((five.len(), ten.len()), (5, 10));
    assert!(five.iter().all(|id| ten.contains(id)));
    assert_eq!(five, ids(&host, "--limit 5"));
    assert_ne!(five, ids(&host, "--limit 5 --seed 7"));
    assert_eq!(cells(&host, "out --judge exact --limit 5").len(), 10);

    let score = |flags: &str| host.run(&format!("score out --judge exact --json {flags}")).ok().row();
    let (all, whole) = (score("--limit 40"), score(""));
    assert_eq!(
        (&all["resultDigest"], &all["subset"], &whole["cases"]),
        (&whole["resultDigest"], &Value::Null, &json!(40))
    );
    host.run("score out --judge exact --limit 0").exits(2);
}

#[test]
fn a_run_on_a_subset_says_so_wherever_it_is_shown() {
    let host = host_with_rows(40);
    for name in ["out", "other"] {
        let scored = host.run(&format!("score out.jsonl --as {name} --judge exact --limit 30 --seed 3")).ok();
        assert!(scored.says("30 of 40 cases, sampled with seed 3").stdout.contains("60/60 (subset)"));
    }
    for command in [
        "show out",
        "show out --failed",
        "ls",
        "ls runs",
        "report out",
        "report out --format markdown",
        "report out --format html",
        "verify --deep out",
        "export out",
        "diff out other",
        "compare out other",
    ] {
        let ran = host.run(command);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("30 of 40 cases") || said.contains("(subset)"), "{command}: {said}");
    }
    host.run("verify --deep out").ok();
    let subset = json!({"cases": 30, "of": 40, "withoutOutput": 0, "withoutCase": 0, "seed": 3});
    assert_eq!(host.run("show out --json").row()["subset"], subset);
}

#[test]
fn run_generates_only_for_the_sample_that_score_would_take() {
    let host = host_with_rows(20);
    host.write_rows("cases.jsonl", (0..20).map(|id| json!({"id": id, "target": "1"})));
    host.write("prompt.txt", "Say 1.");
    host.write("runner.sh", r#"while read -r line; do echo "{\"id\": $((id += 1)), \"output\": \"1\"}"; done"#);
    let ran =
        host.run("run prompt.txt --cases cases.jsonl --runner 'cmd:sh runner.sh' --judge exact --limit 4 -j 1 --json");
    let run = ran.ok().says("4 of 20 cases").row();
    assert_eq!((&run["generated"], &run["subset"]["of"]), (&json!(4), &json!(20)));
    assert_eq!(column(&host.run("export prompt").rows(), "/id"), json!(ids(&host, "--limit 4")));
    host.run("score prompt --judge contains").ok().says("4 of 20 cases");
}

#[test]
fn common_scores_the_ids_on_both_sides_and_counts_the_others() {
    let host = Host::new();
    host.write("cases.csv", "id,question,answer\na,A?,1\nb,B?,2\nc,C?,3\nd,D?,4\n");
    host.write("ids.csv", "id,output\n0,x\nb,2\nd,5\nz,x\n");
    host.write("inputs.csv", "question,output\nZ?,x\nD?,5\nB?,2\nY?,x\n");
    host.run("score ids.csv --cases cases.csv --judge exact").exits(2).says("--common");
    host.run("score ids.csv --cases cases.csv --judge exact --limit 1").exits(2).says("--common");
    for file in ["ids.csv", "inputs.csv"] {
        let ran = host.run(&format!("score {file} --cases cases.csv --judge exact --common --json")).ok();
        let run = ran.says("2 of 4 cases; left out 2 cases with no output; left out 2 outputs with no case").row();
        assert_eq!(run["mean"], 0.5);
    }
    host.run("score ids --judge exact --common --limit 1").ok().says("1 of 4 cases, sampled");
    host.write("none.csv", "id,output\nz,x\n");
    host.run("score none.csv --cases cases.csv --judge exact --common").exits(2).says("no id in common");
}

#[test]
fn a_condition_can_leave_rows_out() {
    let host = host_with_rows(3);
    assert_eq!(ids(&host, "--where input!=Q1"), ["0", "2"]);
}

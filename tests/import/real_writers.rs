//! Files written by the programs that users have. The scripts in `writers/` run them, with no network.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{cells, column, mean};
use crate::support::{Host, Ran};

const WRITERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/writers");

fn rig(path: &str) -> PathBuf {
    PathBuf::from(env::var("RIGS").expect("RIGS is set by .ci/run")).join(path)
}

/// A command that runs in the host's folder, with a home of its own and no network.
fn offline(host: &Host, program: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-root-user"]).arg(rig(program)).current_dir(host.path(""));
    command.env("HOME", host.path("home")).env("HF_HOME", host.path("home")).env("HF_HUB_OFFLINE", "1");
    command
}

fn python(host: &Host, script: &str) -> Ran {
    Ran::from(offline(host, "evals/bin/python").arg(format!("{WRITERS}/{script}")).output().unwrap()).ok()
}

/// Asserts that everything in `folder` scores to the `resultDigest` of its file `expected`.
fn assert_same_results(host: &Host, folder: &str, expected: &str, flags: &str) {
    let result =
        |name: &str| host.run(&format!("score ./{folder}/{name} {flags} --json")).ok().row()["resultDigest"].take();
    let expected = result(expected);
    for entry in fs::read_dir(host.path(folder)).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert_eq!(result(&name), expected, "{name}");
    }
}

#[test]
#[ignore = "needs pandas, pyarrow, datasets and openpyxl"]
fn tables_give_the_same_result_however_they_are_saved() {
    let host = Host::new();
    python(&host, "tables.py");
    assert_same_results(&host, "same", "pandas.jsonl", "--judge exact");
    assert_same_results(&host, "nested", "rows.jsonl", "--judge field:ok --on-error zero");
    assert_same_results(&host, "indexed", "rows.csv", "--judge exact");
    assert_same_results(&host, "reps", "rows.csv", "--judge exact");
    host.run("import slice.parquet").ok().says("no id field");
    assert_eq!(cells(&host, "./same/partitioned --where 'part=p 1' --judge exact").len(), 20);
    let with_cases = mean(&host, "same/pandas.xlsx --cases same/saved --judge exact");
    assert_eq!(with_cases, mean(&host, "same/pandas.csv --judge exact"));
    let inputs = |arguments| column(&cells(&host, &format!("{arguments} --judge regex:x")), "/input");
    assert_eq!(inputs("reprs.csv --parse input"), inputs("nested/rows.jsonl"));

    let typed = json!({
        "date": "2024-02-01", "time": "13:05:09", "naive": "2024-02-01T13:05:09", "zoned": "2024-02-01T13:05:09Z",
        "price": "1.50", "single": 0.1, "pair": [1, 2], "counts": {"1": "a"}, "bytes": "/wA=", "nothing": null,
        "took": 1.5,
    });
    assert_eq!(cells(&host, "typed.parquet --judge regex:x")[0]["fields"], typed);
    assert_eq!(cells(&host, "typed.feather --judge regex:x")[0]["fields"], typed);
    let shown = "7|0.3|2.50|12.5%|007|$1,234.50|2024-02-01|01/02/2024|2024-02-01|13:05|TRUE|123456789012345|3/4|";
    assert_eq!(column(&cells(&host, "shown.xlsx --judge regex:x"), "/output"), Value::from_iter(shown.split('|')));

    for (file, cause) in [
        ("two-splits", "holds several splits: train, test"),
        ("locked.xlsx", "a workbook with a password"),
        ("formula.xlsx", "line 16: the formula in column 2 was never calculated"),
        ("brotli.parquet", "compressed with Brotli"),
    ] {
        host.run(&format!("import {file} --as refused")).exits(2).says(cause);
    }
    host.run("show refused").exits(2);
}

#[test]
#[ignore = "needs pandas and pyarrow"]
fn pandas_reads_an_exported_run_with_its_types() {
    let host = Host::new();
    let row =
        |n: u32| json!({"target": ["a", "b"], "output": if n < 3 { "b" } else { "c" }, "n": n, "odd": n % 2 == 1});
    host.write_rows("out.jsonl", (0..4).map(row));
    host.run("score out.jsonl --judge exact").ok();
    host.run("export out -o cells.parquet").ok();
    let script = "import pandas; cells = pandas.read_parquet('cells.parquet')
print(cells['score'].mean(), cells['fields.n'].sum(), cells['fields.odd'].dtype, list(cells['target'][0]))";
    let read = Ran::from(offline(&host, "evals/bin/python").args(["-c", script]).output().unwrap()).ok();
    assert_eq!(read.stdout, "0.75 6 bool ['a', 'b']\n");
}

#[test]
#[ignore = "needs lm-evaluation-harness"]
fn our_mean_is_the_accuracy_of_lm_eval() {
    let host = Host::new();
    let tasks = python(&host, "lm_eval_logs.py").rows();
    assert_eq!(tasks.len(), 3);
    for task in tasks {
        assert!((0.1..0.9).contains(&task["mean"].as_f64().unwrap()), "{task}");
        // For TriviaQA the harness ignores letter case and punctuation, as `squad` does.
        let judge = if task["log"].to_string().contains("triviaqa") { "squad" } else { "exact" };
        assert_eq!(mean(&host, &format!("{} --judge {judge}", task["log"])), task["mean"], "{task}");
    }
}

#[test]
#[ignore = "needs Inspect AI"]
fn our_mean_and_tokens_are_those_of_inspect() {
    let host = Host::new();
    let logs = python(&host, "inspect_logs.py").rows();
    assert_eq!(logs.len(), 2);
    for log in logs {
        for judge in ["choice", "field:score"] {
            // Inspect counts a prompt that does not fit as a wrong answer.
            let run = host.run(&format!("score {} --judge {judge} --on-error zero --json", log["log"])).ok().row();
            assert!((run["mean"].as_f64().unwrap() - log["mean"].as_f64().unwrap()).abs() < 1e-12, "{run} {log}");
            let count = |kind: &str| run["generation"]["tokens"][kind].as_u64().unwrap();
            assert_eq!(count("input") + count("output"), log["tokens"]);
            assert_ne!(run["errors"], 0);
        }
    }
}

#[test]
#[ignore = "needs promptfoo"]
fn our_mean_is_the_pass_rate_of_promptfoo() {
    let host = Host::new();
    let mut promptfoo = offline(&host, "node22/bin/node");
    promptfoo.arg(rig("promptfoo/node_modules/.bin/promptfoo")).env("PROMPTFOO_DISABLE_TELEMETRY", "1");
    promptfoo.args(["eval", "--no-cache", "--no-write", "--no-table", "--output", "run.json", "run.jsonl"]);
    // 100 is its status when a test fails.
    Ran::from(promptfoo.arg("--config").arg(format!("{WRITERS}/promptfoo.yaml")).output().unwrap()).exits(100);
    let own: Value = serde_json::from_str(&host.read("run.json")).unwrap();
    let pass_rate = own["results"]["stats"]["successes"].as_f64().unwrap() / 5.0;
    for file in ["run.json", "run.jsonl"] {
        let scores = column(&cells(&host, &format!("{file} --judge field:score")), "/score");
        assert_eq!(scores, json!([1.0, 0.0, 1.0, 0.0, null]));
        assert_eq!(mean(&host, &format!("{file} --judge field:success --on-error zero")), pass_rate);
        assert_eq!(mean(&host, &format!("{file} --where vars.kind=plain --judge exact")), 2.0 / 3.0);
    }
}

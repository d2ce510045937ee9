//! `agree`, and `export --sample`.

use super::*;

#[test]
fn two_judges_are_held_against_each_other_on_the_cells_that_both_scored() {
    let host = Host::new();
    let scores =
        [(1, json!(1)), (1, json!(1)), (1, json!(0)), (0, json!(0)), (0, json!(0)), (0, json!(0)), (1, json!(null))];
    let row = |(id, (judge, human))| json!({"id": id, "output": format!("answer {id}"), "judge": judge, "human": human, "stars": id});
    host.write_rows("rows.jsonl", scores.into_iter().enumerate().map(row));
    let run = |judge: &str| host.run(&format!("score rows.jsonl --judge field:{judge} --json")).row()["run"].clone();
    let [stars, judge, _] = ["stars", "judge", "human"].map(run);

    let found = host.run(&format!("agree {judge} rows --json")).ok().row();
    assert_eq!((&found["n"], &found["graded"]), (&json!(6), &json!(false)));
    assert_near(&found["agreement"], 5.0 / 6.0);
    assert_near(&found["kappa"], 2.0 / 3.0);
    assert_eq!(found["confusion"], json!({"levels": ["0", "1"], "counts": [[3, 0], [1, 2]]}));
    assert_eq!(
        columns(found["disagreements"].as_array().unwrap(), &["id", "first", "second"]),
        json!([["2", 1.0, 0.0]])
    );
    host.run(&format!("agree {judge} rows")).ok().says("0.6667 ±").says("answer 2");

    let graded = host.run(&format!("agree {stars} rows --limit 2 --json")).ok().says("across scales").row();
    assert_near(&graded["spearman"], -0.828079);
    assert_eq!(columns(graded["disagreements"].as_array().unwrap(), &["id"]), json!([["5"], ["4"]]));
    host.run("agree rows rows").exits(2).says("the same run");
    score_rows(&host, "other", [(true, json!({}))]);
    host.run("agree rows other").exits(2).says("no scored cell in common");
}

#[test]
fn a_score_on_the_edge_of_two_ranges_counts_in_the_upper_one() {
    let host = Host::new();
    host.write_rows("rows.jsonl", (0..=20).map(|n| json!({"output": "x", "a": n as f64 / 20.0, "b": n as f64 / 20.0})));
    let [a, b] =
        ["a", "b"].map(|it| host.run(&format!("score rows.jsonl --judge field:{it} --json")).row()["run"].take());
    let counts = host.run(&format!("agree {a} {b} --json")).ok().row()["confusion"]["counts"].take();
    assert_eq!([0, 1, 2, 3, 4].map(|range| counts[range][range].as_u64().unwrap()), [4, 4, 4, 4, 5]);
}

/// People pass half of the 1,000 outputs. The judge passes those and 200 more.
fn score_lenient(host: &Host) {
    score_rows(host, "run", (0..1000).map(|case| (case % 10 < 7, json!({"id": format!("-{case}x")}))));
}

#[test]
fn a_sheet_that_people_fill_in_corrects_a_lenient_judge() {
    let host = Host::new();
    score_lenient(&host);
    let sheet = host.run("export run --sample 200").ok().stdout;
    assert!(sheet.starts_with("\u{FEFF}\"id\",\"rep\",\"input\",\"target\",\"output\",\"score\",\"note\"\r\n\"'-"));
    assert!(
        sheet.starts_with(&host.run("export run --sample 50").ok().stdout),
        "a larger sample extends a smaller one"
    );
    assert_ne!(sheet, host.run("export run --sample 200 --seed 1").ok().stdout);
    assert_eq!(host.run("export run --sample 5000 --json").ok().rows().len(), 1000);

    let fill_in = |line: &str| match line.split_once("x\"") {
        Some((id, _)) => {
            line.replace(r#","","""#, if id.ends_with(['0', '1', '2', '3', '4']) { ",yes," } else { ",no," })
        }
        None => line.to_owned(),
    };
    host.write("sheet.csv", Vec::from_iter(sheet.lines().map(fill_in)).join("\n"));
    let found = host.run("agree run labels:sheet.csv --json").ok().row();
    let [low, mean, high] = ["low", "mean", "high"].map(|it| found["correctedMean"][it].as_f64().unwrap());
    assert!(found["mean"] == 0.7 && low < 0.5 && 0.5 < high && high - low < 0.13 && low < mean, "{found}");
    host.run("agree run labels:sheet.csv").ok().says("Corrected by the 200 labels");

    host.run("score run --judge labels:sheet.csv").exits(1);
    assert_eq!(
        host.run(&format!("agree {} run --json", found["run"])).ok().row()["correctedMean"],
        found["correctedMean"]
    );
}

#[test]
fn labels_of_only_the_failures_correct_nothing() {
    let host = Host::new();
    score_lenient(&host);
    let failures = host.run("export run --sample 60 --where score=0 -o -  --format jsonl").ok().rows();
    host.write_rows("labels.jsonl", failures.iter().map(|cell| json!({"id": cell["id"], "score": 0})));
    let found = host.run("agree run labels:labels.jsonl --json").ok().says("not a random sample").row();
    assert_eq!((&found["n"], &found["correctedMean"]), (&json!(60), &Value::Null));
}

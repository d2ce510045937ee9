//! `--by` and `--where`.

use super::*;

/// 12 cases of each of two topics. `art` and `law` say how many of each are right.
fn score_topics(host: &Host, name: &str, art: usize, law: usize) {
    let topic = |topic, right| {
        (0..12).map(move |case| (case < right, json!({"meta": {"Topic": topic}, "level": case % 3 * 5})))
    };
    score_rows(host, name, topic("art", art).chain(topic("law", law)));
}

#[test]
fn a_run_is_sliced_by_any_field_without_judging_again() {
    let host = Host::new();
    score_topics(&host, "old", 3, 12);
    let slices = host.run("show old --by meta.topic --json").ok().rows();
    assert_eq!(columns(&slices, &["slice", "cells", "mean"]), json!([["art", 12, 0.25], ["law", 12, 1.0]]));
    assert_near(&slices[0]["stderr"], (0.25f64 * 0.75 / 11.0).sqrt());
    assert!(slices[1]["low"].as_f64() < Some(0.8), "twelve of twelve is not certain");
    assert_eq!(columns(&host.run("show old --by level --json").ok().rows(), &["slice"]), json!([["0"], ["5"], ["10"]]));
    assert_eq!(host.run("ls runs --json").ok().rows().len(), 1);

    host.run("show old --by subject").exits(2).says("no field `subject`").says("id, level, meta, target");
    host.run("show old --by meta.subject").exits(2).says("`meta` has the fields: Topic");
    host.run("score old --judge exact --by meta.topic").ok().says("art").says("0.2500");
    let lines = host.run("score old --judge exact --by meta.topic --json").ok().rows();
    assert_eq!(columns(&lines, &["slice", "mean"]), json!([[null, 0.625], ["art", 0.25], ["law", 1.0]]));
    host.run("score old --judge regex:1 --by subject").exits(2).says("no field `subject`");
    assert_eq!(host.run("ls runs --json").ok().rows().len(), 3, "a wrong path is found before anything is judged");
}

#[test]
fn lists_blanks_reps_and_files_of_cases_are_sliced() {
    let host = Host::new();
    host.write("cases.csv", "id,target,tags\na,1,\"x\"\nb,1,\nc,1,y\n");
    let rows =
        [("a", "1", json!(["p", "q"])), ("a", "0", json!(["q"])), ("b", "1", json!("q")), ("b", "1", json!(null))];
    let rows = rows.into_iter().chain([("c", "0", json!("q")), ("c", "0", json!("q"))]);
    host.write_rows("out.jsonl", rows.map(|(id, output, mode)| json!({"id": id, "output": output, "mode": mode})));
    host.run("score out.jsonl --cases cases.csv --judge exact").ok();
    let by =
        |path| columns(&host.run(&format!("show out --by {path} --json")).ok().rows(), &["slice", "cells", "mean"]);
    assert_eq!(by("tags"), json!([["(none)", 2, 1.0], ["x", 2, 0.5], ["y", 2, 0.0]]));
    assert_eq!(by("fields.mode"), json!([["(none)", 1, 1.0], ["p", 1, 1.0], ["q", 5, 0.5]]));
    assert_eq!(by("score"), json!([["0", 3, 0.0], ["1", 3, 1.0]]));
    host.run("compare out out --by mode").exits(2).says("reps of the case `a` are in several slices");
}

#[test]
fn where_filters_show_diff_and_export() {
    let host = Host::new();
    score_topics(&host, "old", 3, 12);
    score_topics(&host, "new", 5, 11);
    let ids = |command: &str| columns(&host.run(command).ok().rows(), &["id"]);
    let art = host.run("show old --where meta.topic=art --json").ok().row();
    assert_eq!((&art["cells"], &art["mean"]), (&json!(12), &json!(0.25)));
    assert_eq!(host.run("show old --where meta.topic!=art --by level --json").ok().rows()[0]["cells"], 4);
    assert_eq!(ids("show new --failed --where meta.topic=law --json"), json!([["c023"]]));
    assert_eq!(ids("diff old new --where meta.topic=art --json"), json!([["c003"], ["c004"]]));
    assert_eq!(ids("diff old new --where score!=1 --json"), json!([["c003"], ["c004"], ["c023"]]));
    assert_eq!(ids("export new --where status=wrong --where meta.topic=law"), json!([["c023"]]));
    assert_eq!(ids("export new --failed --where meta.topic=law"), json!([["c023"]]));
    assert_eq!(ids("export old --where level=5.0 --where score=1 --where meta.topic=art"), json!([["c001"]]));
    assert_eq!(host.run("export old --where meta.topic=law --format csv").ok().stdout.lines().count(), 13);

    host.run("export old --where meta.topic=law -o law.parquet").ok();
    assert_eq!(host.run("score law.parquet --judge exact --json").ok().row()["cells"], 12);

    host.run("export old --where meta.topic=lwa").ok().says("never `lwa`; its values are: art, law");
    for command in ["show old", "show old --failed", "diff old old", "export old", "export old --format csv"] {
        host.run(&format!("{command} --where subject=art")).exits(2).says("no field `subject`");
    }
    host.run("export old --where level=5 -o part.zip").exits(2).says("whole run");
}

#[test]
fn compare_corrects_for_the_number_of_slices() {
    let host = Host::new();
    score_topics(&host, "old", 0, 6);
    score_topics(&host, "new", 12, 12);
    score_topics(&host, "lopsided", 12, 3);
    let lines = host.run("compare old new --by meta.topic --json").ok().rows();
    // Six wins of six would be significant alone (p = 0.031), but not as one of two slices.
    let expected = json!([[null, 24, 0.95, true], ["art", 12, 0.975, true], ["law", 12, 0.975, false]]);
    assert_eq!(columns(&lines, &["slice", "n", "confidence", "promote"]), expected);
    assert_verifies(&host, &lines[0]);
    host.run("compare old lopsided --max-drop 0.1").ok();
    host.run("compare old lopsided --max-drop 0.1 --by meta.topic").exits(1).says("On law, lopsided fails");
    host.run("compare old new --by subject").exits(2).says("no field `subject`");
}

#[test]
fn every_form_of_report_has_the_slices() {
    let host = Host::new();
    score_topics(&host, "old", 3, 12);
    score_topics(&host, "new", 6, 12);
    let report = |flags: &str| host.run(&format!("report old new --by meta.topic {flags}")).ok();
    let lines = report("--json").rows();
    assert_eq!(
        columns(&lines[..3], &["candidate", "slice", "mean"]),
        json!([["new", null, 0.75], ["new", "art", 0.5], ["new", "law", 1.0]])
    );
    report("").says("0.5000 (12/12)  0.2500 (12/12)");
    report("--format markdown").says("| art | 0.5000 (12/12) | 0.2500 (12/12) |");
    report("--format html").says("<th class=\"name\">art</th>");
    report("--format csv").says("\"old\",\"\",\"exact\",\"art\",0.25,");
    host.run("report old new --by subject").exits(2).says("no field `subject`");
}

#[test]
fn versions_are_not_numbers_and_a_recorded_score_is_not_the_cells() {
    let host = Host::new();
    score_rows(&host, "run", [(true, json!({"python": "3.1", "score": 0})), (false, json!({"python": "3.10"}))]);
    let ids = |condition| columns(&host.run(&format!("export run --where {condition}")).ok().rows(), &["id"]);
    assert_eq!([ids("python=3.1"), ids("fields.score=0")], [json!([["c000"]]), json!([["c000"]])]);
    assert_eq!([ids("python=3.10"), ids("score=0")], [json!([["c001"]]), json!([["c001"]])]);
}

//! A folder with a file or a workspace for each case.

use serde_json::{Value, json};

use super::{cells, column, utf16};
use crate::support::Host;

#[test]
fn each_file_is_the_output_for_the_case_of_its_stem() {
    let host = Host::new();
    host.write("gpt-3.5/a.txt", "1\n");
    host.write("gpt-3.5/b.md", utf16("é"));
    host.write("gpt-3.5/c.png", b"\x89PNG");
    host.write("gpt-3.5/.DS_Store", "");
    host.write("gpt-3.5/Thumbs.db", "");
    std::os::unix::fs::symlink("a.txt", host.path("gpt-3.5/d.txt")).unwrap();
    host.write("cases.csv", "id,target\na,1\nb,e\nc,1\nd,1\n");
    assert_eq!(host.run("import gpt-3.5/ --json").ok().row()["candidate"], "gpt-3.5");
    let cells = cells(&host, "./gpt-3.5 --cases cases.csv --judge exact");
    assert_eq!(column(&cells, "/output"), json!(["1\n", "é", null, null]));
    assert_eq!(column(&cells, "/score"), json!([1.0, 0.0, null, null]));
    assert_eq!(cells[2]["error"], "c.png is not UTF-8 text");
    assert_eq!(cells[3]["error"], "d.txt is a symbolic link, which is not followed");
}

#[test]
fn a_workspace_is_a_tree_that_the_candidate_keeps() {
    let host = Host::new();
    host.write("agent/task.one/src/main.py", "print(1)\n");
    let cells = cells(&host, "agent --no-source --judge regex:sha256");
    assert_eq!(column(&cells, "/id"), json!(["task.one"]));
    let tree = cells[0]["output"].as_str().unwrap();
    host.run(&format!("get {tree} -o restored")).ok();
    assert_eq!(host.read("restored/src/main.py"), "print(1)\n");
    let candidate = host.run("import agent --no-source --json").ok().row()["digest"].take();
    let node: Value =
        serde_json::from_slice(&std::fs::read(host.object(candidate.as_str().unwrap())).unwrap()).unwrap();
    host.run(&format!("get {} -o attached", node["body"]["attachments"][0]["digest"])).ok();
    assert_eq!(host.read("attached/task.one/src/main.py"), "print(1)\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_exec_judge_runs_in_each_workspace_and_in_no_tree_that_a_row_names() {
    let host = Host::new();
    host.write("agent/a/done", "");
    host.write("agent/b/other", "");
    let judge = "--judge 'exec:test -f output/done'";
    let judged = cells(&host, &format!("agent {judge}"));
    assert_eq!(column(&judged, "/score"), json!([1.0, 0.0]));
    let tree = &judged[0]["output"];
    host.write_rows("rows.jsonl", [json!({"id": "a", "output": tree, "tree": tree})]);
    assert_eq!(column(&cells(&host, &format!("rows.jsonl {judge}")), "/score"), json!([0.0]));
}

#[test]
fn a_folder_and_a_candidate_of_one_name_do_not_hide_each_other() {
    let host = Host::new();
    host.write("out.jsonl", r#"{"id":"a","output":"stored"}"#);
    host.write("out/a.txt", "folder");
    let digest = host.run("import out.jsonl --json").ok().row()["digest"].take();
    host.run("score out --judge regex:x").exits(2).says("both a folder and a stored candidate").says("./out");
    assert_eq!(cells(&host, &format!("{digest} --as out --judge regex:x"))[0]["output"], "stored");
    assert_eq!(cells(&host, "./out --judge regex:x")[0]["output"], "folder");
    host.run("score out --judge regex:x").ok().says("reading the folder again");
}

#[test]
fn a_folder_of_logs_or_of_nothing_is_pointed_out() {
    let host = Host::new();
    host.write("logs/june.jsonl", "{}");
    host.run("import logs").ok().says("june.jsonl is taken as one output");
    host.write("empty/.keep", "");
    host.run("import empty").exits(2).says("empty has no rows");
}

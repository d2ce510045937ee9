//! Rows that are not one output and one target: lists, transcripts, and fields under other names.

use serde_json::json;

use super::{cells, column, digest_of, mean};
use crate::support::Host;

#[test]
fn a_list_in_a_cell_is_read_on_request() {
    let host = Host::new();
    let csv =
        "id,answer,output\na,\"['Oslo', 'Christiania']\",Oslo\nb,\"[\"\"Bern\"\"]\",Bern\nc,Rome,Rome\nd,['x' 'y'],z\n";
    host.write("qa.csv", csv);
    for path in ["answer", "target"] {
        let cells = cells(&host, &format!("qa.csv --parse {path} --judge exact"));
        assert_eq!(column(&cells, "/target"), json!([["Oslo", "Christiania"], ["Bern"], "Rome", ["x", "y"]]));
        assert_eq!(column(&cells, "/score"), json!([1.0, 1.0, 1.0, 0.0]));
    }
    host.write("out.csv", "id,output\na,Oslo\nb,Bern\nc,Rome\nd,y\n");
    assert_eq!(mean(&host, "out.csv --cases qa.csv --parse answer --judge exact"), 1.0);
    host.run("import qa.csv --parse answr").exits(2).says("no field `answr`").says("--parse answer");
    host.run("import out.csv --cases qa.csv --parse gold").exits(2).says("no field `gold`");
    let cut = "target,output\n\"['a', ...]\",a\n";
    host.run_with_stdin("import - --parse target", cut).exits(2).says("line 2: `target` is neither JSON nor");
}

#[test]
fn a_list_of_samples_explodes_into_reps_and_its_cost_counts_once() {
    let host = Host::new();
    let row = |id, samples| json!({"id": id, "trial": 0, "target": "1", "completions": samples, "cost": 0.5});
    host.write_rows("n.jsonl", [row("a", json!(["1", "2", "1"])), row("b", json!(["2", "2", "1"]))]);
    let run = host.run("score n.jsonl --explode --judge exact --json").ok().row();
    assert_eq!((&run["cells"], &run["mean"]), (&json!(6), &json!(0.5)));
    assert_eq!(run["generation"]["knownUsd"], 1.0);
    assert_eq!(run["generation"]["uncapturedCalls"], 0);
    assert_eq!(column(&cells(&host, "n --judge exact"), "/output"), json!(["1", "2", "1", "2", "2", "1"]));
    host.run("import n.jsonl").exits(2).says("--output completions");

    host.write("n.csv", "target,output\n1,\"['1', '2']\"\n");
    host.run("import n.csv --explode").exits(2).says("nothing to explode").says("--parse output");
    assert_eq!(mean(&host, "n.csv --explode --parse output --judge exact"), 0.5);
    host.write_rows("none.jsonl", [json!({"target": "1", "output": []})]);
    assert_eq!(cells(&host, "none.jsonl --explode --judge exact")[0]["status"], "generation-error");
}

#[test]
fn a_transcript_needs_no_flags_and_its_end_has_a_negative_index() {
    let host = Host::new();
    let [system, user, assistant] = [("system", "Be brief."), ("user", "2 + 2?"), ("assistant", "4")]
        .map(|(role, content)| json!({"role": role, "content": content}));
    let transcripts = [json!([system, user, assistant]), json!([user, assistant])];
    host.write_rows("chat.jsonl", transcripts.iter().map(|messages| json!({"messages": messages})));
    host.run("import chat.jsonl").ok().says("output = messages");
    assert_eq!(column(&cells(&host, "chat --judge regex:4"), "/output"), json!(transcripts));
    let ends = cells(&host, "chat.jsonl --input messages.-2.content --output messages.-1.content --judge regex:4");
    assert_eq!((column(&ends, "/input"), column(&ends, "/output")), (json!(["2 + 2?", "2 + 2?"]), json!(["4", "4"])));
    host.run("import chat.jsonl --explode").exits(2).says("nothing to explode");
}

#[test]
fn a_further_field_goes_into_the_case() {
    let host = Host::new();
    host.write_rows("mc.jsonl", [json!({"doc": {"options": ["x", "y"]}, "area": "z", "target": "B", "output": "B"})]);
    let cell = &cells(&host, "mc.jsonl --case-field doc.options --judge exact")[0];
    assert_eq!((&cell["case"], &cell["fields"]), (&json!({"options": ["x", "y"]}), &json!({"area": "z", "doc": {}})));
    let shown = host.run("show mc 0").ok().stdout;
    assert!(shown.contains("field    options = [\"x\",\"y\"]") && shown.contains("field    area = z"), "{shown}");
    host.run("import mc.jsonl --case-field doc.option").exits(2).says("--case-field doc.options");
    host.run("import mc.jsonl --case-field doc.id").exits(2).says("already has a field called `id`");
}

#[test]
fn a_guessed_mapping_is_printed() {
    let host = Host::new();
    let import = |flags: &str, row| host.run_with_stdin(&format!("import - {flags}"), row).ok();
    import("", r#"{"completion":"1","answer":"1"}"#).says("output = completion, target = answer");
    import("", r#"{"pred":"A","model_outputs":"So B."}"#).says("output = pred").says("--output model_outputs");
    let told = import("--output pred --as told", r#"{"id":1,"pred":"A","target":"A"}"#);
    assert_eq!(told.stderr, "");
}

#[test]
fn a_missing_field_has_a_likeliest_one() {
    let host = Host::new();
    let refused = |flags: &str, row| host.run_with_stdin(&format!("import - {flags}"), row).exits(2);
    refused("", r#"{"question":"A long question?","llm_reply":"4","notes":"longer than that"}"#)
        .says("--output llm_reply");
    refused("", r#"{"question":"A long question?","text":"It is 4.","lang":"en"}"#).says("--output text");
    refused("--output reply.txt", r#"{"reply":{"text":"4"}}"#).says("--output reply.text");
    refused("--target anwser", r#"{"answer":"4","output":"4"}"#).says("--target answer");
    let document = refused("", r#"{"canary":"A long remark.","outputs":[{"input":"2 + 2?","text":"4"}]}"#);
    assert!(!document.says("--rows outputs").stderr.contains("--output canary"));
}

#[test]
fn the_only_array_of_rows_in_a_document_is_found() {
    let host = Host::new();
    let rows = json!([{"input": "2 + 2?", "prediction": "4", "target": "4"}, {"input": "3?", "prediction": "4"}]);
    let expected = digest_of(&host, "bare.json", rows.to_string());
    let document = json!({"canary": "A remark.", "authors": [{"name": "A"}], "outputs": rows});
    assert_eq!(digest_of(&host, "wrapped.json", document.to_string()), expected);
    host.run("import wrapped.json").ok().says("rows = outputs").says("the objects in `authors` are left out");
    host.run("import wrapped.json --cases-only --as cases").ok().says("2 cases");
    for unclear in [json!({"train": rows, "test": rows}), json!({"question": "2 + 2?", "samples": rows})] {
        host.run_with_stdin("import -", unclear.to_string()).exits(2).says("--rows");
    }
}

#[test]
fn the_rows_of_deepeval_and_ragas_import() {
    let host = Host::new();
    let expected = digest_of(&host, "plain.jsonl", r#"{"input":"2 + 2?","target":"4","output":"5"}"#);
    let deepeval = r#"{"input":"2 + 2?","expected_output":"4","actual_output":"5"}"#;
    assert_eq!(digest_of(&host, "deepeval.jsonl", deepeval), expected);
    assert_eq!(digest_of(&host, "ragas.csv", "question,answer,ground_truth\n2 + 2?,5,4\n"), expected);
    host.run_with_stdin("import -", r#"{"question":"2 + 2?","answer":"4"}"#).exits(2).says("no output field");
}

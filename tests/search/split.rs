//! Assigning splits, and scoring or running one of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{TERMS, cases, equip};
use crate::judges::{calls, counts};
use crate::support::Host;

/// The split of each case, by id.
fn splits(host: &Host, flags: &str) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    host.run(&format!("split {flags} -o -"))
        .ok()
        .rows()
        .iter()
        .map(|it| (text(&it["id"]), text(&it["split"])))
        .collect()
}

fn questions(count: usize) -> impl DoubleEndedIterator<Item = Value> {
    (0..count).map(|n| json!({"id": n, "question": format!("q{n}"), "answer": "a", "Doc": n / 5}))
}

#[test]
fn splits_follow_the_seed_and_the_ratios_and_not_the_order() {
    let host = Host::new();
    host.write_rows("a.jsonl", questions(100));
    host.write_rows("b.jsonl", questions(100).rev());
    assert_eq!(counts(&host.run("split a.jsonl --json").ok().row(), ["train", "selection", "test"]), [60, 20, 20]);
    assert_eq!(splits(&host, "a.jsonl"), splits(&host, "b.jsonl"));
    assert_ne!(splits(&host, "a.jsonl"), splits(&host, "a.jsonl --seed 1 --reassign"));
    let halves = host.run("split a --reassign --ratios 0.5,0,0.5 --json").ok().row();
    assert_eq!(counts(&halves, ["train", "selection", "test"]), [50, 0, 50]);
    host.run("split a --ratios 0,0,0").exits(2).says("not all 0");
}

#[test]
fn a_file_without_ids_keeps_its_splits_when_it_is_reordered_or_grows() {
    let host = Host::new();
    let test_questions = |name: &str, numbers: &mut dyn Iterator<Item = usize>| -> BTreeSet<String> {
        host.write_rows(name, numbers.map(|n| json!({"question": format!("q{n}"), "answer": "a"})));
        let cases = host.run(&format!("split {name} -o -")).ok().rows();
        cases.iter().filter(|case| case["split"] == "test").map(|case| case["input"].to_string()).collect()
    };
    let before = test_questions("a.jsonl", &mut (0..100));
    assert_eq!(before, test_questions("b.jsonl", &mut (0..100).rev()));
    let after = test_questions("a.jsonl", &mut (0..110).rev());
    assert!(before.is_subset(&after) && after.len() == 22);
}

#[test]
fn a_new_unit_cannot_move_a_case_out_of_the_split_that_it_had() {
    let host = Host::new();
    host.write_rows("a.jsonl", questions(100));
    let before = splits(&host, "a.jsonl");
    host.run("split a.jsonl --unit doc").exits(2).says("now shares a unit or an input").says("--reassign");
    assert_eq!(splits(&host, "a"), before);
    assert_ne!(splits(&host, "a.jsonl --unit doc --reassign"), before);
}

#[test]
fn a_unit_and_the_copies_of_its_cases_stay_together() {
    let host = Host::new();
    let copies = (0..20).map(|n| json!({"id": format!("copy{n}"), "question": format!("q{}", 5 * n), "Doc": 100 + n}));
    host.write_rows("a.jsonl", questions(100).chain(copies));
    let splits = splits(&host, "a.jsonl --unit doc");
    for unit in 0..20 {
        let ids = (0..5).map(|n| (5 * unit + n).to_string()).chain([format!("copy{unit}")]);
        assert_eq!(ids.map(|id| &splits[&id]).collect::<BTreeSet<_>>().len(), 1);
    }
    assert_eq!(splits.values().filter(|split| *split == "test").count(), 24);
    host.run("split a.jsonl --unit answer").exits(2).says("no field `answer`");
    host.write_rows("one.jsonl", questions(5));
    host.run("split one.jsonl --unit doc").exits(2).says("no case is left for selection");
}

#[test]
fn more_cases_move_no_earlier_one_and_a_written_file_still_hides_its_target() {
    let host = equip(Host::new());
    host.write_rows("a.jsonl", questions(50));
    let before = splits(&host, "a.jsonl");
    host.run("split a.jsonl -o written.jsonl").ok();
    let more: String = questions(100).skip(50).map(|case| format!("{case}\n")).collect();
    host.write("more.jsonl", host.read("written.jsonl") + &more);
    let after = splits(&host, "more.jsonl --input question --seed 7");
    assert!(before.iter().all(|(id, split)| after[id] == *split));
    assert_eq!(after.values().filter(|split| *split == "test").count(), 20);

    host.run("split cases.jsonl -o written.jsonl").ok().says("--reassign");
    host.run("run good --cases written.jsonl --split train --runner 'cmd:sh runner.sh' --judge exact").ok();
    assert!(!host.read("calls").contains("zebra"));
}

#[test]
fn an_id_a_unit_or_a_content_in_two_splits_is_refused_by_every_verb() {
    let host = equip(Host::new());
    let case =
        |id, question, unit, split| json!({"id": id, "question": question, "answer": 1, "unit": unit, "split": split});
    host.write_rows("outputs.jsonl", [json!({"id": "a", "output": 1})]);
    let rivals = [
        (case("a", "other", "v", "test"), "the case `a` is also at"),
        (case("b", "other", "u", "TEST"), "`a` (train) and the case `b` (test) belong to one unit"),
        (case("b", "q", "v", "dev"), "`a` (train) and the case `b` (selection) have the same content"),
        (case("b", "other", "v", "tets"), "`tets` is not train, selection or test"),
    ];
    for (rival, message) in rivals {
        host.write_rows("cases.jsonl", [case("a", "q", "u", "train"), rival]);
        host.run("split cases.jsonl").exits(2).says(message);
        host.run("score outputs.jsonl --cases cases.jsonl --split train --judge json").exits(2).says(message);
        host.run(&format!("run good {TERMS} --split train")).exits(2).says(message);
        host.run(&format!("serve tune {TERMS} --max-evaluations 1")).exits(2).says(message);
    }
    host.write_rows("cases.jsonl", questions(3));
    host.run(&format!("serve tune {TERMS} --max-evaluations 1")).exits(2).says("evalvault split");
}

#[test]
fn a_run_over_one_split_is_like_a_run_over_those_cases_alone() {
    let host = equip(Host::new());
    let output = |case: Value| json!({"id": case["id"], "output": case["answer"]});
    host.write_rows("all.jsonl", cases().map(output));
    let run = host.run("score all.jsonl --cases cases.jsonl --split selection --judge exact --json").ok().row();
    assert_eq!(counts(&run, ["cells", "passed"]), [10, 10]);
    host.write_rows("few.jsonl", cases().skip(10).take(10).map(output));
    host.write_rows("few-cases.jsonl", cases().skip(10).take(10));
    let alone = host.run("score few.jsonl --cases few-cases.jsonl --judge exact --json").ok().row();
    assert_eq!(run["resultDigest"], alone["resultDigest"]);

    host.run("gc").ok();
    host.run("show all").ok().says("selection only");
    assert_eq!(host.run("export all --format jsonl").ok().rows().len(), 10);
    host.run("verify --deep all").ok();
    host.run("export all --format bundle -o all.zip").ok();
    let reader = Host::new();
    reader.run(&format!("verify {}", host.path("all.zip").display())).ok();
    assert_eq!(host.run("score all --judge exact --json").ok().row()["cells"], 60);

    let generated = host.run(&format!("run even {TERMS} --split test --json")).ok().row();
    assert_eq!((counts(&generated, ["cells", "passed"]), calls(&host)), ([40, 20], 40));
    host.run(&format!("verify --deep {}", generated["receipt"])).ok();
}

#[test]
fn a_file_of_outputs_may_bring_its_own_splits() {
    let host = Host::new();
    let rows = "id,output,target,Split\n1,A,A,Train\n2,B,A,Test\n3,A,A,test\n";
    host.write("sheet.csv", rows);
    let run = host.run("score sheet.csv --split test --judge exact --json").ok().row();
    assert_eq!(counts(&run, ["cells", "passed"]), [2, 1]);
    host.run("score sheet --split selection --judge exact").exits(2).says("no case is in the selection split");
    host.write("sheet.csv", format!("{rows}1,A,A,test\n"));
    host.run("score sheet.csv --split test --judge exact").exits(2).says("`1` is in two splits");
}

//! `pairwise`.

use super::server::{Response, Server};
use super::*;
use crate::analysis::{assert_near, columns};
use crate::support::shared;

/// Imports a candidate with these outputs for the cases 0, 1 and so on.
fn import(host: &Host, name: &str, outputs: impl IntoIterator<Item = String>) {
    let row = |(id, output)| json!({"id": id, "input": format!("question {id}"), "output": output});
    host.write_rows("rows.jsonl", outputs.into_iter().enumerate().map(row));
    host.run(&format!("import rows.jsonl --as {name}")).ok();
}

/// A host whose `judge.sh` prefers the longer output, or else the one that is shown first. Each candidate has outputs
/// whose lengths are the digits that it is given with.
fn host_with_lengths(candidates: &[(&str, &str)]) -> Host {
    let host = Host::new();
    let body = r#"a=${line#*\"a\":\"}; a=${a%%\"*}; b=${line#*\"b\":\"}; b=${b%%\"*}
        if [ ${#a} -ge ${#b} ]; then reply '"score":1'; else reply '"score":0'; fi"#;
    write_worker(&host, "judge.sh", body);
    for (name, lengths) in candidates {
        import(&host, name, lengths.chars().map(|length| name[..1].repeat(length.to_digit(10).unwrap() as usize)));
    }
    host
}

const JUDGE: &str = "--judge 'cmd:sh judge.sh'";

#[test]
fn both_orders_are_judged_once_and_the_run_has_a_receipt() {
    let host = host_with_lengths(&[("new", "33321"), ("old", "1112222")]);
    let pair = host.run(&format!("pairwise new old {JUDGE} --json")).ok().says("leaves out 2 cases").row();
    let members = ["a", "b", "winRate", "consistency", "firstPositionRate", "longerOutputRate", "cases"];
    assert_eq!(columns(std::slice::from_ref(&pair), &members), json!([["new", "old", 0.7, 0.8, 0.6, 1.0, 5]]));
    assert_near(&pair["stderr"], 0.2);
    assert!(host.read("calls").contains(r#""output":{"a":"o","b":"nnn"}"#));
    host.run(&format!("verify --deep {}", pair["receipt"])).ok();

    assert_near(&host.run(&format!("pairwise old new {JUDGE} --json")).ok().row()["winRate"], 0.3);
    assert_eq!(calls(&host), 10, "the other order of the candidates asks the same questions");
    assert_eq!(host.run("ls --json").ok().rows().len(), 2, "a pair has no name for a pattern to match");
}

#[test]
fn a_file_keeps_its_place_and_different_inputs_get_a_warning() {
    let host = host_with_lengths(&[("old", "11")]);
    host.write_rows("new.jsonl", [0, 1].map(|id| json!({"id": id, "input": "question 1", "output": "nnn"})));
    let ran = host.run(&format!("pairwise old new.jsonl {JUDGE} --json")).ok().says("different inputs in 1 of 2 cases");
    assert_eq!(columns(&ran.rows(), &["a", "b", "winRate"]), json!([["old", "new", 0.0]]));
}

#[test]
fn a_failed_rep_is_left_out_with_a_warning() {
    let host = host_with_lengths(&[("old", "1")]);
    host.write_rows("new.jsonl", [json!({"id": 0, "output": "nnn"}), json!({"id": 0, "output": null})]);
    host.run(&format!("pairwise old new.jsonl {JUDGE}")).ok().says("new failed to generate 1 of its outputs");
}

#[test]
fn limits_and_shards_work_as_they_do_for_any_run() {
    let host = host_with_lengths(&[("new", "33321"), ("old", "11122")]);
    host.run(&format!("pairwise new old {JUDGE} --dry-run")).ok();
    let stopped =
        host.run(&format!("pairwise new old {JUDGE} --max-calls 3 -j 1 --json")).exits(1).says("stopped").row();
    assert!(calls(&host) == 3 && stopped["unjudged"].as_u64() >= Some(4), "{stopped}");
    (0..2).for_each(|shard| drop(host.run(&format!("pairwise new old {JUDGE} --shard {shard}/2")).ok()));
    let merged = host.run(&format!("pairwise new old {JUDGE} --cached-only --json")).ok().row();
    assert_eq!((&merged["winRate"], calls(&host)), (&json!(0.7), 10));
}

#[test]
fn three_candidates_get_ratings_and_a_baseline_saves_pairs() {
    let host = host_with_lengths(&[("long", "333331"), ("middle", "222113"), ("short", "111222"), ("zero", "000000")]);
    let lines = host.run(&format!("pairwise short long middle {JUDGE} --json")).ok().rows();
    let ratings = json!([["long", false], ["middle", false], ["short", false]]);
    assert_eq!((lines.len(), columns(&lines[3..], &["candidate", "regularized"])), (6, ratings));
    let [low, rating, high] = ["low", "rating", "high"].map(|member| lines[3][member].as_f64().unwrap());
    assert!(low < rating && rating < high && rating > 0.0, "{}", lines[3]);

    let lines = host.run(&format!("pairwise '*' --baseline zero {JUDGE} --json")).ok().rows();
    assert_eq!(columns(&lines[..3], &["b", "winRate"]), json!([["zero", 1.0], ["zero", 1.0], ["zero", 1.0]]));
    assert_eq!(columns(&lines[6..], &["candidate", "regularized"]), json!([["zero", true]]));
    host.run(&format!("pairwise '*' {JUDGE}")).ok().says("Bradley-Terry");
}

#[test]
fn what_cannot_be_judged_in_pairs_is_refused() {
    let host = host_with_lengths(&[("new", "1"), ("old", "2")]);
    host.run("pairwise new old --judge exact").exits(2).says("a command or a model");
    host.run(&format!("pairwise new new {JUDGE}")).exits(2).says("two different candidates");
    host.write("apart.jsonl", r#"{"id": "x", "output": "1"}"#);
    host.run(&format!("pairwise new apart.jsonl {JUDGE}")).exits(2).says("no case for which both have an output");
    host.run(&format!("pairwise new old {JUDGE} --unit topic")).exits(2).says("no field `topic`");
    assert_eq!(calls(&host), 0);
    write_worker(&host, "stars.sh", r#"reply '"score":4'"#);
    host.run("pairwise new old --judge 'cmd:sh stars.sh'").exits(2).says("0.5 for a tie");
}

#[test]
fn a_model_without_a_rubric_gets_the_default_one() {
    let server = Server::start(|request, _| {
        let place = |text| request.prompt().find(text);
        Response::says(match place("nice").cmp(&place("odd")) {
            _ if place("question 0").is_some() => "Both are fine.\n\n**Verdict:** Tie.",
            std::cmp::Ordering::Less => "Verdict: B would be wrong.\nVerdict: A",
            _ => "B",
        })
    });
    let host = Host::new();
    import(&host, "nice", vec!["nice".to_owned(); 4]);
    import(&host, "odd", vec!["odd".to_owned(); 4]);
    host.write("model.toml", server.definition());
    let pair = host.run("pairwise nice odd --judge model.toml --json").ok().row();
    assert_eq!((&pair["winRate"], &pair["consistency"]), (&json!(0.875), &json!(1.0)));
    host.run(&format!("verify {} --replay --allow-exec", pair["receipt"])).ok();
}

#[test]
#[ignore = "needs the published data"]
fn the_recorded_replies_of_llmbar_give_its_published_consistency() {
    // PaLM2 gave empty replies in both orders of two cases. LLMBar counts those as consistent, and here they are errors.
    let published =
        [("GPT-4.Vanilla", 95, 100), ("GPT-4.CoT", 91, 100), ("ChatGPT.Vanilla", 71, 100), ("LLaMA2.Vanilla", 79, 100)];
    for (name, consistent, cases) in
        published.into_iter().chain([("Falcon.Vanilla", 52, 100), ("PaLM2.Vanilla", 78, 98)])
    {
        let recorded = std::fs::read_to_string(shared(&format!("llmbar/{name}.result.json"))).unwrap();
        let recorded: Value = serde_json::from_str(&recorded).unwrap();
        let server = Server::start(move |request, _| {
            let (case, order) = request.prompt().split_once(' ').unwrap();
            let replies = recorded[case.parse::<usize>().unwrap()]["results"].as_array().unwrap().last().unwrap();
            Response::says(replies[order]["completion"][0].as_str().unwrap())
        });
        let host = Host::new();
        import(&host, "one", vec!["swap = False".to_owned(); 100]);
        import(&host, "two", vec!["swap = True".to_owned(); 100]);
        let pattern = if name.ends_with("CoT") { r"Output \((a|b)\) is better" } else { r"\A\s*Output \((a|b)\)" };
        let rubric = "rubric = '{{ case.id }} {{ output.a }}'\nchoices = { a = 1, b = 0 }\nretries = 0\n";
        host.write("model.toml", format!("{}{rubric}pattern = '{pattern}'", server.definition()));
        let pair = host.run("pairwise one two --judge model.toml --json").row();
        assert_eq!(pair["cases"], cases, "{name}");
        assert_near(&pair["consistency"], f64::from(consistent) / f64::from(cases));
    }
}

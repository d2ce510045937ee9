//! `report`, and `export --format csv`.

use std::process::Command;

use serde_json::{Value, json};

use crate::analysis::columns;
use crate::compare::score_marks;
use crate::support::{Host, Ran};

const MARKUP: &str = "</pre></details><script>window.ran=1</script><img src=x onerror=\"window.ran=1\">{{ 6*7 }}";

#[test]
fn a_leaderboard_ranks_complete_runs_and_tests_each_pair() {
    let host = Host::new();
    score_marks(&host, "set/best", "111111111110");
    score_marks(&host, "set/good", "111111111100");
    score_marks(&host, "set/poor", "100000000000");
    let row = |case| json!({"id": format!("c{case:02}"), "target": "1", "output": "1", "error": (case > 0).then_some("timeout")});
    let rows = (0..12).map(row);
    host.write_rows("broken.jsonl", rows);
    host.run("score broken.jsonl --as set/broken --judge exact").exits(1);
    host.run("import broken.jsonl --as set/unscored").ok();

    host.run("report 'set/un*'").exits(2).says("has been scored");
    let rows = host.run("report 'set/*' set/best --json").ok().says("set/unscored is left out").rows();
    let expected = json!([
        [1, "set/best", [3], 12],
        [2, "set/good", [3], 12],
        [3, "set/poor", [], 12],
        [null, "set/broken", [], 1]
    ]);
    assert_eq!(columns(&rows, &["rank", "candidate", "beats", "scored"]), expected);
    let receipt = rows[0]["receipt"].as_str().unwrap();
    host.run("report 'set/*'")
        .ok()
        .says("1.0000    1/12")
        .says("0.6461 to 0.9851")
        .says("An incomplete run has no rank");
    host.run("report 'set/*' --format md")
        .ok()
        .says("| 1 | set/best | 0.9167 | 12/12 |")
        .says(receipt)
        .says("cannot tell from noise");
}

#[test]
fn names_with_tasks_are_pivoted_with_a_macro_mean() {
    let host = Host::new();
    for (name, marks) in [
        ("a/sums", "11111111"),
        ("a/dates", "10"),
        ("org/b/sums", "11000000"),
        ("org/b/dates", "00"),
        ("c/dates", "11"),
    ] {
        score_marks(&host, name, marks);
    }
    let rows = host.run("report '*' --json").ok().rows();
    let models = columns(&rows[5..], &["model", "macroMean", "scored"]);
    assert_eq!(models, json!([["a", 0.75, 10], ["org/b", 0.125, 10], ["c", null, 2]]));
    host.run("report '*' --format markdown").ok().says("| c | – | 2/2 | 1.0000 (2/2) | – |").says("## sums");
    host.run("report '*' --format html").ok().says("Macro mean");
    host.run("report '*'").ok().says("0.5000 (2/2)");
}

#[test]
fn runs_under_other_judges_are_ranked_apart() {
    let host = Host::new();
    score_marks(&host, "one", "0000000000");
    let lenient = host.run("score one --judge regex:0 --json").ok().row();
    host.run("score one --judge exact").ok();
    let report = format!("report one {}", lenient["run"]);
    assert_eq!(
        columns(&host.run(&format!("{report} --json")).ok().rows(), &["mean", "rank"]),
        json!([[0.0, 1], [1.0, 1]])
    );
    host.run(&report).ok().says("do not all have the same judges");
}

#[test]
fn a_large_report_stays_small_and_says_what_it_left_out() {
    let host = Host::new();
    let row = |case| json!({"id": case, "target": "x", "output": if case < 500 { "y".repeat(9000) + "END" } else { "y".into() }});
    host.write_rows("big.jsonl", (0..9000).map(row));
    host.run("score big.jsonl --judge exact").ok();
    host.run("report big -o big.HTML").ok();
    let page = host.read("big.HTML");
    assert!(page.len() < 1 << 20 && page.contains("holds 400 of these") && page.contains("leaves out 8,600"));
    assert!(page.contains("7503 characters left out") && page.contains("yEND</pre>"));
}

#[test]
fn any_scores_can_be_laid_out() {
    let host = Host::new();
    let runs =
        [("wide", [f64::MAX, f64::MIN]), ("wider", [f64::MIN, f64::MAX]), ("flat", [-3.0; 2]), ("none", [f64::NAN; 2])];
    for (name, scores) in runs {
        let row = |(id, score)| json!({"id": id, "output": {"a": [1]}, "score": score, "costUsd": 0});
        host.write_rows("rows.jsonl", scores.into_iter().enumerate().map(row));
        host.run(&format!("score rows.jsonl --as {name} --judge field:score"));
    }
    for selection in ["'*'", "flat", "none"] {
        for format in ["table", "markdown", "html"] {
            let page = host.run(&format!("report {selection} --format {format}")).ok().stdout;
            assert!(!page.contains("NaN%") && !page.contains("inf%"), "{page}");
        }
    }
    host.run("compare wide wider").exits(2).says("too large to subtract");
}

/// Two candidates with markup wherever a user's text can go. `<b>` passes cases 0 and 1, and `plain` cases 0 and 2.
fn score_markup(host: &Host) {
    for (name, cost, right) in [("<b>|*", 0.002, 1), ("plain", 0.001, 2)] {
        let row = |case| {
            let output = if case == 0 || case == right { "ok".to_owned() } else { format!("{MARKUP} miss{case}") };
            json!({"id": format!("{case}\"><i>"), "input": MARKUP, "target": "ok", "output": output, "costUsd": cost})
        };
        host.write_rows("rows.jsonl", (0..4).map(row));
        host.run(&format!("score rows.jsonl --as '{name}' --judge exact --judge regex:ok")).ok();
    }
}

#[test]
fn users_text_stays_text_in_html_and_markdown() {
    let host = Host::new();
    score_markup(&host);
    let page =
        host.run("report '*' --format html --title '<u>'").ok().says("Cost against score").says("{{ 6*7 }}").stdout;
    assert!(["<img", "<u>", "\"><i>", "<b>|", "<script>window"].iter().all(|markup| !page.contains(markup)));
    host.run("report '*' --format markdown").ok().says(r"| &lt;b&gt;\|\* | 0.5000 | 4/4 |").says(r"\$0.008");
}

#[test]
fn a_worse_run_at_the_same_cost_is_not_on_the_frontier() {
    let host = Host::new();
    for (name, output) in [("better", "ok"), ("worse", "no")] {
        host.write_rows("rows.jsonl", [json!({"target": "ok", "output": output, "costUsd": 1})]);
        host.run(&format!("score rows.jsonl --as {name} --judge exact")).ok();
    }
    host.run("report '*' --format html").ok().says(r#""frontier">1</b> better"#).says(r#""">2</b> worse"#);
}

/// Opens the report in a frame, uses its filters as a person would, and writes down what it sees.
const DRIVER: &str = r#"<iframe src="report.html" width="1200" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document, form = page.querySelector("form");
  const shown = (values) => {
    form.reset();
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    form.dispatchEvent(new Event("input"));
    const visible = [...page.querySelectorAll("details")].filter((row) => row.offsetHeight > 0);
    return visible.map((row) => row.querySelector("code").textContent[0]).join("");
  };
  const [track, dot] = [".track", ".track b"].map((part) => page.querySelector(part).getBoundingClientRect());
  const seen = {
    ran: frames[0].ran ?? false,
    foreign: page.querySelectorAll("img, script:not(body > :last-child), [src], link").length,
    name: page.querySelector(".leaderboard .name").textContent,
    input: page.querySelector("pre").textContent,
    mean: Math.round((100 * (dot.x + dot.width / 2 - track.x)) / track.width),
    filters: [{}, { kind: "flip" }, { kind: "failure" }, { worse: "0", better: "1" }, { words: "MISS1" }].map(shown),
  };
  document.documentElement.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
};
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_a_browser() {
    let host = Host::new();
    score_markup(&host);
    host.run("report '*' -o report.html").ok();
    host.write("driver.html", DRIVER);
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", host.path("profile").display()));
    chromium.arg("--dump-dom").arg(format!("file://{}", host.path("driver.html").display()));
    let dom = Ran::from(chromium.output().unwrap()).ok().stdout;
    let seen = dom.split("SEEN").nth(1).expect(&dom).replace("&lt;", "<").replace("&gt;", ">");
    let filters = ["123", "12", "3", "2", "1"];
    let expected =
        json!({"ran": false, "foreign": 0, "name": "<b>|*", "input": MARKUP, "mean": 50, "filters": filters});
    assert_eq!(serde_json::from_str::<Value>(&seen).expect(&dom), expected);
}

#[test]
fn csv_is_safe_to_open_in_a_spreadsheet() {
    let host = Host::new();
    let outputs = ["=1+1", " @SUM(A1)", "-8", "-8+1", "\t+x", "a,\"b\"\nü", &"😀".repeat(20_000)];
    let row = |(case, output)| json!({"id": format!("={case}"), "target": "-8", "output": output});
    host.write_rows("rows.jsonl", outputs.into_iter().enumerate().map(row));
    host.run("score rows.jsonl --judge exact").ok();
    let csv = host.run("export rows --format csv").ok().says("warning: text too long").stdout;
    let rows: Vec<_> = csv.split("\r\n").collect();
    assert!(rows[0].starts_with("\u{FEFF}\"candidate\",\"id\",\"rep\",\"status\",\"score\""), "{}", rows[0]);
    assert_eq!(rows[3], r#""rows","'=2",0,"scored",1,"",-8,-8,"",1,"","","""#);
    let long = format!("\"{} [cut short]\"", "😀".repeat(16_000));
    let cells = ["\"'=1+1\"", "\"' @SUM(A1)\"", "-8", "\"'-8+1\"", "\"'\t+x\"", "\"a,\"\"b\"\"\nü\"", &long];
    for (row, cell) in rows[1..].iter().zip(cells) {
        assert!(row.contains(&format!(",-8,{cell},")), "{row}");
    }
}

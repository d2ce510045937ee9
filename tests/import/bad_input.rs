//! Rows and files that cannot be used.

use serde_json::json;

use super::{cells, column, gzip};
use crate::support::Host;

const GOOD: &str = "{\"id\":\"a\",\"output\":\"1\"}\n";

#[test]
fn a_malformed_row_is_named_and_nothing_is_imported() {
    let host = Host::new();
    host.write("good.jsonl", GOOD);
    host.write("folder/a.txt", "1");
    host.write("bad.jsonl", format!("{GOOD}\n{{\"id\":\"b\",\"output\":}}\n"));
    host.run("import good.jsonl folder bad.jsonl").exits(2).says("bad.jsonl, line 3: not JSON").says("--skip-bad");
    assert_eq!(host.run("ls --json").ok().stdout, "");
}

#[test]
fn a_pointer_of_git_lfs_is_not_taken_for_its_file() {
    let host = Host::new();
    host.write("test.parquet", format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n", 0));
    host.run("import test.parquet").exits(2).says("git lfs pull");
    host.run("import test.parquet --format lines").exits(2).says("git lfs pull");
}

#[test]
fn a_fault_in_a_document_is_placed_on_its_line() {
    let host = Host::new();
    host.write("rows.json", "[\n{\"output\": 1},\n{\n\"output\": tru\n}\n]");
    host.run("import rows.json").exits(2).says("rows.json, line 4 (item 2)");
    host.run_with_stdin("import -", r#"[{"output": 1},]"#).exits(2).says("trailing comma, before `]`");
    host.write("cut.json", "[\n{\"output\": 1},\n{\"outp");
    host.run("import cut.json").exits(2).says("line 3").says("the file ends before its JSON does");
}

#[test]
fn skip_bad_skips_the_last_row_of_a_cut_document_but_not_most_of_a_broken_one() {
    let host = Host::new();
    let document = format!("[\n{}\n]", ["{\"output\": \"12\"}"; 40].join(",\n"));
    host.write("cut.json", &document[..document.len() - 6]);
    let row = host.run("import cut.json --skip-bad --json").ok().says("line 41 (item 40)").row();
    assert_eq!((&row["cells"], &row["skipped"]), (&json!(39), &json!(1)));

    host.write("quote.json", document.replacen("12\"},", "1\"},", 3).replacen("12\"},", "12},", 1));
    host.run("import quote.json --skip-bad").exits(2).says("quote.json, line 5 (item 4)").says("missing quote");
}

#[test]
fn skip_bad_goes_on_and_says_what_it_skipped() {
    let host = Host::new();
    let rows =
        format!("starting up\n{GOOD}{{\"id\":\"b\"}}\n7\n{{\"id\":\"c\",\"output\":\"3\"}}\n{{\"id\":\"d\",\"out");
    let ran = host.run_with_stdin("import - --skip-bad --json", rows).ok().says("skipped 4 bad rows");
    let row = ran.says("line 1: not JSON").says("line 3: no output").says("line 4: a row is").says("line 6").row();
    assert_eq!((&row["cells"], &row["skipped"]), (&json!(2), &json!(4)));
    host.run_with_stdin("import - --skip-bad", "{\"a\":1}\n").exits(2).says("every row is bad");
}

#[test]
fn fields_that_are_missing_or_ambiguous_are_named() {
    let host = Host::new();
    let refused = |flags: &str, rows: &str| host.run_with_stdin(&format!("import - {flags}"), rows).exits(2);
    refused("", r#"{"id":1,"text":"x"}"#).says("no output field; the row has the fields: id, text");
    refused("--output a.c", r#"{"a":{"b":1}}"#).says("no field `a.c`; `a` has the fields: b");
    refused("", r#"{"completion":"x","prediction":"y"}"#).says("both `completion` and `prediction`").says("--output");
    refused("", "{\"completion\":1}\n{\"prediction\":1}").says("line 2").says("but in `completion` at line 1");
    refused("", &format!("{GOOD}{{\"output\":1}}")).says("line 2: no field `id`, which line 1 has");
    refused("", r#"{"items":[{"text":1}]}"#).says("--rows items");
    refused("--rows data", r#"{"items":[]}"#).says("no array at `data`").says("items");
    refused("--where id=z", GOOD).says("no row of stdin has id=z").says("in the first, `id` is ");
    refused("--where splt=test", GOOD).says("there is no field `splt`").says("has the fields: id, output");
}

#[test]
fn rows_that_contradict_each_other_are_refused() {
    let host = Host::new();
    host.write_rows("twice.jsonl", vec![json!({"id": "a", "rep": 1, "output": "x"}); 2]);
    host.run("import twice.jsonl").exits(2).says("line 2: the id `a` with rep 1 is also at line 1");
    host.write_rows("targets.jsonl", ["1", "2"].map(|target| json!({"id": "a", "target": target, "output": "x"})));
    host.run("import targets.jsonl").exits(2).says("another input or target at line 1");
}

#[test]
fn nesting_and_row_size_have_limits() {
    let host = Host::new();
    let nested = |depth: usize| format!("{{\"output\":{}{}}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1));
    host.write("deepest.jsonl", nested(120));
    assert_eq!(cells(&host, "deepest.jsonl --judge regex:x").len(), 1);
    for depth in [121, 100_000] {
        host.run_with_stdin("import -", nested(depth)).exits(2).says("deeper than the limit of 120 levels");
    }
    let large = format!("{GOOD}{{\"id\":\"b\",\"output\":\"{}\"}}\n{GOOD}", "x".repeat(64 << 20));
    host.write("large.jsonl", large);
    host.run("import large.jsonl --no-source").exits(2).says("line 2: the row is larger than the limit of 64 MiB");
    assert_eq!(host.run("import large.jsonl --no-source --skip-bad --json").ok().row()["cells"], 2);
}

#[test]
fn numbers_that_json_cannot_hold_lose_nothing_silently() {
    let host = Host::new();
    host.write(
        "odd.jsonl",
        r#"{"id":9007199254740993,"output":123456789012345678901234567890,"score":NaN,"x":-Infinity}"#,
    );
    host.run("import odd.jsonl").ok().says("2 NaN or infinite numbers became null");
    let cells = cells(&host, "odd --judge field:score");
    assert_eq!(column(&cells, "/id"), json!(["9007199254740993"]));
    assert_eq!(column(&cells, "/output"), json!(["123456789012345678901234567890"]));
    assert_eq!(column(&cells, "/status"), json!(["judge-error"]));
}

#[test]
fn a_file_that_is_no_rows_says_what_it_is() {
    let host = Host::new();
    let whole = gzip(GOOD.repeat(100));
    let unmarked_utf16: Vec<_> = GOOD.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (contents, message) in [
        (&b""[..], "has no rows"),
        (b"[]", "has no rows"),
        (b"PAR1\x15\x04", "the Parquet file is damaged or cut short"),
        (&unmarked_utf16, "UTF-16 without a byte order mark"),
        (b"{\"output\":\"caf\xE9\"}", "line 1: the text is not UTF-8"),
        (b"{\"output\":1}\r{\"output\":2}\r", "--format json"),
        (&whole[..whole.len() - 12], "damaged or cut short"),
    ] {
        host.run_with_stdin("import -", contents).exits(2).says(message);
    }
    host.run("import absent.jsonl").exits(2).says("there is no file absent.jsonl");
}

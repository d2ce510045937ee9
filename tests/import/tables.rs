//! CSV and TSV.

use serde_json::json;

use super::{cells, column, digest_of, gzip, utf16};
use crate::support::Host;

/// With `~` for the separator.
const TABLE: &str = "id~target~output\n007~\"a,b;c\"~\"He said \"\"да\"\".\n東京\"\n8~1.50~\n";

fn table(separator: &str) -> String {
    TABLE.replace('~', separator)
}

#[test]
fn cells_stay_text_however_the_table_is_saved() {
    let host = Host::new();
    let rows = [
        json!({"id": "007", "target": "a,b;c", "output": "He said \"да\".\n東京"}),
        json!({"id": "8", "target": "1.50", "output": ""}),
    ];
    host.write_rows("same.jsonl", rows);
    let expected = digest_of(&host, "same", host.read("same.jsonl"));
    let (commas, semicolons) = (table(","), table(";"));
    for (name, contents) in [
        ("commas", commas.clone().into_bytes()),
        ("bars", table("|").into()),
        ("excel.csv", format!("\u{FEFF}sep=;\r\n{semicolons};;\r\n;;\r\n").into()),
        ("unicode.txt", utf16(&table("\t"))),
        ("titled.csv", format!("[Draft] Results, June\nPrompt;v2\n\n{semicolons}").into()),
        ("padded-title.csv", format!("Output,,\n,,\n{commas}").into()),
        ("header.csv", commas.replace("id,target,output", "ID ,Expected Answer,Model-Output,").into()),
        ("joined.csv", commas.replace("\n8", "\n\nid,target,output\n8").into()),
        ("joined-exports.csv", commas.replace("\n8", "\n\u{FEFF}\"ID\",\"Target\",\"Output\"\n8").into()),
        ("spacer.csv", commas.replace("\n8", "\n\"\"\n8").into()),
        ("totals.csv", format!("{commas}Total:,1.5,\n").into()),
        ("packed.csv.gz", gzip(&semicolons)),
    ] {
        assert_eq!(digest_of(&host, name, contents), expected, "{name}");
    }
    host.run("import titled.csv").ok().says("the header is on line 4");
    host.run("import totals.csv").ok().says("line 5 looks like a row of totals");
    assert_eq!(host.run("import excel.csv").ok().stderr, "");
}

#[test]
fn columns_in_another_language_are_listed_and_can_be_named() {
    let host = Host::new();
    host.write("итоги.csv", "Итоги за июнь\nНомер;Эталон;Ответ модели\n1;да;да\n2;нет, никогда;да\n");
    host.run("import итоги.csv").exits(2).says("the fields: Номер, Ответ модели, Эталон");
    let cells = cells(&host, "итоги.csv --id номер --target эталон --output 'ответ модели' --judge exact");
    assert_eq!(column(&cells, "/score"), json!([1.0, 0.0]));
}

#[test]
fn decimal_commas_are_pointed_out_and_read_on_request() {
    let host = Host::new();
    host.write("de.csv", "id;target;output;score\n007;1.234,5;1234.5;0,25\n8;1.250;1250;1\n");
    host.run("import de.csv").ok().says("`1.234,5` in `target` on line 2").says("--decimal-comma");
    let cells = cells(&host, "de.csv --decimal-comma --judge numeric --judge field:score");
    assert_eq!((column(&cells, "/id"), column(&cells, "/score")), (json!(["007", "8"]), json!([0.625, 1.0])));
    assert_eq!(host.run_with_stdin("import -", "id,output\n1,\"1,250\"\n").ok().stderr, "");
}

#[test]
fn tabs_need_no_quoting_and_no_error_has_many_spellings() {
    let host = Host::new();
    host.write("plain.tsv", "id\toutput\terror\n1\t\"Yes\" she said\tFALSE\n2\t5\" nail\tNone\n3\t\ttimed out\n4\tx\n");
    let cells = cells(&host, "plain.tsv --judge regex:x");
    assert_eq!(column(&cells, "/output"), json!(["\"Yes\" she said", "5\" nail", "", "x"]));
    assert_eq!(column(&cells, "/error"), json!([null, null, "timed out", null]));
}

#[test]
fn a_broken_table_is_refused_by_line_and_cause() {
    let host = Host::new();
    let too_wide = format!("id,output\n1,a{}\n", ",".repeat(20_000));
    for (contents, message) in [
        (&b"id,output\r\n1,\"a\r\nb\"\r\n\r\n2,c,d\r\n"[..], "line 5: the header has 2 cells, and this row has 3"),
        (b"id,output\n1,a\nbroken line\n", "line 3: the header has 2 cells, and this row has 1"),
        (b"id,output\n1,\"a\n2,b\n3,c\n", "line 2: a cell opens a quote that does not close at its end, so 3 lines"),
        (b"id,output\n1,\"a\n2,\"b\"\n", "line 2: a cell opens a quote"),
        (b"id\toutput\n1\t\"a\n2\tb\n3\tc\"\n", "line 2: a pair of quotes joins 3 lines"),
        (b"id,output\n1,caf\xE9\n", "line 2: the text is not UTF-8"),
        (b"id,output,output\n1,a,b\n", "line 1: two columns are called `output`"),
        (b"id,output\n", "has no rows"),
        (too_wide.as_bytes(), "line 2: the row has more than the limit of 16384 cells"),
    ] {
        host.run_with_stdin("import -", contents).exits(2).says(message);
    }
    let skipped = host.run_with_stdin("import - --skip-bad --json", "id,output\n1,a,b\n2,c\n").ok().row();
    assert_eq!((&skipped["cells"], &skipped["skipped"]), (&json!(1), &json!(1)));
}

#[test]
fn a_second_header_in_another_order_cannot_be_skipped() {
    let joined = "target,output\n1,2\noutput,target\n3,4\n";
    Host::new().run_with_stdin("import - --skip-bad", joined).exits(2).says("line 3: the header comes again");
}

#[test]
fn rows_that_look_like_something_else_are_kept() {
    let host = Host::new();
    for (table, outputs) in [
        ("output\na\n\"\"\nb\n", json!(["a", "", "b"])),
        ("word,target,output\nx,1,1\nquestion,answer,response\n", json!(["1", "response"])),
        ("id\toutput\n1\t\"def f():\n\treturn\"\n", json!(["def f():\n\treturn"])),
    ] {
        host.write("table.csv", table);
        assert_eq!(column(&cells(&host, "table.csv --judge regex:x"), "/output"), outputs);
    }
}

#[test]
fn totals_and_notes_under_a_table_are_left_out_and_rows_like_them_inside_it_are_not() {
    let host = Host::new();
    let table = "question,target,output\nIs it?,1,1\nIs it not?,2,2\n";
    let expected = digest_of(&host, "clean.csv", table);
    for footer in ["Total,,2\nAverage,,1\n", ",,\nExported on 3 June,,\n", "Total,,2\n\nSee the notes\nBy A. N. Other"]
    {
        assert_eq!(digest_of(&host, "footed.csv", table.to_owned() + footer), expected, "{footer}");
        host.run("import footed.csv").ok().says("and is left out");
    }
    for rows in [
        "question,output\nA?,1\nTotal,\nB?,2\n",
        "question,output\nA?,1\nB?,2\nIs it empty?,\n",
        "question,output\nA?,1\nB?,\"two\nlines\"\nIs it empty?,\n",
        "question,output\n\nA?,1\n\nB?,2\n\nIs it empty?,\n",
        "output\nOne\nTwo\n\nAnd three\n",
    ] {
        assert_eq!(host.run_with_stdin("import - --json", rows).ok().row()["cells"], 3, "{rows}");
    }
}

#[test]
fn a_cost_may_have_a_dollar_sign() {
    let host = Host::new();
    host.write("out.csv", "target,output,cost\n1,1,$0.25\n2,2,0.5\n");
    assert_eq!(host.run("score out.csv --judge exact --json").ok().row()["generation"]["knownUsd"], 0.75);
}

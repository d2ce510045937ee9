//! Excel workbooks, written here as bare XML. `real_writers` has those of openpyxl and pandas.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::{cells, column, digest_of, gzip};
use crate::support::Host;

/// The XML of rows that are given as lines of cells between bars. Digits are stored as a number.
fn rows(lines: &str) -> String {
    let cell = |text: &str| match text.parse::<f64>() {
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    lines.lines().map(|line| format!("<row>{}</row>", String::from_iter(line.split('|').map(cell)))).collect()
}

/// A workbook of these sheets, each a name and the XML of its rows, and one shared text.
fn workbook(sheets: &[(&str, &str)], shared: &str) -> Vec<u8> {
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |id: usize, kind, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let (mut members, mut listed, mut related) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        related += &relation(id, "worksheet", &format!("worksheets/{id}.xml"));
        members
            .push((format!("xl/worksheets/{id}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
    }
    let root = relation(0, "officeDocument", "xl/workbook.xml");
    members.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml".into(), format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>"#)),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{related}</Relationships>")),
        ("xl/sharedStrings.xml".into(), format!("<sst><si><t>{shared}</t></si></sst>")),
    ]);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in members {
        // Deflate is too slow for a large member in a debug build.
        let method = if xml.len() > 1 << 20 { CompressionMethod::Zstd } else { CompressionMethod::Deflated };
        zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_sheet_is_read_as_the_same_csv_is() {
    let host = Host::new();
    let expected = digest_of(&host, "a.csv", "id,target,output\n1,7,7\n2,0.3,\n");
    let clean = workbook(&[("A", &rows("id|target|output\n1|7|7\n2|0.30000000000000004"))], "");
    assert_eq!(digest_of(&host, "packed.xlsx.gz", gzip(&clean)), expected);
    assert_eq!(digest_of(&host, "clean.xlsx", clean), expected);
    let dressed = rows("Results of June\n\n|ID|Target|Output\n|1|7|7\n \n|2|0.3\n\nTotal||7.3");
    assert_eq!(digest_of(&host, "dressed.xlsx", workbook(&[("Notes", &rows("See B")), ("B", &dressed)], "")), expected);
}

#[test]
fn a_cell_that_is_merged_down_a_column_counts_in_each_row() {
    let host = Host::new();
    let expected = digest_of(&host, "a.csv", "id,target,output\n1,7,a\n1,7,b\n2,,c\n3,8,d\n3,8,\n");
    for (lines, ranges) in [
        ("1|7|a\n||b\n2||c\n3|8|d\n3||", "A2:A3 B2:B3 A5:A6 B5:B6"),
        ("1|7|a\n||b\n2||c\n3|8|d", "A2:A3 B2:B3 A5:A6 B5:B6"),
        ("1|7|a\n||b\n2||c\n\n3|8|d", "A2:A3 B2:B3 A4:A5 B4:B5 C4:C5 A6:A7 B6:B7"),
    ] {
        let merged = String::from_iter(ranges.split(' ').map(|range| format!(r#"<mergeCell ref="{range}"/>"#)));
        let cells = rows(&format!("id|target|output\n{lines}"));
        let sheet = format!("{cells}</sheetData><mergeCells>{merged}</mergeCells><sheetData>");
        assert_eq!(digest_of(&host, "merged.xlsx", workbook(&[("A", &sheet)], "")), expected, "{lines}");
    }
}

#[test]
fn of_several_sheets_with_outputs_one_must_be_named() {
    let host = Host::new();
    let sheets = [("Old", rows("id|output\n1|a")), ("New", rows("id|output\n1|b")), ("Key", rows("id|answer\n1|b"))];
    host.write("book.xlsx", workbook(&sheets.each_ref().map(|(name, rows)| (*name, rows.as_str())), ""));
    host.run("import book.xlsx").exits(2).says("its sheets are: Old, New, Key").says("--sheet");
    host.run("import book.xlsx --sheet Newer").exits(2).says("has no sheet `Newer`");
    host.run("import book.xlsx --sheet New --cases book.xlsx").exits(2).says("--cases-sheet");
    let cells = cells(&host, "book.xlsx --sheet new --cases book.xlsx --cases-sheet Key --judge exact");
    assert_eq!(column(&cells, "/score"), json!([1.0]));
}

#[test]
fn a_formula_gives_its_saved_value_even_if_that_is_empty() {
    let host = Host::new();
    let sheet = |cell: &str| format!(r#"{}<row><c><v>1</v></c>{cell}<c s="0"/></row>"#, rows("id|output"));
    for (cell, output) in [("<c><f>1+1</f><v>2</v></c>", "2"), (r#"<c t="str"><f>T(1)</f><v></v></c>"#, "")] {
        host.write("book.xlsx", workbook(&[("A", &sheet(cell))], ""));
        assert_eq!(cells(&host, "book.xlsx --judge regex:x")[0]["output"], output);
    }
    let never_calculated = workbook(&[("A", &sheet("<c><f>1+1</f><v></v></c>"))], "");
    host.run_with_stdin("import -", never_calculated).exits(2).says("line 2: the formula in column 2 was never");
}

#[test]
fn a_workbook_that_is_cut_short_or_expands_enormously_is_refused() {
    let host = Host::new();
    let whole = workbook(&[("A", &rows("output\n1"))], "");
    let far_cells = r#"<row><c r="XFD1"><v>1</v></c></row>"#.to_owned() + &rows("output") + &rows("1").repeat(2000);
    for (book, cause) in [
        (whole[..whole.len() - 30].to_vec(), "the workbook is damaged or cut short"),
        (workbook(&[("A", &rows("output"))], &"x".repeat(66 << 20)), "expands past the limit of 64 MiB"),
        (workbook(&[("A", &far_cells)], ""), "expands past the limit of 256 MiB"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1 and so on".to_vec(), "an old Office format"),
    ] {
        host.write("book.xlsx", book);
        host.run("import book.xlsx").exits(2).says(cause);
    }
    assert_eq!(host.run("ls --json").ok().stdout, "");
}

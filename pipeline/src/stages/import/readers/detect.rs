//! Tells from the start of a file how to read it.

use std::io::{self, BufReader, Read};
use std::path::Path;

use serde_json::Value;
use zip::ZipArchive;

use super::columnar;
use super::document::{self, Outline, RowsAt};
use super::eval_zip::{FIRST_MEMBER, HEADER};
use super::table::Dialect;
use crate::base::{Error, Remedy, Result, json};
use crate::stages::import::fields::{Role, role};
use crate::stages::import::format::Format;
use crate::stages::import::logs::inspect;
use crate::stages::import::logs::lm_eval;
use crate::stages::import::options::{ImportOptions, Mapping, Purpose};
use crate::stages::import::source::{Source, compression, naming, text};

/// How much of a file is searched for a table's header.
const HEAD_BYTES: u64 = 256 << 10;

/// How much of a file is searched for the fields of its first object.
const OUTLINE_BYTES: u64 = 16 << 20;

/// How Microsoft's older container starts. It holds `.xls` workbooks, and newer ones that have a password.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";

/// What a clone holds in place of a large file until Git LFS has fetched it.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// How to read one file.
pub(crate) struct Plan {
    pub(super) container: Container,
    pub(crate) log: Option<Format>,
    /// What the user should hear about the file as a whole.
    pub(super) warning: Option<String>,
    /// It is read as CSV only because nothing else fits: neither its name nor its header suggests a table.
    pub(crate) may_be_lines: bool,
}

/// How the rows are laid out in the file.
pub(super) enum Container {
    Jsonl,
    Document(RowsAt),
    Table(Dialect),
    Lines,
    Columnar,
    /// A zip, with any outer compression removed.
    EvalZip(Source),
    Workbook(Source),
}

impl Plan {
    /// Blocks.
    pub(super) fn of(source: &Source, options: &ImportOptions, purpose: Purpose, scratch: &Path) -> Result<Self> {
        let mut magic = Vec::new();
        let bytes = compression::expanded(source.reader(), source.len);
        bytes.and_then(|bytes| bytes.take(8).read_to_end(&mut magic)).map_err(|error| source.unreadable(error))?;
        let (plan, found) = match columnar::format_of(&magic) {
            _ if source.folder.is_some() => (Self::new(Container::Jsonl, None), None),
            _ if source.batches.is_some() => (Self::new(Container::Columnar, None), Some(Format::Arrow)),
            Some(format) => (Self::new(Container::Columnar, None), Some(format)),
            None if !source.shards.is_empty() => (Self::new(Container::Columnar, None), options.format),
            None if magic.starts_with(b"PK\x03\x04") => Self::of_zip(source.decompressed(scratch)?)?,
            None if magic == COMPOUND_FILE => return Err(compound_file(source)),
            None => (Self::of_text(source, options, purpose)?, options.format),
        };
        if let Some(given) = options.format.filter(|given| found != Some(*given)) {
            let found =
                found.map_or_else(|| "a folder of outputs".to_owned(), |format| format!("in the format {format}"));
            return Err(Error::invalid(format!("{source} is {found}, not {given}")).with_options(&["format"]));
        }
        plan.check_options(source, options).map(|()| plan)
    }

    pub(crate) fn is_line_aligned(&self) -> bool {
        matches!(self.container, Container::Lines)
    }

    fn new(container: Container, log: Option<Format>) -> Self {
        Self { container, log, warning: None, may_be_lines: false }
    }

    /// Refuses an option that this kind of file would ignore.
    fn check_options(&self, source: &Source, options: &ImportOptions) -> Result<()> {
        let (option, reason) =
            if options.mapping.rows.is_some() && !matches!(self.container, Container::Document(RowsAt::Path(_))) {
                ("rows", "has no array of rows to point at")
            } else if options.sheet.is_some() && !matches!(self.container, Container::Workbook(_)) {
                ("sheet", "is not a workbook, so it has no sheets")
            } else {
                return Ok(());
            };
        Err(Error::invalid(format!("{source} {reason}")).with_hint("leave the option out").with_options(&[option]))
    }

    fn of_zip(source: Source) -> Result<(Self, Option<Format>)> {
        let zip = ZipArchive::new(BufReader::new(source.reader()));
        let kind = if naming::extension(&source.path).is_some_and(|it| it == "xlsx") { "workbook" } else { "zip" };
        let zip = zip.map_err(|error| source.damaged(kind, error))?;
        let holds = |name| zip.index_for_name(name).is_some();
        let refused = |what: &str| Error::invalid(format!("{source}: it is {what}"));
        if holds(HEADER) || holds(FIRST_MEMBER) {
            Ok((Self::new(Container::EvalZip(source), Some(Format::Inspect)), Some(Format::Inspect)))
        } else if holds("xl/workbook.xml") {
            Ok((Self::new(Container::Workbook(source), None), Some(Format::Xlsx)))
        } else if holds("xl/workbook.bin") || holds("content.xml") {
            Err(refused("a workbook, but not in the .xlsx format").with_hint("save it as .xlsx or CSV"))
        } else if holds("bundle.json") {
            let error = refused("a bundle").with_hint("import it first, then give the candidate's name");
            Err(error.with_remedy(Remedy::operation("import")))
        } else {
            Err(refused("a zip, but not a workbook or a log of Inspect AI")
                .with_hint("unpack it, and import its files"))
        }
    }

    fn of_text(source: &Source, options: &ImportOptions, purpose: Purpose) -> Result<Self> {
        let (mapping, encoding) = (&options.mapping, options.encoding.as_deref().map(text::encoding).transpose()?);
        let start = |len| {
            Ok::<_, io::Error>(text::decoded(compression::expanded(source.reader(), source.len)?, encoding).take(len))
        };
        let mut head = Vec::new();
        start(HEAD_BYTES).and_then(|mut text| text.read_to_end(&mut head)).map_err(|e| source.unreadable(e))?;
        if memchr::memchr_iter(0, &head).count() > 2 + head.len() / 10 {
            return Err(Error::invalid(format!("{source} is not text, or is UTF-16 without a byte order mark"))
                .with_hint("save it in UTF-8, or name its encoding, such as utf-16le")
                .with_options(&["encoding"]));
        }
        if head.starts_with(LFS_POINTER) {
            return Err(Error::invalid(format!("{source} is a pointer of Git LFS, and not the data itself"))
                .with_hint("fetch the data with `git lfs pull`"));
        }
        let outline = document::outline(start(OUTLINE_BYTES).map_err(|e| source.unreadable(e))?, source);
        let rows = mapping.rows.clone().or_else(|| preferred_rows(&outline, mapping));
        if let Some(path) = rows.is_none().then(|| only_rows(source, &outline, options, purpose)).flatten() {
            return Ok(Self::new(Container::Document(RowsAt::Guess(path)), None));
        }
        let format =
            options.format.or_else(|| rows.is_none().then(|| guess(source, &head, &outline, options, purpose))?);
        if format != Some(Format::Lines) && !options.skip_bad && is_fenced(&head) {
            return Err(Error::invalid(format!("{source} has its rows inside a Markdown code fence"))
                .with_hint("remove the lines of ``` around them, and any text outside those"));
        }
        let table = |separator| Container::Table(Dialect::of(&head, separator, mapping, purpose));
        let container = match format {
            Some(Format::Jsonl) if rows.is_none() => Container::Jsonl,
            Some(Format::Json | Format::Jsonl) => Container::Document(rows.map_or(RowsAt::Top, RowsAt::Path)),
            Some(Format::Keyed) => Container::Document(RowsAt::Keys(purpose.lone_field())),
            Some(Format::Csv) => table(None),
            Some(Format::Tsv) => table(Some(b'\t')),
            Some(Format::Lines) => Container::Lines,
            Some(binary @ (Format::Parquet | Format::Arrow | Format::Xlsx)) => {
                return Err(Error::invalid(format!("{source} is not in the format {binary}")).with_options(&["format"]));
            }
            log => return Self::of_json(source, outline, log, rows.as_deref()),
        };
        let is_named =
            options.format.is_some() || matches!(naming::extension(&source.path).as_deref(), Some("csv" | "tsv"));
        let may_be_lines = !is_named && matches!(&container, Container::Table(dialect) if dialect.mapped.is_empty());
        Ok(Self { may_be_lines, ..Self::new(container, None) })
    }

    fn of_json(source: &Source, outline: Outline, named: Option<Format>, rows: Option<&str>) -> Result<Self> {
        let fields = Value::Object(outline.fields);
        if named.is_none() && rows.is_none() && lm_eval::is_summary(&fields) {
            return Err(Error::invalid(format!(
                "{source} is a summary from lm-evaluation-harness, and has no outputs"
            ))
            .with_hint("import the samples_*.jsonl files that its --log_samples writes"));
        }
        let found = named.or_else(|| Format::of_log(&fields));
        let own_rows = found.and_then(|log| log.rows_in(&fields));
        // Rows from another part of a log are not the ones that its preset knows.
        let log = found.filter(|_| named.is_some() || rows.is_none() || rows == own_rows);
        let container = match rows.or(own_rows) {
            Some(path) => Container::Document(RowsAt::Path(path.to_owned())),
            None if outline.is_document => Container::Document(RowsAt::Top),
            None => Container::Jsonl,
        };
        let warning = log.filter(|log| *log == Format::Inspect).and_then(|_| inspect::unfinished(&fields));
        Ok(Self { warning, ..Self::new(container, log) })
    }
}

/// The format of a text file, or `None` for JSON rows or a log. The extension counts only if the content is no JSON.
fn guess(source: &Source, head: &[u8], outline: &Outline, options: &ImportOptions, purpose: Purpose) -> Option<Format> {
    let extension = naming::extension(&source.path);
    match extension.as_deref() {
        Some("jsonl" | "ndjson") => None,
        _ if !outline.fields.is_empty() => is_keyed(outline, &options.mapping, purpose).then_some(Format::Keyed),
        Some("csv" | "tsv") => Some(Format::Csv),
        Some("json") => None,
        _ => options.preferred_format.or_else(|| {
            let mut lines = head.trim_ascii_start().split(|byte| *byte == b'\n');
            let opens = lines.next().is_some_and(|line| matches!(line.first(), None | Some(b'{' | b'[')));
            (!opens && !lines.take(3).any(|line| line.starts_with(b"{\""))).then_some(Format::Csv)
        }),
    }
}

/// The first of the preferred paths to rows that the file has. Only its first field can be checked, since the outline
/// leaves out the inside of large values.
fn preferred_rows(outline: &Outline, mapping: &Mapping) -> Option<String> {
    let is_there = |path: &&String| path.split('.').next().is_some_and(|field| outline.fields.contains_key(field));
    mapping.preferred.rows.iter().find(is_there).filter(|_| outline.is_one_object).cloned()
}

/// The one array of rows in a document that is neither a row itself nor a log, such as `{"model": ..., "rows": [...]}`.
fn only_rows(source: &Source, outline: &Outline, options: &ImportOptions, purpose: Purpose) -> Option<String> {
    let (mapping, whole) = (&options.mapping, Value::Object(outline.fields.clone()));
    let role = |key: &str| role::role_of(key, mapping, purpose);
    let wanted: &[Role] = if purpose.has_outputs() { &[Role::Output] } else { &[Role::Input, Role::Target] };
    let is_wanted = |key: &String| role(key).is_some_and(|role| wanted.contains(&role));
    let holds_rows = |value: &Value| value[0].as_object().is_some_and(|row| row.keys().any(is_wanted));
    let mut arrays = outline.fields.iter().filter(|(_, value)| holds_rows(value));
    let (path, _) = arrays.next().filter(|_| arrays.next().is_none())?;
    let is_document = outline.is_one_object
        && matches!(options.format, None | Some(Format::Json))
        && !matches!(naming::extension(&source.path).as_deref(), Some("jsonl" | "ndjson"));
    (is_document && !may_be_row_or_log(&whole, mapping, purpose) && !mapping.explode).then(|| path.clone())
}

/// Whether `object` has a key that a single row or a log would have.
fn may_be_row_or_log(object: &Value, mapping: &Mapping, purpose: Purpose) -> bool {
    let mut keys = object.as_object().into_iter().flatten().map(|(key, _)| key);
    keys.any(|key| role::role_of(key, mapping, Purpose::OutputsAndCases).is_some() || key == "error")
        || role::given_paths(mapping, purpose).any(|path| json::Path::new(path).get(object).is_some())
        || Format::of_log(object).is_some()
        || lm_eval::is_summary(object)
}

/// Whether the file is one object from id to output or row. Such an object has values of one kind.
fn is_keyed(outline: &Outline, mapping: &Mapping, purpose: Purpose) -> bool {
    let (fields, whole) = (&outline.fields, Value::Object(outline.fields.clone()));
    let all = |is_kind: fn(&Value) -> bool| fields.values().all(|value| is_kind(value) || value.is_null());
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    let is_list = |value: &Value| value.as_array().is_some_and(|items| !items.iter().any(Value::is_object));
    outline.is_one_object
        && fields.len() > 1
        && (all(is_scalar) || all(Value::is_object) || all(is_list))
        && !may_be_row_or_log(&whole, mapping, purpose)
}

/// Whether a code fence opens on one of the first lines, as in a chat's reply, and not inside a row.
fn is_fenced(head: &[u8]) -> bool {
    let lines = head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let mut before_rows = lines.take(4).take_while(|line| !line.contains(&b'"') && !line.contains(&b'\t'));
    before_rows
        .any(|line| line.strip_prefix(b"```").is_some_and(|language| language.iter().all(u8::is_ascii_alphabetic)))
}

fn compound_file(source: &Source) -> Error {
    match <calamine::Xlsx<_> as calamine::Reader<_>>::new(BufReader::new(source.reader())) {
        Err(calamine::XlsxError::Password) => Error::invalid(format!("{source} is a workbook with a password"))
            .with_hint("open it in Excel, and save a copy without the password"),
        _ => Error::invalid(format!("{source} is in an old Office format, such as .xls"))
            .with_hint("save it as .xlsx or CSV"),
    }
}

//! Excel workbooks. A sheet is read as the text that its cells show, and then treated as a CSV file is.

use std::io::{self, BufReader, Read};

use calamine::{Cell, DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxCellReader};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};
use zip::ZipArchive;

use super::dialect::{Dialect, SAMPLE_RECORDS};
use super::merged::MergedCells;
use super::records::MAX_COLUMNS;
use super::rows;
use crate::base::{Error, Result, json};
use crate::stages::import::options::{ImportOptions, Purpose};
use crate::stages::import::readers::sink::Sink;
use crate::stages::import::report::no_rows_in;
use crate::stages::import::source::compression::Expansion;
use crate::stages::import::source::{Source, SourceReader};

/// The XML of a workbook may expand to this many bytes, plus [`MAX_RATIO`] times the size of the file.
const FREE_BYTES: u64 = 64 << 20;
const MAX_RATIO: u64 = 100;

type File = BufReader<SourceReader>;

/// Reads one sheet of `source`, which is the sink's source without any outer compression.
pub(crate) fn read_workbook(
    source: &Source,
    options: &ImportOptions,
    purpose: Purpose,
    sink: &mut Sink<'_>,
) -> Result<()> {
    check_expansion(source)?;
    let mut workbook = Xlsx::new(BufReader::new(source.reader())).map_err(|error| source.damaged("workbook", error))?;
    let (name, dialect) = choose_sheet(&mut workbook, options, purpose, sink)?;
    let merged = workbook.merge_cells_by_sheet_name(&name).map_err(|error| source.damaged("workbook", error))?;
    let mut sheet = Sheet::open(&mut workbook, &name, source)?;
    sheet.merged = MergedCells::new(merged, &dialect);
    let next = || Ok(sheet.next_row()?.map(|(line, cells)| (line, Ok(cells))));
    rows::read_records(next, |_| 1, &dialect, options.decimal_comma, sink)?;
    let has_empty_cells = sheet.has_empty_cells;
    drop(sheet);
    if has_empty_cells { check_formulas(&mut workbook, &name, &dialect, source) } else { Ok(()) }
}

/// Refuses a workbook that expands enormously, before any of it is held in memory.
fn check_expansion(source: &Source) -> Result<()> {
    let damaged = |error: io::Error| source.damaged("workbook", error);
    let mut zip = ZipArchive::new(BufReader::new(source.reader())).map_err(|error| damaged(error.into()))?;
    let mut room = source.len.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES);
    for index in 0..zip.len() {
        let member = zip.by_index(index).map_err(|error| damaged(error.into()))?;
        // The size that a zip declares may be false, so a member that claims to fit is measured too.
        let len = match member.size() {
            declared if declared > room => declared,
            _ => io::copy(&mut member.take(room + 1), &mut io::sink()).map_err(damaged)?,
        };
        room = room.checked_sub(len).ok_or_else(|| {
            let limit = format!("{} MiB plus {MAX_RATIO} times its size", FREE_BYTES >> 20);
            Error::invalid(format!("{source} expands past the limit of {limit}")).with_hint("save the sheet as CSV")
        })?;
    }
    Ok(())
}

/// The sheet that the options name, or else the only visible one whose header has the fields to import.
fn choose_sheet(
    workbook: &mut Xlsx<File>,
    options: &ImportOptions,
    purpose: Purpose,
    sink: &mut Sink<'_>,
) -> Result<(String, Dialect)> {
    let (source, mut sheets) = (sink.source, workbook.sheets_metadata().to_vec());
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str())).join(", ");
    let refuse = |what: &str| {
        Error::invalid(format!("{source} {what}; its sheets are: {}", json::clip(&names, 400)))
            .with_hint("name the sheet to read")
            .with_options(&["sheet"])
    };
    sheets.retain(|sheet| match &options.sheet {
        Some(wanted) => sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    if let Some(wanted) = options.sheet.as_ref().filter(|_| sheets.is_empty()) {
        return Err(refuse(&format!("has no sheet `{wanted}`")));
    }
    let mut filled = Vec::new();
    for name in sheets.into_iter().map(|sheet| sheet.name) {
        let mut sheet = Sheet::open(workbook, &name, source)?;
        let start = std::iter::from_fn(|| sheet.next_row().transpose()).take(SAMPLE_RECORDS);
        let start: Vec<_> = start.collect::<Result<_>>()?;
        filled.extend((!start.is_empty()).then(|| (name, Dialect::of_sheet(&start, &options.mapping, purpose))));
    }
    let has_several = filled.len() > 1;
    filled.retain(|(_, (_, has_fields))| *has_fields || !has_several);
    match filled.pop() {
        Some((name, (dialect, _))) if filled.is_empty() => {
            if has_several {
                sink.reporter.note(format_args!("reading the sheet `{name}`, the only one with the fields to import"));
            }
            Ok((name, dialect))
        }
        None if !has_several => Err(no_rows_in(&source.path)),
        _ => Err(refuse("has several sheets that could be meant")),
    }
}

/// Refuses a mapped cell whose formula has no value, which is how libraries such as openpyxl save a formula.
fn check_formulas(workbook: &mut Xlsx<File>, name: &str, dialect: &Dialect, source: &Source) -> Result<()> {
    let damaged = |error| source.damaged("workbook", error);
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    while let Some(cell) = cells.next_cell_with_formula().map_err(damaged)? {
        let (line, column) = (u64::from(cell.pos.0) + 1, cell.pos.1 as usize);
        if cell.formula.is_some()
            && cell.value == DataRef::Empty
            && line > dialect.header_line
            && dialect.mapped.contains(&column)
        {
            let message = format!("{source}, line {line}: the formula in column {} was never calculated", column + 1);
            return Err(Error::invalid(message).with_hint("open the workbook in a spreadsheet program, and save it"));
        }
    }
    Ok(())
}

/// The rows of one sheet, streamed.
struct Sheet<'a> {
    source: &'a Source,
    cells: XlsxCellReader<'a, File>,
    /// The number format of each style, or `None` for General.
    formats: Vec<Option<NumberFormat>>,
    options: FormatOptions,
    /// The first cell of the next row, with its style.
    ahead: Option<(Cell<DataRef<'a>>, usize)>,
    is_at_end: bool,
    /// The widest row so far. Later rows are padded to it, since a sheet does not store empty cells.
    width: usize,
    has_empty_cells: bool,
    merged: MergedCells,
    /// A small file can refer to one long text, or to a far column, in every row.
    expansion: Expansion,
}

impl<'a> Sheet<'a> {
    fn open(workbook: &'a mut Xlsx<File>, name: &str, source: &'a Source) -> Result<Self> {
        let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let cells = workbook.worksheet_cells_reader(name).map_err(|error| source.damaged("workbook", error))?;
        let (formats, expansion) = (cells.styles().iter().map(number_format).collect(), Expansion::of(source.len));
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        Ok(Self {
            source,
            cells,
            formats,
            options,
            ahead: None,
            is_at_end: false,
            width: 0,
            has_empty_cells: false,
            merged: MergedCells::default(),
            expansion,
        })
    }

    /// The number and the cells of the next row that is not blank.
    fn next_row(&mut self) -> Result<Option<(u64, Vec<String>)>> {
        let (mut number, mut row) = (self.merged.continued_row(), Vec::new());
        while let Some((cell, style)) = self.next_cell()? {
            let (at, column) = (cell.get_position().0, cell.get_position().1 as usize);
            if number.is_some_and(|number| number != at) {
                self.ahead = Some((cell, style));
                break;
            }
            if column >= MAX_COLUMNS {
                return Err(self.source.damaged("workbook", "a cell lies past the last column"));
            }
            self.has_empty_cells |= *cell.get_value() == DataRef::Empty;
            let text = self.text(cell.get_value(), style);
            if !text.is_empty() {
                self.width = self.width.max(column + 1);
                let added = text.len() + (self.width - row.len()) * size_of::<String>();
                self.expansion.take(added).map_err(|error| self.source.unreadable(error))?;
                number = number.or(json::is_text(&text).then_some(at));
                row.resize(self.width, String::new());
                row[column] = if number.is_some() { text } else { String::new() };
            }
        }
        let Some(number) = number else { return Ok(None) };
        let padding = (self.width - row.len()) * size_of::<String>();
        row.resize(self.width, String::new());
        let added = padding + self.merged.fill(number, &mut row);
        self.expansion.take(added).map_err(|error| self.source.unreadable(error))?;
        Ok(Some((u64::from(number) + 1, row)))
    }

    fn next_cell(&mut self) -> Result<Option<(Cell<DataRef<'a>>, usize)>> {
        if self.ahead.is_some() || self.is_at_end {
            return Ok(self.ahead.take());
        }
        let cell = self.cells.next_cell_with_style_id().map_err(|error| self.source.damaged("workbook", error))?;
        self.is_at_end = cell.is_none();
        Ok(cell)
    }

    /// What Excel shows for a value.
    fn text(&self, value: &DataRef<'_>, style: usize) -> String {
        let number = |number: f64| match self.formats.get(style).and_then(Option::as_ref) {
            // Formats pad with spaces to align a column.
            Some(format) => format.format(number, &self.options).trim().to_owned(),
            // Excel keeps 15 digits, which hides the noise in a result such as 0.1 + 0.2.
            None if number.fract() != 0.0 => json::rounded(number, 15),
            None => json::rounded(number, 17),
        };
        match value {
            DataRef::Empty => String::new(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::Bool(value) => value.to_string().to_uppercase(),
            DataRef::Error(error) => error.to_string(),
            DataRef::Int(value) => number(*value as f64),
            DataRef::Float(value) => number(*value),
            DataRef::DateTime(value) => number(value.as_f64()),
        }
    }
}

fn number_format(style: &Style) -> Option<NumberFormat> {
    let format = style.number_format.as_ref()?;
    let code = match (format.format_id, format.format_code.as_str()) {
        // These built-in formats follow the region of the viewer, which the file does not record.
        (Some(14 | 27..=31 | 34..=36 | 50..=58), _) => "yyyy-mm-dd",
        (Some(22), _) => "yyyy-mm-dd hh:mm",
        (_, code) if ["", "general", "@"].contains(&code.to_lowercase().as_str()) => return None,
        (_, code) => code,
    };
    NumberFormat::parse(code).ok()
}

//! The flags that say how to read files of outputs and cases.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use evalvault_pipeline::evidence::Surface;
use evalvault_pipeline::import::{Format, ImportOptions, Input, Report};
use evalvault_pipeline::task::Task;
use evalvault_pipeline::{Cases, Vault};

use super::files::is_file;
use crate::error::{Error, Result, remedy};
use crate::ui;

#[derive(clap::Args)]
#[command(next_help_heading = "Import")]
pub(crate) struct ImportArgs {
    /// Name the candidate; with several, start each name with NAME/ [default: the file's stem]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// The cases, matched to the outputs by id or else by input. --input and --target then describe these rows
    #[arg(long, value_name = "FILE|NAME")]
    cases: Option<String>,

    /// Skip rows that cannot be used, and report them
    #[arg(long)]
    skip_bad: bool,

    /// What produced the outputs: a text file such as a prompt, a folder of them, or a .json surface
    #[arg(long, value_name = "PATH|NAME")]
    surface: Option<String>,

    /// Do not archive the files themselves, only their rows
    #[arg(long)]
    no_source: bool,

    #[command(flatten)]
    fields: FieldArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading (PATH is dotted; a number indexes an array, and -1 is its last item)")]
pub(crate) struct FieldArgs {
    /// The output; repeat as NAME=PATH for several candidates in one file [default: output, completion, ...]
    #[arg(long, value_name = "[NAME=]PATH")]
    output: Vec<String>,

    /// The right answer [default: target, answer, expected, ...]
    #[arg(long, value_name = "PATH")]
    target: Option<String>,

    /// The case's input [default: input, prompt, question, ...]
    #[arg(long, value_name = "PATH")]
    input: Option<String>,

    /// The case's id [default: id, task_id, ...; else the row's number]
    #[arg(long, value_name = "PATH")]
    id: Option<String>,

    /// The number of the attempt at the case [default: rep, epoch, trial, ...]
    #[arg(long, value_name = "PATH")]
    rep: Option<String>,

    /// Take only the rows that have this value, or with != another; may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE", value_parser = condition)]
    conditions: Vec<(String, String)>,

    /// The array of rows inside a JSON document
    #[arg(long, value_name = "PATH")]
    rows: Option<String>,

    /// An output that is a list holds several samples; make each a rep
    #[arg(long)]
    explode: bool,

    /// Read the JSON or Python list in this field's text as that value; may be repeated
    #[arg(long, value_name = "PATH")]
    parse: Vec<String>,

    /// Put this field in the case too, where judges see it; may be repeated
    #[arg(long = "case-field", value_name = "PATH")]
    case_fields: Vec<String>,

    /// The format of the files of outputs [default: detected from their content]
    #[arg(long, value_parser = format(), ignore_case = true)]
    format: Option<Format>,

    /// The sheet of a workbook [default: the only one with outputs]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// The encoding of the text files, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,

    /// The array of rows inside the JSON document of --cases
    #[arg(long, value_name = "PATH", requires = "cases")]
    cases_rows: Option<String>,

    /// The sheet of the workbook of --cases
    #[arg(long, value_name = "NAME", requires = "cases")]
    cases_sheet: Option<String>,

    /// The encoding of the file of --cases [default: that of --encoding]
    #[arg(long, value_name = "LABEL", requires = "cases")]
    cases_encoding: Option<String>,

    /// In a table, rewrite a cell such as 1.234,5 as 1234.5
    #[arg(long)]
    decimal_comma: bool,
}

/// The flags of a verb that takes cases and no outputs.
#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
pub(crate) struct CasesArgs {
    /// The cases: a file, or the name or digest of stored ones
    #[arg(long, value_name = "FILE|NAME")]
    pub(crate) cases: String,

    /// The field of a case's id [default: id, task_id, ...; else the row's number]
    #[arg(long, value_name = "PATH")]
    id: Option<String>,

    /// The field of its input [default: input, prompt, question, ...]
    #[arg(long, value_name = "PATH")]
    input: Option<String>,

    /// The field of the right answer, which a runner never sees [default: target, answer, expected, ...]
    #[arg(long, value_name = "PATH")]
    target: Option<String>,

    /// The array of cases inside a JSON document
    #[arg(long, value_name = "PATH", alias = "cases-rows")]
    rows: Option<String>,

    /// Take only the rows of the file that have this value, or with != another; may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE", value_parser = condition)]
    conditions: Vec<(String, String)>,

    /// Read the JSON or Python list in this field's text as that value; may be repeated
    #[arg(long, value_name = "PATH")]
    parse: Vec<String>,

    /// Copy this nested field to the top of the case; may be repeated
    #[arg(long = "case-field", value_name = "PATH")]
    case_fields: Vec<String>,

    /// The sheet of a workbook [default: the only one with cases]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// The encoding of the file, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
}

impl CasesArgs {
    pub(crate) async fn load(&self, vault: &Vault, task: Option<&Task>) -> Result<Cases> {
        let mut options = ImportOptions::default();
        let mapping = &mut options.mapping;
        (mapping.id, mapping.input, mapping.target) = (self.id.clone(), self.input.clone(), self.target.clone());
        (mapping.rows, mapping.conditions) = (self.rows.clone(), self.conditions.clone());
        (mapping.parse, mapping.case_fields) = (self.parse.clone(), self.case_fields.clone());
        (options.sheet, options.encoding) = (self.sheet.clone(), self.encoding.clone());
        if let Some(task) = task {
            task.fill_in(&mut options);
        }
        cases(vault, &self.cases, &options).await
    }
}

impl ImportArgs {
    /// The value of `--as`.
    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Reads the cases and the surface, if they are given.
    pub(crate) async fn options(&self, vault: &Vault, task: Option<&Task>) -> Result<ImportOptions> {
        let mut options = self.fields.options(task)?;
        (options.skip_bad, options.no_source) = (self.skip_bad, self.no_source);
        if let Some(reference) = &self.cases {
            let read = cases(vault, reference, &self.fields.for_cases(&options)).await;
            options.cases = Some(read.map_err(with_flags_of_cases)?);
            if let (Some(label), None, true) = (&options.encoding, &self.fields.cases_encoding, is_file(reference)) {
                ui::note(format_args!("{reference} is read as {label} too; --cases-encoding names another encoding"));
            }
        }
        if let Some(reference) = &self.surface {
            options.surface = Some(surface(vault, reference).await?);
        }
        options.name.clone_from(&self.name);
        Ok(options)
    }

    /// Whether a flag was given that changes what a candidate holds.
    pub(crate) fn alters_candidates(&self) -> bool {
        self.maps_outputs() || self.cases.is_some() || self.surface.is_some()
    }

    /// Whether a flag was given that applies only when a file of outputs is read.
    pub(crate) fn maps_outputs(&self) -> bool {
        let FieldArgs { id, rep, input, target, output, rows, conditions, parse, case_fields, encoding, .. } =
            &self.fields;
        let maps_cases = self.cases.is_none()
            && ([id, input, target, encoding].into_iter().any(Option::is_some) || parse.len() + case_fields.len() > 0);
        maps_cases
            || self.fields.format.is_some()
            || self.fields.explode
            || self.fields.sheet.is_some()
            || rep.is_some()
            || rows.is_some()
            || !output.is_empty()
            || !conditions.is_empty()
    }

    pub(crate) fn selects_rows(&self) -> bool {
        !self.fields.conditions.is_empty()
    }
}

impl FieldArgs {
    /// A copy of `options` for reading the file of `--cases`.
    pub(crate) fn for_cases(&self, options: &ImportOptions) -> ImportOptions {
        let mut options = options.for_cases();
        options.mapping.rows.clone_from(&self.cases_rows);
        options.sheet.clone_from(&self.cases_sheet);
        options.encoding = self.cases_encoding.clone().or(options.encoding);
        options
    }

    pub(crate) fn options(&self, task: Option<&Task>) -> Result<ImportOptions> {
        let mut options = ImportOptions::default();
        (options.format, options.sheet, options.encoding) = (self.format, self.sheet.clone(), self.encoding.clone());
        options.decimal_comma = self.decimal_comma;
        let mapping = &mut options.mapping;
        (mapping.explode, mapping.parse, mapping.case_fields) =
            (self.explode, self.parse.clone(), self.case_fields.clone());
        (mapping.id, mapping.rep, mapping.rows) = (self.id.clone(), self.rep.clone(), self.rows.clone());
        (mapping.input, mapping.target) = (self.input.clone(), self.target.clone());
        mapping.conditions.clone_from(&self.conditions);
        match (self.output.iter().map(|output| assignment(output)).collect(), self.output.as_slice()) {
            (Some(named), _) => mapping.named_outputs = named,
            (None, [only]) => mapping.output = Some(only.clone()),
            (None, _) => {
                return Err(Error::new("with several --output, each needs a name")
                    .with_hint("write them as --output NAME=PATH"));
            }
        }
        if let Some(task) = task {
            task.fill_in(&mut options);
        }
        Ok(options)
    }
}

/// Points a hint about the file of `--cases` at the flags that apply to that file.
fn with_flags_of_cases(mut error: Error) -> Error {
    error.hint = error.hint.map(|hint| hint.replace("--rows", "--cases-rows").replace("--sheet", "--cases-sheet"));
    error
}

/// Splits `NAME=VALUE`. An `=` after a space is part of a field's name, as in `swap = False`.
fn assignment(text: &str) -> Option<(String, String)> {
    let (equals, _) = text.match_indices('=').find(|(at, _)| *at > 0 && !text[..*at].ends_with(' '))?;
    Some((text[..equals].to_owned(), text[equals + 1..].to_owned()))
}

fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name())).try_map(|name| name.parse::<Format>())
}

fn condition(text: &str) -> Result<(String, String), &'static str> {
    assignment(text).ok_or("write it as PATH=VALUE, with no space before the `=`")
}

/// The input that `operand` names, or `None` if it is neither `-` nor an existing path.
pub(crate) fn as_input(operand: &str) -> Option<Input> {
    match operand {
        "-" => Some(Input::reader("stdin", std::io::stdin())),
        path => Path::new(path).exists().then(|| Input::file(path)),
    }
}

/// Refuses a folder that has the name of a stored candidate, unless that candidate came from it.
pub(crate) async fn check_unambiguous(vault: &Vault, operand: &str) -> Result<()> {
    let Some((stored, is_from_folder)) = vault.namesake_of_folder(operand).await? else { return Ok(()) };
    let digest = stored.digest().short();
    if is_from_folder {
        ui::note(format_args!(
            "{operand}: reading the folder again; the candidate that was stored from it is {digest}"
        ));
        return Ok(());
    }
    Err(Error::new(format!("`{operand}` is both a folder and a stored candidate"))
        .with_hint(format!("write ./{operand} for the folder, or {digest} --as {operand} for the candidate")))
}

/// Imports the cases in the file `reference`, or else looks them up in the store.
async fn cases(vault: &Vault, reference: &str, options: &ImportOptions) -> Result<Cases> {
    let (cases, report) = match as_input(reference).filter(|input| !Path::new(reference).is_dir() || input.is_dataset())
    {
        Some(input) => vault.import_cases(input, options).await?,
        None => vault.cases(reference, options).await?,
    };
    report_import(&report);
    Ok(cases)
}

/// Reads the surface at the path `reference`, or else looks it up in the store.
async fn surface(vault: &Vault, reference: &str) -> Result<Surface> {
    let path = Path::new(reference);
    Ok(if path.exists() { Surface::load(path).await? } else { vault.surface(reference).await? })
}

pub(crate) fn report_import(report: &Report) {
    let spelled = |message: &String| remedy::hint(Some(message), report.remedies(message));
    report.notes.iter().filter_map(spelled).for_each(ui::note);
    report.warnings.iter().filter_map(spelled).for_each(ui::warning);
}

//! Where a command's data goes: standard output, or a file that is written atomically.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use evalvault_pipeline::OutputFile;
use serde::Serialize;
use serde_json::Value;

use super::progress;
use super::table::Table;
use super::text::printable_lines;
use crate::error::{Error, Result};

pub(crate) struct Out {
    writer: BufWriter<Box<dyn Write + Send>>,
    file: Option<OutputFile>,
    terminal: bool,
    closed: bool,
}

impl Out {
    pub(crate) fn stdout() -> Self {
        Self { terminal: io::stdout().is_terminal(), ..Self::new(io::stdout()) }
    }

    /// Writes to `path`. An existing file is replaced only when [`finish`](Self::finish) is called.
    pub(crate) fn file(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::stdout());
        }
        let (file, writer) = OutputFile::create(path)?;
        Ok(Self { file: Some(file), ..Self::new(writer) })
    }

    fn new(writer: impl Write + Send + 'static) -> Self {
        let writer: Box<dyn Write + Send> = Box::new(writer);
        Self { writer: BufWriter::with_capacity(64 << 10, writer), file: None, terminal: false, closed: false }
    }

    /// Writes bytes as they are. A closed pipe ends the command, quietly.
    pub(crate) fn data(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        if self.closed { Err(Error::closed_pipe()) } else { Ok(()) }
    }

    /// Writes a line for people. After a closed pipe the command goes on, so that its exit status stays correct.
    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        self.write(format!("{}\n", printable_lines(&text.to_string())).as_bytes())
    }

    /// Writes a line for scripts.
    pub(crate) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let mut line = Vec::with_capacity(1024);
        serde_json::to_writer(&mut line, value).map_err(|error| Error::io("write JSON", error))?;
        line.push(b'\n');
        self.write(&line)
    }

    pub(crate) fn table(&mut self, table: Table) -> Result<()> {
        self.line(table.render())?;
        self.flush()
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.terminal
    }

    /// Whether the pipe is closed, so that a long listing can stop.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.flush();
        self.check(flushed)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()?;
        Ok(self.file.map_or(Ok(()), OutputFile::finish)?)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match (self.closed, self.terminal) {
            (true, _) => Ok(()),
            (_, true) => progress::suspend(|| self.writer.write_all(bytes).and_then(|()| self.writer.flush())),
            (_, false) => self.writer.write_all(bytes),
        };
        self.check(written)
    }

    fn check(&mut self, result: io::Result<()>) -> Result<()> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
            other => other.map_err(|error| Error::io("write the output", error))?,
        }
        Ok(())
    }
}

/// Merges JSON objects into one. If a key repeats, the last value wins.
pub(crate) fn merge_objects(objects: impl IntoIterator<Item = Value>) -> Value {
    Value::Object(objects.into_iter().filter_map(|object| object.as_object().cloned()).flatten().collect())
}

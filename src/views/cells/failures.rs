//! Prints the list of failed cells.

use std::borrow::Cow;

use evalvault_pipeline::run::{Run, ScoredCell, Status};
use evalvault_pipeline::slice::Filter;

use super::transcript::{preview, text};
use crate::context::Context;
use crate::error::Result;
use crate::ui::{self, Table};
use crate::views::subset::note_subset;

/// Lists up to `limit` of the cells that scored below 1, or not at all.
pub(crate) async fn print_failures(run: &Run, filter: &Filter, limit: usize, context: &mut Context) -> Result<()> {
    note_subset(run);
    let mut table = Table::new(["case", ">rep", ">score", "status", "target", "answer", ""]);
    let (mut cells, mut listed) = (run.cells_where(&filter.clone().failed()).await?, 0);
    while listed < limit
        && !context.out.is_closed()
        && let Some(cell) = cells.next().await?
    {
        listed += 1;
        if context.json {
            context.out.json(&cell)?;
            continue;
        }
        let answer = problem(&cell).or_else(|| cell.judges.values().find_map(|verdict| verdict.answer.as_deref()));
        let notes = cell.judges.values().map(|verdict| verdict.notes.as_str()).find(|notes| !notes.is_empty());
        let notes = ui::excerpt(notes.unwrap_or_default(), 60);
        let answer = ui::excerpt(&answer.map_or_else(|| preview(&cell.output), Cow::Borrowed), 60);
        // A worked solution ends in its answer.
        let target = cell.target.as_ref().map(text).unwrap_or_default();
        let target = match target.trim_end().rsplit_once('\n') {
            Some((_, last_line)) => format!("… {}", ui::excerpt(last_line, 28)),
            None => ui::excerpt(&target, 30),
        };
        let status = match cell.status {
            Status::Scored if cell.score > Some(0.0) => "partial".to_owned(),
            Status::Scored => "wrong".to_owned(),
            other => other.to_string(),
        };
        let (id, score) = (ui::excerpt(&cell.id, 40), ui::number(cell.score));
        table.row([id, cell.rep.to_string(), score, status, target, answer, notes]);
    }
    let failed = run.summary().cells.saturating_sub(run.summary().passed);
    match (context.json, listed) {
        (true, _) => {}
        (false, 0) => {
            context.out.line(if filter.is_empty() { "Every cell passed." } else { "No such cell failed." })?
        }
        (false, _) => context.out.table(table)?,
    }
    if listed == limit && cells.next().await?.is_some() {
        let of_all = if filter.is_empty() { format!(" of {failed}") } else { String::new() };
        ui::note(format_args!("these are the first {listed}{of_all}; --limit 0 lists them all"));
    }
    Ok(())
}

/// Why generation or a judge failed.
pub(crate) fn problem(cell: &ScoredCell) -> Option<&str> {
    cell.error.as_deref().or_else(|| cell.judges.values().find_map(|verdict| verdict.error.as_deref()))
}

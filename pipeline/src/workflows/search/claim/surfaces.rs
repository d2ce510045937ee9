//! The surfaces of a claim: finding their trees, making a placebo, and showing how two differ.

use std::time::Duration;

use evalvault_cas::{Digest, Store};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::base::{Error, Result};
use crate::model::surface::surface;
use crate::pure::evidence::Surface;
use crate::stages::generate::NamedSurface;
use crate::storage::Vault;

const DIFF_HEAD: &str = "--- baseline\n+++ winner\n";

/// After this time a diff is completed coarsely. It is still correct, but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

fn tree_of(surface: &Surface) -> Option<Digest> {
    surface.to_json()["components"]["tree"].as_str()?.parse().ok()
}

/// A log names a tree by its surface, which holds only the tree's digest. This attaches the stored tree again.
pub(crate) async fn with_tree(store: &Store, named: &NamedSurface) -> Result<NamedSurface> {
    let Some(digest) = tree_of(named.surface()).filter(|_| named.tree().is_none()) else { return Ok(named.clone()) };
    let tree = NamedSurface::of_tree(named.name().to_owned(), store.link(&digest).await?)?;
    Ok(if tree.surface() == named.surface() { tree } else { named.clone() })
}

/// The surface with every character but white space replaced by `#`. It keeps the length and the layout.
pub(crate) fn placebo(surface: &Surface) -> Result<Surface> {
    let blank = |text: &Value| -> String {
        text.as_str().unwrap_or_default().chars().map(|c| if c.is_whitespace() { c } else { '#' }).collect()
    };
    match surface.to_json() {
        text @ Value::String(_) => Ok(Surface::from_text(blank(&text))),
        other => {
            let parts = other["components"].as_object().ok_or_else(|| Error::invalid("only texts have a placebo"))?;
            Surface::from_components(parts.iter().map(|(name, text)| (name.clone(), blank(text))).collect())
        }
    }
}

/// The surface as lines to compare. Components come under their names.
fn lines(surface: &Surface) -> String {
    let surface = surface.to_json();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned) + "\n";
    match surface["components"].as_object() {
        Some(components) => components.iter().map(|(name, part)| format!("[{name}]\n{}", text(part))).collect(),
        None => text(&surface),
    }
}

/// Every line of the baseline and of the winner, after a space if both have it, and otherwise after `-` or `+`.
pub(super) fn full_diff(surfaces: [&Surface; 2]) -> String {
    line_diff(&surfaces.map(lines)).iter_all_changes().fold(DIFF_HEAD.to_owned(), |text, change| {
        let sign = match change.tag() {
            ChangeTag::Equal => " ",
            ChangeTag::Delete => "-",
            ChangeTag::Insert => "+",
        };
        text + sign + change.value()
    })
}

/// Whether `diff` is a [`full_diff`] of the surfaces, even if it is not minimal.
pub(super) fn is_full_diff(diff: &str, surfaces: [&Surface; 2]) -> bool {
    let changes = || diff.strip_prefix(DIFF_HEAD).unwrap_or_default().split_inclusive('\n');
    let side = |sign| changes().filter_map(|line| line.strip_prefix([' ', sign])).collect::<String>();
    changes().all(|line| line.starts_with([' ', '-', '+'])) && [side('-'), side('+')] == surfaces.map(lines)
}

/// Two surfaces as lines for a person to compare. Trees show their files if those are all text.
pub(crate) async fn readable_pair(vault: &Vault, surfaces: [&Surface; 2]) -> [String; 2] {
    if let [Some(before), Some(after)] = surfaces.map(tree_of)
        && let Ok(before) = surface(vault, &before.to_string()).await
        && let Ok(after) = surface(vault, &after.to_string()).await
    {
        return [&before, &after].map(lines);
    }
    surfaces.map(lines)
}

/// The changed lines with some context, for a person to read.
pub(crate) async fn unified_diff(vault: &Vault, baseline: &NamedSurface, winner: &NamedSurface) -> String {
    let texts = readable_pair(vault, [baseline.surface(), winner.surface()]).await;
    line_diff(&texts).unified_diff().header("baseline", "winner").to_string()
}

fn line_diff(texts: &[String; 2]) -> TextDiff<'_, '_, str> {
    let [before, after] = texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    TextDiff::configure().timeout(DIFF_TIMEOUT).newline_terminated(true).diff_slices(&before, &after)
}

//! Finds cases that leak between splits, by sorting their digests on disk.

use std::path::PathBuf;

use evalvault_cas::Digest;

use super::label::Label;
use crate::base::sort::Sorter;
use crate::base::{Error, Remedy, Result};
use crate::model::case::the_case;
use crate::model::split::Split;

/// What two cases can have in common, in the order of the digests in [`Leaks::push`].
const OVERLAPS: [&str; 3] = ["belong to one unit", "have the same content", "have the same input"];

/// Cases with only the same input may be duplicates, or may apply one instruction to different documents.
const SAME_INPUT: u8 = 2;

/// A sort key starts with the index of an overlap and half a digest. The split and a unique serial number follow.
const PREFIX_BYTES: usize = 17;

/// Collects every case, and then checks that no two splits overlap. Its calls may block on a file.
pub(crate) struct Leaks {
    keys: Sorter,
    cases: u64,
}

impl Leaks {
    pub(crate) fn new(scratch: PathBuf) -> Self {
        Self { keys: Sorter::new(scratch), cases: 0 }
    }

    pub(crate) fn push(&mut self, id: &str, split: Split, label: &Label) -> Result<()> {
        self.cases += 1;
        let digests = [label.unit.as_ref().map(Digest::of), label.content, label.input];
        for (overlap, digest) in (0..).zip(digests).filter_map(|(overlap, digest)| Some((overlap, digest?))) {
            let key = [&[overlap], &digest.as_bytes()[..PREFIX_BYTES - 1], &[split as u8], &self.cases.to_be_bytes()];
            self.keys.insert(&key.concat(), format!("{} ({split})", the_case(id)).as_bytes())?;
        }
        Ok(())
    }

    /// A unit or a content that occurs in two splits is an error. A shared input is a warning.
    pub(crate) fn check(self) -> Result<()> {
        let mut keys = self.keys.finish()?;
        let (mut last_key, mut last_case) = (Vec::new(), Vec::new());
        while let Some((key, case)) = keys.next()? {
            if last_key.starts_with(&key[..PREFIX_BYTES]) && last_key[PREFIX_BYTES] != key[PREFIX_BYTES] {
                let [one, other] = [&last_case[..], case].map(String::from_utf8_lossy);
                let leak = format!("{one} and {other} {}", OVERLAPS[usize::from(key[0])]);
                if key[0] == SAME_INPUT {
                    // These keys sort last, so stopping here cannot hide an error.
                    tracing::warn!("{leak}; if they ask the same thing, keep them in one split");
                    return Ok(());
                }
                return Err(Error::invalid(format!("{leak}, but are in two splits"))
                    .with_hint("move or remove one of them, or assign the splits again")
                    .with_remedy(Remedy::operation("split").with("reassign")));
            }
            key.clone_into(&mut last_key);
            case.clone_into(&mut last_case);
        }
        Ok(())
    }
}

//! The rules by which a built-in judge compares an answer with its targets.

use crate::pure::answer::Revision;
use crate::pure::math::Tolerance;
use crate::stages::judge::extract::Extractor;

#[derive(Debug, Clone)]
pub(super) enum Rule {
    Exact {
        ignore_case: bool,
    },
    Contains {
        ignore_case: bool,
    },
    Numeric(Tolerance),
    Math(Tolerance),
    /// With `index_of_a`, a target may be an option's index, counted from this number.
    Choice {
        index_of_a: Option<usize>,
    },
    F1,
    Squad,
    Bleu,
    Chrf,
    Json,
    Regex(Extractor),
}

/// The sets of rules that releases have had. In each, a judge's plain name meant one version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edition {
    /// Reads the output just as it is stored.
    Original,
    /// Reads the answer out of the reply.
    Second,
    /// Reads numbers by [`Revision::Extended`].
    Third,
}

impl Edition {
    pub(crate) const NEWEST_FIRST: [Self; 3] = [Self::Third, Self::Second, Self::Original];

    pub(super) fn revision(self) -> Revision {
        if self < Self::Third { Revision::Basic } else { Revision::Extended }
    }
}

impl Rule {
    /// The edition that each version came with. A version is added whenever some output would get another verdict.
    pub(super) fn editions(&self) -> &'static [Edition] {
        match self {
            Self::Numeric(_) => &[Edition::Original, Edition::Second, Edition::Third],
            Self::Math(_) => &[Edition::Second, Edition::Third],
            Self::Squad | Self::Bleu | Self::Chrf => &[Edition::Second],
            _ => &[Edition::Original, Edition::Second],
        }
    }
}

//! Scoring: streams a candidate's outputs through judges into a stored run.

mod attest;
mod checks;
mod during_import;
mod early;
mod method;
mod options;
mod plan;
mod scorer;
mod scores;

pub use attest::ReceiptOptions;
pub(crate) use checks::{Checker, try_empty_output};
pub(crate) use during_import::import_and_score;
pub(crate) use method::method;
pub use options::ScoreOptions;
pub use plan::Plan;
pub(crate) use plan::Planner;
pub(crate) use scorer::{Scorer, issue, score};
pub(crate) use scores::{Scores, execution};

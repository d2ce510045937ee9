//! Groups of flags that several verbs share, and how each becomes a library's options.

mod bucket;
mod calls;
mod environment;
pub(crate) mod files;
mod import;
mod judging;
mod reading;
mod receipt;
mod rule;
mod runs;
mod search;
mod time;

pub(crate) use bucket::{BucketArgs, DiskBudget, disk_budget};
pub(crate) use calls::{CALLS_HEADING, CallArgs, report_stop};
pub(crate) use environment::{TOKEN_VARIABLE, login, token};
pub(crate) use import::{CasesArgs, FieldArgs, ImportArgs, as_input, check_unambiguous, report_import};
pub(crate) use judging::{JudgingArgs, finite};
pub(crate) use reading::{ReadingArgs, task};
pub(crate) use receipt::ReceiptArgs;
pub(crate) use rule::{RuleArgs, UnseededRuleArgs};
pub(crate) use runs::{ChoiceArgs, FilterArgs, UnitArgs};
pub(crate) use search::{ClaimArgs, SearchArgs, surface};
pub(crate) use time::{duration, grace_period, time_limit};

//! The operating system: tasks, the disk, locks and SQLite files.

pub(crate) mod disk;
pub(crate) mod lock;
pub(crate) mod open_files;
pub(crate) mod reserve;
pub(crate) mod sqlite;
pub(crate) mod task;
pub(crate) mod write_through;

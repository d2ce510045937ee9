//! SQLite files that hold only derived data, and so can be thrown away and built again.
//!
//! A [`Database`] is rebuilt when its file is absent, damaged or of another version, even in the middle of an operation.
//! Other processes notice that the file has a new inode, and reconnect.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, ToSql, Transaction, TransactionBehavior};

use super::disk::{Dir, Disk};
use super::lock::Lock;
use super::task::locked;
use crate::format::digest::Digest;
use crate::format::error::{Error, ErrorKind, Result};

/// Transactions take milliseconds, except those that cover a whole large store.
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);

/// What SQLite adds to the name of a database for each of its files.
pub(crate) const FILE_SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

/// Why a use of a database failed.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// SQLite failed.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// A column holds JSON that does not parse.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// The contents fail a check.
    #[error("{0}")]
    Inconsistent(String),
    /// Something other than the database failed.
    #[error(transparent)]
    Store(#[from] Error),
}

impl Fault {
    /// The error to report for the database called `name`.
    pub fn into_error(self, name: impl std::fmt::Display) -> Error {
        match self {
            Self::Store(error) => error,
            Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                Error::io("write", name, rustix::io::Errno::NOSPC)
            }
            fault => Error::new(ErrorKind::Io, format!("cannot use {name}: {fault}"))
                .with_hint("check that the disk has space; the index can be deleted, and is then built again")
                .with_source(fault),
        }
    }

    fn is_damage(&self) -> bool {
        match self {
            Self::Sqlite(rusqlite::Error::FromSqlConversionFailure(..) | rusqlite::Error::InvalidColumnType(..)) => {
                true
            }
            Self::Sqlite(error) => {
                matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            }
            Self::Json(_) | Self::Inconsistent(_) => true,
            Self::Store(_) => false,
        }
    }
}

/// Names a database and its tables.
#[derive(Debug, Clone, Copy)]
pub struct Schema {
    /// The name of the file, in the root of the store.
    pub file: &'static str,
    /// A file of any other version is rebuilt. It must not be 0, which marks an unfinished file.
    pub version: i32,
    /// The statements that create the tables.
    pub sql: &'static str,
}

/// Fills the empty tables of a new file.
type Fill<'a> = dyn Fn(&Db) -> Result<(), Fault> + 'a;

/// A database in the root of a store. It is opened on first use.
#[derive(Debug)]
pub struct Database {
    dir: Arc<Dir>,
    disk: Arc<dyn Disk>,
    schema: Schema,
    /// Statements that run on every connection, to add tables without a change of version.
    additions: &'static str,
    /// The connection, and the inode of the file that it was opened on.
    open: Mutex<Option<(Db, Option<u64>)>>,
}

impl Database {
    pub(crate) fn new(dir: &Arc<Dir>, disk: &Arc<dyn Disk>, schema: Schema, additions: &'static str) -> Self {
        Self { dir: dir.clone(), disk: disk.clone(), schema, additions, open: Mutex::default() }
    }

    /// Calls `ask` with the connection. If the file has to be built, `fill` is called first, on the empty tables.
    /// If `ask` finds the file damaged, it is rebuilt and `ask` is called once more.
    pub fn query<T>(
        &self,
        fill: impl Fn(&Db) -> Result<(), Fault>,
        mut ask: impl FnMut(&Db) -> Result<T, Fault>,
    ) -> Result<T> {
        let mut answer = None;
        self.with_connection(&fill, &mut |db| ask(db).map(|it| answer = Some(it)))?;
        answer.ok_or_else(|| Fault::from(rusqlite::Error::QueryReturnedNoRows).into_error(self.schema.file))
    }

    /// The part of [`query`](Self::query) that is the same for every caller.
    fn with_connection(&self, fill: &Fill<'_>, ask: &mut dyn FnMut(&Db) -> Result<(), Fault>) -> Result<()> {
        let (mut open, inode) = (locked(&self.open), self.inode()?);
        let mut attempt = |damaged: Option<u64>| {
            let current = open.take().filter(|(_, opened)| *opened == inode && damaged.is_none());
            ask(&open.insert(current.map_or_else(|| self.connect(damaged, fill), Ok)?).0)
        };
        let path = || self.dir.path().join(self.schema.file);
        let answer = match attempt(None) {
            Err(fault) if fault.is_damage() => {
                tracing::warn!("the index {} is damaged ({fault}); building it again", path().display());
                attempt(inode)
            }
            answer => answer,
        };
        answer.map_err(|fault| fault.into_error(path().display()))
    }

    fn inode(&self) -> Result<Option<u64>> {
        Ok(self.dir.stat(self.schema.file)?.map(|info| info.inode))
    }

    /// Opens the file. It is built first if it is absent, unfinished, of another version, or has the `damaged` inode.
    fn connect(&self, damaged: Option<u64>, fill: &Fill<'_>) -> Result<(Db, Option<u64>), Fault> {
        let Schema { file, version, sql } = self.schema;
        let _setup = Lock::Setup.hold(&self.dir)?;
        let (inode, path) = (self.inode()?, self.dir.path().join(file));
        if inode.is_some() && inode != damaged {
            let db = Db::open(&path)?;
            if db.0.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? == version {
                db.0.execute_batch(self.additions)?;
                return Ok((db, inode));
            }
        }
        FILE_SUFFIXES.iter().try_for_each(|suffix| self.disk.remove(&format!("{file}{suffix}")))?;
        // Creating the file here makes it private. SQLite gives its other files the same mode.
        self.disk.create(file)?;
        let db = Db::open(&path)?;
        // A file without a version is thrown away, so nothing needs a sync until the version is written.
        db.0.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")?;
        db.transaction(|db| {
            db.0.execute_batch(&[sql, self.additions].concat()).map_err(Fault::from).and_then(|()| fill(db))
        })?;
        db.0.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        db.0.pragma_update(None, "user_version", version)?;
        // SQLite has to do this sync itself: closing any other descriptor of the file would drop its locks.
        db.0.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        Ok((db, self.inode()?))
    }
}

/// A connection, with helpers that cache their statements.
#[derive(Debug)]
pub struct Db(pub Connection);

impl Db {
    /// A private database that spills to a temporary file, and is gone when it is dropped.
    pub fn temporary(sql: &str) -> Result<Self, Fault> {
        let db = Self::open(Path::new(""))?;
        db.0.execute_batch("PRAGMA temp_store = FILE")?;
        db.0.execute_batch(sql)?;
        Ok(db)
    }

    fn open(path: &Path) -> Result<Self, Fault> {
        let flags =
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY")?;
        // On macOS, a checkpoint survives a power cut only with this. Elsewhere it does nothing.
        connection.execute_batch("PRAGMA checkpoint_fullfsync = ON")?;
        Ok(Self(connection))
    }

    /// Runs `change` in a transaction, during which no other process can write.
    pub fn transaction<T>(&self, change: impl FnOnce(&Db) -> Result<T, Fault>) -> Result<T, Fault> {
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        let value = change(self)?;
        transaction.commit()?;
        Ok(value)
    }

    /// Runs a statement, and returns how many rows it changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize, Fault> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    /// Runs a query, and reads each of its rows.
    pub fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    /// Runs a query that has no parameters and gives one row.
    pub(crate) fn row<T>(&self, sql: &str, read: impl Fn(&Row) -> Result<T, Fault>) -> Result<T, Fault> {
        Ok(self.rows(sql, [], read)?.pop().ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// Runs a query, and reads the first column of each row.
    pub fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>, Fault> {
        self.rows(sql, params, |row| Ok(row.get(0)?))
    }

    /// Rewrites the file, so that no trace of deleted rows is left in its free pages or its write-ahead log.
    pub fn scrub(&self) -> Result<(), Fault> {
        Ok(self.0.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    /// Checks the whole file. Damage is reported as a fault that makes [`Database::query`] rebuild it.
    pub(crate) fn check_integrity(&self) -> Result<(), Fault> {
        match self.column::<String>("PRAGMA integrity_check(1)", [])?.pop() {
            Some(finding) if finding != "ok" => Err(Fault::Inconsistent(finding)),
            _ => Ok(()),
        }
    }
}

/// A digest as a column. The wrapper keeps SQLite's traits off the public type.
#[derive(Debug)]
pub struct Key(pub Digest);

impl ToSql for Key {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.0.as_bytes().as_slice().to_sql(parameter)
    }
}

impl FromSql for Key {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(|bytes| Self(Digest::from_bytes(bytes)))
    }
}

//! The store backend of a single server: a SQLite file, with its tables and migrations.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use glam::DVec3;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};

use super::{
    Backend, Changes, Contents, Fence, Place, SavedSnapshot, UnitChange, encode_progress,
    encode_unit,
};
use crate::grid::Cell;
use crate::scene::ResumeToken;

/// Identifies the file as a Waystride database.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"WAYS");
/// Migration N upgrades the file from version N to N + 1. An existing migration must never change.
const MIGRATIONS: [&str; 3] = ["
    CREATE TABLE players (key TEXT PRIMARY KEY, scene TEXT NOT NULL, x REAL NOT NULL, y REAL NOT NULL, z REAL NOT NULL) STRICT;
    -- `commands` is an encoded waystride.v1.Batch that makes the unit again.
    CREATE TABLE units (scene TEXT NOT NULL, key TEXT NOT NULL, commands BLOB NOT NULL, PRIMARY KEY (scene, key)) STRICT;
    CREATE TABLE owners (scene TEXT NOT NULL, col INTEGER NOT NULL, row INTEGER NOT NULL, owner TEXT NOT NULL,
        PRIMARY KEY (scene, col, row)) STRICT, WITHOUT ROWID;
", "
    -- `commands` takes the place of those in `units`, apart from the profile. Rows are replaced all the time. With row
    -- ids the new ones go to the end of the table, so one write touches few pages.
    CREATE TABLE progress (scene TEXT NOT NULL, key TEXT NOT NULL, commands BLOB NOT NULL, PRIMARY KEY (scene, key)) STRICT;
", "
    -- A snapshot's bytes are its parts, in order. SQLite limits the size of one value.
    CREATE TABLE snapshots (scene TEXT NOT NULL, part INTEGER NOT NULL, template TEXT NOT NULL, unix_ms INTEGER NOT NULL,
        bytes BLOB NOT NULL, PRIMARY KEY (scene, part)) STRICT;
    -- No unit of the scene has had an id above this.
    CREATE TABLE last_ids (scene TEXT PRIMARY KEY, last_id INTEGER NOT NULL) STRICT;
    -- The players who are on the server, each with its resume tokens, the newest first.
    CREATE TABLE sessions (number INTEGER PRIMARY KEY, tokens BLOB NOT NULL) STRICT;
"];
const SNAPSHOT_PART_BYTES: usize = 16 << 20;

pub(super) type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) struct Sqlite {
    connection: Connection,
    /// Stops other servers from using the same file.
    _lock: File,
}

/// The path with a suffix added to its last part.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Keeps any other process from using a store, until the file is dropped.
pub(super) fn lock(path: &Path) -> Result<File, String> {
    let lock = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(beside(path, ".lock"))
        .map_err(|error| format!("{error}; its folder must be there, and writable"))?;
    lock.try_lock().map_err(|error| format!("another server may be using it: {error}"))?;
    Ok(lock)
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

/// The `scene`, `x`, `y` and `z` that a row starts with.
fn place(row: &Row) -> rusqlite::Result<Place> {
    Ok((row.get::<_, String>(0)?.into(), DVec3::new(row.get(1)?, row.get(2)?, row.get(3)?)))
}

impl Backend for Sqlite {
    fn load(&mut self, scene: &str) -> Result<Contents, String> {
        let owner = |row: &Row| Ok((Cell { col: row.get(0)?, row: row.get(1)? }, row.get(2)?));
        let units = |query| self.select(query, [scene], |row| row.try_into());
        Ok(Contents {
            owners: self.select(
                "SELECT col, row, owner FROM owners WHERE scene = ?",
                [scene],
                owner,
            )?,
            units: units("SELECT key, commands FROM units WHERE scene = ?")?,
            progress: units("SELECT key, commands FROM progress WHERE scene = ?")?,
        })
    }

    fn place(&mut self, key: &str) -> Result<Option<Place>, String> {
        let select =
            self.connection.prepare_cached("SELECT scene, x, y, z FROM players WHERE key = ?");
        select.and_then(|mut select| select.query_row([key], place).optional()).map_err(text)
    }

    fn write(&mut self, changes: &Changes) -> Result<Vec<Fence>, String> {
        self.commit(changes).map_err(text).and(Ok(Vec::new()))
    }

    fn snapshot(&mut self, scene: &str) -> Result<Option<SavedSnapshot>, String> {
        let query = "SELECT template, unix_ms, bytes FROM snapshots WHERE scene = ? ORDER BY part";
        let parts: Vec<_> = self.select(query, [scene], |row| {
            let unix_ms = row.get::<_, i64>(1)? as u64;
            Ok(SavedSnapshot { template: row.get(0)?, unix_ms, bytes: row.get(2)? })
        })?;
        Ok(parts.into_iter().reduce(|mut whole, part| {
            whole.bytes.extend(part.bytes);
            whole
        }))
    }

    fn write_snapshot(
        &mut self,
        fence: &Fence,
        snapshot: Option<&SavedSnapshot>,
    ) -> Result<(), String> {
        let mut write = || {
            let (transaction, scene) = (self.connection.transaction()?, &*fence.scene);
            transaction.execute("DELETE FROM snapshots WHERE scene = ?", [scene])?;
            if snapshot.is_none() {
                transaction.execute("DELETE FROM last_ids WHERE scene = ?", [scene])?;
            }
            for SavedSnapshot { template, unix_ms, bytes } in snapshot.into_iter() {
                for (part, bytes) in (0..).zip(bytes.chunks(SNAPSHOT_PART_BYTES)) {
                    let values = params![scene, part, template, *unix_ms as i64, bytes];
                    transaction.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)", values)?;
                }
            }
            transaction.commit()
        };
        write().map_err(text)
    }
}

impl Sqlite {
    /// Opens or makes the file.
    pub fn open(path: &Path, max_bytes: Option<u64>) -> Result<Self, String> {
        let lock = lock(path)?;
        Ok(Self { connection: Self::connect(path, max_bytes).map_err(text)?, _lock: lock })
    }

    fn connect(path: &Path, max_bytes: Option<u64>) -> Outcome<Connection> {
        if !path.exists() {
            // SQLite gives its other files the permissions of this one.
            crate::private_file().write(true).create(true).open(path)?;
        }
        let version = version(path)?;
        let mut connection = Connection::open(path)?;
        // With FULL, a commit has reached the disk when it returns. On macOS that takes `fullfsync` too.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        if version < MIGRATIONS.len() {
            let transaction = connection.transaction()?;
            for migration in &MIGRATIONS[version..] {
                transaction.execute_batch(migration)?;
            }
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
            transaction.commit()?;
        }
        if let Some(max_bytes) = max_bytes {
            let page: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
            connection.pragma_update(
                None,
                "max_page_count",
                (max_bytes / u64::from(page)) as i64,
            )?;
        }
        Ok(connection)
    }

    fn select<T, C: FromIterator<T>>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<C, String> {
        self.connection
            .prepare(query)
            .and_then(|mut select| select.query_map(values, read)?.collect())
            .map_err(text)
    }

    /// The scenes that have stored units or cell owners.
    pub fn scenes(&self) -> Result<Vec<String>, String> {
        self.select("SELECT scene FROM units UNION SELECT scene FROM owners", [], |row| row.get(0))
    }

    /// The scenes that have snapshots, the newest first.
    pub fn scenes_with_snapshots(&self) -> Result<Vec<String>, String> {
        let query = "SELECT scene FROM snapshots WHERE part = 0 ORDER BY unix_ms DESC";
        self.select(query, [], |row| row.get(0))
    }

    /// No unit of a scene that has snapshots has had an id above this.
    pub fn last_id(&self, scene: &str) -> Result<u32, String> {
        let query = "SELECT coalesce(max(last_id), 0) FROM last_ids WHERE scene = ?";
        self.connection.query_row(query, [scene], |row| row.get(0)).map_err(text)
    }

    /// The resume tokens of the players who were on the server when it ended, by their numbers.
    pub fn sessions(&self) -> Result<HashMap<u64, Vec<ResumeToken>>, String> {
        self.select("SELECT number, tokens FROM sessions", [], |row| {
            let tokens: Vec<u8> = row.get(1)?;
            let tokens = tokens.as_chunks().0.iter().copied().map(ResumeToken).collect();
            Ok((row.get::<_, i64>(0)? as u64, tokens))
        })
    }

    pub fn end_sessions(&mut self, numbers: impl Iterator<Item = u64>) -> Result<(), String> {
        let sessions = numbers.map(|number| (number, Vec::new())).collect();
        self.commit(&Changes { sessions, ..Changes::default() }).map_err(text)
    }

    /// The last positions of up to `count` players whose keys come after `after`, in key order.
    pub fn players(&self, after: &str, count: usize) -> Result<Vec<(String, Place)>, String> {
        let query = "SELECT scene, x, y, z, key FROM players WHERE key > ? ORDER BY key LIMIT ?";
        self.select(query, params![after, count as u32], |row| Ok((row.get(4)?, place(row)?)))
    }

    fn commit(&mut self, changes: &Changes) -> rusqlite::Result<()> {
        let transaction = self.connection.transaction()?;
        let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| {
            transaction.prepare_cached(statement)?.execute(values).map(drop)
        };
        for (key, (Fence { scene, .. }, DVec3 { x, y, z })) in &changes.players {
            run("REPLACE INTO players VALUES (?, ?, ?, ?, ?)", params![key, &**scene, x, y, z])?;
        }
        for (&number, tokens) in &changes.sessions {
            let (number, tokens) = (number as i64, tokens.iter().flat_map(|token| token.0));
            match &tokens.collect::<Vec<u8>>()[..] {
                [] => run("DELETE FROM sessions WHERE number = ?", params![number])?,
                tokens => run("REPLACE INTO sessions VALUES (?, ?)", params![number, tokens])?,
            }
        }
        for (scene, last_id) in &changes.last_ids {
            run("REPLACE INTO last_ids VALUES (?, ?)", params![&**scene, last_id])?;
        }
        let units = changes.scenes.iter().flat_map(|(fence, changes)| {
            changes.units.iter().map(|(key, change)| (&*fence.scene, key, change))
        });
        // Removals go first, because they may free the space that the other changes need.
        let (removed, kept): (Vec<_>, Vec<_>) = units.partition(|(.., change)| change.is_removal());
        for (scene, key, UnitChange { whole, time_ms, progress, .. }) in
            removed.into_iter().chain(kept)
        {
            match whole.as_deref() {
                Some([]) => {
                    run("DELETE FROM units WHERE scene = ? AND key = ?", params![scene, key])?
                }
                Some(commands) => run(
                    "REPLACE INTO units VALUES (?, ?, ?)",
                    params![scene, key, encode_unit(commands, *time_ms)],
                )?,
                None => {}
            }
            match progress {
                Some(commands) => run(
                    "REPLACE INTO progress VALUES (?, ?, ?)",
                    params![scene, key, encode_progress(commands)],
                )?,
                None => {
                    run("DELETE FROM progress WHERE scene = ? AND key = ?", params![scene, key])?
                }
            }
        }
        for (Fence { scene, .. }, changes) in &changes.scenes {
            // In the table's own order, each page is visited once.
            let mut owners: Vec<_> = changes.owners.iter().collect();
            owners.sort_unstable_by_key(|(cell, _)| (cell.col, cell.row));
            for (&Cell { col, row }, owner) in owners {
                match owner.as_deref() {
                    Some(owner) => run(
                        "REPLACE INTO owners VALUES (?, ?, ?, ?)",
                        params![&**scene, col, row, owner],
                    )?,
                    None => run(
                        "DELETE FROM owners WHERE scene = ? AND col = ? AND row = ?",
                        params![&**scene, col, row],
                    )?,
                }
            }
        }
        transaction.commit()
    }
}

/// Reads the file's version without writing, because a file that this build cannot use must stay
/// unchanged.
pub(super) fn version(path: &Path) -> Outcome<usize> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let read = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
    let (id, version, newest) =
        (read("application_id")?, read("user_version")? as usize, MIGRATIONS.len());
    match (id, read("schema_version")?) {
        (0, 0) => Ok(0),
        (APPLICATION_ID, _) if version <= newest => Ok(version),
        (APPLICATION_ID, _) => Err(format!(
            "it has version {version}, and this build reads up to {newest}; use a newer Waystride"
        )
        .into()),
        _ => Err("it is some other program's database; choose another path".into()),
    }
}

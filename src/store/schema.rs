//! The store's file: its tables and their version.

use std::path::Path;

use glam::DVec3;
use prost::Message;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use super::{Changes, Place};
use crate::proto::control::{Batch, Command, GridCell, SetOwner};

/// Tells the file from any other SQLite database.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"WAYS");
/// Each takes the file from the version that is its index to the next. None may ever change.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE players (key TEXT PRIMARY KEY, scene TEXT NOT NULL, x REAL NOT NULL, y REAL NOT NULL, z REAL NOT NULL) STRICT;
    -- `commands` is an encoded waystride.v1.Batch that makes the unit again.
    CREATE TABLE units (scene TEXT NOT NULL, key TEXT NOT NULL, commands BLOB NOT NULL, PRIMARY KEY (scene, key)) STRICT;
    CREATE TABLE owners (scene TEXT NOT NULL, col INTEGER NOT NULL, row INTEGER NOT NULL, owner TEXT NOT NULL,
        PRIMARY KEY (scene, col, row)) STRICT, WITHOUT ROWID;
"];

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Database(Connection);

impl Database {
    pub fn open(path: &Path, max_bytes: Option<u64>) -> Outcome<Self> {
        let version = if path.exists() { version(path)? } else { 0 };
        let mut connection = Connection::open(path)?;
        // With FULL, a commit has reached the disk when it returns.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        if version < MIGRATIONS.len() {
            let transaction = connection.transaction()?;
            MIGRATIONS[version..]
                .iter()
                .try_for_each(|migration| transaction.execute_batch(migration))?;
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
        Ok(Self(connection))
    }

    /// The commands that put back what a scene had: its cells' owners, its buildings, and then its
    /// other units.
    pub fn load(&self, scene: &str) -> Outcome<Vec<Command>> {
        let mut commands = Vec::new();
        let mut owners = self.0.prepare("SELECT col, row, owner FROM owners WHERE scene = ?")?;
        for row in owners.query_map([scene], |row| <(i32, i32, String)>::try_from(row))? {
            let (col, row, owner) = row?;
            commands.push(Command::new(SetOwner { cells: vec![GridCell { col, row }], owner }));
        }
        let mut units =
            self.0.prepare("SELECT key, commands FROM units WHERE scene = ? ORDER BY key")?;
        let mut recipes = Vec::new();
        for row in units.query_map([scene], |row| <(String, Vec<u8>)>::try_from(row))? {
            let (key, bytes) = row?;
            recipes.push(
                Batch::decode(&bytes[..])
                    .map_err(|error| format!("the unit {key:?} is damaged: {error}"))?
                    .commands,
            );
        }
        let is_building = |command: &Command| {
            matches!(command.action, Some(crate::proto::control::command::Action::Build(_)))
        };
        recipes.sort_by_key(|recipe| !recipe.first().is_some_and(is_building));
        commands.extend(recipes.into_iter().flatten());
        Ok(commands)
    }

    pub fn place(&self, key: &str) -> rusqlite::Result<Option<Place>> {
        let mut select =
            self.0.prepare_cached("SELECT scene, x, y, z FROM players WHERE key = ?")?;
        let row =
            select.query_row([key], |row| <(String, f64, f64, f64)>::try_from(row)).optional()?;
        Ok(row.map(|(scene, x, y, z)| (scene.into(), DVec3::new(x, y, z))))
    }

    /// All of the changes, or none.
    pub fn write(&mut self, changes: &Changes) -> rusqlite::Result<()> {
        let transaction = self.0.transaction()?;
        let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| {
            transaction.prepare_cached(statement)?.execute(values).map(drop)
        };
        for (key, (scene, DVec3 { x, y, z })) in &changes.players {
            run("REPLACE INTO players VALUES (?, ?, ?, ?, ?)", params![key, &**scene, x, y, z])?;
        }
        // Removals go first, since they may make the room for the rest.
        let (removed, kept): (Vec<_>, Vec<_>) =
            changes.units.iter().partition(|(_, commands)| commands.is_empty());
        for ((scene, key), commands) in removed.into_iter().chain(kept) {
            let batch = Batch { commands: commands.clone(), ..Batch::default() };
            if commands.is_empty() {
                run("DELETE FROM units WHERE scene = ? AND key = ?", params![&**scene, key])?;
            } else {
                run(
                    "REPLACE INTO units VALUES (?, ?, ?)",
                    params![&**scene, key, batch.encode_to_vec()],
                )?;
            }
        }
        for ((scene, cell), owner) in &changes.owners {
            let (scene, col, row) = (&**scene, cell.col, cell.row);
            match owner.as_deref() {
                Some(owner) => {
                    run("REPLACE INTO owners VALUES (?, ?, ?, ?)", params![scene, col, row, owner])?
                }
                None => run(
                    "DELETE FROM owners WHERE scene = ? AND col = ? AND row = ?",
                    params![scene, col, row],
                )?,
            }
        }
        transaction.commit()
    }
}

/// Looks without writing, since a file that is not for this build must stay as it is.
fn version(path: &Path) -> Outcome<usize> {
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

//! Copies a SQLite store while its server runs, and puts a copy back.
//!
//! Both are usually run by root, while the server has a user of its own. So every file that is made beside the store is
//! given to the store's owner.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::sqlite::{self, Outcome, beside};

/// Writes a consistent copy of a store. An earlier backup at `copy` is replaced only once the new one is whole.
pub(crate) fn backup(store: &Path, copy: &Path) -> Outcome<()> {
    check_store(store)?;
    if copy.exists() {
        check_apart(store, copy)?;
        sqlite::version(copy)
            .map_err(|_| format!("{} is there already, and is not a backup", copy.display()))?;
    }
    let partial = write_copy(store, copy)?;
    // SQLite would apply an old journal to the new file.
    remove_journals(copy)?;
    Ok(put_in_place(&partial, copy)?)
}

/// Replaces a store with a backup. Returns where the data that it had has been moved to, if it had any.
pub(crate) fn restore(copy: &Path, store: &Path) -> Outcome<Option<PathBuf>> {
    check_store(copy)?;
    if store.exists() {
        check_apart(store, copy)?;
    }
    let folder = folder_of(store);
    let owner = fs::metadata(store).or_else(|_| fs::metadata(folder)).map_err(|error| {
        format!(
            "the folder {} cannot be used: {error}; start the server once, so that it is made",
            folder.display()
        )
    })?;
    let _lock = sqlite::lock(store)?;
    give_to(&owner, &beside(store, ".lock"))?;
    let partial = write_copy(copy, store)?;
    give_to(&owner, &partial)?;

    let stamp = crate::unix_ms();
    let kept = store.exists().then(|| beside(store, &format!(".replaced-{stamp}")));
    if let Some(kept) = &kept {
        for suffix in ["-wal", ""].into_iter().filter(|suffix| beside(store, suffix).exists()) {
            fs::rename(beside(store, suffix), beside(kept, suffix))?;
        }
    }
    remove_journals(store)?;
    put_in_place(&partial, store)?;
    Ok(kept)
}

fn check_store(file: &Path) -> Outcome<()> {
    let explain =
        |problem: &dyn std::fmt::Display| format!("{} cannot be read: {problem}", file.display());
    File::open(file).map_err(|error| explain(&error))?;
    match sqlite::version(file).map_err(|error| explain(&error))? {
        0 => Err(explain(&"it is empty").into()),
        _ => Ok(()),
    }
}

fn check_apart(store: &Path, copy: &Path) -> Outcome<()> {
    let is_same = store.canonicalize()? == copy.canonicalize()?;
    if is_same { Err("that file is the store itself; name another".into()) } else { Ok(()) }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

/// Copies a database to a new file beside `to`, which only its owner can read. This reads every row, so it fails for a
/// damaged database.
fn write_copy(from: &Path, to: &Path) -> Outcome<PathBuf> {
    let partial = beside(to, ".partial");
    remove(&partial)?;
    let file = crate::private_file().write(true).create_new(true).open(&partial);
    let file = file.map_err(|error| format!("{} cannot be written: {error}", to.display()))?;
    let copy = || -> Outcome<()> {
        let connection = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.execute("VACUUM INTO ?", [partial.to_str().ok_or("its name is not UTF-8")?])?;
        Ok(file.sync_all()?)
    };
    copy()
        .inspect_err(|_| _ = remove(&partial))
        .map_err(|error| format!("{} cannot be copied: {error}", from.display()))?;
    Ok(partial)
}

fn put_in_place(partial: &Path, file: &Path) -> io::Result<()> {
    fs::rename(partial, file)?;
    if cfg!(unix) { File::open(folder_of(file))?.sync_all() } else { Ok(()) }
}

fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn remove_journals(file: &Path) -> io::Result<()> {
    ["-wal", "-shm"].into_iter().try_for_each(|suffix| remove(&beside(file, suffix)))
}

#[cfg(unix)]
fn give_to(owner: &fs::Metadata, file: &Path) -> Outcome<()> {
    use std::os::unix::fs::{MetadataExt, lchown};
    if fs::symlink_metadata(file)?.uid() != owner.uid() {
        lchown(file, Some(owner.uid()), Some(owner.gid())).map_err(|error| {
            format!("{} cannot be given to the store's owner: {error}; use sudo", file.display())
        })?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn give_to(_: &fs::Metadata, _: &Path) -> Outcome<()> {
    Ok(())
}

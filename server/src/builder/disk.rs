//! Replaces a tool's files all together, or not at all.
//!
//! Whoever reads the folder holds its lock, and so never sees a save under way. A save is first
//! written whole to one hidden file, so if it is cut short, the lock's next holder finishes it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use holdline_engine::{Problem, Problems, ToolText, read_text};

use crate::blocking::blocking;

const UNFINISHED: &str = ".holdline-save.json";

/// Sole use of a project's folder, among all processes. Its holder never sees half of a save.
pub struct FolderLock {
    folder: PathBuf,
    _held: File,
}

impl FolderLock {
    fn wait_for(folder: &Path) -> io::Result<Self> {
        let held = File::open(folder)?;
        held.lock()?;
        finish(folder)?;
        Ok(Self { folder: folder.into(), _held: held })
    }

    /// Blocks until the folder can be read. One that can't be locked can't be saved to either, so
    /// it is safe to read with `None`.
    pub fn wait_to_read(folder: &Path) -> Result<Option<Self>, Problems> {
        match Self::wait_for(folder) {
            Err(error) if folder.join(UNFINISHED).exists() => {
                let message = format!("can't finish this save: {error}");
                Err(Problems(vec![Problem { file: UNFINISHED.into(), line: None, message }]))
            }
            lock => Ok(lock.ok()),
        }
    }

    pub(crate) async fn to_read(folder: &Path) -> Result<Option<Self>, Problems> {
        let folder = folder.to_owned();
        blocking(move || Self::wait_to_read(&folder)).await
    }

    pub(super) async fn to_write(folder: &Path) -> io::Result<Self> {
        let folder = folder.to_owned();
        blocking(move || Self::wait_for(&folder)).await
    }

    /// Says whether it did. It doesn't if the files have been edited by hand since `old` was read.
    pub(super) async fn replace(
        &self,
        name: &str,
        old: &ToolText,
        new: &ToolText,
    ) -> io::Result<bool> {
        let (folder, name, old, new) =
            (self.folder.clone(), name.to_owned(), old.clone(), new.clone());
        blocking(move || {
            for (file, text) in old.files(&name) {
                if text_at(&folder.join(file))?.as_deref() != text {
                    return Ok(false);
                }
            }
            fs::create_dir_all(folder.join("tools"))?;
            // What is likely to fail, such as a full disk, does so while the save can be dropped.
            for (file, text) in new.files(&name) {
                text.map(|text| stage(&folder.join(file), text)).transpose()?;
            }
            let unfinished = folder.join(UNFINISHED);
            fs::rename(stage(&unfinished, &serde_json::to_string(&(name, new))?)?, unfinished)?;
            File::open(&folder)?.sync_all()?;
            finish(&folder).map(|()| true)
        })
        .await
    }
}

fn finish(folder: &Path) -> io::Result<()> {
    let unfinished = folder.join(UNFINISHED);
    let Some(save) = if_there(fs::read(&unfinished))? else { return Ok(()) };
    let (name, tool): (String, ToolText) = serde_json::from_slice(&save)?;
    ToolText::check_name(&name).map_err(io::Error::other)?;
    for (file, text) in tool.files(&name) {
        let path = folder.join(file);
        if_there(match text {
            // A file that is unchanged is left alone, with its line ends and its time.
            Some(_) if text_at(&path)?.as_deref() == text => fs::remove_file(staged(&path)),
            Some(_) => fs::rename(staged(&path), path),
            None => fs::remove_file(path),
        })?;
    }
    File::open(folder.join("tools"))?.sync_all()?;
    fs::remove_file(unfinished)
}

/// Hidden, so it is no part of the project.
fn staged(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display()))
}

fn stage(path: &Path, text: &str) -> io::Result<PathBuf> {
    if_there(fs::remove_file(staged(path)))?;
    let mut file = File::create_new(staged(path))?;
    if let Some(old) = if_there(fs::metadata(path))? {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all().map(|()| staged(path))
}

fn text_at(path: &Path) -> io::Result<Option<String>> {
    if_there(read_text(path))
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

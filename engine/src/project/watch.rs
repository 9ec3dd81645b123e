//! Notices edits to a project's files. Polling works on every kind of mount; notifications don't.

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::{SETTINGS_FILE, file_names};
use super::{Loader, Project};

/// The state of some project folders when they were last looked at.
pub struct Watch(HashMap<PathBuf, u64>);

impl Watch {
    /// Make this before loading the project, so that no edit falls between the two.
    pub fn new(folder: &Path) -> Self {
        Self([(folder.into(), fingerprint(folder))].into())
    }

    /// Also watches the folders that a project imports from.
    pub fn include(&mut self, project: &Project) {
        for folder in project.imported_from.iter() {
            self.0.entry(folder.clone()).or_insert_with(|| fingerprint(folder));
        }
    }

    /// As [`Self::include`], for a project that has faults, which may lie in what it imports.
    pub fn include_despite_faults(&mut self, loader: &Loader, folder: &Path) {
        self.include(&loader.folder_despite_faults(folder).0);
    }

    /// Whether any definition or test has changed since the last look.
    pub fn has_changed(&mut self) -> bool {
        let look = |(folder, last): (&PathBuf, &mut u64)| {
            std::mem::replace(last, fingerprint(folder)) != *last
        };
        self.0.iter_mut().map(look).filter(|has_changed| *has_changed).count() > 0
    }
}

fn fingerprint(folder: &Path) -> u64 {
    let files_in = |within: PathBuf| {
        file_names(&within).unwrap_or_default().into_iter().map(move |name| within.join(name))
    };
    let mut hasher = DefaultHasher::new();
    for path in files_in(folder.join("tools"))
        .chain(files_in(folder.join("tests")))
        .chain([folder.join(SETTINGS_FILE)])
    {
        let stamp = fs::metadata(&path)
            .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        (path, stamp.ok()).hash(&mut hasher);
    }
    hasher.finish()
}

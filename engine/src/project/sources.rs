//! A project's files in memory, so that an edit can be checked before it is written, and so that a
//! node with no folder has something to edit.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{Files, MISNAMED_SETTINGS_FILE, SETTINGS_FILE, TEST_SUFFIX};
use super::files::{file_names, read_text, right_ending};
use super::{Problems, ToolText, yaml};

/// The definitions and tests of a project, and of those that it imports from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    /// Each folder is named by a number, in the order that they were met.
    files: BTreeMap<PathBuf, String>,
    /// The folder that each import leads to.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Sources {
    pub(super) const ROOT: &str = "0";

    /// Copies a project's files. Only one that can't be read is a fault here.
    pub fn read(folder: &Path) -> Result<Self, Problems> {
        let (mut sources, mut problems) = (Self::default(), Problems::default());
        let mut folders = vec![folder.canonicalize().unwrap_or_else(|_| folder.into())];
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned() {
            let copy = PathBuf::from(next.to_string());
            sources.copy(&folder, &copy, &mut problems);
            for from in sources.imports_of(&copy) {
                let Ok(library) = folder.join(&from).canonicalize() else { continue };
                let number =
                    folders.iter().position(|seen| *seen == library).unwrap_or_else(|| {
                        folders.push(library);
                        folders.len() - 1
                    });
                sources.links.insert(copy.join(from), number.to_string().into());
            }
            next += 1;
        }
        problems.or(sources)
    }

    fn copy(&mut self, folder: &Path, copy: &Path, problems: &mut Problems) {
        let mut files = vec![SETTINGS_FILE.to_owned(), MISNAMED_SETTINGS_FILE.into()];
        files.retain(|file| folder.join(file).exists());
        for within in ["tools", "tests"] {
            let is_wanted = |name: &&String| match within {
                "tools" => right_ending(name).is_some(),
                _ => name.ends_with(TEST_SUFFIX),
            };
            match file_names(&folder.join(within)) {
                Ok(names) => files
                    .extend(names.iter().filter(is_wanted).map(|name| format!("{within}/{name}"))),
                Err(_) if within == "tests" => {}
                Err(error) => problems.unreadable("folder", within, error),
            }
        }
        for file in files {
            match read_text(&folder.join(&file)) {
                Ok(text) => drop(self.files.insert(copy.join(file), text)),
                Err(error) => problems.unreadable("file", &file, error),
            }
        }
    }

    fn imports_of(&self, folder: &Path) -> Vec<String> {
        let settings = self.files.get(&folder.join(SETTINGS_FILE));
        let (settings, _) = settings.and_then(|text| yaml::parse(text).ok()).unwrap_or_default();
        let imports = settings["imports"].as_array().into_iter().flatten();
        imports.filter_map(|import| import["from"].as_str().map(str::to_owned)).collect()
    }

    /// The project's own test files, by their paths within it.
    pub fn tests(&self) -> impl Iterator<Item = (&Path, &str)> {
        let tests =
            self.files.iter().filter(|(path, _)| path.to_string_lossy().ends_with(TEST_SUFFIX));
        tests.filter_map(|(path, text)| Some((path.strip_prefix(Self::ROOT).ok()?, text.as_str())))
    }

    /// The files of one of the project's own tools.
    pub fn tool(&self, name: &str) -> ToolText {
        let [code, manifest, tests] = ToolText::paths(name)
            .map(|path| self.files.get(&Path::new(Self::ROOT).join(path)).cloned());
        ToolText { code, manifest, tests }
    }

    /// Replaces the files of a tool.
    pub fn set_tool(&mut self, name: &str, tool: &ToolText) {
        for (path, text) in tool.files(name) {
            let path = Path::new(Self::ROOT).join(path);
            match text {
                Some(text) => self.files.insert(path, text.into()),
                None => self.files.remove(&path),
            };
        }
    }
}

impl Files for Sources {
    fn resolve(&self, folder: &Path) -> io::Result<PathBuf> {
        self.links.get(folder).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn names(&self, folder: &Path) -> io::Result<BTreeSet<String>> {
        let names = self.files.keys().filter_map(|path| path.strip_prefix(folder).ok());
        Ok(names.map(|name| name.to_string_lossy().into()).collect())
    }

    fn has(&self, file: &Path) -> bool {
        self.files.contains_key(file)
    }

    fn text(&self, file: &Path) -> io::Result<String> {
        self.files.get(file).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

//! The ways to get a project: from a folder, from files in memory, or from one script.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use holdline_runtime_js::{Runtime, Script};

use super::files::{Disk, Files, read_text};
use super::reading::{Reading, ToolFiles};
use super::{Content, Problems, Project, Sources, Tool};
use crate::Functions;

/// Reads projects.
#[derive(Clone, Default)]
pub struct Loader {
    /// The sandbox for scripts whose manifests name none.
    pub runtime: Runtime,
    /// Rust functions, which become tools of the project. `tools/NAME.yaml` may give one its fields.
    pub functions: Functions,
}

impl Loader {
    /// Reads a project's folder, and reports all the faults in its definitions.
    pub fn folder(&self, folder: impl AsRef<Path>) -> Result<Project, Problems> {
        let (project, problems) = self.folder_despite_faults(folder.as_ref());
        problems.or(project)
    }

    /// As [`Self::folder`], for files in memory.
    pub fn sources(&self, sources: &Sources) -> Result<Project, Problems> {
        let (project, problems) = self.reading(sources).project(Sources::ROOT.into(), None);
        problems.or(project)
    }

    /// As much of a project as could be understood, for finding further faults in it.
    pub(crate) fn folder_despite_faults(&self, folder: &Path) -> (Project, Problems) {
        match folder.canonicalize().and_then(|path| fs::read_dir(&path).and(Ok(path))) {
            Ok(path) => self.reading(&Disk).project(path, None),
            Err(error) => (Project::new(Content::default()), unreadable("folder", folder, error)),
        }
    }

    /// Reads one script, with the manifest beside it if there is one. A script in a project's
    /// `tools` folder brings that project. Gives the tool's name too.
    pub fn file(&self, file: impl AsRef<Path>) -> Result<(Project, String), Problems> {
        let file = file.as_ref();
        let path = std::path::absolute(file).and_then(|path| read_text(&path).and(Ok(path)));
        let path = path.map_err(|error| unreadable("file", file, error))?;
        let text = |part: Option<&OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
        let (name, beside) = (text(path.file_stem()), path.parent().unwrap_or(&path));
        let is_a_tool = beside.ends_with("tools") && path.extension() == Some("js".as_ref());
        if let Some(root) = beside.parent().filter(|_| is_a_tool) {
            return Ok((self.folder(root)?, name));
        }
        let manifest =
            Some(format!("{name}.yaml")).filter(|manifest| beside.join(manifest).exists());
        let files = ToolFiles { script: Some(text(path.file_name())), manifest };
        let (project, problems) =
            self.reading(&Disk).project(beside.into(), Some((name.clone(), files)));
        problems.or((project, name))
    }

    /// A project of one script, which has no manifest.
    pub fn script(&self, name: &str, source: &str) -> Project {
        let tool = Tool::bare(name.into(), Some(Script::new(format!("{name}.js"), source)));
        let (tools, names) = ([(name.into(), tool)].into(), [(name.into(), name.into())].into());
        Project::new(Content { tools, names, runtime: self.runtime, ..Content::default() })
    }

    fn reading<'a>(&'a self, files: &'a dyn Files) -> Reading<'a> {
        Reading::new(files, self.runtime, self.functions.names().collect())
    }
}

fn unreadable(kind: &str, path: &Path, error: io::Error) -> Problems {
    let mut problems = Problems::default();
    problems.unreadable(kind, &path.display().to_string(), error);
    problems
}

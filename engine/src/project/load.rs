//! Reads a project's folder, and those that it imports from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use holdline_runtime_js::{Runtime, Script};
use serde::de::DeserializeOwned;

use super::document::{Document, Place, read_text};
use super::settings::{Settings, check_send_tools};
use super::sources::{Disk, Files};
use super::{Content, Manifest, Problems, Project, Sources, Tool};
use crate::Functions;
use crate::suggest::hint;

pub(super) const SETTINGS_FILE: &str = "holdline.yaml";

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
        let mut reading = Reading::new(self, sources);
        reading.root(&Folder::root(Sources::ROOT.into()), None);
        reading.problems.or(Project::new(reading.content))
    }

    /// As much of a project as could be understood, for finding further faults in it.
    pub(crate) fn folder_despite_faults(&self, folder: &Path) -> (Project, Problems) {
        let mut reading = Reading::new(self, &Disk);
        match folder.canonicalize().and_then(|path| fs::read_dir(&path).and(Ok(path))) {
            Ok(path) => reading.root(&Folder::root(path), None),
            Err(error) => reading.problems.add(
                &folder.display().to_string(),
                None,
                format!("can't read this folder: {error}"),
            ),
        }
        let imported_from = reading
            .exports
            .into_iter()
            .filter_map(|(path, exports)| exports.and(Some(path)))
            .collect();
        (Project { imported_from, ..Project::new(reading.content) }, reading.problems)
    }

    /// Reads one script, with the manifest beside it if there is one. A script in a project's
    /// `tools` folder brings that project. Gives the tool's name too.
    pub fn file(&self, file: impl AsRef<Path>) -> Result<(Project, String), Problems> {
        let (file, mut reading) = (file.as_ref(), Reading::new(self, &Disk));
        let path = match std::path::absolute(file).and_then(|path| read_text(&path).and(Ok(path))) {
            Ok(path) => path,
            Err(error) => {
                reading.problems.add(
                    &file.display().to_string(),
                    None,
                    format!("can't read this file: {error}"),
                );
                return Err(reading.problems);
            }
        };
        let text = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().into_owned()
        };
        let (name, beside) = (text(path.file_stem()), path.parent().unwrap_or(&path));
        if let Some(root) = beside
            .parent()
            .filter(|_| beside.ends_with("tools") && path.extension() == Some("js".as_ref()))
        {
            return Ok((self.folder(root)?, name));
        }
        let manifest =
            Some(format!("{name}.yaml")).filter(|manifest| beside.join(manifest).exists());
        let files = ToolFiles { script: Some(text(path.file_name())), manifest };
        reading.root(&Folder::root(beside.into()), Some([(name.clone(), files)].into()));
        reading.problems.or((Project::new(reading.content), name))
    }

    /// A project of one script, which has no manifest.
    pub fn script(&self, name: &str, source: &str) -> Project {
        let script = Some(Arc::new(Script::new(format!("{name}.js"), source)));
        let (manifest, links) = (Manifest::implied(), BTreeMap::new());
        let tool =
            Tool { name: name.into(), manifest, takes_any_input: true, script, links, step: None };
        let (tools, names) = ([(name.into(), tool)].into(), [(name.into(), name.into())].into());
        Project::new(Content { tools, names, runtime: self.runtime, ..Content::default() })
    }
}

/// The project's folder, or one that it imports from.
struct Folder {
    path: PathBuf,
    /// What goes before its files' names in messages.
    shown: String,
    /// What goes before its tools' names in their keys.
    prefix: String,
}

impl Folder {
    fn root(path: PathBuf) -> Self {
        Self { path, shown: String::new(), prefix: String::new() }
    }
}

/// A tool's files, as paths within its folder.
#[derive(Default)]
struct ToolFiles {
    script: Option<String>,
    manifest: Option<String>,
}

/// Tools' keys, by their names.
type Names = BTreeMap<String, String>;

struct Reading<'a> {
    loader: &'a Loader,
    files: &'a dyn Files,
    content: Content,
    problems: Problems,
    /// What each folder exports, or `None` while it is still being read.
    exports: HashMap<PathBuf, Option<Names>>,
}

impl<'a> Reading<'a> {
    fn new(loader: &'a Loader, files: &'a dyn Files) -> Self {
        let content = Content { runtime: loader.runtime, ..Content::default() };
        Self { loader, files, content, problems: Problems::default(), exports: HashMap::new() }
    }

    /// With `only`, the folder is not a project, and just those files count.
    fn root(&mut self, folder: &Folder, only: Option<BTreeMap<String, ToolFiles>>) {
        self.exports.insert(folder.path.clone(), None);
        let (document, mut settings) =
            if only.is_some() { Default::default() } else { self.settings(folder) };
        self.content.conversations = settings.check(document.top(), &mut self.problems);
        let mut files = only.unwrap_or_else(|| self.tool_files(folder));
        for name in self.loader.functions.names() {
            files.entry(name.into()).or_default();
        }
        self.content.names = self.tools(folder, &settings, document.top(), files);
        self.content.settings = settings;
        super::steps::define(&mut self.content, document.top().at("steps"), &mut self.problems);
    }

    fn library(&mut self, folder: &Folder) -> Names {
        let (document, mut settings) = self.settings(folder);
        settings.check(document.top(), &mut self.problems);
        let files = self.tool_files(folder);
        let mut names = self.tools(folder, &settings, document.top(), files);
        names.retain(|name, _| settings.exports.contains(name));
        names
    }

    fn settings(&mut self, folder: &Folder) -> (Document, Settings) {
        if self.files.has(&folder.path.join("holdline.yml")) {
            self.problems.add(
                &format!("{}holdline.yml", folder.shown),
                None,
                "rename this file to holdline.yaml",
            );
        }
        if self.files.has(&folder.path.join(SETTINGS_FILE)) {
            self.yaml(folder, SETTINGS_FILE)
        } else {
            Default::default()
        }
    }

    fn text(&mut self, folder: &Folder, file: &str) -> Option<String> {
        let unreadable = |error| {
            self.problems.add(
                &(folder.shown.clone() + file),
                None,
                format!("can't read this file: {error}"),
            )
        };
        self.files.text(&folder.path.join(file)).map_err(unreadable).ok()
    }

    fn yaml<T: DeserializeOwned + Default>(
        &mut self,
        folder: &Folder,
        file: &str,
    ) -> (Document, T) {
        let text = self.text(folder, file).unwrap_or_default();
        let parsed = Document::parse(&(folder.shown.clone() + file), &text, &mut self.problems);
        let (document, value) = parsed.unwrap_or_default();
        let decoded = document.top().decode(value, &mut self.problems).unwrap_or_default();
        (document, decoded)
    }

    fn tool_files(&mut self, folder: &Folder) -> BTreeMap<String, ToolFiles> {
        let mut tools = BTreeMap::<String, ToolFiles>::new();
        let files = self.files.names(&folder.path.join("tools")).unwrap_or_else(|error| {
            self.problems.add(
                &format!("{}tools", folder.shown),
                None,
                format!("can't read this folder: {error}"),
            );
            BTreeSet::new()
        });
        for file in files {
            let Some((name, extension)) = file.rsplit_once('.') else { continue };
            let path = format!("tools/{file}");
            let mut refuse =
                |why: &str| self.problems.add(&(folder.shown.clone() + &path), None, why);
            match extension {
                "yml" => refuse("rename this file to end in .yaml"),
                "js" | "yaml" if name.ends_with(".test") => {}
                "js" | "yaml" if !is_tool_name(name) => refuse(TOOL_NAME_RULE),
                "js" => tools.entry(name.into()).or_default().script = Some(path),
                "yaml" => tools.entry(name.into()).or_default().manifest = Some(path),
                _ => {}
            }
        }
        tools
    }

    /// Reads a folder's tools and imports, and gives all that it can name.
    fn tools(
        &mut self,
        folder: &Folder,
        settings: &Settings,
        place: Place,
        files: BTreeMap<String, ToolFiles>,
    ) -> Names {
        let mut names: Names =
            files.keys().map(|name| (name.clone(), folder.prefix.clone() + name)).collect();
        for (index, import) in settings.imports.iter().enumerate() {
            let place = place.at("imports").at(index);
            let exports = self
                .import(folder, &import.from)
                .map_err(|why| place.at("from").report(&mut self.problems, why));
            for (index, name) in import.tools.iter().enumerate() {
                let key = exports.as_ref().ok().and_then(|exports| exports.get(name));
                let mut report = |why| place.at("tools").at(index).report(&mut self.problems, why);
                if let (Ok(exports), None) = (&exports, key) {
                    report(format!(
                        "{} doesn't export `{name}`{}",
                        import.from,
                        hint(name, exports.keys())
                    ));
                }
                // A failed import still takes its name, so that its users aren't blamed too.
                if names.insert(name.clone(), key.cloned().unwrap_or_default()).is_some() {
                    report(format!("the project already has a tool named `{name}`"));
                }
            }
        }
        for (index, name) in
            settings.exports.iter().enumerate().filter(|(_, name)| !names.contains_key(*name))
        {
            let message =
                format!("there is no tool `{name}` to export{}", hint(name, names.keys()));
            place.at("exports").at(index).report(&mut self.problems, message);
        }
        for (name, files) in files {
            let tool = self.tool(folder, settings, &names, name, files);
            self.content.tools.insert(folder.prefix.clone() + &tool.name, tool);
        }
        names.retain(|_, key| !key.is_empty());
        names
    }

    fn import(&mut self, importer: &Folder, from: &str) -> Result<Names, String> {
        let path = self
            .files
            .resolve(&importer.path.join(from))
            .map_err(|error| format!("can't import from {from}: {error}"))?;
        if let Some(seen) = self.exports.get(&path) {
            return seen.clone().ok_or_else(|| format!("importing from {from} makes a cycle"));
        }
        let prefix = format!("{}/", self.exports.len());
        let folder = Folder {
            path,
            shown: format!("{}{}/", importer.shown, from.trim_end_matches('/')),
            prefix,
        };
        self.exports.insert(folder.path.clone(), None);
        let exports = self.library(&folder);
        self.exports.insert(folder.path, Some(exports.clone()));
        Ok(exports)
    }

    fn tool(
        &mut self,
        folder: &Folder,
        settings: &Settings,
        names: &Names,
        name: String,
        files: ToolFiles,
    ) -> Tool {
        let script = files.script.map(|file| {
            let source = self.text(folder, &file).unwrap_or_default();
            Arc::new(Script::new(folder.shown.clone() + &file, source))
        });
        let mut tool = Tool {
            name,
            manifest: Manifest::default(),
            takes_any_input: true,
            script,
            links: BTreeMap::new(),
            step: None,
        };
        let Some(file) = files.manifest else {
            if tool.script.is_some() {
                tool.manifest = Manifest::implied();
            }
            return tool;
        };
        let faults_before = self.problems.0.len();
        let (document, manifest) = self.yaml(folder, &file);
        (tool.manifest, tool.takes_any_input) = (manifest, false);
        let is_function =
            folder.prefix.is_empty() && self.loader.functions.get(&tool.name).is_some();
        if self.problems.0.len() == faults_before {
            check_kind(&tool, is_function, document.top(), &mut self.problems);
        }
        check_manifest(&mut tool, settings, names, document.top(), &mut self.problems);
        tool
    }
}

fn check_kind(tool: &Tool, is_function: bool, place: Place, problems: &mut Problems) {
    let name = &tool.name;
    match [tool.script.is_some(), tool.manifest.http.is_some(), tool.manifest.instructions.is_some(), is_function]
        .iter()
        .filter(|is| **is)
        .count()
    {
        0 => place.report(
            problems,
            format!("`{name}` does nothing: add tools/{name}.js, or the key `http` or `instructions`"),
        ),
        1 => {}
        _ => place.at("http").report(
            problems,
            format!("`{name}` can be only one of a script, an HTTP request, instructions and a Rust function"),
        ),
    }
}

fn check_manifest(
    tool: &mut Tool,
    settings: &Settings,
    names: &Names,
    place: Place,
    problems: &mut Problems,
) {
    let manifest = &mut tool.manifest;
    manifest.inputs.normalize(&settings.properties, place.at("inputs"), problems);
    if let Some(outputs) = &mut manifest.outputs {
        outputs.normalize(&settings.properties, place.at("outputs"), problems);
    }
    check_send_tools(
        manifest.inputs.conversations().map(|(name, _)| name),
        place.at("inputs"),
        problems,
    );
    manifest.limits.check(place.at("limits"), problems);
    manifest.limits.check_within(settings.limits.or_defaults(), place.at("limits"), problems);
    if manifest.runtime.is_some_and(|runtime| !runtime.is_available()) {
        place
            .at("runtime")
            .report(problems, "this build of Holdline has no V8; build it with `--features v8`");
    }
    if let Some(http) = &manifest.http {
        http.check(&manifest.inputs, &settings.secrets, place.at("http"), problems);
    }
    for (index, name) in manifest.uses.iter().enumerate() {
        match names.get(name) {
            Some(key) => drop(tool.links.insert(name.clone(), key.clone())),
            None => {
                let message = format!("there is no tool `{name}`{}", hint(name, names.keys()));
                place.at("uses").at(index).report(problems, message);
            }
        }
    }
}

pub(super) const TOOL_NAME_RULE: &str = "a tool's name is up to 64 letters, digits, `_` and `-`, and doesn't start with add_message_to_";

pub(super) fn is_tool_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&name.chars().count())
        && name.chars().all(allowed)
        && !name.starts_with("add_message_to_")
}

/// The names in a folder, but for hidden ones. A folder that isn't there is empty.
pub(crate) fn file_names(folder: &Path) -> io::Result<BTreeSet<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeSet::new()),
        entries => entries?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.filter(|name| !name.as_ref().is_ok_and(|name: &String| name.starts_with('.'))).collect()
}

//! One pass over a project's folder and those that it imports from, which collects their faults.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use holdline_runtime_js::{Runtime, Script};
use serde_json::Value;

use super::document::{Document, Place};
use super::files::{Files, MISNAMED_SETTINGS_FILE, SETTINGS_FILE, misnamed};
use super::settings::{Settings, check_retention, check_send_tools};
use super::tool::{TOOL_NAME_RULE, is_tool_name};
use super::{Content, Problems, Project, Tool, steps};
use crate::suggest::{hint, no_such};

/// The project's folder, or one that it imports from.
struct Folder {
    path: PathBuf,
    /// What goes before its files' names in messages.
    shown: String,
    /// What goes before its tools' names in their keys.
    prefix: String,
}

impl Folder {
    fn show(&self, file: &str) -> String {
        format!("{}{file}", self.shown)
    }
}

/// A tool's files, as paths within its folder.
#[derive(Default)]
pub struct ToolFiles {
    pub script: Option<String>,
    pub manifest: Option<String>,
}

/// Tools' keys, by their names.
type Names = BTreeMap<String, String>;

pub struct Reading<'a> {
    files: &'a dyn Files,
    /// The names of the embedder's Rust functions.
    functions: Vec<&'a str>,
    content: Content,
    problems: Problems,
    /// What each folder exports, or `None` while it is still being read.
    exports: HashMap<PathBuf, Option<Names>>,
}

impl<'a> Reading<'a> {
    pub fn new(files: &'a dyn Files, runtime: Runtime, functions: Vec<&'a str>) -> Self {
        let content = Content { runtime, ..Content::default() };
        Self { files, functions, content, problems: Problems::default(), exports: HashMap::new() }
    }

    /// As much as could be understood. With `only`, the folder is not a project, and just the files
    /// of that tool count.
    pub fn project(
        mut self,
        path: PathBuf,
        only: Option<(String, ToolFiles)>,
    ) -> (Project, Problems) {
        let folder = &Folder { path, shown: String::new(), prefix: String::new() };
        self.exports.insert(folder.path.clone(), None);
        let ((document, mut settings), mut files) = match only {
            Some(tool) => (Default::default(), [tool].into()),
            None => (self.settings(folder), self.tool_files(folder)),
        };
        self.content.conversations = settings.check(document.top(), &mut self.problems);
        for name in &self.functions {
            files.entry(name.to_string()).or_default();
        }
        self.content.names = self.tools(folder, &settings, document.top(), files);
        self.content.settings = settings;
        steps::define(&mut self.content, document.top().at("steps"), &mut self.problems);
        let libraries = self.exports.into_iter().filter(|(path, _)| *path != folder.path);
        let imported_from = libraries.map(|(path, _)| path).collect();
        (Project { imported_from, ..Project::new(self.content) }, self.problems)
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
        if self.files.has(&folder.path.join(MISNAMED_SETTINGS_FILE)) {
            let why = format!("rename this file to {SETTINGS_FILE}");
            self.problems.add(&folder.show(MISNAMED_SETTINGS_FILE), None, why);
        }
        if !self.files.has(&folder.path.join(SETTINGS_FILE)) {
            return Default::default();
        }
        let (document, written) = self.yaml(folder, SETTINGS_FILE);
        check_retention(&written, document.top(), &mut self.problems);
        let settings = document.top().decode(written, &mut self.problems).unwrap_or_default();
        (document, settings)
    }

    /// A file that can't be read is a fault, and counts as empty.
    fn text(&mut self, folder: &Folder, file: &str) -> String {
        let text = self.files.text(&folder.path.join(file));
        text.map_err(|error| self.problems.unreadable("file", &folder.show(file), error))
            .unwrap_or_default()
    }

    fn yaml(&mut self, folder: &Folder, file: &str) -> (Document, Value) {
        let text = self.text(folder, file);
        Document::parse(&folder.show(file), &text, &mut self.problems).unwrap_or_default()
    }

    fn tool_files(&mut self, folder: &Folder) -> BTreeMap<String, ToolFiles> {
        let mut tools = BTreeMap::<String, ToolFiles>::new();
        let files = self.files.names(&folder.path.join("tools"));
        let unreadable = |error| self.problems.unreadable("folder", &folder.show("tools"), error);
        for file in files.map_err(unreadable).unwrap_or_default() {
            let Some((name, extension)) = file.rsplit_once('.') else { continue };
            let path = format!("tools/{file}");
            let mut refuse = |why: &str| self.problems.add(&folder.show(&path), None, why);
            match extension {
                "js" | "yaml" if name.ends_with(".test") => {}
                "js" | "yaml" if !is_tool_name(name) => refuse(TOOL_NAME_RULE),
                "js" => tools.entry(name.into()).or_default().script = Some(path),
                "yaml" => tools.entry(name.into()).or_default().manifest = Some(path),
                _ => misnamed(&file).iter().for_each(|why| refuse(why)),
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
        let shown = importer.show(&format!("{}/", from.trim_end_matches('/')));
        let folder = Folder { path, shown, prefix };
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
        let script =
            files.script.map(|file| Script::new(folder.show(&file), self.text(folder, &file)));
        let mut tool = Tool::bare(name, script);
        let is_function = folder.prefix.is_empty() && self.functions.contains(&&*tool.name);
        let Some(file) = files.manifest else {
            if let Some(script) = tool.script.as_ref().filter(|_| is_function) {
                self.problems.add(script.file(), None, only_one_kind(&tool.name));
            }
            return tool;
        };
        let faults_before = self.problems.0.len();
        let (document, written) = self.yaml(folder, &file);
        tool.manifest = document.top().decode(written, &mut self.problems).unwrap_or_default();
        tool.takes_any_input = false;
        if self.problems.0.len() == faults_before {
            check_kind(&tool, is_function, document.top(), &mut self.problems);
        }
        check_manifest(&mut tool, settings, names, document.top(), &mut self.problems);
        tool
    }
}

fn check_kind(tool: &Tool, is_function: bool, place: Place, problems: &mut Problems) {
    let Tool { name, script, manifest, .. } = tool;
    let kinds =
        [script.is_some(), manifest.http.is_some(), manifest.instructions.is_some(), is_function];
    match kinds.into_iter().filter(|is| *is).count() {
        0 => {
            let advice = format!("add tools/{name}.js, or the key `http` or `instructions`");
            place.report(problems, format!("`{name}` does nothing: {advice}"));
        }
        1 => {}
        _ => place.at("http").report(problems, only_one_kind(name)),
    }
}

fn only_one_kind(name: &str) -> String {
    format!(
        "`{name}` can be only one of a script, an HTTP request, instructions and a Rust function"
    )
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
                place.at("uses").at(index).report(problems, no_such("tool", name, names.keys()))
            }
        }
    }
}

//! `init`, `check` and `types`.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use holdline_engine::Project;
use holdline_engine::testing::Suite;
use holdline_server::FolderLock;
use serde_json::json;

use crate::Exit;
use crate::args::Shared;
use crate::output::{self, BAD, GOOD, count, out, plain, shell_word, styled};

const TYPES: &str = ".holdline/types";
const IGNORED: &str = ".holdline/";

macro_rules! starter {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("starter/", $path)))),*] };
}

const STARTER: [(&str, &str); 6] = starter![
    "holdline.yaml",
    "tools/order.js",
    "tools/order.yaml",
    "tools/order.test.yaml",
    "tools/price.js",
    "tools/price.yaml"
];

pub fn init(shared: &Shared, folder: Option<PathBuf>) -> Result<Exit> {
    let folder = folder.unwrap_or_else(|| shared.project.clone());
    if let Some((path, _)) = STARTER.iter().find(|(path, _)| folder.join(path).exists()) {
        bail!("{} is already there; nothing was written", folder.join(path).display());
    }
    STARTER.iter().try_for_each(|(path, text)| write(&folder.join(path), text))?;
    ignore_state(&folder.join(".gitignore"))?;
    write_types(&folder, &shared.loader().folder(&folder)?)?;

    let enter = if folder.as_os_str() == "." {
        String::new()
    } else {
        format!("  cd {}\n", shell_word(folder.display()))
    };
    out(plain(format!(
        "Made a project with two tools. Try it:\n{enter}  holdline run order\n  holdline test"
    )));
    Ok(Exit::Fine)
}

fn ignore_state(gitignore: &Path) -> Result<()> {
    let mut rules = if gitignore.exists() { fs::read(gitignore)? } else { vec![] };
    if !rules.split(|byte| *byte == b'\n').any(|rule| rule.trim_ascii() == IGNORED.as_bytes()) {
        rules.extend(rules.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        rules.extend(format!("{IGNORED}\n").bytes());
    }
    write(gitignore, rules)
}

pub async fn check(shared: &Shared) -> Result<Exit> {
    let checked = match FolderLock::wait_to_read(&shared.project) {
        Ok(_lock) => Suite::check(&shared.loader(), &shared.project).await?,
        Err(problems) => Err(problems),
    };
    match &checked {
        _ if shared.json => output::json(
            &json!({ "problems": checked.as_ref().err().cloned().unwrap_or_default() }),
        ),
        Ok(suite) => {
            let (tools, tests) = (suite.project().tools().count(), suite.tests().count());
            out(styled(
                GOOD,
                format!("No problems in {} and {}.", count(tools, "tool"), count(tests, "test")),
            ));
        }
        Err(problems) => output::err(format!(
            "{}\n{}",
            plain(problems),
            styled(BAD, count(problems.0.len(), "problem"))
        )),
    }
    Ok(if checked.is_ok() { Exit::Fine } else { Exit::Wrong })
}

pub fn types(shared: &Shared) -> Result<Exit> {
    let files = write_types(&shared.project, &shared.read_project()?)?;
    if shared.json {
        output::json(&json!({ "files": files }));
    } else {
        out(plain(format!(
            "Wrote {} to {}.",
            count(files.len(), "file"),
            shared.project.join(TYPES).display()
        )));
    }
    Ok(Exit::Fine)
}

fn write_types(folder: &Path, project: &Project) -> Result<Vec<PathBuf>> {
    let types = folder.join(TYPES);
    // The database will go beside them.
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&types)
        .with_context(|| format!("can't create {}", types.display()))?;
    // Those of tools that are gone must go too.
    fs::remove_dir_all(&types)?;
    let mut written = Vec::new();
    for (name, text) in project.editor_files("../..") {
        write(written.push_mut(types.join(name)), text)?;
    }
    let config = folder.join("jsconfig.json");
    if !config.exists() {
        write(
            &config,
            format!("{:#}\n", json!({ "files": [], "references": [{ "path": TYPES }] })),
        )?;
    }
    Ok(written)
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = path
        .parent()
        .iter()
        .try_for_each(fs::create_dir_all)
        .and_then(|()| fs::write(path, content));
    written.with_context(|| format!("can't write {}", path.display()))
}

//! The files of a project: what they are called, and how they are read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::units::Size;

pub(super) const SETTINGS_FILE: &str = "holdline.yaml";
pub(super) const MISNAMED_SETTINGS_FILE: &str = "holdline.yml";
pub(crate) const TEST_SUFFIX: &str = ".test.yaml";
/// No definition or test file needs to be larger.
const LARGEST_FILE: usize = 64 << 20;

/// A text file, the same however it was saved: with no byte order mark, and with `\n` for line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    if fs::metadata(path)?.len() > LARGEST_FILE as u64 {
        return Err(io::Error::other(format!("it is larger than {}", Size(LARGEST_FILE))));
    }
    let text = String::from_utf8(fs::read(path)?)
        .map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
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

/// The ending that a script or a YAML file must have, if its name says that it is one.
pub(super) fn right_ending(name: &str) -> Option<&'static str> {
    match &*name.rsplit_once('.')?.1.to_lowercase() {
        "js" => Some(".js"),
        "yaml" | "yml" => Some(".yaml"),
        _ => None,
    }
}

/// The fault of a file that would else be passed over in silence.
pub(crate) fn misnamed(name: &str) -> Option<String> {
    let ending = right_ending(name).filter(|ending| !name.ends_with(ending))?;
    Some(format!("rename this file to end in {ending}"))
}

/// Where a project is read from.
pub(super) trait Files {
    /// The one path of a folder, however it was reached.
    fn resolve(&self, folder: &Path) -> io::Result<PathBuf>;
    fn names(&self, folder: &Path) -> io::Result<BTreeSet<String>>;
    fn has(&self, file: &Path) -> bool;
    fn text(&self, file: &Path) -> io::Result<String>;
}

pub(super) struct Disk;

impl Files for Disk {
    fn resolve(&self, folder: &Path) -> io::Result<PathBuf> {
        folder.canonicalize()
    }

    fn names(&self, folder: &Path) -> io::Result<BTreeSet<String>> {
        file_names(folder)
    }

    fn has(&self, file: &Path) -> bool {
        file.exists()
    }

    fn text(&self, file: &Path) -> io::Result<String> {
        read_text(file)
    }
}

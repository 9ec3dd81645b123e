//! What the shared options lead to: a project's folder, a database and an engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use holdline_engine::{Engine, Loader, Options, Project, Store};
use holdline_server::{FolderLock, Postbox};

use super::{DEFAULT_ADDRESS, Shared};
use crate::output::shell_word;

impl Shared {
    pub fn loader(&self) -> Loader {
        Loader { runtime: self.runtime, ..Loader::default() }
    }

    pub fn read_project(&self) -> Result<Project> {
        let _lock = FolderLock::wait_to_read(&self.project)?;
        Ok(self.loader().folder(&self.project)?)
    }

    pub fn database(&self) -> PathBuf {
        self.db.clone().unwrap_or_else(|| self.project.join(".holdline/state.db"))
    }

    pub async fn engine(&self) -> Result<Engine> {
        self.engine_at(DEFAULT_ADDRESS).await
    }

    /// `address` is where links in mail lead, if the project has no `publicUrl`.
    pub async fn engine_at(&self, address: &str) -> Result<Engine> {
        let postbox = Postbox { folder: self.mail_folder(), own_url: format!("http://{address}") };
        Ok(Engine::new(
            Store::open(self.database()).await?,
            Options { mailer: Some(Arc::new(postbox)), ..Options::default() },
        ))
    }

    pub fn mail_folder(&self) -> PathBuf {
        self.project.join(".holdline/mail")
    }

    /// For commands that look for something: a mistyped path must not leave a new database behind.
    pub async fn existing_engine(&self, sought: &str) -> Result<Engine> {
        if !self.has_database() {
            bail!(
                "there is no work item or run \"{sought}\", because there is no database at {}",
                self.database().display()
            );
        }
        self.engine().await
    }

    /// The options that lead another command to the same database.
    pub fn as_options(&self) -> String {
        match &self.db {
            Some(_) if std::env::var_os("HOLDLINE_DB").map(Into::into) == self.db => String::new(),
            // A URL may hold a password.
            Some(_) if self.is_remote() => " --db URL".into(),
            Some(db) => format!(" --db {}", shell_word(db.display())),
            None if self.project.as_os_str() == "." => String::new(),
            None => format!(" --project {}", shell_word(self.project.display())),
        }
    }

    fn is_remote(&self) -> bool {
        self.db.as_ref().is_some_and(|db| db.to_string_lossy().contains("://"))
    }

    pub fn is_project(&self) -> bool {
        is_project(&self.project)
    }

    pub fn has_database(&self) -> bool {
        self.is_remote() || !matches!(self.database().try_exists(), Ok(false))
    }
}

pub fn is_project(folder: &Path) -> bool {
    folder.join("tools").is_dir() || folder.join("holdline.yaml").is_file()
}

//! Where outgoing mail goes, and what can come of sending it.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::server::Server;
use crate::{Invalid, Outgoing, smtp};

/// An SMTP server or a local folder.
#[derive(Clone, Debug)]
pub struct Transport(Destination);

#[derive(Clone, Debug)]
enum Destination {
    Smtp(Server),
    Folder(PathBuf),
}

/// A mail that was accepted for at least one recipient.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sent {
    /// The recipients who were refused for good. The others have been sent the mail.
    pub refused: Vec<Refusal>,
}

/// A recipient whom the server refused for good.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The address, as it was given.
    pub recipient: String,
    /// What the server said.
    pub reason: String,
}

/// Why a mail was not sent. It never shows the password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The mail or all of its recipients were refused, or it is not valid. A retry can't help.
    #[error("{0}")]
    Permanent(String),
    /// The server is down or busy, or our settings are at fault. Keep the mail and retry.
    #[error("{0}")]
    Temporary(String),
}

impl Transport {
    /// Sends through `smtp://user:password@host:587`, which requires STARTTLS except on loopback,
    /// or through `smtps://user:password@host:465`. The login and the port may be left out.
    pub fn smtp(url: &str) -> Result<Self, Invalid> {
        Server::smtp(url).map(|server| Self(Destination::Smtp(server)))
    }

    /// Writes each mail to an `.eml` file that only its owner can read, in a folder that is made
    /// when it is needed. A retry replaces its earlier file.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Destination::Folder(path.into()))
    }

    /// Sends one mail on a connection of its own, and gives up after five minutes at most.
    pub async fn send(&self, mail: &Outgoing) -> Result<Sent, SendError> {
        let message = mail.compose().map_err(|error| SendError::Permanent(error.to_string()))?;
        match &self.0 {
            Destination::Smtp(server) => smtp::send(server, &message).await,
            Destination::Folder(folder) => {
                let name = format!("{:.32}.eml", blake3::hash(mail.message_id.as_bytes()).to_hex());
                let target = folder.clone();
                let write = move || write_private(&target, &name, &message.formatted());
                let written = tokio::task::spawn_blocking(write).await;
                written.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
                    SendError::Temporary(format!("can't write to {}: {error}", folder.display()))
                })?;
                Ok(Sent::default())
            }
        }
    }
}

/// The file appears whole or not at all, and has a temporary file's private permissions.
fn write_private(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    Ok(())
}

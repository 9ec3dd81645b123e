//! Why the engine didn't do what it was asked. A run's own failure is a [`crate::Failure`].

use holdline_runtime_js::Fault;

/// A request that had no effect, or whose effect is unknown ([`ErrorKind::Unavailable`]).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What the caller can do about it.
    pub kind: ErrorKind,
    /// Stable, for programs.
    pub code: &'static str,
    /// The cause, for people.
    pub message: String,
}

/// The classes of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It names something that doesn't exist.
    NotFound,
    /// It is wrong in itself.
    Invalid,
    /// It doesn't fit the present state.
    Conflict,
    /// It is past a limit of size.
    TooLarge,
    /// The database or a sandbox can't be used just now. Repeat it with the same key.
    Unavailable,
}

/// The engine's result type.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, "invalid_request", message)
    }

    pub(crate) fn store(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, "store_unavailable", message)
    }

    pub(crate) fn damaged(what: impl std::fmt::Display) -> Self {
        Self::store(format!("the database holds damaged data: {what}"))
    }

    pub(crate) fn unknown_item(name: &str) -> Self {
        Self::new(ErrorKind::NotFound, "unknown_item", format!("there is no work item \"{name}\""))
    }

    pub(crate) fn unknown_run(id: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, "unknown_run", format!("there is no run \"{id}\""))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(ErrorKind::Unavailable, "sandbox_unavailable", fault.0)
    }
}

//! The `holdline` command, as a user runs it.

mod authoring;
mod chat;
mod crashes;
mod faults;
mod support;

//! `holdline serve`, as its clients see it.

mod api;
mod builder;
mod chat;
mod email;
mod operating;
mod safety;
mod server;
#[path = "../cli/support.rs"]
#[expect(dead_code, reason = "the command line's tests use the rest")]
mod support;

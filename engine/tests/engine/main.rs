//! The engine's behaviour through its public interface, on a real database and a fake clock.

mod definitions;
mod forms;
mod http_tools;
mod nesting;
mod postgres;
mod recovery;
mod resuming;
mod runner;
mod store;
mod support;
mod values;
mod waiting;

//! AI tools and steps through the engine's public interface, with a model of our own on loopback.

mod durability;
mod failures;
mod grants;
mod lifecycle;
mod mock;
mod runner;
mod steps;
#[expect(dead_code, reason = "the engine's other tests use the rest")]
#[path = "../engine/support.rs"]
mod support;
mod turns;
mod wire;

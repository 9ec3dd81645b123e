//! What a run may use up.

use std::time::Duration;

use holdline_runtime_js::{Failure, Room, Script};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Problems;
use super::document::Place;
use crate::units::{Size, Span};

/// Defines each limit once: as it is written, its default, and how overrides apply.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident $key:literal: $type:ty = $default:expr,)*) => {
        /// The limits that are in force.
        #[derive(Clone, Copy, Debug)]
        pub struct Limits { $($(#[$doc])* pub $name: $type,)* }

        /// Limits that a project or a tool sets.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct LimitSettings {
            $($(#[$doc])* #[serde(rename = $key, skip_serializing_if = "Option::is_none")]
            $name: Option<$type>,)*
        }

        impl LimitSettings {
            /// A project's limits.
            pub fn or_defaults(&self) -> Limits {
                Limits { $($name: self.$name.unwrap_or($default),)* }
            }

            /// A tool's limits, which are never above its project's.
            pub fn within(&self, project: Limits) -> Limits {
                Limits { $($name: self.$name.map_or(project.$name, |own| own.min(project.$name)),)* }
            }

            pub fn check_within(&self, project: Limits, place: Place, problems: &mut Problems) {
                $(if self.$name.is_some_and(|own| own > project.$name) {
                    let most = project.$name;
                    let message = format!("a tool may only lower the project's limit of {most} for `{}`", $key);
                    place.at($key).report(problems, message);
                })*
            }
        }
    };
}

limits! {
    /// Running time in one turn.
    cpu "cpu": Span = Span(Duration::from_secs(5)),
    /// Sandbox memory.
    memory "memory": Size = Size(128 << 20),
    /// A script's source.
    source "source": Size = Size(1 << 20),
    /// One value, message or file.
    value "value": Size = Size(25 << 20),
    /// A run's journal.
    journal "journal": Size = Size(256 << 20),
    /// Calls and timers of a run and all its children.
    calls "calls": usize = 100_000,
    /// Model calls in one agent run.
    model_calls "modelCalls": usize = 50,
    /// Tools within tools.
    depth "depth": usize = 32,
    /// Unanswered messages on a conversation within 24 hours.
    messages "messages": usize = 50,
}

impl LimitSettings {
    pub(crate) fn check(&self, place: Place, problems: &mut Problems) {
        let allowed = Size(1 << 20)..=Size(Room::MAX_MEMORY);
        if self.memory.is_some_and(|memory| !allowed.contains(&memory)) {
            let message = format!("`memory` must be from {} to {}", allowed.start(), allowed.end());
            place.at("memory").report(problems, message);
        }
    }
}

impl Limits {
    pub(crate) fn check_source(&self, script: &Script) -> Result<(), Failure> {
        if script.source().len() > self.source.0 {
            return Err(Failure::too_large(script.file(), "source", self.source.0));
        }
        Ok(())
    }

    pub(crate) fn sandbox(&self) -> holdline_runtime_js::Limits {
        holdline_runtime_js::Limits { cpu: self.cpu.0, memory: self.memory.0, value: self.value.0 }
    }
}

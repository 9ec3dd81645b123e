//! A work item as a whole: its revision, its properties, and how it closes and expires.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::history::Note;
use super::{Alarm, Conversation, ITEM_ITSELF, Item};
use crate::json::check_size;
use crate::project::Tool;
use crate::suggest::{no_such, reword};
use crate::{Error, ErrorKind, Project, Result, Time};

/// The value that can be given to a conversation property.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Party {
    recipients: Vec<String>,
}

impl Item {
    /// The revision whose properties, conversation settings and steps the item has now.
    pub fn own_project(&self) -> &Project {
        self.project(&self.state.revision)
    }

    /// Makes a revision the item's own. Where that has no properties, a new item takes its
    /// conversations from the tool that it is started with.
    pub fn adopt(&mut self, project: &Project, tool: Option<&Tool>) {
        self.learn(project);
        self.state.revision = project.revision().clone();
        let has_properties = !project.settings().properties.0.is_empty();
        if self.name().is_some() && (has_properties || self.state.conversations.is_empty()) {
            for name in project.conversations_for(tool) {
                if self.conversation_named(name).is_none() {
                    self.state.conversations.push(Conversation::new(name));
                }
            }
        }
    }

    /// Keeps up with the store's current revision, if it has one: open steps take its
    /// instructions, and its settings say when the item expires.
    pub fn follow(&mut self, current: Option<&Project>) {
        if let Some(current) =
            current.filter(|current| !self.open_steps().is_empty() && current.has_steps())
        {
            self.adopt(current, None);
        }
        let settings = current.unwrap_or(self.own_project()).settings();
        let expiry = match (self.state.closed, self.name()) {
            (Some(closed), _) => settings.retain_for.map(|span| Time(closed) + span.0),
            (None, Some(_)) => {
                settings.auto_finish_after.map(|span| Time(self.state.active) + span.0)
            }
            (None, None) => settings
                .retain_for
                .filter(|_| self.state.runs.is_empty())
                .map(|span| Time(self.state.at) + span.0),
        };
        match expiry {
            Some(time) => self.state.timers.set(ITEM_ITSELF, Alarm::Expiry, time.0),
            None => self.state.timers.clear(ITEM_ITSELF, Alarm::Expiry),
        };
    }

    pub fn note_activity(&mut self) {
        // Its timer is worked out from this again before the next commit.
        self.state.timers.clear(ITEM_ITSELF, Alarm::Expiry);
        self.state.active = self.now;
    }

    pub(super) fn expire(&mut self) {
        match (self.state.closed, self.name()) {
            (None, Some(_)) => self.close("it was inactive for too long"),
            _ => self.is_expired = true,
        }
    }

    pub fn check_not_closed(&self) -> Result<()> {
        let closed = || {
            Error::new(
                ErrorKind::Conflict,
                "item_closed",
                format!("the work item \"{}\" is closed", self.name().unwrap_or_default()),
            )
        };
        self.state.closed.map_or(Ok(()), |_| Err(closed()))
    }

    /// Ends every step and run. Mail that is waiting to leave still does.
    pub fn close(&mut self, reason: &str) {
        if self.state.closed.is_some() {
            return;
        }
        self.drop_steps(0..self.open_steps().len());
        while let Some(&run) = self.state.runs.keys().next() {
            self.cancel(run);
        }
        self.note_activity();
        self.state.closed = Some(self.now);
        let seq = self.next_seq();
        self.history.add_note(seq, &Note::Closed { at: self.now, reason: reason.into() });
    }

    /// The values of the wanted properties, but for conversations. One that was never set is its
    /// default, or `null`.
    pub fn property_values(&self, is_wanted: impl Fn(&str) -> bool) -> Map<String, Value> {
        let fields = self
            .own_project()
            .settings()
            .properties
            .0
            .iter()
            .filter(|(name, field)| !field.is_conversation() && is_wanted(name));
        fields
            .map(|(name, field)| {
                (
                    name.clone(),
                    self.state
                        .properties
                        .get(name)
                        .or(field.default())
                        .cloned()
                        .unwrap_or_default(),
                )
            })
            .collect()
    }

    /// Sets all of them, or else none. `null` clears one.
    pub fn set_properties(&mut self, values: &Map<String, Value>) -> Result<(), String> {
        let (project, mut parties) = (self.own_project(), Vec::new());
        let fields = &project.settings().properties.0;
        for (name, value) in values {
            check_size(name, value, project.limits().value.0).map_err(|failure| failure.message)?;
            match (fields.get(name), self.conversation_named(name)) {
                (_, Some(conversation)) => {
                    let party = Party::deserialize(value)
                        .map_err(|error| format!("{name}: {}", reword(&error)))?;
                    let recipients = super::mail::addresses(&party.recipients)
                        .map_err(|why| format!("{name}.recipients: {why}"))?;
                    parties.push((conversation, recipients));
                }
                (None, _) => return Err(no_such("property", name, fields.keys())),
                (Some(_), _) if value.is_null() => {}
                (Some(field), _) => field.validate(name, value)?,
            }
        }
        for (conversation, recipients) in parties {
            self.state.conversations[conversation].mail.recipients = recipients;
        }
        let plain: Vec<_> =
            values.iter().filter(|(name, _)| self.conversation_named(name).is_none()).collect();
        self.state
            .properties
            .extend(plain.into_iter().map(|(name, value)| (name.clone(), value.clone())));
        if !values.is_empty() {
            let seq = self.next_seq();
            self.history.add_note(seq, &Note::Updated { at: self.now, properties: values.clone() });
        }
        Ok(())
    }
}

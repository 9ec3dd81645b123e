//! Which conversations a run can reach, and under which names.

use holdline_runtime_js::{Scope, ToolName};
use serde_json::Value;

use super::Item;
use crate::AiMessaging;
use crate::ids::RunNo;
use crate::project::settings::send_tool_name;
use crate::project::{Field, Kind};
use crate::suggest::hint;

pub(crate) const HANDLE_SCHEME: &str = "conversation://";

/// One name for a bound conversation.
struct Alias<'a> {
    name: &'a str,
    conversation: usize,
    is_property: bool,
}

impl Item {
    pub fn conversation_named(&self, name: &str) -> Option<usize> {
        self.state.conversations.iter().position(|conversation| conversation.name == name)
    }

    /// What a script holds for a conversation. It is good only on this work item.
    pub fn handle(&self, conversation: usize) -> String {
        format!("{HANDLE_SCHEME}{}/{conversation}", self.key)
    }

    /// Binds each Conversation input, and puts its handle in the input.
    pub(super) fn bind(&mut self, run: RunNo, input: &mut Value) -> Result<(), String> {
        let mut bindings = Vec::new();
        for (name, field) in self.definition(run).1.manifest.inputs.conversations() {
            let bound = self.conversation_for(run, name, field, &input[name])?;
            bindings.extend(bound.map(|conversation| (name.clone(), conversation)));
            if let Value::Object(fields) = input {
                fields.insert(
                    name.clone(),
                    bound.map(|conversation| self.handle(conversation)).into(),
                );
            }
        }
        self.run_mut(run).bindings.extend(bindings);

        // A model reaches only what it is bound to, and can hand on only what it may send on.
        let (project, tool) = self.definition(run);
        if matches!(tool.kind(), Kind::Agent) {
            let bound = self.run(run).bindings.iter().map(|(_, conversation)| *conversation);
            let is_on = |conversation: &usize| {
                project.conversation(&self.state.conversations[*conversation].name).ai_messaging
                    != AiMessaging::Off
            };
            let reach = bound
                .filter(|conversation| self.reaches(run, *conversation))
                .filter(is_on)
                .collect();
            self.run_mut(run).reach = Some(reach);
        }
        Ok(())
    }

    fn reaches(&self, run: RunNo, conversation: usize) -> bool {
        self.run(run).reach.as_ref().is_none_or(|reach| reach.contains(&conversation))
    }

    fn conversation_for(
        &self,
        run: RunNo,
        name: &str,
        field: &Field,
        given: &Value,
    ) -> Result<Option<usize>, String> {
        let is_reached = |conversation: &usize| {
            self.reaches(run, *conversation) || self.run(run).reads.contains(conversation)
        };
        let mut reached = (0..self.state.conversations.len()).filter(is_reached);
        let passed = reached
            .clone()
            .find(|conversation| given.is_string() && *given == self.handle(*conversation));
        if passed.is_none() && !given.is_null() {
            return Err(format!(
                "input.{name} is not a conversation of this work item; leave it out, or pass one from getInput()"
            ));
        }
        let only = reached.next().filter(|_| reached.next().is_none());
        let referenced = field.reference().and_then(|property| self.conversation_named(property));
        Ok(referenced.or(passed).or(self.conversation_named(name)).or(only).filter(is_reached))
    }

    /// Properties' names, then the inputs' own where no property has them. That way a library
    /// needn't know its caller's names.
    fn aliases(&self, run: RunNo) -> impl Iterator<Item = Alias<'_>> {
        let (bindings, conversations) = (&self.run(run).bindings, &self.state.conversations);
        let properties = bindings.iter().map(|&(_, conversation)| Alias {
            name: &conversations[conversation].name,
            conversation,
            is_property: true,
        });
        let is_free = |name: &str| {
            conversations.iter().all(|other| send_tool_name(&other.name) != send_tool_name(name))
        };
        let inputs = bindings.iter().filter(move |(input, conversation)| {
            *input != conversations[*conversation].name && is_free(input)
        });
        properties.chain(inputs.map(|(name, conversation)| Alias {
            name,
            conversation: *conversation,
            is_property: false,
        }))
    }

    /// Those of its aliases that have a send tool.
    fn senders(&self, run: RunNo) -> impl Iterator<Item = Alias<'_>> {
        self.aliases(run).filter(move |alias| self.reaches(run, alias.conversation))
    }

    /// The conversation that a function on `tools` sends on, if it is a send tool.
    pub(super) fn send_target(&self, run: RunNo, tool: &str) -> Option<usize> {
        self.senders(run)
            .find(|alias| send_tool_name(alias.name) == tool)
            .map(|alias| alias.conversation)
    }

    pub fn scope(&self, run: RunNo) -> Scope {
        let tool = self.definition(run).1;
        let used = |name: &String| ToolName {
            name: name.clone(),
            listed: true,
            invalid: "invalid_input".into(),
        };
        let send = |alias: Alias| ToolName {
            name: send_tool_name(alias.name),
            listed: alias.is_property,
            invalid: "invalid_arguments".into(),
        };
        let mut conversations: Vec<_> =
            self.aliases(run).map(|alias| (alias.name.to_owned(), alias.conversation)).collect();
        // An input's name serves its transcript even where its send tool's name is taken.
        let inputs = self
            .run(run)
            .bindings
            .iter()
            .filter(|(input, _)| self.conversation_named(input).is_none());
        conversations.extend(inputs.cloned());
        Scope {
            tools: tool.manifest.uses.iter().map(used).chain(self.senders(run).map(send)).collect(),
            conversations,
            dates: tool.manifest.inputs.dates(),
        }
    }

    /// Why a run has no `tools.NAME`.
    pub(super) fn why_absent(&self, run: RunNo, name: &str) -> String {
        let (project, tool) = self.definition(run);
        let present = self.scope(run).tools.into_iter().map(|tool| tool.name);
        let unbound = tool
            .manifest
            .inputs
            .conversations()
            .find(|(input, _)| self.run(run).bindings.iter().all(|(bound, _)| bound != *input));
        let is_out_of_reach = self.state.conversations.iter().enumerate().any(|(index, thread)| {
            send_tool_name(&thread.name) == name && !self.reaches(run, index)
        });
        let why = match (name.starts_with("add_message_to_"), unbound) {
            (true, _) if self.name().is_none() => {
                "this run has no work item, so it has no conversation to send on".into()
            }
            (true, _) if is_out_of_reach => {
                "the step or AI tool that it runs for may not send there; see that step's `outputs`, and `aiMessaging`".into()
            }
            (true, Some((input, _))) => format!(
                "the input {input} is bound to no conversation of this work item; give it a `reference`"
            ),
            (true, None) if self.run(run).bindings.is_empty() => {
                format!("{} has no Conversation input", tool.name)
            }
            (false, _) if project.tool(name).is_ok() => {
                format!("it is not listed under `uses` in {}.yaml", tool.name)
            }
            _ => format!("{} has no such tool{}", tool.name, hint(name, present)),
        };
        format!("tools.{name} is absent, because {why}")
    }
}

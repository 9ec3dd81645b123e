//! Which conversations a run can reach, and under which names.

use holdline_runtime_js::{Scope, ToolName};
use serde_json::Value;

use super::{Conversation, Item};
use crate::Project;
use crate::ids::RunNo;
use crate::project::settings::send_tool_name;
use crate::project::{Field, Tool};
use crate::suggest::hint;

/// One name for a bound conversation.
struct Alias<'a> {
    name: &'a str,
    conversation: usize,
    is_property: bool,
}

impl Item {
    /// Makes a revision the item's own, with its conversations. If it has no properties, a new item
    /// takes its conversations from the tool that it is started with.
    pub fn adopt(&mut self, project: &Project, tool: Option<&Tool>) {
        self.learn(project);
        self.state.revision = project.revision().clone();
        if self.name().is_none() {
            return;
        }
        let takes_inputs =
            project.settings().properties.0.is_empty() && self.state.conversations.is_empty();
        let inputs = tool
            .filter(|_| takes_inputs)
            .into_iter()
            .flat_map(|tool| tool.manifest.inputs.conversations());
        for name in project.conversations().keys().chain(inputs.map(|(name, _)| name)) {
            if self.conversation_named(name).is_none() {
                self.state.conversations.push(Conversation::new(name));
            }
        }
    }

    pub fn conversation_named(&self, name: &str) -> Option<usize> {
        self.state.conversations.iter().position(|conversation| conversation.name == name)
    }

    /// What a script holds for a conversation. It is good only on this work item.
    fn handle(&self, conversation: usize) -> String {
        format!("conversation://{}/{conversation}", self.key)
    }

    /// Binds each Conversation input, and puts its handle in the input.
    pub(super) fn bind(&mut self, run: RunNo, input: &mut Value) -> Result<(), String> {
        let mut bindings = Vec::new();
        for (name, field) in self.definition(run).1.manifest.inputs.conversations() {
            let bound = self.conversation_for(name, field, &input[name])?;
            bindings.extend(bound.map(|conversation| (name.clone(), conversation)));
            if let Value::Object(fields) = input {
                fields.insert(
                    name.clone(),
                    bound.map(|conversation| self.handle(conversation)).into(),
                );
            }
        }
        self.run_mut(run).bindings = bindings;
        Ok(())
    }

    fn conversation_for(
        &self,
        name: &str,
        field: &Field,
        given: &Value,
    ) -> Result<Option<usize>, String> {
        let count = self.state.conversations.len();
        let passed = (0..count)
            .find(|conversation| given.is_string() && *given == self.handle(*conversation));
        if passed.is_none() && !given.is_null() {
            return Err(format!(
                "input.{name} is not a conversation of this work item; leave it out, or pass one from getInput()"
            ));
        }
        let referenced = field.reference().and_then(|property| self.conversation_named(property));
        Ok(referenced.or(passed).or(self.conversation_named(name)).or((count == 1).then_some(0)))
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

    /// The conversation that a function on `tools` sends on, if it is a send tool.
    pub(super) fn send_target(&self, run: RunNo, tool: &str) -> Option<usize> {
        self.aliases(run)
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
            tools: tool.manifest.uses.iter().map(used).chain(self.aliases(run).map(send)).collect(),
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
        let why = match (name.starts_with("add_message_to_"), unbound) {
            (true, _) if self.name().is_none() => {
                "this run has no work item, so it has no conversation to send on".into()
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

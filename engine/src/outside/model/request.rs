//! A prompt, in the form that its provider takes.

use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ChatRole, ContentPart, Tool, ToolCall, ToolResponse,
};

use super::names::{legal, make_keys_legal, make_parameters_legal};
use crate::agent::{ModelTurn, Offer, Prompt, Reasoning, Said};
use crate::project::model::Provider;

pub(super) fn build(provider: Provider, prompt: &Prompt) -> ChatRequest {
    let mut messages: Vec<ChatMessage> = Vec::with_capacity(prompt.context.len());
    for said in prompt.context {
        match said {
            Said::User(text) => messages.push(ChatMessage::user(text)),
            Said::Model(turn) => messages.push(ChatMessage::assistant(parts(provider, turn))),
            Said::Result(id, result) => {
                let result = ToolResponse::new(id, result);
                // Anthropic wants all of a turn's results in one message, and Ollama one in each.
                match messages.last_mut() {
                    Some(last)
                        if last.role == ChatRole::Tool && provider == Provider::Anthropic =>
                    {
                        last.content.push(result)
                    }
                    _ => messages.push(result.into()),
                }
            }
        }
    }
    // The next call starts with all of this one. The others cache that unasked.
    if let Some(last) = messages.last_mut().filter(|_| provider == Provider::Anthropic) {
        last.options = Some(CacheControl::Ephemeral.into());
    }
    let tools = prompt.tools.iter().map(|offer| tool(provider, offer));
    ChatRequest::new(messages).with_system(&prompt.system).with_tools(tools)
}

fn tool(provider: Provider, offer: &Offer) -> Tool {
    let mut parameters = offer.parameters.clone();
    if provider == Provider::Anthropic {
        make_parameters_legal(&mut parameters);
    }
    Tool::new(legal(&offer.name).into_owned())
        .with_description(&offer.description)
        .with_schema(parameters)
}

fn parts(provider: Provider, turn: &ModelTurn) -> Vec<ContentPart> {
    let reasoning = turn.reasoning.iter().cloned().map(|part| match part {
        Reasoning::Text(text) => ContentPart::ReasoningContent(text),
        Reasoning::Signature(signature) => ContentPart::ThoughtSignature(signature),
        Reasoning::Block(block) => ContentPart::from_custom(block, None),
    });
    let text = Some(&turn.text).filter(|text| !text.trim().is_empty()).map(ContentPart::from);
    let calls = turn.calls.iter().map(|call| {
        let mut fn_arguments = call.arguments.clone();
        if provider == Provider::Anthropic {
            make_keys_legal(&mut fn_arguments);
        }
        let (call_id, fn_name) = (call.id.clone(), legal(&call.name).into());
        ToolCall { call_id, fn_name, fn_arguments, thought_signatures: None }.into()
    });
    reasoning.chain(text).chain(calls).collect()
}

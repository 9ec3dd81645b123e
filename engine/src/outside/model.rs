//! Calls a model, through genai.

use genai::chat::{ChatMessage, ChatRequest, ContentPart, Tool, ToolCall, ToolResponse};
use holdline_runtime_js::Failure;

use super::Outside;
use crate::agent::{ModelCall, ModelTurn, Prompt, Said};
use crate::project::settings::ModelSettings;

fn failure(why: impl Into<String>) -> Failure {
    Failure::new("model_error", why)
}

pub(super) async fn complete(
    outside: &Outside,
    settings: Option<&ModelSettings>,
    prompt: Prompt,
) -> Result<ModelTurn, Failure> {
    let settings =
        settings.ok_or_else(|| failure("the project has no `model` in holdline.yaml"))?;
    let client = genai::Client::builder()
        .with_reqwest(outside.client().map_err(failure)?.clone())
        .build()
        .map_err(|error| failure(error.to_string()))?;
    let tools = prompt.tools.into_iter().map(|offer| {
        Tool::new(offer.name).with_description(offer.description).with_schema(offer.parameters)
    });
    let request = ChatRequest::new(prompt.context.into_iter().map(message).collect())
        .with_system(prompt.system)
        .with_tools(tools);
    let response = client
        .exec_chat(&settings.name, request, None)
        .await
        .map_err(|error| failure(error.to_string()))?;
    let call = |call: &ToolCall| ModelCall {
        id: call.call_id.clone(),
        name: call.fn_name.clone(),
        arguments: call.fn_arguments.clone(),
    };
    Ok(ModelTurn {
        text: response.texts().concat(),
        calls: response.tool_calls().into_iter().map(call).collect(),
        ..ModelTurn::default()
    })
}

fn message(said: Said) -> ChatMessage {
    match said {
        Said::User(text) => ChatMessage::user(text),
        Said::Result(call, result) => ToolResponse::new(call.id, result).into(),
        Said::Model(turn) => {
            let call = |call: ModelCall| {
                ContentPart::ToolCall(ToolCall {
                    call_id: call.id,
                    fn_name: call.name,
                    fn_arguments: call.arguments,
                    thought_signatures: None,
                })
            };
            let text = Some(turn.text).filter(|text| !text.is_empty()).map(ContentPart::Text);
            ChatMessage::assistant(
                text.into_iter().chain(turn.calls.into_iter().map(call)).collect::<Vec<_>>(),
            )
        }
    }
}

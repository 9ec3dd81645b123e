//! What passes between an agent and its model, in no provider's words.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// All that a model is given. In the context, each of its turns has one answer: a `User`, or
/// else a `Result` for each call. Some providers take nothing else.
pub(crate) struct Prompt<'a> {
    pub system: String,
    pub tools: Vec<Offer>,
    pub context: &'a [Said],
}

/// A tool as a model is told of it.
pub(crate) struct Offer {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

pub(crate) enum Said {
    User(String),
    Model(ModelTurn),
    /// The id of a call, and its result.
    Result(String, String),
}

/// One answer of a model. Journals hold these, so this is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ModelTurn {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    pub calls: Vec<ModelCall>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning: Vec<Reasoning>,
    /// Why it can't be acted on, as when it is a refusal. Its tokens count all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

/// A part of a turn that only its provider reads, and wants to be given back unchanged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Reasoning {
    Text(String),
    /// Of the text that follows it.
    Signature(String),
    Block(Value),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    /// Why its arguments could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

//! The send tool: its arguments, and what it refuses.

use holdline_runtime_js::{Failure, Json};
use serde::Deserialize;
use serde_json::Value;

use super::conversation::Wait;
use super::history::Content;
use super::steps::Called;
use super::{Delivery, Item};
use crate::project::{ConversationSettings, references, schema};
use crate::suggest::explain;
use crate::units::Span;
use crate::{File, json};

/// A form's schema is compiled on the host, outside the run's limits.
const LARGEST_FORM: usize = 64 << 10;

/// `null` counts as left out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct SendArguments {
    action: Option<Action>,
    body: Option<String>,
    wait_mode: Option<WaitMode>,
    add_recipient_emails: Option<Vec<String>>,
    subject: Option<String>,
    timeout: Option<Span<true>>,
    form: Option<Value>,
    attachments: Option<Vec<File>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Action {
    Send,
    Wait,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum WaitMode {
    DoNotWait,
    WaitForReply,
}

impl SendArguments {
    fn parse(input: &Json, settings: &ConversationSettings) -> Result<Self, String> {
        if !input.text().starts_with('{') {
            return Err("the send tool takes an object, as in { body: \"Hello\" }".into());
        }
        let mut arguments: Self = input.parse().or_else(|_| {
            // This way is slower, but names the field at fault.
            let input: Value = input.parse().map_err(|error| error.to_string())?;
            serde_path_to_error::deserialize(input).map_err(|error| explain(&error))
        })?;
        let has_files = arguments.attachments.as_ref().is_some_and(|files| !files.is_empty());
        let has_extras = has_files || arguments.form.is_some();
        let has_text = arguments.body.as_ref().is_some_and(|body| !body.is_empty());
        let faults = [
            (
                !arguments.sends() && (has_text || has_extras),
                "action \"wait\" sends nothing; to ask, use waitMode \"waitForReply\"",
            ),
            (arguments.sends() && arguments.body.is_none() && !has_extras, "`body` is missing"),
            (
                !arguments.waits() && arguments.timeout.is_some(),
                "`timeout` needs waitMode \"waitForReply\"",
            ),
            (
                has_files && !settings.file_attachments,
                "this conversation takes no attachments; set `fileAttachments: true` on its property",
            ),
            (
                arguments.form.is_some() && !settings.form_responses,
                "this conversation takes no forms; set `formResponses: true` on its property",
            ),
        ];
        if let Some((_, why)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(why.into());
        }
        if let Some(form) = &mut arguments.form {
            *form = checked_form(form).map_err(|why| format!("form: {why}"))?;
        }
        Ok(arguments)
    }

    fn sends(&self) -> bool {
        self.action != Some(Action::Wait)
    }

    fn waits(&self) -> bool {
        !self.sends() || self.wait_mode == Some(WaitMode::WaitForReply)
    }
}

/// It is kept with no references, so that pages and clients can show it as it stands.
fn checked_form(form: &Value) -> Result<Value, String> {
    if !form.is_object() || json::encode(form).len() > LARGEST_FORM {
        return Err("it must be a JSON Schema object of at most 64 KiB".into());
    }
    let form = references::written_out(form)?;
    schema::compile(&form).and(Ok(form))
}

impl Item {
    /// An `Err` is the breach of a limit, which ends the run.
    pub(super) fn send(
        &mut self,
        turn: &Delivery,
        call: u32,
        conversation: usize,
        input: &Json,
    ) -> Result<Called, Failure> {
        let refuse = |code, why: String| Ok(Called::Settled(Err(Failure::new(code, why))));
        let (run, thread) = (turn.run, &self.state.conversations[conversation]);
        let settings = self.definition(run).0.conversation(&thread.name);
        let arguments = match SendArguments::parse(input, settings) {
            Ok(arguments) => arguments,
            Err(why) => return refuse("invalid_arguments", why),
        };
        let (sends, waits) = (arguments.sends(), arguments.waits());
        if waits && settings.disable_replies {
            return refuse(
                "replies_disabled",
                format!("{} has replies disabled, so it can't be waited on", thread.name),
            );
        }
        if waits && turn.by_timer && thread.open_wait().is_some_and(|open| open.run == run) {
            let why = format!(
                "this run's last question on {} is still open; to stop waiting for a reply, give that question a `timeout`",
                thread.name
            );
            return refuse("question_still_open", why);
        }

        let mut added_recipients = arguments.add_recipient_emails.unwrap_or_default();
        if sends && self.is_email(conversation) {
            match self.check_recipients(conversation, &added_recipients) {
                Ok(checked) => added_recipients = checked,
                Err(why) => return refuse("invalid_arguments", why),
            }
        }

        let files = self.keep_files(conversation, arguments.attachments.unwrap_or_default());
        let content = Content {
            body: arguments.body.unwrap_or_default(),
            form: arguments.form,
            files,
            subject: arguments.subject,
            added_recipients,
            envelope: None,
        };
        if !waits {
            self.post(run, conversation, content)?;
            return Ok(Called::Settled(Ok(Value::Null)));
        }
        let timeout = arguments.timeout.map(|span| span.0.as_millis() as i64);
        self.queue_wait(conversation, Wait::new(run, call, sends.then_some(content), timeout))?;
        Ok(Called::Pending)
    }
}

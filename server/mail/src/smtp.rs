//! One SMTP exchange, led step by step, because what a 5xx means depends on the step.

use std::time::Duration;

use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailParameter};
use tokio::time::timeout;

use crate::server::{Server, Tls};
use crate::{Refusal, SendError, Sent, one_line};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const DELIVER_TIMEOUT: Duration = Duration::from_secs(240);
const QUIT_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) async fn send(server: &Server, message: &Message) -> Result<Sent, SendError> {
    let unavailable = |why: &str| SendError::Temporary(format!("SMTP server {server}: {why}"));
    let mut connection = timeout(CONNECT_TIMEOUT, connect(server))
        .await
        .map_err(|_| unavailable("timed out connecting"))?
        .map_err(|why| unavailable(&why))?;
    let outcome = timeout(DELIVER_TIMEOUT, deliver(&mut connection, message))
        .await
        .map_err(|_| unavailable("timed out sending"))?;
    // The outcome stands however the goodbye goes.
    let _ = timeout(QUIT_TIMEOUT, connection.quit()).await;
    outcome
}

async fn connect(server: &Server) -> Result<AsyncSmtpConnection, String> {
    let hello = ClientId::default();
    let tls = || TlsParameters::new(server.host.clone()).map_err(|error| describe(&error));
    let wrapper = (server.tls == Tls::FromTheStart).then(tls).transpose()?;
    let address = (server.host.as_str(), server.port);
    let mut connection = AsyncSmtpConnection::connect_tokio1(address, None, &hello, wrapper, None)
        .await
        .map_err(|error| describe(&error))?;
    if server.tls == Tls::Upgrade {
        let upgraded = connection.starttls(tls()?, &hello).await;
        upgraded.map_err(|error| format!("TLS is required, but {}", describe(&error)))?;
    }
    if let Some(login) = &server.login {
        let credentials = Credentials::new(login.user.clone(), login.password.clone());
        // The server's own words are left out, since they may repeat what we sent.
        connection.auth(DEFAULT_MECHANISMS, &credentials).await.map_err(|error| {
            match error.status() {
                Some(code) => format!("the login was refused ({code})"),
                None if error.is_client() => "it offers no login by PLAIN or LOGIN".into(),
                None => "the connection failed during the login".into(),
            }
        })?;
    }
    Ok(connection)
}

async fn deliver(
    connection: &mut AsyncSmtpConnection,
    message: &Message,
) -> Result<Sent, SendError> {
    let envelope = message.envelope();
    let mut options = Vec::new();
    if envelope.from().into_iter().chain(envelope.to()).any(|it| !it.to_string().is_ascii()) {
        if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            return Err(SendError::Permanent("the SMTP server takes only ASCII addresses".into()));
        }
        options.push(MailParameter::SmtpUtfEight);
    }
    // The sender is the same for every mail, so its refusal is a fault in our settings.
    connection.command(Mail::new(envelope.from().cloned(), options)).await.map_err(|error| {
        SendError::Temporary(format!("our address was not accepted: {}", describe(&error)))
    })?;

    let mut refused = Vec::new();
    for to in envelope.to() {
        match connection.command(Rcpt::new(to.clone(), Vec::new())).await.map_err(classify) {
            Ok(_) => {}
            Err(SendError::Permanent(reason)) => {
                refused.push(Refusal { recipient: to.to_string(), reason });
            }
            Err(temporary) => return Err(temporary),
        }
    }
    if refused.len() == envelope.to().len() {
        let reasons = refused.iter().map(|it| format!("{}: {}", it.recipient, it.reason));
        return Err(SendError::Permanent(reasons.collect::<Vec<_>>().join("; ")));
    }

    connection.command(Data).await.map_err(classify)?;
    connection.message(&message.formatted()).await.map_err(classify)?;
    Ok(Sent { refused })
}

/// Many servers say only at a recipient that they want a login or TLS first, or won't relay for us.
fn classify(error: Error) -> SendError {
    let reason = describe(&error);
    let blames_us = regex!(
        r"(?ix) \(53[0458]\) | authenticat | starttls | unable\ to\ relay
        | relay(ing)?\ (access\ )?(denied|not\ (permitted|allowed))
        | (client\ host|sender\ address|helo\ command)\ rejected | sender\ verify"
    );
    if error.is_permanent() && !blames_us.is_match(&reason) {
        SendError::Permanent(reason)
    } else {
        SendError::Temporary(reason)
    }
}

fn describe(error: &Error) -> String {
    one_line(&error.to_string())
}

//! Conversations through Exim and Dovecot on loopback. Run it as root: `cargo test --test real_mail`.

#![expect(dead_code, reason = "other suites use the rest of these helpers")]

#[path = "serve/server.rs"]
mod server;
#[path = "cli/support.rs"]
mod support;

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::time::Duration;

use holdline_mail::{Incoming, Mailbox, Outgoing, SendError, Transport};
use serde_json::json;
use tempfile::TempDir;

use server::Server;
use support::Folder;

const PERSON: &str = "person@example.test";
const OVER_TLS: [(&str, &str); 2] =
    [("SMTPS_URL", "IMAPS_URL"), ("SMTP_STARTTLS_URL", "IMAP_STARTTLS_URL")];
const SCRIPT: &str =
    "const send = (body, more) => tools.add_message_to_enduserconvo({ body, ...more });
await send('We have your request.', { subject: 'Your request' });
const urgent = await send('Is this urgent? Reply yes or no.', { waitMode: 'waitForReply' });
return [urgent, await send('By when?', { waitMode: 'waitForReply' })];";

struct MailServers {
    folder: TempDir,
    urls: HashMap<String, String>,
}

impl MailServers {
    fn start() -> Self {
        let mut servers = Self { folder: TempDir::new().unwrap(), urls: HashMap::new() };
        std::fs::set_permissions(&servers.folder, PermissionsExt::from_mode(0o755)).unwrap();
        let exports = servers.control("start");
        let pairs =
            exports.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        servers.urls = pairs.map(|(name, url)| (name.into(), url.into())).collect();
        servers
    }

    fn control(&self, action: &str) -> String {
        let output = Command::new(support::repository("scripts/mail-servers.sh"))
            .arg(action)
            .arg(self.folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn holdline(&self) -> Server {
        let (smtp, imap) = (&self.urls["SMTP_URL"], &self.urls["IMAP_URL"]);
        let settings = format!(
            "email: {{ address: support@example.test, smtp: '{smtp}', imap: '{imap}' }}
properties: {{ EndUserConvo: {{ type: conversation, channel: email, signature: The Support Team }} }}"
        );
        Server::with(&[("holdline.yaml", &settings), ("tools/triage.js", SCRIPT)])
    }

    /// The person's next `count` mails.
    async fn read(&self, count: usize) -> Vec<Incoming> {
        self.open("PERSON_IMAP_URL", count).await
    }

    async fn open(&self, mailbox: &str, count: usize) -> Vec<Incoming> {
        let (mailbox, mut mails) = (Mailbox::new(&self.urls[mailbox]).unwrap(), Vec::new());
        for _ in 0..600 {
            let keep = |mail: holdline_mail::Unseen| {
                mails.push(Incoming::parse(&mail.raw, PERSON));
                std::future::ready(Ok::<_, String>(()))
            };
            mailbox.fetch_unseen(u64::MAX, keep).await.unwrap();
            if mails.len() >= count {
                break;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(mails.len(), count);
        mails
    }

    async fn answer(&self, question: &Incoming, text: &str) {
        let quoted: String = question.text.lines().map(|line| format!("> {line}\n")).collect();
        let to = format!("support+{}@example.test", question.id.split('@').next().unwrap());
        let raw = format!(
            "From: {PERSON}\nTo: {to}\nSubject: Re: Your request\nIn-Reply-To: <{}>\n\n{text}\n\n{quoted}",
            question.id
        );
        speak_smtp(&self.urls["SMTP_URL"], &to, &raw).await;
    }
}

/// As a person's own mail program would. Ours would mark the mail as automatic.
async fn speak_smtp(url: &str, to: &str, raw: &str) {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    let address = url.rsplit(['/', '@']).find(|part| !part.is_empty()).unwrap();
    let mut stream = BufReader::new(tokio::net::TcpStream::connect(address).await.unwrap());
    let lines = [
        "HELO client.test".into(),
        format!("MAIL FROM:<{PERSON}>"),
        format!("RCPT TO:<{to}>"),
        "DATA".into(),
        raw.replace('\n', "\r\n") + ".",
        "QUIT".into(),
    ];
    for line in lines {
        let mut answer = String::new();
        stream.read_line(&mut answer).await.unwrap();
        assert!(answer.starts_with(['2', '3']), "{answer}");
        stream.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
    }
}

impl Drop for MailServers {
    fn drop(&mut self) {
        self.control("stop");
    }
}

/// A `holdline serve` that trusts the servers' certificate, and answers new mail.
struct Trusting {
    process: Child,
    folder: Folder,
}

impl Trusting {
    fn start(mail: &MailServers, smtp: &str, imap: &str) -> Self {
        let settings = format!(
            "email: {{ address: support@example.test, smtp: '{smtp}', imap: '{imap}', startsItems: true }}
properties: {{ EndUserConvo: {{ type: conversation, channel: email }} }}
steps: [{{ name: triage, tool: triage }}]"
        );
        let folder = Folder::with(&[("holdline.yaml", &settings), ("tools/triage.js", SCRIPT)]);
        let mut serve = folder.command(&["serve", "--listen", "127.0.0.1:0"]);
        serve.env("SSL_CERT_FILE", &mail.urls["MAIL_CA_FILE"]);
        Self { process: server::launch(serve, &folder).0, folder }
    }

    async fn logs(&self, words: &str) {
        let log = || std::fs::read_to_string(self.folder.path("log")).unwrap();
        for _ in 0..600 {
            if log().contains(words) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("{}", log());
    }
}

impl Drop for Trusting {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

async fn start(server: &Server, recipient: &str) {
    let item = json!({ "id": recipient, "tool": "triage", "properties": { "EndUserConvo": { "recipients": [recipient] } } });
    assert_eq!(server.post("/v1/items", item).await.json()["run"]["status"], "waiting");
}

#[tokio::test]
async fn a_thread_keeps_its_order_through_an_outage_and_a_restart() {
    let mail = MailServers::start();
    let mut server = mail.holdline();
    mail.control("stop-smtp");
    start(&server, PERSON).await;
    server.eventually("/healthz", |_| server.log().contains("mail can't leave yet")).await;
    server.kill();
    mail.control("start-smtp");
    server.start_again();

    let first = mail.read(2).await;
    let question = first.iter().find(|mail| mail.text.contains("urgent")).unwrap();
    let greeting = first.iter().find(|mail| mail.text.contains("We have")).unwrap();
    assert_eq!((&question.references[0], &*question.subject), (&greeting.id, "Re: Your request"));
    mail.answer(question, "No").await;
    mail.answer(&mail.read(1).await[0], "Friday").await;
    let done =
        server.eventually("/v1/runs", |runs| runs.json()["data"][0]["status"] == "completed").await;
    assert_eq!(done.json()["data"][0]["output"], json!(["No", "Friday"]));
}

#[tokio::test]
async fn an_answer_counts_even_if_a_teammate_opened_it_first() {
    let mail = MailServers::start();
    speak_smtp(&mail.urls["SMTP_URL"], "support@example.test", "Subject: Old\n\nDealt with\n")
        .await;
    mail.open("IMAP_URL", 1).await;
    let mut server = mail.holdline();
    start(&server, PERSON).await;
    let first = mail.read(2).await;
    mail.answer(first.iter().find(|mail| mail.text.contains("urgent")).unwrap(), "No").await;
    let second = mail.read(1).await;
    server.ask_to_stop();
    assert!(server.stops_cleanly());

    mail.answer(&second[0], "Friday").await;
    mail.open("IMAP_URL", 1).await;
    server.start_again();
    let done =
        server.eventually("/v1/runs", |runs| runs.json()["data"][0]["status"] == "completed").await;
    assert_eq!(done.json()["data"][0]["output"], json!(["No", "Friday"]));
    assert_eq!(server.get("/v1/email").await.json()["data"], json!([]));
}

#[tokio::test]
async fn a_refusal_or_a_bounce_rejects_the_wait_and_marks_the_messages() {
    let mail = MailServers::start();
    let server = mail.holdline();
    for recipient in ["nobody@example.test", "gone@example.test"] {
        start(&server, recipient).await;
        server
            .eventually(&format!("/v1/runs?item={recipient}"), |runs| {
                runs.json()["data"][0]["error"]["code"] == "delivery_failed"
            })
            .await;
        let thread = format!("/v1/items/{recipient}/conversations/EndUserConvo/messages");
        server.eventually(&thread, |thread| thread.json()["data"][0]["undelivered"] == true).await;
    }
}

#[tokio::test]
async fn mail_comes_and_goes_over_tls_with_a_trusted_certificate() {
    let mail = MailServers::start();
    for (smtp, imap) in OVER_TLS {
        let raw = format!("From: {PERSON}\nMessage-ID: <{smtp}@client.test>\n\nHelp\n");
        speak_smtp(&mail.urls["SMTP_URL"], "support@example.test", &raw).await;
        let _holdline = Trusting::start(&mail, &mail.urls[smtp], &mail.urls[imap]);
        for answer in mail.read(2).await {
            assert!(answer.references.contains(&format!("{smtp}@client.test")), "{answer:?}");
        }
    }
}

#[tokio::test]
async fn a_trusted_certificate_for_another_host_is_refused() {
    let mail = MailServers::start();
    let misnamed = |name: &str| mail.urls[name].replace("127.0.0.1", "localhost");
    let raw = format!("From: {PERSON}\n\nHelp\n");
    speak_smtp(&mail.urls["SMTP_URL"], "support@example.test", &raw).await;
    for (smtp, imap) in [
        (mail.urls["SMTPS_URL"].clone(), misnamed("IMAPS_URL")),
        (misnamed("SMTPS_URL"), mail.urls["IMAPS_URL"].clone()),
    ] {
        Trusting::start(&mail, &smtp, &imap).logs("certificate not valid for name").await;
    }
}

#[tokio::test]
async fn an_untrusted_certificate_is_refused() {
    let mail = MailServers::start();
    let letter = Outgoing {
        from: "support@example.test".into(),
        to: vec![PERSON.into()],
        message_id: "1@example.test".into(),
        ..Outgoing::default()
    };
    for (smtp, imap) in OVER_TLS {
        let sent = Transport::smtp(&mail.urls[smtp]).unwrap().send(&letter).await;
        let is_refused =
            matches!(&sent, Err(SendError::Temporary(why)) if why.contains("UnknownIssuer"));
        assert!(is_refused, "{smtp}: {sent:?}");
        let mailbox = Mailbox::new(&mail.urls[imap]).unwrap();
        let error = mailbox.fetch_unseen(0, async |_| Err("no mail")).await.unwrap_err();
        assert!(error.to_string().contains("UnknownIssuer"), "{imap}: {error}");
    }
}

//! Email with no mail server: it leaves for the development folder, and comes in by POST.

use holdline_mail::Incoming;
use reqwest::Method;
use serde_json::{Value, json};

use crate::server::*;

const PERSON: &str = "buyer@example.test";
const SETTINGS: &str = "email: { address: desk@example.test, startsItems: true }
properties:
  EndUserConvo: { type: conversation, channel: email, formResponses: true, signature: The Desk, closedReply: Closed. }
steps: [{ name: ask, tool: survey }]";

/// A mail that was sent.
struct Sent {
    raw: String,
    mail: Incoming,
}

impl Sent {
    fn reply_to(&self) -> String {
        format!("desk+{}@example.test", self.mail.id.split('@').next().unwrap())
    }
}

async fn started(script: Option<&str>) -> Server {
    let server = Server::with(&[
        ("holdline.yaml", SETTINGS),
        ("tools/main.js", script.unwrap_or(crate::support::SURVEY)),
    ]);
    let item = json!({ "id": "t", "tool": "main", "properties": { "EndUserConvo": { "recipients": ["Buyer@Example.test"] } } });
    server.post("/v1/items", item).await.json();
    server
}

/// The mail whose text starts with `body`.
async fn sent(server: &Server, body: &str) -> Sent {
    let find = || {
        let files = std::fs::read_dir(server.folder.path(".holdline/mail"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        let mails = files
            .filter(|path| path.extension().is_some_and(|extension| extension == "eml"))
            .map(|path| std::fs::read_to_string(path).unwrap());
        mails
            .map(|raw| Sent { mail: Incoming::parse(raw.as_bytes(), PERSON), raw })
            .find(|sent| sent.mail.text.starts_with(body))
    };
    server.eventually("/healthz", |_| find().is_some()).await;
    find().unwrap()
}

async fn deliver(server: &Server, from: &str, headers: &str, text: &str) -> Value {
    let raw = format!(
        "From: {from}\r\nSubject: Re: help\r\n{}\r\n\r\n{text}\r\n",
        headers.replace('\n', "\r\n")
    );
    send(
        server
            .request(Method::POST, "/v1/email")
            .header("content-type", "message/rfc822")
            .body(raw),
    )
    .await
    .json()
}

#[tokio::test]
async fn replies_match_by_token_or_references_and_are_trimmed_and_stored_once() {
    let server = started(None).await;
    let first = sent(&server, "q0").await;
    assert!(
        first.raw.contains(&first.reply_to()) && first.mail.text.contains("The Desk"),
        "{}",
        first.raw
    );

    let rewritten = format!(
        "To: {}\nMessage-ID: <a@client.test>\nIn-Reply-To: <rewritten@relay.test>",
        first.reply_to()
    );
    let quoting = "No\r\n\r\nOn Monday, Desk <desk@example.test> wrote:\r\n> q0\r\n>\r\n> The Desk";
    for _ in 0..2 {
        assert_eq!(
            deliver(&server, PERSON, &rewritten, quoting).await["messages"][0]["body"],
            "q1"
        );
    }
    let second = sent(&server, "q1").await;
    assert_eq!(
        (&*second.mail.subject, &second.mail.references[..]),
        ("Re: q0", &["a@client.test".to_owned(), first.mail.id.clone()][..])
    );

    deliver(
        &server,
        PERSON,
        &format!("To: desk@example.test\nReferences: <{}> <{}>", first.mail.id, second.mail.id),
        "two",
    )
    .await;
    let done = deliver(
        &server,
        PERSON,
        &format!("To: {}", sent(&server, "q2").await.reply_to().to_uppercase()),
        "three",
    )
    .await;
    assert_eq!(done["run"]["output"], json!(["No", "two", "three"]));
    assert!(
        server.get(THREAD).await.json()["data"][1]["mail"]["original"]
            .as_str()
            .unwrap()
            .contains("> q0")
    );
}

#[tokio::test]
async fn what_is_no_answer_is_set_aside_and_an_operator_can_accept_it() {
    let server = started(None).await;
    let to_first = format!("To: {}", sent(&server, "q0").await.reply_to());
    assert_eq!(deliver(&server, PERSON, &to_first, "one").await["answered"], true);
    let to_second = format!("To: {}", sent(&server, "q1").await.reply_to());

    for (from, headers, text) in [
        (PERSON, &to_first, "late"),
        ("colleague@example.test", &to_second, "stranger"),
        (PERSON, &format!("{to_second}\nAuto-Submitted: auto-replied"), "away"),
        (PERSON, &"To: desk@example.test\nAuto-Submitted: auto-generated".into(), "unmatched"),
    ] {
        assert_eq!(deliver(&server, from, headers, text).await["answered"], false, "{text}");
    }
    let aside = server.get("/v1/email").await.json()["data"].take();
    let mail = |text: &str| {
        aside.as_array().unwrap().iter().find(|mail| mail["excerpt"] == text).unwrap().clone()
    };
    assert!(server.get("/console/mail").await.text.contains("not on the thread"));
    assert_eq!((aside.as_array().unwrap().len(), &mail("late")["item"]), (4, &json!("t")));

    let accept = |text| format!("/v1/email/{}/accept", mail(text)["id"].as_str().unwrap());
    server.post(&accept("stranger"), json!({})).await.json();
    let done = server.post(&accept("unmatched"), json!({ "item": "t" })).await.json();
    assert_eq!(done["run"]["output"], json!(["one", "stranger", "unmatched"]));
    send(server.request(Method::DELETE, "/v1/items/t")).await;
    assert_eq!(server.get("/v1/email").await.json()["data"], json!([]));
}

#[tokio::test]
async fn new_mail_starts_one_work_item_and_a_closed_one_says_so_once() {
    let server = Server::with(&[("holdline.yaml", SETTINGS)]);
    let opening =
        || deliver(&server, PERSON, "To: desk@example.test\nMessage-ID: <new@client.test>", "Help");
    let item = opening().await["item"].as_str().unwrap().to_owned();
    assert_eq!(opening().await["item"], item);
    let question = sent(&server, "q0").await;
    assert_eq!(
        (&*question.mail.subject, &*question.mail.references[0]),
        ("Re: help", "new@client.test")
    );

    server.post(&format!("/v1/items/{item}/close"), json!({})).await.json();
    let to = format!("To: {}", question.reply_to());
    for (headers, text, replies) in [
        (format!("{to}\nAuto-Submitted: auto-replied"), "away", 0),
        (to.clone(), "hello?", 1),
        (to, "hello??", 0),
    ] {
        assert_eq!(
            deliver(&server, PERSON, &headers, text).await["messages"].as_array().unwrap().len(),
            replies,
            "{text}"
        );
    }
}

#[tokio::test]
async fn another_senders_mail_with_the_same_id_is_not_lost() {
    let server = Server::with(&[("holdline.yaml", SETTINGS)]);
    for from in [PERSON, "other@example.test"] {
        deliver(&server, from, "To: desk@example.test\nMessage-ID: <1@localhost>", "Help").await;
    }
    let aside = server.get("/v1/email").await.json()["data"].take();
    assert_eq!((&aside[0]["from"], &aside[1]), (&json!("other@example.test"), &Value::Null));
}

#[tokio::test]
async fn mail_that_fails_dmarc_neither_answers_nor_starts_a_work_item() {
    let server = started(None).await;
    let to = sent(&server, "q0").await.reply_to();
    let checked = |to: &str, result: &str| {
        format!("To: {to}\nAuthentication-Results: mx.example.test; dmarc={result}")
    };
    for to in [&to, "desk@example.test"] {
        let update = deliver(&server, PERSON, &checked(to, "fail"), "forged").await;
        assert_eq!((&update["answered"], &update["item"]), (&json!(false), &Value::Null));
    }
    let aside = server.get("/v1/email").await.json()["data"].take();
    assert!(aside[1]["reason"].as_str().unwrap().contains("DMARC"), "{aside}");
    assert_eq!(deliver(&server, PERSON, &checked(&to, "pass"), "real").await["answered"], true);
}

#[tokio::test]
async fn a_typed_reply_to_a_form_is_trimmed_of_the_quoted_link() {
    let script = "const form = { type: 'object', properties: { ok: { type: 'boolean' } } };
        const ask = (body) => tools.add_message_to_enduserconvo({ body, waitMode: 'waitForReply', form });
        return [await ask('First?'), await ask('Second?')]";
    let server = started(Some(script)).await;
    let intro = "On Mon, 5 May 2025 at 10:00, Desk <desk@example.test> wrote:";

    let first = sent(&server, "First?").await;
    let marked = format!("No\n\n{intro}\n> {}", first.mail.text.replace('\n', "\n> "));
    deliver(&server, PERSON, &format!("To: {}", first.reply_to()), &marked).await;

    let second = sent(&server, "Second?").await;
    let scanned = second.mail.text.replace('/', "%2F");
    let scanned = scanned.replace("http:", "https://scan.example.test/?url=http%3A");
    let own = "See https://example.test/forms/1-0-2-abc";
    let unmarked = format!("{intro}\n{scanned}\n\n{own}");
    let done = deliver(&server, PERSON, &format!("To: {}", second.reply_to()), &unmarked).await;
    assert_eq!(done["run"]["output"], json!(["No", own]));
}

#[tokio::test]
async fn an_exchange_with_a_robot_that_does_not_say_so_is_stopped() {
    let server = started(Some("for (let n = 0; ; n++) await tools.add_message_to_enduserconvo({ body: `q${n}.`, waitMode: 'waitForReply' })")).await;
    for n in 0..=25 {
        let to = format!("To: {}", sent(&server, &format!("q{n}.")).await.reply_to());
        assert_eq!(deliver(&server, PERSON, &to, "We got your ticket").await["answered"], n < 25);
    }
}

#[tokio::test]
async fn a_form_is_a_link_that_only_a_valid_post_submits_and_only_once() {
    let script = "const form = { type: 'object', required: ['ok'], properties: { ok: { type: 'boolean' }, n: { type: 'integer' } } };
        return await tools.add_message_to_enduserconvo({ body: 'Approve?', waitMode: 'waitForReply', form })";
    let server = started(Some(script)).await;
    let text = sent(&server, "Approve?").await.mail.text;
    let link = text.split_whitespace().find_map(|word| word.strip_prefix(&server.url)).unwrap();

    let scanned = send(server.anonymous(Method::GET, &format!("{link}?ok=true"))).await;
    assert!(
        scanned.text.contains("Approve?")
            && !scanned.text.contains("selected")
            && !scanned.text.contains("checked")
    );
    for (fields, status) in [
        ("", 400),
        ("n=2", 400),
        ("ok=maybe", 400),
        ("ok=false&n=1.5", 400),
        ("ok=false&n=2", 200),
        ("ok=true", 409),
    ] {
        assert_eq!(
            send(server.anonymous(Method::POST, link).body(fields)).await.status,
            status,
            "{fields}"
        );
    }
    assert_eq!(
        server.get("/v1/runs").await.json()["data"][0]["output"],
        json!({ "ok": false, "n": 2 })
    );
}

#[tokio::test]
async fn sending_to_nobody_or_to_a_forged_address_is_refused() {
    let script = "const send = (addRecipientEmails) => tools.add_message_to_enduserconvo({ body: 'x', addRecipientEmails }).catch((error) => error.code);
        return [await send([]), await send(['a@example.test\\r\\nBcc: b@example.test']), await send(['a@example.test'])]";
    let server = Server::with(&[("holdline.yaml", SETTINGS), ("tools/main.js", script)]);
    let update = server.post("/v1/items", json!({ "tool": "main" })).await.json();
    assert_eq!(update["run"]["output"], json!(["invalid_arguments", "invalid_arguments", null]));
}

#[tokio::test]
async fn a_wait_rejects_once_every_recipient_has_bounced_even_in_separate_notices() {
    let script = "return await tools.add_message_to_enduserconvo({
        body: 'q0', waitMode: 'waitForReply', addRecipientEmails: ['other@example.test'] })";
    let server = started(Some(script)).await;
    let question = sent(&server, "q0").await;
    let notices = [(PERSON, "waiting"), (PERSON, "waiting"), ("other@example.test", "failed")];
    for (number, (address, status)) in notices.into_iter().enumerate() {
        let headers = format!(
            "To: {}\nMessage-ID: <{number}@mx.test>\n\
             Content-Type: multipart/report; report-type=delivery-status; boundary=b",
            question.reply_to()
        );
        let report = format!(
            "--b\r\nContent-Type: message/delivery-status\r\n\r\nReporting-MTA: dns; mx.test\r\n\r\n\
             Final-Recipient: rfc822; {address}\r\nAction: failed\r\nStatus: 5.1.1\r\n\r\n--b--"
        );
        deliver(&server, "mailer-daemon@mx.test", &headers, &report).await;
        let run = &server.get("/v1/runs").await.json()["data"][0];
        assert_eq!(run["status"], status, "{run}");
    }
}

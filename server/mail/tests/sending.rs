//! Composing and sending, to a folder and to scripted servers that fail as real ones rarely do.

use std::fs;

use holdline_mail::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

fn question() -> Outgoing {
    Outgoing {
        from: "help@example.com".into(),
        to: vec!["ada@example.org".into()],
        body: "Urgent?".into(),
        message_id: "q1@example.com".into(),
        ..Outgoing::default()
    }
}

async fn written(mail: &Outgoing) -> Result<String, SendError> {
    let folder = tempfile::tempdir().unwrap();
    Transport::folder(folder.path()).send(mail).await?;
    Ok(fs::read_to_string(fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path()).unwrap())
}

/// Serves one connection, and gives its port.
async fn serve(
    greeting: &'static str,
    mut answer: impl FnMut(&str) -> Option<String> + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        let (reader, mut writer) = listener.accept().await.unwrap().0.into_split();
        writer.write_all(greeting.as_bytes()).await.unwrap();
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if let Some(reply) = answer(&line) {
                let _ = writer.write_all(format!("{reply}\r\n").as_bytes()).await;
            }
        }
    });
    port
}

/// Sends to a server that accepts all but the command that starts with `refused`.
async fn send_refused(host: &str, refused: &'static str, refusal: &'static str) -> SendError {
    let port = serve("220 hello\r\n", move |line| {
        let usual = [
            ("EHLO", "250-hello\r\n250 AUTH PLAIN"),
            ("AUTH", "235 ok"),
            ("MAIL", "250 ok"),
            ("RCPT", "250 ok"),
            ("DATA", "354 go on"),
            (".", "250 ok"),
            ("QUIT", "221 bye"),
        ];
        let mut replies = [(refused, refusal)].into_iter().chain(usual);
        replies.find(|(command, _)| line.starts_with(command)).map(|(_, reply)| reply.into())
    })
    .await;
    let transport = Transport::smtp(&format!("smtp://help:hunter2@{host}:{port}")).unwrap();
    let error = transport.send(&question()).await.unwrap_err();
    assert!(!format!("{error:?} {transport:?}").contains("hunter2"));
    error
}

#[tokio::test]
async fn a_mail_reads_back_as_it_was_written_and_is_known_as_ours() {
    let file = Attachment {
        name: "naïve \"a\".txt".into(),
        content_type: "text/plain".into(),
        bytes: b"a\nb\xff".into(),
    };
    let mail = Outgoing {
        from_name: Some("Support, Zoë".into()),
        subject: "Café".into(),
        signature: Some("The Team".into()),
        form_link: Some("https://example.com/f/1".into()),
        attachments: vec![file],
        in_reply_to: Some("b@x".into()),
        references: vec!["b@x".into(), "a@x".into()],
        token: Some("t1".into()),
        ..question()
    };
    let raw = written(&mail).await.unwrap();
    for header in [
        "<help+t1@example.com>\r\n",
        "References: <a@x> <b@x>\r\n",
        "Auto-Submitted: auto-generated\r\n",
    ] {
        assert!(raw.contains(header), "no {header} in {raw}");
    }
    let read = Incoming::parse(raw.as_bytes(), "elsewhere@example.com");
    assert_eq!(
        (read.id, read.subject, read.kind),
        (mail.message_id, mail.subject, Kind::Automatic)
    );
    assert_eq!(read.attachments, mail.attachments);
    assert_eq!(
        read.text.trim_end(),
        "Urgent?\n\nPlease answer using this form:\nhttps://example.com/f/1\n\n-- \nThe Team"
    );
}

#[tokio::test]
async fn a_line_break_adds_no_header() {
    let bad = || "x@example.org\r\nBcc: eve@example.net".to_owned();
    let mail = Outgoing {
        from_name: Some(bad()),
        subject: bad() + &"x".repeat(3000),
        attachments: vec![Attachment { name: bad(), content_type: bad(), bytes: vec![1] }],
        in_reply_to: Some(bad()),
        references: vec![bad()],
        ..question()
    };
    let raw = written(&mail).await.unwrap();
    assert!(
        raw.split(['\r', '\n']).all(|line| !line.starts_with("Bcc") && line.len() < 998),
        "{raw}"
    );

    for mail in [
        Outgoing { from: bad(), ..question() },
        Outgoing { to: vec![bad()], ..question() },
        Outgoing { to: vec![], ..question() },
        Outgoing { message_id: bad(), ..question() },
        Outgoing { token: Some(bad()), ..question() },
    ] {
        assert!(matches!(written(&mail).await, Err(SendError::Permanent(_))), "{mail:?}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_folder_keeps_one_private_file_for_a_mail_and_its_retries() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("mail");
    for _ in 0..2 {
        Transport::folder(&folder).send(&question()).await.unwrap();
    }
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    let modes = files
        .chain([folder.clone()])
        .map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(Vec::from_iter(modes), [0o600, 0o700]);
}

#[tokio::test]
async fn only_a_refusal_of_the_mail_or_its_recipients_is_permanent() {
    for (command, reply, is_permanent) in [
        ("RCPT", "550 5.1.1 User unknown in relay recipient table", true),
        (".", "552 Too big", true),
        (".", "451 Later", false),
        ("RCPT", "450 Greylisted", false),
        ("RCPT", "530 Log in first", false),
        ("RCPT", "554 5.7.1 Relay access denied", false),
        ("MAIL", "550 Not your address", false),
        ("AUTH", "535 hunter2 is wrong", false),
        ("EHLO", "554 Go away", false),
    ] {
        let error = send_refused("127.0.0.1", command, reply).await;
        assert_eq!(matches!(error, SendError::Permanent(_)), is_permanent, "{error:?}");
        assert!(error.to_string().contains(&reply[..3]), "{error}");
    }
}

/// `127.1` is this machine to the resolver, but is not written as a loopback address.
#[tokio::test]
async fn away_from_loopback_there_is_no_login_without_tls() {
    let error = send_refused("127.1", "STARTTLS", "502 No").await;
    assert!(
        matches!(&error, SendError::Temporary(why) if why.contains("TLS is required")),
        "{error:?}"
    );

    let port =
        serve("* OK hello\r\n", |line| Some(format!("{} NO never", line.split(' ').next()?))).await;
    let mailbox = Mailbox::new(&format!("imap://help:hunter2@127.1:{port}")).unwrap();
    let error = mailbox.fetch_unseen(1, async |_| Err("no mail")).await.unwrap_err();
    assert!(error.to_string().contains("TLS is required"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_times_out() {
    let transport = Transport::smtp(&format!("smtp://127.0.0.1:{}", serve("", |_| None).await));
    let error = transport.unwrap().send(&question()).await.unwrap_err();
    assert!(matches!(&error, SendError::Temporary(why) if why.contains("timed out")), "{error:?}");

    let mailbox = Mailbox::new(&format!("imap://a:b@127.0.0.1:{}", serve("", |_| None).await));
    let error = mailbox.unwrap().fetch_unseen(1, async |_| Err("no mail")).await.unwrap_err();
    assert!(error.to_string().contains("timed out"), "{error}");
}

#[test]
fn settings_are_checked_without_showing_the_password() {
    Transport::smtp("smtps://a%40example.com:hunter2@example.com").unwrap();
    Mailbox::new("imap://a:hunter2@[::1]:143/Support").unwrap();
    for url in [
        "imap://a:hunter2@host",
        "smtp://a:hunter2",
        "smtp://a:1/hunter2@host",
        "smtp://hunter2@host",
        "smtp:hunter2",
        "smtp://a:hunter2%0A@host",
    ] {
        assert!(!Transport::smtp(url).expect_err(url).to_string().contains("hunter2"));
    }
    assert!(Mailbox::new("imaps://example.com").is_err());
}

#[tokio::test]
async fn mail_goes_only_to_a_bare_address() {
    let to = |address: &str| Outgoing { to: vec![address.into()], ..question() };
    written(&to("o'hara+1@example.org")).await.unwrap();
    for address in
        ["", "ada", "Ada <ada@example.org>", "a@example.org,b@example.org", "ada@example.org\n"]
    {
        assert!(matches!(written(&to(address)).await, Err(SendError::Permanent(_))), "{address}");
    }
}

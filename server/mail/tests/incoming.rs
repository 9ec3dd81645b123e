//! Reading mail: its fields, its kind, and what is broken.

use holdline_mail::{Attachment, Bounce, Incoming, Kind};

fn parse(raw: impl AsRef<[u8]>) -> Incoming {
    Incoming::parse(raw.as_ref(), "Help@example.com")
}

fn from_ada(headers: &str, body: &str) -> Incoming {
    parse(format!("From: Ada <Ada@Example.org>\n{headers}\n\n{body}"))
}

fn report(action: &str) -> Incoming {
    let body = format!(
        "--b\n\nAbout your mail.\n--b\nContent-Type: message/delivery-status\n\n\
         Reporting-MTA: dns; mx.example.org\n\n\
         Final-Recipient: rfc822; slow@example.org\nAction: delayed\n\n\
         Final-Recipient: rfc822; Ada@example.org\nAction: {action}\nStatus: 5.1.1\n\
         Diagnostic-Code: smtp; 550 No\n such user\n\n\
         --b\nContent-Type: text/rfc822-headers\n\n\
         Reply-To: Support\n <help+t1@example.com>\nMessage-ID: <ours@example.com>\n--b--\n"
    );
    from_ada("Content-Type: multipart/report; report-type=delivery-status; boundary=b", &body)
}

fn bounce_of_ours(reason: &str) -> Kind {
    Kind::Bounce(Bounce {
        recipients: vec!["ada@example.org".into()],
        reason: reason.into(),
        message_id: Some("ours@example.com".into()),
        tokens: vec!["t1".into()],
    })
}

#[test]
fn a_reply_gives_its_sender_thread_and_text() {
    let mail = from_ada(
        "Message-ID: <d@x>\nSubject: =?utf-8?q?Caf=C3=A9=0Abill?=\nIn-Reply-To: <c@x>\nReferences: <a@x> <b@x>\n <c@x>",
        "One\r\nTwo",
    );
    assert_eq!(
        [mail.id, mail.from, mail.subject, mail.text],
        ["d@x", "ada@example.org", "Café bill", "One\nTwo"]
    );
    assert_eq!(mail.references, ["c@x", "b@x", "a@x"]);
}

#[test]
fn tokens_come_only_from_our_own_address() {
    let headers = format!(
        "To: <HELP+Ab-1@Example.COM>, xhelp+no@example.com, help+no@example.com.example.net\n\
         Cc: help+n_o@example.com, help+{}@example.com, help+two@example.com\n\
         Delivered-To: help+ab-1@example.com\nDelivered-To: help+three@example.com",
        "a".repeat(41)
    );
    assert_eq!(from_ada(&headers, "help+body@example.com").tokens, ["ab-1", "two", "three"]);
}

#[test]
fn a_mail_with_no_usable_id_gets_one_from_its_content() {
    let long = format!("Message-ID: <{}@x>", "a".repeat(199));
    for header in ["Subject: none", "Message-ID: <>", "Message-ID: <a\u{1}b@x>", &long] {
        let id = from_ada(header, "Yes").id;
        assert!(id.ends_with("@content.invalid") && id.len() <= 200, "{id}");
        assert_eq!(id, from_ada(header, "Yes").id);
        assert_ne!(id, from_ada(header, "No").id);
    }
}

#[test]
fn attachments_are_decoded_and_named_without_folders() {
    let mail = from_ada(
        "Content-Type: multipart/mixed; boundary=b",
        "--b\n\nHere\n--b\nContent-Type: Application/PDF; name=\"../a.pdf\"\nContent-Transfer-Encoding: base64\n\nAP8=\n\
         --b\nContent-Type: text/csv; charset=iso-8859-1; name=b.csv\nContent-Disposition: attachment\n\
         Content-Transfer-Encoding: quoted-printable\n\ncaf=E9\n\
         --b\nContent-Type: message/rfc822\n\nSubject: Inner\n\nHi\n--b--",
    );
    let file = |name: &str, content_type: &str, bytes: &[u8]| Attachment {
        name: name.into(),
        content_type: content_type.into(),
        bytes: bytes.into(),
    };
    assert_eq!(mail.text, "Here");
    assert_eq!(
        mail.attachments,
        [
            file("a.pdf", "application/pdf", &[0, 255]),
            file("b.csv", "text/csv", b"caf\xe9"),
            file("attachment", "message/rfc822", b"Subject: Inner\n\nHi"),
        ]
    );
}

#[test]
fn charsets_flowed_lines_and_html_become_plain_text() {
    assert_eq!(
        parse(b"Content-Type: text/plain; charset=shift_jis\n\n\x82\xcd\x82\xa2").text,
        "はい"
    );
    let flowed = parse("Content-Type: text/plain; format=flowed\n\nNot \nyet \n> Is it \n> done?");
    assert_eq!(flowed.text, "Not yet \n> Is it done?");
    let html = parse(
        "Content-Type: text/html\n\nMy <a href='https://example.org/cv'>CV</a> &amp;\n more<blockquote>a<br>b",
    );
    assert_eq!(html.text, "My CV<https://example.org/cv> & more\n> a\n> b");
}

#[test]
fn a_broken_mail_keeps_its_words() {
    for raw in [
        &b"Content-Type: text/plain; charset=utf-8\n\nYes caf\xe9"[..],
        b"Content-Type: text/plain; charset=nonsense\n\nYes",
        b"Content-Type: multipart/mixed\n\nYes",
        b"Content-Type: multipart/mixed; boundary=b\n\n--other\n\nYes",
        b"Content-Type: multipart/alternative; boundary=b\n\n--b\nContent-Type: text/plain\n\nYes, cut sho",
        b"Content-Transfer-Encoding: base64\n\nYes, not base64!",
    ] {
        assert!(parse(raw).text.contains("Yes"), "{:?} from {}", parse(raw), raw.escape_ascii());
    }
    assert_eq!(parse("").text, "");
}

#[test]
fn mail_nested_without_end_is_kept_but_not_unpacked() {
    let nested = |header: &str| format!("{header}: message/rfc822\n\n").repeat(50_000) + "Deep";
    assert!(parse(nested("Content-Type")).text.ends_with("Deep"));

    let outer = "Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n";
    let mail = parse(outer.to_owned() + &nested("=43ontent-Type"));
    assert!(mail.attachments[0].bytes.ends_with(b"Deep"));
}

#[test]
fn machines_are_known_even_at_a_persons_address() {
    for header in [
        "Auto-Submitted: auto-replied; owner=ada",
        "Precedence: Bulk",
        "List-Id: <news.example.org>",
        "Return-Path: <>",
        "X-Autoreply: yes",
        "Subject: Automatic reply: Your order",
        "Subject: Out of Office: Your order",
        "Subject: =?utf-8?q?R=C3=A9ponse_automatique_:_Commande?=",
        "Content-Type: multipart/report; report-type=disposition-notification; boundary=b",
    ] {
        assert_eq!(from_ada(header, "Yes").kind, Kind::Automatic, "{header}");
    }
    for sender in ["help@example.com", "help+t1@example.com", "no-reply@example.org"] {
        assert_eq!(parse(format!("From: {sender}\n\nYes")).kind, Kind::Automatic, "{sender}");
    }
}

#[test]
fn people_may_write_about_holidays_and_failed_deliveries() {
    let body =
        "I am out of the office until May. The parcel could not be delivered: delivery failed.";
    for header in [
        "Subject: Re: Out of office: May",
        "Subject: Out of office cover for May",
        "Subject: Delivery failed",
        "Subject: Undeliverable: my parcel",
        "Auto-Submitted: No (by hand)",
    ] {
        assert_eq!(from_ada(header, body).kind, Kind::Person, "{header}");
    }
    let forwarded =
        from_ada("Subject: Fwd: Undeliverable: Hi", "Why this?\n550 5.1.1 No such user");
    assert_eq!(forwarded.kind, Kind::Person);
}

#[test]
fn a_report_is_a_bounce_only_for_those_who_failed() {
    assert_eq!(report("failed").kind, bounce_of_ours("550 No such user"));
    assert_eq!(report("delayed").kind, Kind::Automatic);
    assert_eq!(report("delivered").kind, Kind::Automatic);
}

#[test]
fn a_notice_in_prose_is_a_bounce_unless_the_server_is_still_trying() {
    let notice = |subject: &str, words: &str| {
        let copy = "Received: by mx\nReply-To: help+t1@example.com\nMessage-ID: <ours@example.com>\n\nIt is delayed.";
        parse(format!("From: MAILER-DAEMON@example.org\nSubject: {subject}\n\n<ada@example.org>\n{words}\n\n{copy}")).kind
    };
    assert_eq!(notice("Undeliverable: Delay", "550 Gone"), bounce_of_ours("550 Gone"));
    assert_eq!(
        notice("Notice", "It could not be delivered. We will keep trying."),
        Kind::Automatic
    );
}

#[test]
fn a_dmarc_failure_counts_whatever_else_the_mail_claims() {
    for (results, fails) in [
        ("mx.example.com;\n dmarc=fail (p=NONE) header.from=example.org", true),
        ("spf=none (x) smtp.mailfrom=example.net; dkim=none;DMARC=FAIL action=none", true),
        ("mx.example.com; dmarc=pass\nAuthentication-Results: mx.example.com; dmarc=fail", true),
        ("mx.example.com; spf=fail; dkim=pass; dmarc=pass", false),
        ("mx.example.com; arc=pass (i=1 dmarc=fail); dmarc=none", false),
    ] {
        let mail = from_ada(&format!("Authentication-Results: {results}"), "Yes");
        assert_eq!(mail.fails_dmarc, fails, "{results}");
    }
}

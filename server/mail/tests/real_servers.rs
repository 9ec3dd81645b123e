//! Sending and receiving through Exim and Dovecot. Each test starts its own, which takes root.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use holdline_mail::*;
use tempfile::TempDir;

const SUPPORT: &str = "support@example.test";
const PERSON: &str = "person@example.test";

struct Servers {
    folder: TempDir,
    exports: String,
}

impl Servers {
    fn start() -> Self {
        // The script may have to install the servers, which only one at a time can do.
        static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = STARTING.lock();
        let mut servers = Self { folder: TempDir::new().unwrap(), exports: String::new() };
        fs::set_permissions(&servers.folder, Permissions::from_mode(0o755)).unwrap();
        servers.exports = servers.run("start");
        servers
    }

    fn run(&self, action: &str) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/mail-servers.sh");
        let output = Command::new(script).arg(action).arg(self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn url(&self, name: &str) -> &str {
        self.exports.lines().find_map(|line| line.strip_prefix(&format!("export {name}="))).unwrap()
    }

    async fn send(&self, id: &str, to: &[&str], body: &str) -> Result<Sent, SendError> {
        Transport::smtp(self.url("SMTP_URL")).unwrap().send(&mail(id, to, body)).await
    }

    /// Looks until `count` mails have been offered at once, and then stores those that it `wants`.
    async fn receive(
        &self,
        name: &str,
        count: usize,
        wants: impl Fn(&Incoming) -> bool,
    ) -> Vec<(Incoming, bool)> {
        let mailbox = Mailbox::new(self.url(name)).unwrap();
        let arrival = async {
            while mailbox.fetch_unseen(0, async |_| Err("later")).await.unwrap().failures.len()
                != count
            {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), arrival).await.expect("the mail arrives");

        let mut stored = Vec::new();
        let store = |unseen: Unseen| {
            let mail = Incoming::parse(&unseen.raw, SUPPORT);
            let outcome = wants(&mail).then(|| stored.push((mail, unseen.oversized)));
            std::future::ready(outcome.ok_or("the disk is full"))
        };
        let fetched = mailbox.fetch_unseen(20_000, store).await.unwrap();
        assert_eq!((fetched.stored, fetched.failures.len()), (stored.len(), count - stored.len()));
        stored
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.run("stop");
    }
}

fn mail(id: &str, to: &[&str], body: &str) -> Outgoing {
    Outgoing {
        from: SUPPORT.into(),
        to: to.iter().map(|to| to.to_string()).collect(),
        body: body.into(),
        message_id: id.into(),
        token: Some("t1".into()),
        ..Outgoing::default()
    }
}

#[tokio::test]
async fn a_mail_to_a_token_arrives_whole_and_once() {
    let servers = Servers::start();
    servers.send("1@x", &["support+T2@example.test"], "Café\n.\n.. done").await.unwrap();
    let (mail, _) = servers.receive("IMAP_URL", 1, |_| true).await.remove(0);
    assert_eq!((&*mail.id, mail.text.trim_end()), ("1@x", "Café\n.\n.. done"));
    assert_eq!((mail.tokens, mail.kind), (vec!["t2".into()], Kind::Automatic));
    assert_eq!(servers.receive("IMAP_URL", 0, |_| true).await, []);
}

#[tokio::test]
async fn a_mail_that_was_not_stored_comes_again_and_blocks_no_other() {
    let servers = Servers::start();
    servers.send("1@x", &[PERSON], "First").await.unwrap();
    servers.receive("PERSON_IMAP_URL", 1, |_| false).await;
    servers.send("2@x", &[PERSON], "Second").await.unwrap();
    assert_eq!(servers.receive("PERSON_IMAP_URL", 2, |mail| mail.id != "1@x").await[0].0.id, "2@x");
    assert_eq!(servers.receive("PERSON_IMAP_URL", 1, |_| true).await[0].0.id, "1@x");
}

#[tokio::test]
async fn an_oversized_mail_comes_as_headers_only() {
    let servers = Servers::start();
    servers.send("1@x", &[PERSON], &"Long\n".repeat(10_000)).await.unwrap();
    let (mail, oversized) = servers.receive("PERSON_IMAP_URL", 1, |_| true).await.remove(0);
    assert_eq!((&*mail.id, &*mail.text, oversized), ("1@x", "", true));
}

#[tokio::test]
async fn unknown_recipients_are_refused_and_the_others_get_the_mail() {
    let servers = Servers::start();
    let error = servers.send("1@x", &["nobody@example.test"], "Hi").await.unwrap_err();
    assert!(
        matches!(&error, SendError::Permanent(why) if why.contains("No such user")),
        "{error:?}"
    );
    let sent = servers.send("2@x", &["nobody@example.test", PERSON], "Hi").await.unwrap();
    assert_eq!(
        Vec::from_iter(sent.refused.iter().map(|it| &it.recipient)),
        ["nobody@example.test"]
    );
    assert_eq!(servers.receive("PERSON_IMAP_URL", 1, |_| true).await[0].0.id, "2@x");
}

#[tokio::test]
async fn a_bounce_names_the_mail_that_failed() {
    let servers = Servers::start();
    servers.send("1@x", &["gone@example.test"], "Hi").await.unwrap();
    let (mail, _) = servers.receive("IMAP_URL", 1, |_| true).await.remove(0);
    let Kind::Bounce(bounce) = mail.kind else { panic!("{mail:?}") };
    assert_eq!(
        (bounce.recipients, bounce.tokens),
        (vec!["gone@example.test".into()], vec!["t1".into()])
    );
    assert_eq!(bounce.message_id.as_deref(), Some("1@x"));
}

#[tokio::test]
async fn an_outage_or_a_wrong_password_is_temporary() {
    let servers = Servers::start();
    servers.run("stop-smtp");
    assert!(matches!(servers.send("1@x", &[PERSON], "Hi").await, Err(SendError::Temporary(_))));
    servers.run("start-smtp");
    servers.send("1@x", &[PERSON], "Hi").await.unwrap();

    let wrong = |name| servers.url(name).replace("not-a-secret", "wrong");
    let sent =
        Transport::smtp(&wrong("SMTP_URL")).unwrap().send(&mail("2@x", &[PERSON], "Hi")).await;
    assert!(matches!(&sent, Err(SendError::Temporary(why)) if why.contains("login")), "{sent:?}");
    let mailbox = Mailbox::new(&wrong("IMAP_URL")).unwrap();
    let fetch =
        tokio::spawn(async move { mailbox.fetch_unseen(0, async |_| Err("no mail")).await });
    assert!(fetch.await.unwrap().unwrap_err().to_string().contains("login was refused"));
}

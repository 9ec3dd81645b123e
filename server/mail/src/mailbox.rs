//! Fetching unseen mail over IMAP.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::time::Duration;

use async_imap::Client;
use async_imap::error::Error as ImapError;
use async_imap::types::Fetch;
use futures_util::TryStreamExt;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::Invalid;
use crate::server::{Login, Server, Tls};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(240);
const STORE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_HEADER_BYTES: usize = 64 * 1024;

trait Stream: AsyncRead + AsyncWrite + Debug + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Debug + Send + Unpin> Stream for T {}

type Session = async_imap::Session<Box<dyn Stream>>;
type Attempt<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A folder on an IMAP server.
#[derive(Clone, Debug)]
pub struct Mailbox {
    server: Server,
    bookmark: String,
}

/// A mail that has not been marked as seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unseen {
    /// The mail, for [`Incoming::parse`](crate::Incoming::parse).
    pub raw: Vec<u8>,
    /// Whether it is over the size limit, so that `raw` holds only its headers.
    pub oversized: bool,
}

/// What came of one look at the mailbox.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fetched {
    /// How many mails were stored and marked as seen.
    pub stored: usize,
    /// What went wrong with each of the others. They are still unseen, and come again next time.
    pub failures: Vec<String>,
    /// How far the folder has been read, for [`Mailbox::after`]. It holds no password.
    pub bookmark: String,
}

/// Why the mailbox can't be read for now. It never shows the password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MailboxError(String);

impl Mailbox {
    /// Reads from `imap://user:password@host:143/folder`, which requires STARTTLS except on
    /// loopback, or from `imaps://user:password@host:993/folder`. The port may be left out, and so
    /// may the folder, for `INBOX`.
    pub fn new(url: &str) -> Result<Self, Invalid> {
        Ok(Self { server: Server::imap(url)?, bookmark: String::new() })
    }

    /// Counts the mail that has come since a [`Fetched::bookmark`] as unseen, even if someone has
    /// opened it. A bookmark of another folder is ignored.
    pub fn after(self, bookmark: impl Into<String>) -> Self {
        Self { bookmark: bookmark.into(), ..self }
    }

    /// Hands each unseen mail to `store`, oldest first, and marks it as seen once `store` has
    /// returned `Ok`. A mail can come twice if that mark is lost, so store it by its id.
    ///
    /// Of a mail with more than `max_bytes`, only the headers are downloaded. If `store` fails or
    /// takes over a minute, that mail stays unseen and the next is tried.
    pub async fn fetch_unseen<Stored, E>(
        &self,
        max_bytes: u64,
        mut store: impl FnMut(Unseen) -> Stored,
    ) -> Result<Fetched, MailboxError>
    where
        Stored: Future<Output = Result<(), E>>,
        E: Display,
    {
        let (mut session, folder) = self.open().await?;
        let first_new = self.bookmark.strip_prefix(&folder.name).and_then(|uid| uid.parse().ok());
        let search = within(COMMAND_TIMEOUT, search(&mut session, first_new));
        let uids = search.await.map_err(|error| self.error(error))?;

        let next_uid = folder.next_uid.max(uids.last().map(|last| last.saturating_add(1)));
        let bookmark = next_uid.max(first_new).map(|uid| format!("{}{uid}", folder.name));
        let mut fetched = Fetched { bookmark: bookmark.unwrap_or_default(), ..Fetched::default() };
        for uid in uids {
            match hand_over(&mut session, uid, max_bytes, &mut store).await {
                Ok(Ok(())) => fetched.stored += 1,
                Ok(Err(why)) => fetched.failures.push(format!("mail {uid} was not stored: {why}")),
                Err(error) => {
                    fetched.failures.push(self.error(format!("mail {uid}: {error}")).0);
                    // The exchange may have stopped halfway, so the rest need a new one.
                    let reopened = self.open().await?;
                    if reopened.1.name != folder.name {
                        return Err(self.error("the folder was renumbered"));
                    }
                    session = reopened.0;
                }
            }
        }
        // The marks stand however the goodbye goes.
        let _ = timeout(COMMAND_TIMEOUT, session.logout()).await;
        Ok(fetched)
    }

    async fn open(&self) -> Result<(Session, Folder), MailboxError> {
        let open = async {
            let mut session = self.log_in().await?;
            let server = &self.server;
            let path = if server.folder.is_empty() { "INBOX" } else { &server.folder };
            let selected = session.select(path).await?;
            let (user, validity) = (&self.login().user, selected.uid_validity.unwrap_or(0));
            let name = format!("{user}@{server}/{path};{validity};");
            Attempt::Ok((session, Folder { name, next_uid: selected.uid_next }))
        };
        within(COMMAND_TIMEOUT, open).await.map_err(|error| self.error(error))
    }

    async fn log_in(&self) -> Attempt<Session> {
        let Server { host, port, tls, .. } = &self.server;
        let mut stream: Box<dyn Stream> = Box::new(TcpStream::connect((&**host, *port)).await?);
        if *tls == Tls::FromTheStart {
            stream = encrypt(host, stream).await?;
        }
        let mut client = Client::new(stream);
        client.read_response().await?.ok_or("it closed the connection")?;
        if *tls == Tls::Upgrade {
            let started = client.run_command_and_check_ok("STARTTLS", None).await;
            started.map_err(|error| format!("TLS is required, but STARTTLS failed: {error}"))?;
            client = Client::new(encrypt(host, client.into_inner()).await?);
        }
        let login = self.login();
        // The server's own words are left out, since they may repeat what we sent.
        client.login(&login.user, &login.password).await.map_err(|(error, _)| match error {
            ImapError::No(_) | ImapError::Bad(_) => "the login was refused".into(),
            _ => "the connection failed during the login".into(),
        })
    }

    fn login(&self) -> &Login {
        self.server.login.as_ref().expect("an IMAP URL has a login")
    }

    fn error(&self, why: impl Display) -> MailboxError {
        MailboxError(format!("IMAP server {}: {why}", self.server))
    }
}

struct Folder {
    /// It changes if the folder's UIDs do.
    name: String,
    next_uid: Option<u32>,
}

/// The mail to fetch, oldest first. All of it is left unseen, so what isn't stored comes again.
async fn search(session: &mut Session, first_new: Option<u32>) -> Attempt<Vec<u32>> {
    // With `*` for its end, the range would always hold the last mail.
    let wanted =
        first_new.map_or("UNSEEN".into(), |uid| format!("OR UNSEEN UID {uid}:{}", u32::MAX));
    let mut uids = Vec::from_iter(session.uid_search(format!("UNDELETED {wanted}")).await?);
    uids.sort_unstable();
    if let Some((first, &last)) = first_new.zip(uids.last()).filter(|&(first, &last)| first <= last)
    {
        let mark_unseen = format!(r"UID STORE {first}:{last} -FLAGS.SILENT (\Seen)");
        session.run_command_and_check_ok(mark_unseen).await?;
    }
    Ok(uids)
}

async fn encrypt(host: &str, stream: Box<dyn Stream>) -> Attempt<Box<dyn Stream>> {
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?
        .with_no_client_auth();
    let connector = TlsConnector::from(Arc::new(config));
    Ok(Box::new(connector.connect(host.to_owned().try_into()?, stream).await?))
}

/// The outer error is the server's, and the inner one is from `store`.
async fn hand_over<Stored, E>(
    session: &mut Session,
    uid: u32,
    max_bytes: u64,
    store: &mut impl FnMut(Unseen) -> Stored,
) -> Attempt<Result<(), String>>
where
    Stored: Future<Output = Result<(), E>>,
    E: Display,
{
    let mail = within(DOWNLOAD_TIMEOUT, download(session, uid, max_bytes)).await?;
    match timeout(STORE_TIMEOUT, store(mail)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => return Ok(Err(error.to_string())),
        Err(_) => return Ok(Err("timed out".into())),
    }
    // `uid_store` would not report a refusal.
    let mark_seen = format!(r"UID STORE {uid} +FLAGS.SILENT (\Seen)");
    within(COMMAND_TIMEOUT, session.run_command_and_check_ok(mark_seen)).await.map(Ok)
}

/// `PEEK` keeps the server from marking the mail as seen.
async fn download(session: &mut Session, uid: u32, max_bytes: u64) -> Attempt<Unseen> {
    let size = fetch(session, uid, "RFC822.SIZE", |found| found.size).await?;
    let oversized = u64::from(size) > max_bytes;
    let raw = if oversized {
        let headers = format!("BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>");
        fetch(session, uid, &headers, |found| found.header().map(Vec::from)).await?
    } else {
        fetch(session, uid, "BODY.PEEK[]", |found| found.body().map(Vec::from)).await?
    };
    Ok(Unseen { raw, oversized })
}

async fn fetch<T>(
    session: &mut Session,
    uid: u32,
    item: &str,
    read: impl Fn(&Fetch) -> Option<T>,
) -> Attempt<T> {
    let answers: Vec<_> = session.uid_fetch(uid.to_string(), item).await?.try_collect().await?;
    // The server may slip in news of other mail.
    let found = answers.iter().filter(|answer| answer.uid == Some(uid)).find_map(read);
    found.ok_or_else(|| format!("it gave no {item}").into())
}

async fn within<T, E>(limit: Duration, work: impl Future<Output = Result<T, E>>) -> Attempt<T>
where
    E: Into<Box<dyn Error + Send + Sync>>,
{
    timeout(limit, work).await.map_err(|_| "timed out")?.map_err(Into::into)
}

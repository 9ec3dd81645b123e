//! `serve`, and the commands that look after a served store: `deploy`, `keys`, `backup` and `copy`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use holdline_engine::Store;
use holdline_engine::testing::Suite;
use holdline_engine::{Engine, Sources};
use holdline_server::{Config, Keys, Postbox, Server, StartError};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::Exit;
use crate::args::{KeysCommand, ServeArgs, Shared};
use crate::output::{self, BOLD, out, plain, styled};

pub async fn serve(shared: &Shared, args: ServeArgs) -> Result<Exit> {
    start_logging(args.log);
    // Each open event stream takes a file descriptor.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).ok();
    let (stop, folder) = (stop_signal()?, folder(shared)?);
    let listener =
        listen(&args.listen).await.with_context(|| format!("can't listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    let engine = shared.engine_at(&address.to_string()).await?;
    let server = server(shared, engine.clone(), folder).await?;
    let key = server.first_key().await?;
    let mail_folder =
        engine.current().await?.filter(Postbox::keeps_mail_of).map(|_| shared.mail_folder());
    if shared.json {
        output::json(
            &json!({ "url": format!("http://{address}"), "key": key, "mailFolder": mail_folder }),
        );
    } else {
        out(format!("Holdline is serving at {}", styled(BOLD, format!("http://{address}"))));
        mail_folder.iter().for_each(|folder| {
            out(plain(format!(
                "No mail will leave: with no `email.smtp` in holdline.yaml, it is written to {}",
                folder.display()
            )))
        });
        key.iter().for_each(|key| {
            out(format!("Your admin key, which is shown only this once: {}", styled(BOLD, key)))
        });
    }
    server.serve(listener, stop).await;
    Ok(Exit::Fine)
}

/// `None` for a node that follows the store.
pub fn folder(shared: &Shared) -> Result<Option<PathBuf>> {
    let folder = shared.is_project().then(|| shared.project.clone());
    if folder.is_none() && !shared.has_database() {
        bail!(
            "{} has no tools folder or holdline.yaml; `holdline init` makes a project",
            shared.project.display()
        );
    }
    Ok(folder)
}

pub async fn server(shared: &Shared, engine: Engine, folder: Option<PathBuf>) -> Result<Server> {
    let config = Config {
        engine,
        folder,
        loader: shared.loader(),
        api_key: std::env::var("HOLDLINE_API_KEY").ok(),
    };
    match Server::new(config).await {
        Err(StartError::Engine(error)) => Err(error.into()),
        server => Ok(server?),
    }
}

pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

async fn listen(address: &str) -> Result<tokio::net::TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().context("it names no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    // After a restart, every open chat reconnects at once.
    Ok(socket.listen(4096)?)
}

/// Only our own events are logged. A library's might hold what people wrote.
pub fn start_logging(level: LevelFilter) {
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(Targets::new().with_target("holdline", level))
        .with(lines)
        .init();
}

pub async fn deploy(shared: &Shared) -> Result<Exit> {
    if !shared.is_project() {
        bail!(
            "{} has no tools folder or holdline.yaml, so there is nothing to deploy",
            shared.project.display()
        );
    }
    let suite = Suite::check(&shared.loader(), &shared.project).await??;
    let sources = Sources::read(&shared.project)?;
    holdline_server::deploy(&shared.engine().await?, suite.project(), &sources).await?;
    let revision = suite.project().revision();
    if shared.json {
        output::json(&json!({ "revision": revision }))
    } else {
        out(format!("Deployed revision {revision}."))
    }
    Ok(Exit::Fine)
}

pub async fn keys(shared: &Shared, command: Option<KeysCommand>) -> Result<Exit> {
    let keys = Keys::new(shared.engine().await?.store());
    match command.unwrap_or(KeysCommand::List) {
        KeysCommand::Create { name, scope } => match keys.create(&name, scope).await? {
            (key, secret) if shared.json => output::json(
                &json!({ "id": key.id, "name": key.name, "scope": key.scope, "key": secret }),
            ),
            (key, secret) => {
                output::err(format!("This key has the id {}. It is shown only this once:", key.id));
                out(secret);
            }
        },
        KeysCommand::List if shared.json => output::json(&keys.list().await?),
        KeysCommand::List => {
            for key in keys.list().await? {
                out(format!(
                    "{}  {:5}  {}",
                    key.id,
                    format!("{:?}", key.scope).to_lowercase(),
                    plain(key.name)
                ));
            }
        }
        KeysCommand::Revoke { id } => keys.revoke(&id).await?,
    }
    Ok(Exit::Fine)
}

async fn existing_store(shared: &Shared) -> Result<Store> {
    if !shared.has_database() {
        bail!("there is no database at {}", shared.database().display());
    }
    Ok(Store::open(shared.database()).await?)
}

pub async fn copy(shared: &Shared, to: &Path) -> Result<Exit> {
    existing_store(shared).await?.copy_to(&Store::open(to).await?).await?;
    if shared.json {
        output::json(&json!({ "copied": true }))
    } else {
        out("Copied. Serve only the new store from now on, or both would resume the same runs.")
    }
    Ok(Exit::Fine)
}

pub async fn backup(shared: &Shared, to: &Path) -> Result<Exit> {
    existing_store(shared).await?.back_up(to).await?;
    if shared.json {
        output::json(&json!({ "backup": to }))
    } else {
        out(plain(format!("Wrote {}. To restore it, use it as --db.", to.display())))
    }
    Ok(Exit::Fine)
}

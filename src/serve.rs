//! `serve`, and how any server is set up.

mod store;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use holdline_engine::Engine;
use holdline_server::{Config, Postbox, Server, StartError};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

pub use store::{backup, copy, deploy, keys};

use crate::Exit;
use crate::args::{ServeArgs, Shared};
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

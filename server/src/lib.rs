//! Serves an engine: the HTTP API, the hosted chat and the console. These are thin adapters, and
//! every rule about runs and conversations is the engine's.

mod api;
mod assets;
mod blocking;
mod builder;
mod chat;
mod console;
mod email;
mod folder;
mod forms;
mod http;
mod keys;
mod mcp;
mod metrics;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use holdline_engine::{Engine, Error, ErrorKind, Loader, Problems, Project, Result, Watch};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use builder::{FolderLock, deploy};
pub use email::Postbox;
pub use keys::{Key, Keys, Scope};

use http::Problem;

/// How long a clean stop waits for work in hand. What is left is taken up again after a restart.
const DRAIN: Duration = Duration::from_secs(20);

/// What a server needs.
pub struct Config {
    /// The engine to serve.
    pub engine: Engine,
    /// The project's folder, which is deployed whenever it changes. With none, the server follows
    /// what is deployed to the store.
    pub folder: Option<PathBuf>,
    /// How that folder is read.
    pub loader: Loader,
    /// An admin key, beside those in the store.
    pub api_key: Option<String>,
}

/// A server that has its project, and is ready to take requests.
pub struct Server {
    app: App,
    watch: Option<Watch>,
}

/// Why a server didn't start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The project has faults, and the store has no earlier revision.
    #[error(transparent)]
    Definitions(#[from] Problems),
    /// The store couldn't be used.
    #[error(transparent)]
    Engine(#[from] Error),
}

type App = Arc<Shared>;

/// What every request can reach.
struct Shared {
    engine: Engine,
    folder: Option<PathBuf>,
    loader: Loader,
    keys: Keys,
    /// Why the folder's latest content is not deployed.
    faults: Mutex<Option<Problems>>,
    capacity: http::Capacity,
    rates: chat::Rates,
    /// Counts the work items that each sender starts.
    new_mail: chat::Rates,
    metrics: metrics::Metrics,
    stopping: CancellationToken,
}

impl Shared {
    async fn project(&self) -> Result<Project> {
        let none = || {
            Error::new(
                ErrorKind::Conflict,
                "not_deployed",
                "no project is deployed; run `holdline deploy`",
            )
        };
        self.engine.current().await?.ok_or_else(none)
    }
}

impl Server {
    /// Deploys the project's folder, if there is one.
    pub async fn new(config: Config) -> Result<Self, StartError> {
        let Config { engine, folder, loader, api_key } = config;
        let keys = Keys::new(engine.store()).with_own(api_key.as_deref());
        let (faults, capacity, metrics, stopping) = Default::default();
        let (rates, new_mail) =
            (chat::Rates::each(Duration::from_mins(1)), chat::Rates::each(Duration::from_hours(1)));
        let app = Arc::new(Shared {
            engine,
            folder,
            loader,
            keys,
            faults,
            capacity,
            rates,
            new_mail,
            metrics,
            stopping,
        });
        Ok(Self { watch: folder::deploy_first(&app).await?, app })
    }

    /// If there is no key at all, makes an admin key. This is the only time that it can be seen.
    pub async fn first_key(&self) -> Result<Option<String>> {
        self.app.keys.create_first().await
    }

    /// Takes requests and keeps time until `stop`, and then finishes what is in hand.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let Self { app, watch } = self;
        let connections = tokio_util::task::TaskTracker::new();
        let mut background = keep_up(&app, watch);
        background.spawn(http::accept(app.clone(), listener, router(&app), connections.clone()));
        stop.await;

        tracing::info!("stopping");
        background.shutdown().await;
        app.stopping.cancel();
        connections.close();
        let drained = async {
            connections.wait().await;
            app.engine.finish().await;
        };
        if tokio::time::timeout(DRAIN, drained).await.is_err() {
            tracing::warn!("stopped with work in hand, which the next start takes up");
        }
    }
}

/// What a node does with no request: it keeps time, follows its folder and reads its mailbox.
fn keep_up(app: &App, watch: Option<Watch>) -> JoinSet<()> {
    let (mut background, engine) = (JoinSet::new(), app.engine.clone());
    let store = engine.store().clone();
    // Any trouble with the store shows again when it is used, and is reported then.
    background.spawn(async move { drop(store.warm_up().await) });
    background.spawn(async move { engine.keep_time().await });
    background.spawn(folder::follow(app.clone(), watch));
    background.spawn(email::poll(app.clone()));
    background
}

fn router(app: &App) -> Router {
    let routes = Router::new().route("/healthz", get(health)).route("/metrics", get(metrics::show));
    let routes = routes
        .merge(api::routes())
        .merge(assets::routes())
        .merge(chat::routes())
        .merge(mcp::routes(app))
        .merge(console::routes());
    routes
        .fallback(Problem::no_such_path())
        .method_not_allowed_fallback(Problem::no_such_method())
        .with_state(app.clone())
}

async fn health(app: axum::extract::State<App>) -> Result<&'static str, Problem> {
    app.engine.next_due().await.map_err(Problem::for_strangers)?;
    Ok("ok\n")
}

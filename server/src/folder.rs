//! Deploys the project's folder whenever its content changes.

use std::time::{Duration, Instant};

use holdline_engine::{Problems, Project, Sources, Watch};

use crate::blocking::blocking;
use crate::builder::{FolderLock, lease};
use crate::{App, StartError};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// However large the project, following it rests this many times as long as it works.
const REST: u32 = 100;
/// An editor may save several files in a row.
const SETTLE: Duration = Duration::from_millis(50);

/// Reads the folder and deploys it. A broken one leaves the last good revision in place.
async fn deploy(app: &App) -> Result<Project, StartError> {
    let (loader, folder) = (app.loader.clone(), app.folder.clone().unwrap_or_default());
    let checked = async {
        // Held to the end, so that this neither reads half a save nor deploys over a later one.
        let _lock = FolderLock::to_read(&folder).await?;
        let project = blocking(move || loader.folder(folder)).await?;
        let is_new = app
            .engine
            .current()
            .await?
            .is_none_or(|current| current.revision() != project.revision());
        if is_new {
            project.check_scripts().await?.or(())?;
            lease::hold(app.engine.store(), app.engine.deploy(&project)).await??;
            tracing::info!(revision = %project.revision(), "deployed");
        }
        Ok(project)
    };
    let result = checked.await;
    let faults = match &result {
        Err(StartError::Definitions(problems)) => Some(problems.clone()),
        _ => None,
    };
    let mut known = app.faults.lock().expect("never held over a panic");
    let is_news = |found: &&Problems| known.as_ref().is_none_or(|known| known.0 != found.0);
    if let Some(problems) = faults.as_ref().filter(is_news) {
        tracing::error!(%problems, "the project has faults, so it is not deployed");
    }
    *known = faults;
    result
}

pub async fn deploy_first(app: &App) -> Result<Option<Watch>, StartError> {
    let Some(mut watch) = app.folder.as_deref().map(Watch::new) else { return Ok(None) };
    match deploy(app).await {
        Ok(project) => watch.include(&project),
        // A restart must not strand people who are waiting, just because of a bad edit.
        Err(StartError::Definitions(_)) if app.engine.current().await?.is_some() => {}
        Err(error) => return Err(error),
    }
    Ok(Some(watch))
}

pub async fn follow(app: App, watch: Option<Watch>) {
    let Some(mut watch) = watch else { return };
    let (mut is_owed, mut is_shared, mut pause) = (false, false, LOOK_EVERY);
    let mut next_retry = Instant::now();
    loop {
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        is_owed |= watch.has_changed();
        pause = LOOK_EVERY.max(began.elapsed() * REST);
        // A fault may be in an imported folder, which is watched only once it has been read well.
        is_owed |=
            began >= next_retry && app.faults.lock().expect("never held over a panic").is_some();
        if is_owed {
            tokio::time::sleep(SETTLE).await;
            let began = Instant::now();
            let deployed = deploy(&app).await.inspect(|project| watch.include(project));
            next_retry = began + RETRY_EVERY.max(began.elapsed() * REST);
            is_owed = matches!(deployed, Err(StartError::Engine(_)));
            is_shared = false;
        }
        is_shared = is_shared || share_sources(&app).await.is_ok();
    }
}

/// For the nodes on this store that have no folder. It is no part of starting, which it would slow.
async fn share_sources(app: &App) -> holdline_engine::Result<()> {
    let (loader, folder) = (app.loader.clone(), app.folder.clone().unwrap_or_default());
    let Ok(_lock) = FolderLock::to_read(&folder).await else { return Ok(()) };
    let read = move || {
        let sources = Sources::read(&folder).ok()?;
        Some((loader.sources(&sources).ok()?, sources))
    };
    match blocking(read).await {
        Some((project, sources)) => app.engine.keep_sources(&project, &sources).await,
        None => Ok(()),
    }
}

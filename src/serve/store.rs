//! The commands that look after a served store: `deploy`, `keys`, `backup` and `copy`.

use std::path::Path;

use anyhow::{Result, bail};
use holdline_engine::testing::Suite;
use holdline_engine::{Sources, Store};
use holdline_server::{FolderLock, Keys};
use serde_json::json;

use crate::Exit;
use crate::args::{KeysCommand, Shared};
use crate::output::{self, out, plain};

pub async fn deploy(shared: &Shared) -> Result<Exit> {
    if !shared.is_project() {
        bail!(
            "{} has no tools folder or holdline.yaml, so there is nothing to deploy",
            shared.project.display()
        );
    }
    // Held to the end, so that this neither reads half a save nor deploys over a later one.
    let _lock = FolderLock::wait_to_read(&shared.project)?;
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

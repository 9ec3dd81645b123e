//! API keys. Only their hashes are stored.

use holdline_engine::{Error, ErrorKind, Records, Result, Store};
use serde::{Deserialize, Serialize};

const ID_LENGTH: usize = 12;

/// What a key allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Everything.
    Admin,
    /// Everything but the Builder API and deleting.
    Run,
}

/// What is known of a key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    /// The start of its hash.
    pub id: String,
    /// What it is for.
    pub name: String,
    /// What it allows.
    pub scope: Scope,
}

/// The keys of a store.
pub struct Keys {
    store: Store,
    /// Of this server's own admin key.
    own: Option<blake3::Hash>,
}

/// A secret that can't be guessed, so a fast hash of it is enough.
pub(crate) fn new_secret(prefix: &str) -> String {
    format!("{prefix}{:032x}", rand::random::<u128>())
}

pub(crate) fn hash(secret: &str) -> blake3::Hash {
    blake3::hash(secret.as_bytes())
}

impl Keys {
    /// Those in a store.
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), own: None }
    }

    pub(crate) fn with_own(self, key: Option<&str>) -> Self {
        Self { own: key.map(str::trim).filter(|key| !key.is_empty()).map(hash), ..self }
    }

    fn records(&self) -> Records<'_> {
        self.store.records("key")
    }

    /// Gives the secret too, which can never be seen again.
    pub async fn create(&self, name: &str, scope: Scope) -> Result<(Key, String)> {
        let secret = new_secret("hl_");
        let hash = hash(&secret).to_hex();
        let key = Key { id: hash[..ID_LENGTH].into(), name: name.into(), scope };
        self.records().put(&hash, None, serde_json::to_vec(&key).expect("plain fields")).await?;
        Ok((key, secret))
    }

    pub(crate) async fn create_first(&self) -> Result<Option<String>> {
        if self.own.is_some() || !self.records().list("", 1).await?.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.create("first", Scope::Admin).await?.1))
    }

    async fn by_hash(&self) -> Result<impl Iterator<Item = (String, Key)>> {
        let all = self.records().list("", u32::MAX).await?;
        Ok(all
            .into_iter()
            .filter_map(|(hash, key)| Some((hash, serde_json::from_slice(&key).ok()?))))
    }

    /// All of them.
    pub async fn list(&self) -> Result<Vec<Key>> {
        Ok(self.by_hash().await?.map(|(_, key)| key).collect())
    }

    /// Ends a key at once, with the console sessions that were opened with it.
    pub async fn revoke(&self, id: &str) -> Result<()> {
        let unknown = || {
            Error::new(
                ErrorKind::NotFound,
                "unknown_key",
                format!("there is no key with the id {id}"),
            )
        };
        let (hash, _) = self.by_hash().await?.find(|(_, key)| key.id == id).ok_or_else(unknown)?;
        self.records().remove(&hash).await.map(drop)
    }

    pub(crate) async fn scope(&self, hash: blake3::Hash) -> Result<Option<Scope>> {
        if self.own == Some(hash) {
            return Ok(Some(Scope::Admin));
        }
        let key = self.records().get(&hash.to_hex()).await?;
        Ok(key.and_then(|key| serde_json::from_slice(&key).ok()).map(|key: Key| key.scope))
    }
}

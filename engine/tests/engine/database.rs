//! A fresh database for one test: a SQLite file, or a schema on the server that
//! `HOLDLINE_TEST_POSTGRES` names.

use holdline_engine::Store;
use tempfile::TempDir;
use tokio_postgres::{Client, NoTls};

pub struct Database {
    /// A path or a URL.
    pub address: String,
    _folder: Option<TempDir>,
}

pub fn postgres_url() -> Option<String> {
    std::env::var("HOLDLINE_TEST_POSTGRES").ok()
}

pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

impl Database {
    pub async fn new() -> Self {
        let Some(url) = postgres_url() else {
            let folder = TempDir::new().unwrap();
            let address = folder.path().join("state.db").to_str().unwrap().into();
            return Self { address, _folder: Some(folder) };
        };
        let schema = format!("test_{:x}", rand::random::<u64>());
        connect(&url).await.batch_execute(&format!("CREATE SCHEMA {schema}")).await.unwrap();
        let joint = if url.contains('?') { '&' } else { '?' };
        Self { address: format!("{url}{joint}options=-csearch_path%3D{schema}"), _folder: None }
    }

    pub fn is_postgres(&self) -> bool {
        self.address.contains("://")
    }

    pub async fn open(&self) -> Store {
        Store::open(&self.address).await.unwrap()
    }

    /// The number that a query gives.
    pub async fn measure(&self, sql: &str) -> i64 {
        if self.is_postgres() {
            connect(&self.address).await.query_one(sql, &[]).await.unwrap().get(0)
        } else {
            let database = rusqlite::Connection::open(&self.address).unwrap();
            database.query_row(sql, [], |row| row.get(0)).unwrap()
        }
    }

    /// Says how many rows it changed.
    pub async fn execute(&self, sql: &str) -> usize {
        if self.is_postgres() {
            connect(&self.address).await.execute(sql, &[]).await.unwrap() as usize
        } else {
            rusqlite::Connection::open(&self.address).unwrap().execute(sql, []).unwrap()
        }
    }
}

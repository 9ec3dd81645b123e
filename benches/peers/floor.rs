//! The least that any durable server must do: read a request, sync it to disk, and answer.
//!
//! It runs no script and keeps no database. It writes over one small file again and again, which is
//! the cheapest sync that there is, and all the requests that are ready share one.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const LOG_BYTES: u64 = 1 << 20;

struct Log {
    file: File,
    position: u64,
    unsynced: Vec<u8>,
}

impl Log {
    fn open(path: &str) -> io::Result<Self> {
        let file = File::options().create(true).write(true).truncate(false).open(path)?;
        if file.metadata()?.len() == 0 {
            // A page at a time, or the kernel would later write out one large page for each sync.
            (0..LOG_BYTES).step_by(4096).try_for_each(|at| file.write_all_at(&[0; 4096], at))?;
            file.sync_all()?;
        }
        Ok(Self { file, position: 0, unsynced: vec![] })
    }

    fn sync(&mut self) -> io::Result<()> {
        if self.unsynced.is_empty() {
            return Ok(());
        }
        self.file.write_all_at(&self.unsynced, self.position)?;
        self.position = (self.position + self.unsynced.len() as u64) % LOG_BYTES;
        self.unsynced.clear();
        self.file.sync_data()
    }
}

/// Answers each request with its own body.
async fn converse(stream: TcpStream, log: Arc<Mutex<Log>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut stream, mut line, mut length) = (BufReader::new(stream), String::new(), 0);
    while stream.read_line(&mut line).await? > 0 {
        if let Some(value) = line.strip_prefix("Content-Length: ") {
            length = value.trim().parse().map_err(io::Error::other)?;
        } else if line == "\r\n" {
            let mut body = vec![0; length];
            stream.read_exact(&mut body).await?;
            log.lock().unwrap().unsynced.extend(&body);
            tokio::task::yield_now().await;
            log.lock().unwrap().sync()?;
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n");
            stream.write_all(&[head.as_bytes(), &body].concat()).await?;
        }
        line.clear();
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, address, path] = &arguments[..] else { panic!("usage: floor ADDRESS FILE") };
    let (log, listener) =
        (Arc::new(Mutex::new(Log::open(path)?)), TcpListener::bind(address).await?);
    loop {
        tokio::spawn(converse(listener.accept().await?.0, log.clone()));
    }
}

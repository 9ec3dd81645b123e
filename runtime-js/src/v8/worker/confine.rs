//! What the kernel is asked to deny a worker.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rustix::param::page_size;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Closes what the embedder opened without `O_CLOEXEC`.
pub fn close_inherited_files() {
    // SAFETY: nothing that will run in this process owns a descriptor beyond the standard three.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

/// From now on the process can open nothing, and can map only `growth` more bytes to write to.
pub fn restrict(growth: usize) -> io::Result<Gauge> {
    let gauge = Gauge::new()?;
    let limits = [
        // Not `As`: V8 reserves far more addresses than it uses.
        (Resource::Data, gauge.baseline + growth as u64),
        // The standard three are open already.
        (Resource::Nofile, 3),
        (Resource::Fsize, 0),
        (Resource::Core, 0),
    ];
    for (resource, limit) in limits {
        let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(gauge)
}

/// Measures how much more memory the process has mapped to write to than when this was made.
pub struct Gauge {
    /// The one file that a worker has.
    statm: File,
    baseline: u64,
}

impl Gauge {
    fn new() -> io::Result<Self> {
        let mut gauge = Self { statm: File::open("/proc/self/statm")?, baseline: 0 };
        gauge.baseline = gauge.growth()?;
        Ok(gauge)
    }

    pub fn growth(&self) -> io::Result<u64> {
        const DATA_COLUMN: usize = 5;
        let mut line = [0; 256];
        self.statm.read_at(&mut line, 0)?;
        let line = String::from_utf8_lossy(&line);
        let pages = line.split(' ').nth(DATA_COLUMN).unwrap_or_default();
        let pages: u64 = pages.parse().map_err(io::Error::other)?;
        Ok((pages * page_size() as u64).saturating_sub(self.baseline))
    }
}

/// Returns when the parent is gone, however it ended. `PR_SET_PDEATHSIG` wouldn't do: it fires
/// when the thread that started the worker ends.
pub fn wait_for_hangup() {
    let mut socket = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: it is given one valid entry.
    while unsafe { libc::poll(&mut socket, 1, -1) } < 1 {}
}

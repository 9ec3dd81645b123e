//! A worker as its parent sees it. Time is measured and enforced from here, where no script can
//! interfere, and a worker that passes its limit is killed.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::pin::pin;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};

use super::worker::{self, Kind};
use crate::Fault;
use crate::message::{pack, unpack};

/// Running time for starting V8, or for clearing up after a run.
const PREPARATION: Duration = Duration::from_secs(10);
/// A worker that owes an answer and gets no running time for this long has been frozen.
const STALL: Duration = Duration::from_secs(30);
const LONGEST_CHECK: Duration = Duration::from_secs(1);
const SHORTEST_CHECK: Duration = Duration::from_millis(2);

/// Why a worker is of no more use.
pub enum Lost {
    OutOfCpu,
    OutOfMemory,
    Fault(Fault),
}

impl Lost {
    pub fn fault(why: impl std::fmt::Display) -> Self {
        Self::Fault(Fault(format!("the V8 worker failed: {why}")))
    }
}

/// Dropping it kills the worker.
pub struct Process {
    pub kind: Kind,
    /// Taken only on drop.
    child: Option<Child>,
    socket: UnixStream,
    clock: CpuClock,
}

impl Process {
    /// Runs this executable again, which [`worker`] takes over before its `main`.
    pub fn start(kind: Kind) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        // This path still works after an upgrade has replaced the file.
        let child = Command::new("/proc/self/exe")
            .arg0(worker::NAME)
            .env_clear()
            .envs(kind.variables())
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C is for the parent to handle.
            .process_group(0)
            .spawn()?;
        let clock = CpuClock::of(&child);
        Ok(Self { kind, child: Some(child), socket, clock })
    }

    /// Waits until the worker has a fresh context. No run is charged for that.
    pub async fn ready(&mut self) -> Result<(), Lost> {
        let message = self.connect(PREPARATION)?.receive().await?;
        self.take_cpu();
        if message == pack(&["ready"]) { Ok(()) } else { Err(Lost::fault("it is out of step")) }
    }

    /// The worker is waiting to read, so this short write can't block.
    pub fn close_run(&mut self) -> io::Result<()> {
        self.socket.write_all(&worker::frame(&pack(&["close"])))
    }

    /// The running time since this was last asked.
    pub fn take_cpu(&mut self) -> Duration {
        let used = self.clock.uncharged();
        self.clock.charged += used;
        used
    }

    /// Begins an exchange in which the worker may run for `cpu`. Workers outlive Tokio runtimes,
    /// so the socket is registered with one only for that long.
    pub fn connect(&mut self, cpu: Duration) -> Result<Line<'_>, Lost> {
        let socket = self.socket.try_clone().and_then(tokio::net::UnixStream::from_std);
        let socket = BufReader::new(socket.map_err(Lost::fault)?);
        Ok(Line { process: self, socket, cpu })
    }

    /// The worker closed its socket, which it does only by exiting.
    fn cause_of_death(&mut self) -> Lost {
        let child = self.child.as_mut().expect("not dropped");
        match child.kill().and_then(|()| child.wait()) {
            Ok(status) if status.code() == Some(worker::OUT_OF_MEMORY) => Lost::OutOfMemory,
            // Rust and C++ abort when an allocation fails, and V8 traps on too long an array.
            Ok(status) if matches!(status.signal(), Some(libc::SIGABRT | libc::SIGTRAP)) => {
                Lost::OutOfMemory
            }
            Ok(status) => Lost::fault(status),
            Err(error) => Lost::fault(error),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = self.child.take().expect("dropped once");
        child.kill().ok();
        // Freeing a large heap takes the kernel a while, which an async task must not wait for.
        std::thread::Builder::new().spawn(move || child.wait()).ok();
    }
}

/// An exchange of messages, under a limit on the worker's running time.
pub struct Line<'a> {
    process: &'a mut Process,
    socket: BufReader<tokio::net::UnixStream>,
    cpu: Duration,
}

impl Line<'_> {
    pub async fn send(&mut self, message: &[u8]) -> Result<(), Lost> {
        self.process.watch(self.cpu, self.socket.write_all(&worker::frame(message))).await
    }

    pub async fn receive(&mut self) -> Result<Vec<u8>, Lost> {
        let length = self.process.watch(self.cpu, self.socket.read_u32_le()).await? as usize;
        if length > self.process.kind.memory {
            return Err(Lost::OutOfMemory);
        }
        let mut message = vec![0; length];
        self.process.watch(self.cpu, self.socket.read_exact(&mut message)).await?;
        match unpack(&message).as_deref() {
            Some([b"broken", why]) => Err(Lost::fault(String::from_utf8_lossy(why))),
            Some([b"done"]) => Ok(message),
            // A script that keeps talking is never waited for, so the watch alone would miss it.
            _ if self.process.clock.uncharged() > self.cpu => Err(Lost::OutOfCpu),
            _ => Ok(message),
        }
    }
}

impl Process {
    /// Waits for `transfer`, unless the worker dies, freezes or passes `cpu` first.
    async fn watch<T>(
        &mut self,
        cpu: Duration,
        transfer: impl Future<Output = io::Result<T>>,
    ) -> Result<T, Lost> {
        let mut transfer = pin!(transfer);
        let mut progress = (Duration::ZERO, Instant::now());
        loop {
            let pause = cpu.saturating_sub(progress.0).clamp(SHORTEST_CHECK, LONGEST_CHECK);
            if let Ok(result) = tokio::time::timeout(pause, &mut transfer).await {
                return result.map_err(|_| self.cause_of_death());
            }
            match self.clock.uncharged() {
                used if used > cpu => return Err(Lost::OutOfCpu),
                used if used > progress.0 => progress = (used, Instant::now()),
                _ if progress.1.elapsed() > STALL => return Err(Lost::fault("it is frozen")),
                _ => {}
            }
        }
    }
}

/// The running time of all of a process's threads.
struct CpuClock {
    id: libc::clockid_t,
    charged: Duration,
}

impl CpuClock {
    fn of(child: &Child) -> Self {
        let mut id = 0;
        // SAFETY: it writes only to `id`. It can't fail, as the child has not been waited for.
        unsafe { libc::clock_getcpuclockid(child.id() as libc::pid_t, &mut id) };
        Self { id, charged: Duration::ZERO }
    }

    /// Zero once the process is gone.
    fn uncharged(&self) -> Duration {
        let mut time = libc::timespec::default();
        // SAFETY: it writes only to `time`.
        unsafe { libc::clock_gettime(self.id, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32).saturating_sub(self.charged)
    }
}

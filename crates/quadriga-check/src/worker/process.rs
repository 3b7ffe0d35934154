//! A worker's process, as its parent sees it.
//!
//! One thread feeds the socket and drains both it and the worker's standard error, so nothing that
//! a worker does can block its parent. The worker leads a process group, which is killed as a whole.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::protocol::{Answer, Failure, LENGTH_BYTES, Reply};
use crate::Stage;

/// How soon a cancellation is seen.
const TICK_MILLISECONDS: i32 = 10;
/// Loading a driver says nothing about a kernel, so a short limit does not apply to it.
const LEAST_TIME_TO_LOAD: Duration = Duration::from_secs(10);
const LONGEST_LINE: usize = 4096;

struct Living {
    child: Child,
    /// Removed when this is dropped, which is after the child has been waited for.
    _scratch: Option<TempDir>,
}

/// The workers that have not been waited for, or `None` once the program is ending.
static CHILDREN: Mutex<Option<Vec<Living>>> = Mutex::new(Some(Vec::new()));

/// Kills every worker, waits until they are gone, and lets no more start. For a program's end.
pub fn stop_workers() {
    let mut children = CHILDREN.lock().take().unwrap_or_default();
    children.iter().for_each(|one| kill(&one.child));
    children.iter_mut().for_each(|one| drop(one.child.wait()));
}

fn kill(child: &Child) {
    // SAFETY: this touches no memory. The child has not been waited for, so the id is still its.
    unsafe { libc::kill(-(child.id() as libc::pid_t), libc::SIGKILL) };
}

pub(super) enum Ending {
    Answered(Result<Answer, Failure>),
    Died(Stage, String),
    TimedOut(Stage),
    Cancelled,
}

pub(super) struct Process {
    id: u32,
    socket: UnixStream,
    errors: UnixStream,
    /// Of standard error, since its last line end.
    line: Vec<u8>,
    errors_are_open: bool,
}

impl Process {
    /// Even with its cache off, PoCL builds in its cache folder, and a killed worker leaves files
    /// there. With `has_scratch` it gets a folder that goes with the process.
    pub fn start(mut command: Command, has_scratch: bool) -> io::Result<Process> {
        let ((socket, input), (errors, output)) = (UnixStream::pair()?, UnixStream::pair()?);
        socket.set_nonblocking(true)?;
        errors.set_nonblocking(true)?;
        // A kernel's printf goes to standard output, where it cannot pass for a message.
        command.stdin(OwnedFd::from(input)).stdout(Stdio::null()).stderr(OwnedFd::from(output));
        let mut children = CHILDREN.lock();
        let children =
            children.as_mut().ok_or_else(|| io::Error::other("the program is ending"))?;
        let scratch = has_scratch.then(|| TempDir::with_prefix("quadriga-")).transpose()?;
        command.envs(scratch.iter().map(|folder| ("POCL_CACHE_DIR", folder.path())));
        let child = command.process_group(0).spawn()?;
        let id = child.id();
        children.push(Living { child, _scratch: scratch });
        Ok(Process { id, socket, errors, line: Vec::new(), errors_are_open: true })
    }

    /// Sends a request and waits for its answer. Each stage gets `limit`. `on_line` is given the
    /// worker's standard error. Unless it answered, the process is of no more use.
    pub fn ask(
        &mut self,
        mut request: &[u8],
        limit: Duration,
        cancel: &AtomicBool,
        on_line: &mut dyn FnMut(&str),
    ) -> Ending {
        let (mut stage, mut since, mut inbox) = (Stage::Loading, Instant::now(), Vec::new());
        loop {
            self.wait(!request.is_empty());
            // A worker that has gone shows in the read.
            while let Ok(sent @ 1..) = self.socket.write(request) {
                request = &request[sent..];
            }
            let is_open = drain(&self.socket, &mut inbox);
            // After the socket, so that all that was said before an answer is here.
            self.read_errors(on_line);
            while let Some(reply) = take_reply(&mut inbox) {
                match reply {
                    Ok(Reply::Began(next)) => (stage, since) = (next, Instant::now()),
                    Ok(Reply::Done(answer)) => return Ending::Answered(Ok(answer)),
                    Ok(Reply::Failed(failure)) => return Ending::Answered(Err(failure)),
                    Err(_) => return Ending::Died(stage, "its memory was corrupted".into()),
                }
            }
            let limit = if stage == Stage::Loading { limit.max(LEAST_TIME_TO_LOAD) } else { limit };
            if !is_open {
                on_line(&String::from_utf8_lossy(&self.line));
                return Ending::Died(stage, self.end());
            } else if cancel.load(Ordering::Relaxed) {
                return Ending::Cancelled;
            } else if since.elapsed() >= limit {
                return Ending::TimedOut(stage);
            }
        }
    }

    fn wait(&self, has_more_to_send: bool) {
        let watch = |fd, events| libc::pollfd { fd, events: libc::POLLIN | events, revents: 0 };
        let mut watched = [
            watch(self.socket.as_raw_fd(), if has_more_to_send { libc::POLLOUT } else { 0 }),
            watch(if self.errors_are_open { self.errors.as_raw_fd() } else { -1 }, 0),
        ];
        // SAFETY: the array has two entries. Whatever the result, the caller looks at both.
        unsafe { libc::poll(watched.as_mut_ptr(), 2, TICK_MILLISECONDS) };
    }

    fn read_errors(&mut self, on_line: &mut dyn FnMut(&str)) {
        self.errors_are_open = drain(&self.errors, &mut self.line);
        let whole = self.line.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        String::from_utf8_lossy(&self.line[..whole]).lines().for_each(on_line);
        self.line.drain(..whole);
        self.line.truncate(LONGEST_LINE);
    }

    /// Kills the process if it is alive, and says how it ended.
    fn end(&mut self) -> String {
        // Under the lock throughout, so that the program cannot end before the folder has gone.
        let status = CHILDREN.lock().as_mut().and_then(|children| {
            let at = children.iter().position(|one| one.child.id() == self.id)?;
            let mut one = children.swap_remove(at);
            kill(&one.child);
            one.child.wait().ok()
        });
        let Some(status) = status else {
            return "it was stopped".into();
        };
        match (status.signal(), status.code()) {
            (Some(libc::SIGSEGV), _) => "segmentation fault".into(),
            (Some(libc::SIGABRT), _) => "aborted".into(),
            (_, Some(code)) => format!("exit status {code}"),
            _ => status.to_string(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Appends what has arrived, up to several times a socket's buffer. Says whether more may come.
fn drain(socket: &UnixStream, bytes: &mut Vec<u8>) -> bool {
    const MOST: usize = 4 << 20;
    match socket.take(MOST as u64).read_to_end(bytes) {
        Ok(count) => count == MOST,
        Err(error) => error.kind() == ErrorKind::WouldBlock,
    }
}

fn take_reply(inbox: &mut Vec<u8>) -> Option<postcard::Result<Reply>> {
    let (length, rest) = inbox.split_first_chunk()?;
    let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
    let reply = postcard::from_bytes(rest.get(..length)?);
    inbox.drain(..LENGTH_BYTES + length);
    Some(reply)
}

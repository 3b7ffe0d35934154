//! A worker's life. Its standard input is a socket to its parent.

use std::env;
use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;

use quadriga_opencl::bare::Session;
use quadriga_opencl::{Device, discover};

use super::launch;
use super::protocol::{Answer, Failure, LENGTH_BYTES, Reply, Request, SERVE, encode};
use crate::{Description, Stage};

/// Work of the program's own that a worker does on its device, for [`Worker::job`].
///
/// [`Worker::job`]: crate::Worker::job
pub type Job = fn(&Device, &str) -> Vec<u8>;

/// If this process was started as a worker, serves its parent and never returns.
pub fn serve_if_asked() {
    serve_with(|_, job| panic!("this program has no job {job:?}"));
}

/// As [`serve_if_asked`], in a program that has jobs of its own.
pub fn serve_with(job: Job) {
    let arguments: Vec<_> = env::args_os().collect();
    if let [_, first, library, device] = &arguments[..]
        && first == SERVE
        && let Some(device) = device.to_str().and_then(|index| index.parse().ok())
    {
        if let Err(error) = serve(library, device, job) {
            eprintln!("the worker cannot reach its parent: {error}");
        }
        end();
    }
}

/// Ends this process and the compilers that its driver started, and runs no driver's destructors.
fn end() -> ! {
    // SAFETY: these calls touch no memory. Only a process that leads a group has one of its id.
    unsafe {
        libc::kill(-libc::getpid(), libc::SIGKILL);
        libc::_exit(2)
    }
}

fn serve(library: &OsStr, device: usize, job: Job) -> io::Result<()> {
    // What a driver starts must not hold the socket open, and a crash must leave no core file.
    let socket = Arc::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let nothing = File::open("/dev/null")?;
    // SAFETY: the descriptor is open, and the limit outlives the call.
    unsafe {
        libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    // However the parent ends, the socket closes. This thread sees that while a kernel spins.
    let ((sender, requests), inbox) = (mpsc::channel(), socket.clone());
    thread::Builder::new().spawn(move || {
        while receive(&inbox).is_some_and(|request| sender.send(request).is_ok()) {}
        end()
    })?;
    let send = |reply: Reply| (&*socket).write_all(&encode(&reply)).unwrap_or_else(|_| end());

    let found = discover();
    let mut session = None;
    for request in requests {
        let began = |stage| send(Reply::Began(stage));
        let answer = match (request, found.devices.get(device)) {
            (_, None) => Err(Failure::Skipped(why_unusable(library, &found.problems))),
            (Request::Describe, _) => Ok(Answer::Devices(
                found.devices.iter().map(|d| Description::of(d.info())).collect(),
            )),
            (Request::Signature(case), Some(device)) => open(&mut session, device)
                .and_then(|session| launch::signature(session, device.info(), &case, &began)),
            (Request::Group(case), Some(device)) => open(&mut session, device)
                .and_then(|session| launch::group(session, device.info(), &case, &began)),
            (Request::Run(case), Some(device)) => open(&mut session, device)
                .and_then(|session| launch::run(session, device.info(), &case, &began)),
            (Request::Job(text), Some(device)) => {
                began(Stage::Running);
                Ok(Answer::Job(job(device, &text).into()))
            }
        };
        send(answer.map_or_else(Reply::Failed, Reply::Done));
    }
    Ok(())
}

fn receive(mut socket: &UnixStream) -> Option<Request<'static>> {
    let (mut length, mut bytes) = ([0; LENGTH_BYTES], Vec::new());
    socket.read_exact(&mut length).ok()?;
    socket.take(u64::from_le_bytes(length)).read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}

fn open<'a>(session: &'a mut Option<Session>, device: &Device) -> Result<&'a Session, Failure> {
    match session {
        Some(session) => Ok(session),
        None => Ok(session.insert(Session::open(device)?)),
    }
}

/// Loaders keep to themselves why a library does not load, so it is tried again here.
fn why_unusable(library: &OsStr, problems: &[String]) -> String {
    let name = CString::new(library.as_bytes()).expect("arguments hold no NUL");
    // SAFETY: the name is a C string, and so is what `dlerror` gives after a failure. Loading the
    // library is what this process is for.
    unsafe {
        if libc::dlopen(name.as_ptr(), libc::RTLD_LAZY).is_null() {
            return CStr::from_ptr(libc::dlerror()).to_string_lossy().into();
        }
    }
    match problems.first() {
        Some(problem) if !problem.contains("loader found no driver") => problem.clone(),
        _ => "it loads, but offers no OpenCL device".into(),
    }
}

//! This process's part in the job, as the program's threads and the workers see it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{fmt, mem};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::cargo::{Address, Cargo};
use crate::launch::is_launched;
use crate::ledger::Ledger;
use crate::letter::Letter;
use crate::machine::{Share, undo_default_binding};
use crate::step::{Digest, Step};
use crate::tree;

/// Starts MPI, given `is_inside_task`.
type Start = fn(fn() -> bool) -> Result<&'static Job, String>;

#[cfg(feature = "mpi")]
const START: Option<Start> = Some(crate::post::start);
#[cfg(not(feature = "mpi"))]
const START: Option<Start> = None;

const BUILT_WITHOUT_MPI: &str = "this program was started as one of several MPI ranks, but was built \
    without Quadriga's feature `mpi`; build it with `--features mpi`, or set QUADRIGA_MPI=off to let \
    each process work alone";

/// The first difference between two ranks' programs, in words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Divergence(pub String);

impl fmt::Display for Divergence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The ranks that were started together. It lasts until the process exits.
pub struct Job {
    /// This process's number, from 0.
    pub rank: usize,
    /// How many there are: at least two.
    pub size: usize,
    /// This rank's part of its machine.
    pub share: Share,
    /// The bytes that were free for the rank that had the fewest, when the job began.
    pub least_memory: u64,
    pub(crate) ledger: Mutex<Ledger>,
    /// Told when the ledger may have room again, or the programs have diverged.
    pub(crate) room: Condvar,
    pub(crate) divergence: OnceLock<Divergence>,
    pub(crate) has_failed: AtomicBool,
    orders: Mutex<Vec<Order>>,
    bell: Condvar,
    handles: AtomicU32,
}

pub(crate) type Listener = Box<dyn Fn(&[u8]) + Send>;

/// Work for the thread that makes the MPI calls.
pub(crate) enum Order {
    Send(Address, i32, Box<dyn Cargo>),
    Receive(Address, i32, Box<dyn Cargo>),
    Post(usize, Vec<u8>),
    AwaitNote(Address, mpsc::Sender<Vec<u8>>),
    Listen(Digest, PathBuf, Listener),
    /// The ledger is full.
    Review,
    /// The process is exiting. If the other ranks take longer than this, the job is ended by force.
    End(Option<Duration>),
}

impl Job {
    /// The job, if a launcher started this process as one of several ranks. The first call starts
    /// MPI, and waits for the other ranks to do so. A thread that calls `exit` while
    /// `is_inside_task` ends the whole job.
    pub fn join(is_inside_task: fn() -> bool) -> Result<Option<&'static Job>, String> {
        static JOINED: OnceLock<Result<Option<&'static Job>, String>> = OnceLock::new();
        let join = || {
            undo_default_binding();
            Job::join_by(START, is_inside_task)
        };
        JOINED.get_or_init(join).clone()
    }

    fn join_by(
        start: Option<Start>,
        is_inside_task: fn() -> bool,
    ) -> Result<Option<&'static Job>, String> {
        match (is_launched(), start) {
            (false, _) => Ok(None),
            (true, Some(start)) => start(is_inside_task).map(|job| (job.size > 1).then_some(job)),
            (true, None) => Err(BUILT_WITHOUT_MPI.into()),
        }
    }

    pub(crate) fn new(rank: usize, size: usize, share: Share, least_memory: u64) -> Job {
        Job {
            rank,
            size,
            share,
            least_memory,
            ledger: Mutex::new(Ledger::new(rank, size)),
            room: Condvar::new(),
            divergence: OnceLock::new(),
            has_failed: AtomicBool::new(false),
            orders: Mutex::default(),
            bell: Condvar::new(),
            handles: AtomicU32::new(0),
        }
    }

    /// Enters the program's next step. Waits if this rank is far ahead of a neighbour.
    #[inline(always)]
    pub fn enter(&self, step: Step) -> Digest {
        let mut ledger = self.ledger.lock();
        if ledger.is_full() {
            self.wait_for_room(&mut ledger);
        }
        ledger.enter(step)
    }

    #[cold]
    fn wait_for_room(&self, ledger: &mut MutexGuard<'_, Ledger>) {
        self.order(Order::Review);
        self.room.wait_while(ledger, |ledger| ledger.is_full() && self.check().is_ok());
    }

    /// Fails once the programs are known to differ. So does every message from then on.
    #[inline]
    pub fn check(&self) -> Result<(), Divergence> {
        self.divergence.get().map_or(Ok(()), |divergence| Err(divergence.clone()))
    }

    /// The number by which the next distributed handle is known to all ranks.
    pub fn number_handle(&self) -> u32 {
        self.handles.fetch_add(1, Relaxed)
    }

    /// Has the process exit with a failure, whatever the program returns.
    pub fn fail(&self) {
        self.has_failed.store(true, Relaxed);
    }

    /// Starts to send values that are ready. Higher priorities go first.
    pub fn send(&self, to: Address, priority: i32, cargo: Box<dyn Cargo>) {
        self.order(Order::Send(to, priority, cargo));
    }

    /// Starts to receive values into memory that is free for them. Higher priorities come first.
    pub fn receive(&self, from: Address, priority: i32, cargo: Box<dyn Cargo>) {
        self.order(Order::Receive(from, priority, cargo));
    }

    /// Enters `step`, and waits for every rank's bytes to be merged. The order of the merges depends
    /// only on the number of ranks, and all get the same result, which must be under 2 GiB.
    pub fn combine(
        &self,
        step: Step,
        mut bytes: Vec<u8>,
        merge: &dyn Fn(&mut Vec<u8>, Vec<u8>),
    ) -> Result<Vec<u8>, Divergence> {
        let digest = self.enter(step);
        let tell = |peer, bytes: &[u8]| {
            self.order(Order::Post(peer, Letter::Note((digest, 0)).seal(bytes)));
        };
        let hear = |peer| {
            let (sender, note) = mpsc::channel();
            self.order(Order::AwaitNote(Address { peer, digest, index: 0 }, sender));
            note.recv().map_err(|_| self.divergence.wait().clone())
        };
        for child in tree::children(self.rank, self.size) {
            merge(&mut bytes, hear(child)?);
        }
        if let Some(parent) = tree::parent(self.rank) {
            tell(parent, &bytes);
            bytes = hear(parent)?;
        }
        tree::children(self.rank, self.size).for_each(|child| tell(child, &bytes));
        Ok(bytes)
    }

    /// Enters `step`, and waits for every rank's value. They come in the order of the ranks.
    pub fn exchange<T>(&self, step: Step, own: &T) -> Result<Vec<T>, Divergence>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let bytes = postcard::to_stdvec(&(self.rank, own)).expect("a vector accepts every write");
        let all = self.combine(step, bytes, &|all, more| all.extend(more))?;
        let mut rest = &all[..];
        let next = |_| {
            let entry: (usize, T);
            (entry, rest) = postcard::take_from_bytes(rest).expect("the step is the same");
            entry
        };
        let mut entries = Vec::from_iter((0..self.size).map(next));
        entries.sort_by_key(|(rank, _)| *rank);
        Ok(entries.into_iter().map(|(_, value)| value).collect())
    }

    /// On rank 0, has `listener` called with what the ranks [`report`](Self::report) under `digest`,
    /// until the job ends or another listener takes the same file.
    pub fn listen(&self, digest: Digest, file: PathBuf, listener: impl Fn(&[u8]) + Send + 'static) {
        self.order(Order::Listen(digest, file, Box::new(listener)));
    }

    /// Sends bytes to a listener on rank 0, without waiting. They arrive before the job ends.
    pub fn report(&self, digest: Digest, bytes: &[u8]) {
        self.order(Order::Post(0, Letter::Report(digest).seal(bytes)));
    }

    pub(crate) fn order(&self, order: Order) {
        self.orders.lock().push(order);
        self.bell.notify_one();
    }

    /// Waits up to `patience` for the first.
    pub(crate) fn take_orders(&self, patience: Duration) -> Vec<Order> {
        let mut orders = self.orders.lock();
        if orders.is_empty() && !patience.is_zero() {
            self.bell.wait_for(&mut orders, patience);
        }
        mem::take(&mut orders)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{env, thread};

    use super::*;

    #[test]
    fn a_build_without_mpi_says_so_under_a_launcher() {
        let joined = Job::join_by(None, || false).map(|job| job.is_some());
        if env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
            return println!("{joined:?}");
        }
        assert_eq!(joined, Ok(false));
        let mut rank = Command::new(env::current_exe().unwrap());
        rank.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        let output = rank.env("OMPI_COMM_WORLD_SIZE", "2").output().unwrap().stdout;
        assert!(String::from_utf8(output).unwrap().contains("build it with `--features mpi`"));
    }
}

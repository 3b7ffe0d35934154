//! The thread that makes every MPI call.
//!
//! MPI has no way to sleep until either a message or a worker wants attention, so the thread polls.
//! It pauses for a sixteenth of the time since anything last happened, which keeps the delay small
//! beside the wait and leaves the cores to the workers. A worker's order wakes it at once.
//!
//! MPI may only be ended when no message is under way. A rank that exits goes through these stages,
//! and serves the others throughout:
//!
//! | Stage | Lasts until |
//! |---|---|
//! | `Settling` | Its neighbours agree with its whole program, or a difference is known |
//! | `Meeting` | Every rank has come this far |
//! | `Landing` | The values that are moving have arrived. No more are accepted |
//! | `Draining` | It has received as many letters as the others have sent it |

mod life;
mod outbox;
mod parcels;
mod scribe;
mod wire;

use std::cmp::Reverse;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub(crate) use self::life::start;
use self::outbox::Outbox;
use self::parcels::{Notice, Parcels};
use self::scribe::Scribe;
use self::wire::Wire;
use crate::cargo::Failure;
use crate::job::{Divergence, Job, Order};
use crate::letter::{Key, Letter};

const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
/// The longest pauses while values move, while a letter is awaited, and otherwise.
const WHILE_MOVING: Duration = Duration::from_micros(50);
const WHILE_WAITING: Duration = Duration::from_micros(500);
const WHILE_IDLE: Duration = Duration::from_millis(4);
/// How often the ledger is compared, unless something waits for that.
const REVIEW_EVERY: Duration = Duration::from_millis(3);
/// Letters must not keep the orders waiting.
const MOST_LETTERS_AT_ONCE: usize = 64;
/// How long an exiting rank lets the others come to their own errors after a divergence.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Running,
    Settling,
    Meeting,
    Landing,
    Draining,
}

struct Post {
    job: &'static Job,
    outbox: Outbox,
    parcels: Parcels,
    /// Notes that came before a thread asked for them, and the reverse. Each is known by its sender.
    notes: FxHashMap<(usize, Key), Vec<u8>>,
    readers: FxHashMap<(usize, Key), mpsc::Sender<Vec<u8>>>,
    scribe: Scribe,
    stage: Stage,
    /// When the ledger is next compared.
    review_at: Instant,
    /// When to end the job by force.
    deadline: Option<Instant>,
    /// Whether this rank is the one to tell the user of the divergence.
    is_witness: bool,
}

impl Post {
    fn new(job: &'static Job, wire: Wire) -> Post {
        Post {
            job,
            outbox: Outbox::new(wire),
            parcels: Parcels::default(),
            notes: FxHashMap::default(),
            readers: FxHashMap::default(),
            scribe: Scribe::default(),
            stage: Stage::Running,
            review_at: Instant::now(),
            deadline: None,
            is_witness: false,
        }
    }

    /// Returns when MPI has been ended.
    fn serve(mut self) {
        let (mut pause, mut last_event) = (Duration::ZERO, Instant::now());
        while !(self.stage == Stage::Draining && self.outbox.wire.is_drained()) {
            let had_event = self.turn(pause);
            let now = Instant::now();
            if now >= self.review_at || self.stage == Stage::Settling {
                self.review_at = now + REVIEW_EVERY;
                self.review();
            }
            self.wind_down(now);
            last_event = if had_event { now } else { last_event };
            pause = match had_event {
                true => Duration::ZERO,
                false => ((now - last_event) / 16).clamp(SHORTEST_PAUSE, self.longest_pause()),
            };
        }
        self.scribe.finish();
        if self.is_witness {
            life::announce(self.job);
        }
    }

    fn longest_pause(&self) -> Duration {
        let is_waiting = self.parcels.is_waiting()
            || !self.readers.is_empty()
            || !self.outbox.wire.is_quiet()
            || self.stage != Stage::Running;
        match (self.parcels.is_moving(), is_waiting) {
            (true, _) => WHILE_MOVING,
            (false, true) => WHILE_WAITING,
            (false, false) => WHILE_IDLE,
        }
    }

    /// Says whether anything happened that more is likely to follow.
    fn turn(&mut self, pause: Duration) -> bool {
        let mut orders = self.job.take_orders(pause);
        let mut had_event = !orders.is_empty();
        orders.sort_by_key(|order| match order {
            Order::Send(_, priority, _) => Reverse(*priority),
            _ => Reverse(i32::MAX),
        });
        orders.into_iter().for_each(|order| self.obey(order));
        for _ in 0..MOST_LETTERS_AT_ONCE {
            let Some((from, bytes)) = self.outbox.wire.collect() else { break };
            let (letter, tail) = Letter::open(&bytes);
            had_event |= !matches!(letter, Letter::Digests | Letter::Agreed(_));
            self.read(from, letter, tail);
        }
        for arrival in self.outbox.wire.poll() {
            had_event = true;
            self.parcels.arrived(arrival, self.job.divergence.get());
        }
        if self.stage < Stage::Landing {
            self.parcels.accept_offers(&mut self.outbox);
        }
        had_event
    }

    fn obey(&mut self, order: Order) {
        match (order, self.job.check()) {
            (Order::Send(.., cargo) | Order::Receive(.., cargo), Err(divergence)) => {
                cargo.finish(Err(Failure::Diverged(divergence)));
            }
            (Order::AwaitNote(..), Err(_)) => {}
            (Order::Send(to, _, cargo), _) => self.parcels.send(&mut self.outbox, to, cargo),
            (Order::Receive(from, priority, cargo), _) => {
                self.parcels.receive(from, priority, cargo)
            }
            (Order::AwaitNote(from, reader), _) => {
                let name = (from.peer, (from.digest, from.index));
                match self.notes.remove(&name) {
                    Some(note) => _ = reader.send(note),
                    None => _ = self.readers.insert(name, reader),
                }
            }
            (Order::Post(to, bytes), _) => self.outbox.post_sealed(to, bytes),
            (Order::Listen(digest, file, listener), _) => {
                self.scribe.listen(digest, file, listener)
            }
            (Order::Review, _) => self.review(),
            (Order::End(patience), _) => {
                self.stage = Stage::Settling;
                self.deadline = patience.map(|patience| Instant::now() + patience);
            }
        }
    }

    fn read(&mut self, from: usize, letter: Letter, tail: &[u8]) {
        match letter {
            Letter::Accept { key, tag, pieces } => {
                self.parcels.accepted(&mut self.outbox, (from, key), tag, pieces);
            }
            Letter::Report(digest) => self.scribe.report(digest, tail),
            _ if self.job.check().is_err() => {}
            Letter::Values(key) => self.parcels.notice((from, key), Notice::Values(tail.into())),
            Letter::Offer(key, shape) => self.parcels.notice((from, key), Notice::Offer(shape)),
            Letter::Failed(key, failure) => {
                self.parcels.notice((from, key), Notice::Failed(failure))
            }
            Letter::Decline(key) => self.parcels.declined((from, key)),
            Letter::Note(key) => match self.readers.remove(&(from, key)) {
                Some(reader) => _ = reader.send(tail.into()),
                None => _ = self.notes.insert((from, key), tail.into()),
            },
            Letter::Digests => self.job.ledger.lock().hear(from, tail),
            Letter::Agreed(count) => self.job.ledger.lock().confirm(count),
            Letter::Differs { step, parents } => {
                let difference = self.job.ledger.lock().difference(from, step, &parents);
                let letter = Letter::Diverged(difference.clone());
                for other in (0..self.job.size).filter(|&other| other != self.job.rank) {
                    self.outbox.post(other, &letter, &[]);
                }
                self.is_witness = true;
                self.give_up(Divergence(difference));
            }
            Letter::Diverged(difference) => self.give_up(Divergence(difference)),
        }
    }

    fn review(&mut self) {
        if self.job.check().is_ok() {
            let mail = self.job.ledger.lock().review();
            self.job.room.notify_all();
            mail.iter().for_each(|(to, letter, tail)| self.outbox.post(*to, letter, tail));
        }
    }

    fn give_up(&mut self, divergence: Divergence) {
        let divergence = {
            // Under the lock, or a thread that is about to wait for room could miss it.
            let _ledger = self.job.ledger.lock();
            self.job.divergence.get_or_init(|| divergence)
        };
        self.job.room.notify_all();
        self.readers.clear();
        self.parcels.give_up(divergence);
    }

    fn wind_down(&mut self, now: Instant) {
        let has_diverged = self.job.divergence.get().is_some();
        if has_diverged && self.stage != Stage::Running {
            self.deadline.get_or_insert(now + GRACE);
        }
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            life::announce_abort(self.job);
            self.outbox.wire.abort(life::FAILED);
        }
        self.stage = match self.stage {
            Stage::Settling if has_diverged || self.job.ledger.lock().is_settled() => {
                self.outbox.wire.start_barrier();
                Stage::Meeting
            }
            Stage::Meeting if !self.outbox.wire.is_in_collective() => Stage::Landing,
            Stage::Landing if !self.parcels.is_moving() => {
                self.outbox.close();
                Stage::Draining
            }
            stage => stage,
        };
    }
}

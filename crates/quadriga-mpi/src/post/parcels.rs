//! Matches sends with receives, and moves their values.
//!
//! ```text
//!  sender                     receiver
//!  Values or Failed  ───────▶ kept until the receive is ready
//!  Offer             ───────▶ the same; then it waits its turn by priority
//!                    ◀─────── Accept: memory is allocated, and MPI's receives are posted
//!  the pieces        ═══════▶
//! ```
//!
//! So large values never wait in MPI's own buffers, a receive takes no memory until its values exist,
//! and every piece that is posted has its counterpart. A sender that has given up answers `Accept`
//! with empty pieces.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Instant;
use std::{mem, slice};

use rustc_hash::FxHashMap;

use super::outbox::Outbox;
use super::wire::{Arrival, LETTER_TAG};
use crate::cargo::{Address, Cargo, Failure, Region};
use crate::job::Divergence;
use crate::letter::{Key, Letter};

/// Up to this size, values go in the letter itself.
const LARGEST_ENCLOSED: usize = 4000;
/// Enough at once to fill a link, and little for an urgent message to wait behind.
const MOST_INCOMING: i32 = 8;
const MOST_INCOMING_BYTES: usize = 16 << 20;

/// The rank at the other end, and the message.
type Name = (usize, Key);

/// What a sender has said of a message.
pub(super) enum Notice {
    Values(Vec<u8>),
    Offer((usize, usize)),
    Failed(Failure),
}

#[derive(Default)]
pub(super) struct Parcels {
    offered: FxHashMap<Name, (Box<dyn Cargo>, Region)>,
    /// Receives that are ready, with their priorities; and notices that came before theirs.
    expected: FxHashMap<Name, (i32, Box<dyn Cargo>)>,
    early: FxHashMap<Name, Notice>,
    /// Offers to accept, by priority and then by age.
    due: BTreeMap<(Reverse<i32>, u64), Due>,
    flights: FxHashMap<u64, Flight>,
    serial: u64,
}

struct Due {
    name: Name,
    shape: (usize, usize),
    cargo: Box<dyn Cargo>,
}

struct Flight {
    cargo: Box<dyn Cargo>,
    pieces_left: usize,
    outcome: Result<Instant, Failure>,
    /// A receive's tag and size.
    incoming: Option<(i32, usize)>,
}

fn name_of(Address { peer, digest, index }: Address) -> Name {
    (peer, (digest, index))
}

/// For a message that the other rank has not kept to. The ledger says why.
fn broken_off(peer: usize) -> Failure {
    Failure::Diverged(Divergence(format!("rank {peer} has broken off, as the programs differ")))
}

impl Parcels {
    /// Whether a letter is awaited.
    pub fn is_waiting(&self) -> bool {
        !(self.offered.is_empty() && self.expected.is_empty())
    }

    pub fn is_moving(&self) -> bool {
        !self.flights.is_empty()
    }

    pub fn send(&mut self, outbox: &mut Outbox, to: Address, mut cargo: Box<dyn Cargo>) {
        let (peer, key) = name_of(to);
        match cargo.region() {
            Ok(region) if region.bytes() > LARGEST_ENCLOSED => {
                outbox.post(peer, &Letter::Offer(key, region.shape()), &[]);
                self.offered.insert((peer, key), (cargo, region));
            }
            Ok(region) => {
                // SAFETY: the cargo lends them until it is finished.
                let column = |start| unsafe { slice::from_raw_parts(start, region.column_bytes) };
                let values = Vec::from_iter(region.starts().map(|start| column(start))).concat();
                outbox.post(peer, &Letter::Values(key), &values);
                cargo.finish(Ok(Instant::now()));
            }
            Err(failure) => {
                outbox.post(peer, &Letter::Failed(key, failure), &[]);
                cargo.finish(Ok(Instant::now()));
            }
        }
    }

    pub fn receive(&mut self, from: Address, priority: i32, cargo: Box<dyn Cargo>) {
        let name = name_of(from);
        match self.early.remove(&name) {
            Some(notice) => self.meet(name, notice, (priority, cargo)),
            None => _ = self.expected.insert(name, (priority, cargo)),
        }
    }

    pub fn notice(&mut self, name: Name, notice: Notice) {
        match self.expected.remove(&name) {
            Some(receive) => self.meet(name, notice, receive),
            None => _ = self.early.insert(name, notice),
        }
    }

    fn meet(&mut self, name: Name, notice: Notice, (priority, mut cargo): (i32, Box<dyn Cargo>)) {
        match notice {
            Notice::Failed(failure) => cargo.finish(Err(failure)),
            Notice::Offer(shape) => {
                self.serial += 1;
                self.due.insert((Reverse(priority), self.serial), Due { name, shape, cargo });
            }
            Notice::Values(values) => {
                let started = Instant::now();
                let outcome = cargo.region().and_then(|region| {
                    if region.bytes() != values.len() {
                        return Err(broken_off(name.0));
                    }
                    for (to, from) in region.starts().zip(values.chunks(region.column_bytes.max(1)))
                    {
                        // SAFETY: the cargo lends the column, which is this long.
                        unsafe { to.copy_from_nonoverlapping(from.as_ptr(), from.len()) };
                    }
                    Ok(started)
                });
                cargo.finish(outcome);
            }
        }
    }

    /// Accepts as many offers as there is room for.
    pub fn accept_offers(&mut self, outbox: &mut Outbox) {
        while !self.due.is_empty()
            && let Some(tag) = self.free_tag()
            && let Some((_, Due { name: (peer, key), shape, mut cargo })) = self.due.pop_first()
        {
            let fitting = |region: Region| match region.shape() == shape {
                true => Ok(region),
                false => Err(broken_off(peer)),
            };
            match cargo.region().and_then(fitting) {
                Ok(region) => {
                    let pieces = region.pieces().count();
                    let flight = self.launch(cargo, pieces, Some((tag, region.bytes())));
                    for piece in region.pieces() {
                        // SAFETY: the flight keeps the cargo until every piece has come.
                        unsafe { outbox.wire.receive(flight, (peer, tag), piece) };
                    }
                    outbox.post(peer, &Letter::Accept { key, tag, pieces }, &[]);
                }
                Err(failure) => {
                    outbox.post(peer, &Letter::Decline(key), &[]);
                    cargo.finish(Err(failure));
                }
            }
        }
    }

    fn free_tag(&self) -> Option<i32> {
        let incoming = || self.flights.values().filter_map(|flight| flight.incoming);
        let has_room = incoming().map(|(_, bytes)| bytes).sum::<usize>() < MOST_INCOMING_BYTES;
        let mut tags = LETTER_TAG + 1..=LETTER_TAG + MOST_INCOMING;
        tags.find(|&tag| has_room && incoming().all(|(taken, _)| taken != tag))
    }

    /// Messages between two ranks under one tag match in order, so the pieces find their places.
    pub fn accepted(&mut self, outbox: &mut Outbox, name: Name, tag: i32, pieces: usize) {
        let (flight, pieces) = match self.offered.remove(&name) {
            Some((cargo, region)) => (self.launch(cargo, pieces, None), region.pieces().collect()),
            None => (0, vec![Region::EMPTY; pieces]),
        };
        for piece in pieces {
            // SAFETY: the flight keeps the cargo until every piece has gone.
            unsafe { outbox.wire.send(flight, (name.0, tag), piece) };
        }
    }

    pub fn declined(&mut self, name: Name) {
        if let Some((cargo, _)) = self.offered.remove(&name) {
            cargo.finish(Ok(Instant::now()));
        }
    }

    /// Gives a number from 1 up.
    fn launch(
        &mut self,
        cargo: Box<dyn Cargo>,
        pieces: usize,
        incoming: Option<(i32, usize)>,
    ) -> u64 {
        self.serial += 1;
        let flight = Flight { cargo, pieces_left: pieces, outcome: Ok(Instant::now()), incoming };
        self.flights.insert(self.serial, flight);
        self.serial
    }

    /// `divergence` is the reason for a piece that was withheld, if it is known by now.
    pub fn arrived(&mut self, arrival: Arrival, divergence: Option<&Divergence>) {
        let Some(flight) = self.flights.get_mut(&arrival.flight) else { return };
        if arrival.was_withheld {
            let unknown = || Divergence("the ranks' programs differ".into());
            flight.outcome = Err(Failure::Diverged(divergence.map_or_else(unknown, Clone::clone)));
        }
        flight.pieces_left -= 1;
        if flight.pieces_left == 0
            && let Some(Flight { cargo, outcome, .. }) = self.flights.remove(&arrival.flight)
        {
            cargo.finish(outcome);
        }
    }

    /// Fails every message whose memory MPI is not using.
    pub fn give_up(&mut self, divergence: &Divergence) {
        self.early.clear();
        let offered = self.offered.drain().map(|(_, (cargo, _))| cargo);
        let expected = self.expected.drain().map(|(_, (_, cargo))| cargo);
        let due = mem::take(&mut self.due).into_values().map(|due| due.cargo);
        for cargo in offered.chain(expected).chain(due) {
            cargo.finish(Err(Failure::Diverged(divergence.clone())));
        }
    }
}

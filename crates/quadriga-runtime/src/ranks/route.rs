//! The messages and copies of one step.
//!
//! Every rank makes the same calls here. Each call numbers the messages that it implies, whoever they
//! are between, and submits only this rank's ends of them. Data that is passed or returned as an
//! `Option` is there on the ranks that the call names.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::MutexGuard;
use quadriga_mpi::{Address, Digest, Step, tree};
use rustc_hash::FxHashMap;

use super::Ranks;
use super::allowance::Allowance;
use super::directory::{BlockId, CopyId, Directory};
use super::errand::{After, Errand, Origin};
use super::spread::{Spread, stand_in};
use crate::data::Data;
use crate::grid::Rect;
use crate::task::{Dependence, Mode, Operand, TaskRef};

/// What steps keep from one to the next.
pub(super) struct Books {
    directory: Directory,
    /// The handles that it may know of, by number.
    handles: FxHashMap<u32, Weak<Data>>,
    /// This rank's copies.
    held: FxHashMap<CopyId, Held>,
    /// Those that the directory has just given up.
    dropped: Vec<CopyId>,
    for_copies: Allowance,
    /// Apart, or a full cache would let only one operand be assembled at a time.
    for_assemblies: Allowance,
    /// The operands that the step in hand has put together from blocks, each after its handle.
    assemblies: Vec<(Arc<Data>, Arc<Data>)>,
}

struct Held {
    whole: Weak<Data>,
    copy: Weak<Data>,
    bytes: u64,
}

impl Books {
    pub fn new(ranks: usize, budget: u64) -> Books {
        Books {
            directory: Directory::new(ranks, budget),
            handles: FxHashMap::default(),
            held: FxHashMap::default(),
            dropped: Vec::new(),
            for_copies: Allowance::new(budget),
            for_assemblies: Allowance::new(budget),
            assemblies: Vec::new(),
        }
    }
}

/// An operand of a distributed handle.
#[derive(Clone, Copy)]
pub(super) struct Area<'a> {
    pub whole: &'a Arc<Data>,
    pub spread: &'a Spread,
    pub rect: Rect,
    /// The block where it starts, and whether it lies in that and is not empty.
    block: usize,
    fits: bool,
}

impl<'a> Area<'a> {
    #[inline]
    pub fn of(operand: &'a Operand) -> Option<Area<'a>> {
        let blocks = &operand.data.spread.as_ref()?.blocks;
        match blocks.around(operand.rect) {
            Some(block) => Area::in_block(operand, block),
            None => Some(Area { fits: false, ..Area::in_block(operand, blocks.at(operand.rect))? }),
        }
    }

    /// The same, where the block that holds it is known.
    #[inline(always)]
    pub fn in_block(operand: &'a Operand, block: usize) -> Option<Area<'a>> {
        let spread = operand.data.spread.as_deref()?;
        Some(Area { whole: &operand.data, spread, rect: operand.rect, block, fits: true })
    }

    /// Its part in each block, after the block's number and owner.
    pub fn parts(self) -> impl Iterator<Item = (usize, usize, Area<'a>)> {
        let parts = self.spread.blocks.parts(self.rect);
        parts.map(move |(block, rect)| {
            (block, self.spread.owner(block), Area { rect, block, fits: true, ..self })
        })
    }

    /// The block, if it lies in one and is not empty.
    #[inline]
    pub fn only_block(self) -> Option<usize> {
        self.fits.then_some(self.block)
    }

    /// That of the block where it starts.
    #[inline]
    pub fn owner(self) -> usize {
        self.spread.owner(self.block)
    }

    pub fn own(self, block: usize) -> Arc<Data> {
        self.spread.block(self.whole, block)
    }

    /// Its name in the directory, if it lies in one block.
    #[inline]
    fn piece(self) -> (BlockId, Rect) {
        ((self.spread.number, self.block), self.rect)
    }

    /// One that this rank holds.
    fn copy(self, id: CopyId) -> Arc<Data> {
        self.spread.copies.lock()[&id].clone()
    }
}

pub(super) struct Route<'a> {
    pub origin: Origin<'a>,
    ranks: &'a Ranks,
    books: MutexGuard<'a, Books>,
    /// This rank.
    pub here: usize,
    digest: Digest,
    messages: u32,
}

impl<'a> Route<'a> {
    /// Adds `operands` to `step`, and enters it.
    #[inline(always)]
    pub fn begin(
        origin: Origin<'a>,
        ranks: &'a Ranks,
        mut step: Step,
        operands: &[Operand],
    ) -> Self {
        for operand in operands {
            let (Rect { top, bottom, left, right }, writes) = (operand.rect, operand.mode.writes());
            match &operand.data.spread {
                Some(spread) => step.operand(spread.number, writes, top..bottom, left..right),
                // One that is only read is each rank's own affair.
                None if writes && operand.mode != Mode::Scratch => {
                    step.detail((bottom - top, right - left, operand.data.layout.element_bytes));
                }
                None => continue,
            }
            step.detail(operand.mode.reads());
        }
        let mut books = ranks.books.lock();
        books.directory.begin_step();
        ranks.has_stepped.store(true, Relaxed);
        let digest = ranks.job.enter(step);
        Route { origin, ranks, books, here: ranks.job.rank, digest, messages: 0 }
    }

    /// The address of each end of the step's next message, given the other end.
    fn next_message(&mut self) -> impl Fn(usize) -> Address + use<> {
        self.messages += 1;
        let (digest, index) = (self.digest, self.messages);
        move |peer| Address { peer, digest, index }
    }

    /// A message between two ranks, with `rect` of `data` on each, or else a signal. Gives this
    /// rank's end, which follows `after`.
    pub fn message(
        &mut self,
        (from, to): (usize, usize),
        data: Option<(Arc<Data>, Rect)>,
        after: After,
    ) -> Option<TaskRef> {
        let address = self.next_message();
        let (errand, mode) = match self.here {
            here if here == from => (Errand::Send(address(to)), Mode::Read),
            here if here == to => (Errand::Receive(address(from)), Mode::Write),
            _ => return None,
        };
        Some(self.origin.run(errand, data.map(|(data, rect)| Operand { data, rect, mode }), after))
    }

    /// Like [`message`](Self::message), from `root` to every other rank. Gives this rank's receive.
    pub fn broadcast(
        &mut self,
        root: usize,
        data: Option<(&Arc<Data>, Rect)>,
        mut after: After,
    ) -> Option<TaskRef> {
        let (address, size) = (self.next_message(), self.ranks.job.size);
        let (place, peer) =
            ((self.here + size - root) % size, |place| address((place + root) % size));
        let operand = |mode| data.map(|(data, rect)| Operand { data: data.clone(), rect, mode });
        let receive = tree::parent(place).map(|parent| {
            let task =
                self.origin.run(Errand::Receive(peer(parent)), operand(Mode::Write), after.clone());
            after = vec![(task.clone(), Dependence::Explicit)];
            task
        });
        for child in tree::children(place, size) {
            self.origin.run(Errand::Send(peer(child)), operand(Mode::Read), after.clone());
        }
        receive
    }

    /// Takes `rect` from `source` on one rank to `target` on another, or on the same.
    pub fn carry(
        &mut self,
        (from, to): (usize, usize),
        rect: Rect,
        source: impl FnOnce() -> Arc<Data>,
        target: impl FnOnce() -> Arc<Data>,
    ) {
        let data = match (self.here == from, self.here == to) {
            (true, true) => return self.origin.copy(source(), target(), rect),
            (false, false) if from == to => return,
            (false, false) => None,
            (true, false) => Some((source(), rect)),
            (false, true) => Some((target(), rect)),
        };
        self.message((from, to), data, vec![]);
    }

    /// Data on `reader` that holds `area`, which lies in one block: that, or a copy that is kept.
    #[inline]
    pub fn fetch(&mut self, area: Area, reader: usize) -> Option<Arc<Data>> {
        let copy = self.supply(area, reader);
        (self.here == reader).then(|| copy.map_or_else(|| area.own(area.block), |id| area.copy(id)))
    }

    /// Sees to it that `reader` has `area`, which lies in one block. Gives its copy, unless it owns that.
    #[inline(always)]
    pub fn supply(&mut self, area: Area, reader: usize) -> Option<CopyId> {
        if area.owner() == reader {
            return None;
        }
        match self.books.directory.find(reader, area.piece()) {
            None => Some(self.deliver(area, reader)),
            held => held,
        }
    }

    /// Sends a new copy to its reader, from another's copy or else from the owner.
    #[inline(never)]
    fn deliver(&mut self, area: Area, reader: usize) -> CopyId {
        let (here, Books { directory, handles, dropped, .. }) = (self.here, &mut *self.books);
        let bytes =
            (area.rect.area() as u64).saturating_mul(area.whole.layout.element_bytes as u64);
        let mut note = |rank, id| dropped.extend((rank == here).then_some(id));
        let (id, relay) = directory.add(reader, area.piece(), bytes, &mut note);
        handles.entry(area.spread.number).or_insert_with(|| Arc::downgrade(area.whole));
        if directory.should_forget() {
            handles.retain(|_, whole| whole.strong_count() > 0);
            directory.forget(&|number| handles.contains_key(&number), &mut note);
        }
        self.release_dropped();
        let copy = (here == reader).then(|| self.new_copy(area, id));
        let source = || relay.map_or_else(|| area.own(area.block), |(_, id)| area.copy(id));
        let from = relay.map_or(area.owner(), |(rank, _)| rank);
        self.carry((from, reader), area.rect, source, || given(&copy));
        id
    }

    fn new_copy(&mut self, area: Area, id: CopyId) -> Arc<Data> {
        let copy = stand_in(area.whole, area.rect, Some(&self.ranks.spares));
        self.books.for_copies.admit(self.origin.engine, &copy);
        let (whole, bytes) = (Arc::downgrade(area.whole), copy.layout.bytes() as u64);
        self.books.held.insert(id, Held { whole, copy: Arc::downgrade(&copy), bytes });
        area.spread.copies.lock().insert(id, copy.clone());
        copy
    }

    /// Gives up every rank's copies that overlap `area`.
    #[inline(always)]
    pub fn drop_copies(&mut self, area: Area) {
        if !area.fits || self.books.directory.has_copies(area.piece().0) {
            self.drop_any_copies(area);
        }
    }

    #[inline(never)]
    fn drop_any_copies(&mut self, area: Area) {
        let (here, Books { directory, dropped, .. }) = (self.here, &mut *self.books);
        let mut note = |rank, id| dropped.extend((rank == here).then_some(id));
        area.parts().for_each(|(.., part)| directory.drop_copies(part.piece(), &mut note));
        self.release_dropped();
    }

    fn release_dropped(&mut self) {
        let Books { held, dropped, for_copies, .. } = &mut *self.books;
        for id in dropped.drain(..) {
            let Held { whole, copy, bytes } = held.remove(&id).expect("this rank held it");
            let last = for_copies.release(self.origin.engine, copy.upgrade(), bytes);
            if let Some(spread) = whole.upgrade().as_ref().and_then(|whole| whole.spread.as_ref()) {
                let copy = spread.copies.lock().remove(&id).expect("it is kept with its handle");
                spread.note_departure(copy.layout.whole, last);
            }
        }
    }

    /// Room for all of `area` in one piece, until [`release_assemblies`](Self::release_assemblies).
    pub fn assembly(&mut self, area: Area) -> Arc<Data> {
        let data = stand_in(area.whole, area.rect, Some(&self.ranks.spares));
        self.books.for_assemblies.admit(self.origin.engine, &data);
        self.books.assemblies.push((area.whole.clone(), data.clone()));
        data
    }

    #[inline]
    pub fn release_assemblies(&mut self) {
        let Books { assemblies, for_assemblies, .. } = &mut *self.books;
        for (whole, data) in assemblies.drain(..) {
            let (rect, bytes) = (data.layout.whole, data.layout.bytes() as u64);
            let last = for_assemblies.release(self.origin.engine, Some(data), bytes);
            whole.spread.as_ref().expect("it has blocks").note_departure(rect, last);
        }
    }

    /// Brings `area` from its owners into `target` on rank `to`, and leaves no copy.
    pub fn gather(&mut self, area: Area, to: usize, target: &Option<Arc<Data>>) {
        for (block, owner, part) in area.parts() {
            self.carry((owner, to), part.rect, || part.own(block), || given(target));
        }
    }

    /// Brings `area` into `target` on every rank.
    pub fn gather_everywhere(&mut self, area: Area, target: &Arc<Data>) {
        for (block, owner, part) in area.parts() {
            if owner == self.here {
                self.origin.copy(part.own(block), target.clone(), part.rect);
            }
            self.broadcast(owner, Some((target, part.rect)), vec![]);
        }
    }

    /// Overwrites `area` with `source` on rank `from`, or without one on each owner.
    pub fn scatter(&mut self, area: Area, from: Option<usize>, source: &Option<Arc<Data>>) {
        for (block, owner, part) in area.parts() {
            let ends = (from.unwrap_or(owner), owner);
            self.carry(ends, part.rect, || given(source), || part.own(block));
        }
        self.drop_copies(area);
    }
}

pub(super) fn given(data: &Option<Arc<Data>>) -> Arc<Data> {
    data.clone().expect("this rank was given the data")
}

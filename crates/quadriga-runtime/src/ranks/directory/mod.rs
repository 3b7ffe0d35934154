//! Which ranks hold copies of which rectangles: a state machine that moves no data itself.
//!
//! Every rank puts the same requests to it in the same order, so all know what each holds without a
//! message. That is also what makes a tree possible. The readers of a rectangle turn up one by one,
//! and each is served by the earlier holder that is its parent in the binomial tree.
//!
//! A copy lasts until a part of it is written, the program drops it, or it is the least recently used
//! of a rank that is over its budget.
//!
//! Ranks drop a handle at different times, so that must change no answer. But whether a copy is evicted
//! depends only on the charges of those used since. So the copies of dropped handles are *forgotten*:
//! each run of them in the order of use leaves just the sum of its charges.

use std::collections::BTreeMap;
use std::mem;

use quadriga_mpi::tree;
use rustc_hash::FxHashMap;

use crate::grid::Rect;

/// A copy counts as at least this much, which bounds how many there are.
const SMALLEST_CHARGE: u64 = 64 << 10;
/// Up to so many holders, a search is quicker than an index.
const FEW_HOLDERS: usize = 8;
/// Forgetting visits every copy, so it waits until they have doubled, and for at least so many.
const FEWEST_TO_FORGET: usize = 1024;

/// The numbers of a handle and of one of its blocks.
pub(super) type BlockId = (u32, usize);
pub(super) type CopyId = u64;

pub(super) struct Directory {
    budget: u64,
    pieces: FxHashMap<BlockId, Vec<Piece>>,
    ranks: Vec<Holdings>,
    /// Counts uses, and names copies.
    ticks: u64,
    /// Copies used after this tick are operands of the step in hand.
    step_start: u64,
    /// How many more copies make it worth forgetting again.
    until_forgetting: usize,
}

struct Piece {
    rect: Rect,
    charge: u64,
    /// In the order in which they got it, after the owner.
    holders: Vec<Holder>,
    /// Each rank's place among them, unless they are few.
    places: FxHashMap<usize, usize>,
}

impl Piece {
    #[inline(always)]
    fn holder(&mut self, rank: usize) -> Option<&mut Holder> {
        match self.holders.len() <= FEW_HOLDERS {
            true => self.holders.iter_mut().find(|holder| holder.rank == rank),
            false => Some(&mut self.holders[*self.places.get(&rank)?]),
        }
    }

    fn push(&mut self, holder: Holder) {
        self.holders.push(holder);
        self.complete_index();
    }

    fn remove(&mut self, place: usize) -> Holder {
        let holder = self.holders.remove(place);
        self.places.clear();
        self.complete_index();
        holder
    }

    fn complete_index(&mut self) {
        if self.holders.len() > FEW_HOLDERS {
            let unlisted = self.holders.iter().enumerate().skip(self.places.len());
            self.places.extend(unlisted.map(|(place, holder)| (holder.rank, place)));
        }
    }
}

struct Holder {
    rank: usize,
    id: CopyId,
    last_use: u64,
    /// Its key in `by_last_use`.
    listed_at: u64,
}

#[derive(Clone, Default)]
struct Holdings {
    bytes: u64,
    /// Only brought up to date by a search for the oldest, so that a use costs no reordering.
    by_last_use: BTreeMap<u64, Listing>,
}

#[derive(Clone, Copy)]
enum Listing {
    Copy(BlockId),
    /// With their charges.
    Forgotten(u64),
}

/// A rank that passes a rectangle on, and its own copy of that.
pub(super) type Relay = (usize, CopyId);

/// Is told of each copy that is given up, and of its rank.
pub(super) type Dropped<'a> = &'a mut dyn FnMut(usize, CopyId);

impl Directory {
    pub fn new(ranks: usize, budget: u64) -> Directory {
        let ranks = vec![Holdings::default(); ranks];
        let (pieces, until_forgetting) = (FxHashMap::default(), FEWEST_TO_FORGET);
        Directory { budget, pieces, ranks, ticks: 0, step_start: 0, until_forgetting }
    }

    /// One step's operands stay together, even if they exceed the budget.
    #[inline]
    pub fn begin_step(&mut self) {
        self.step_start = self.ticks;
    }

    /// Uses a copy of `rank`'s that contains `rect`, if there is one.
    #[inline(always)]
    pub fn find(&mut self, rank: usize, (block, rect): (BlockId, Rect)) -> Option<CopyId> {
        for piece in self.pieces.get_mut(&block)? {
            if piece.rect.contains(&rect)
                && let Some(held) = piece.holder(rank)
            {
                self.ticks += 1;
                held.last_use = self.ticks;
                return Some(held.id);
            }
        }
        None
    }

    /// Gives `rank`, which is not the owner, a new copy. Without a relay it comes from the owner.
    pub fn add(
        &mut self,
        rank: usize,
        (block, rect): (BlockId, Rect),
        bytes: u64,
        dropped: Dropped<'_>,
    ) -> (CopyId, Option<Relay>) {
        let charge = bytes.max(SMALLEST_CHARGE);
        self.ticks += 1;
        while self.ranks[rank].bytes.saturating_add(charge) > self.budget
            && self.evict_oldest(rank, dropped).is_some()
        {}
        self.until_forgetting = self.until_forgetting.saturating_sub(1);
        let (id, holdings) = (self.ticks, &mut self.ranks[rank]);
        holdings.bytes = holdings.bytes.saturating_add(charge);
        holdings.by_last_use.insert(id, Listing::Copy(block));
        let pieces = self.pieces.entry(block).or_insert_with(|| Vec::with_capacity(1));
        let known = pieces.iter().position(|piece| piece.rect == rect).unwrap_or_else(|| {
            pieces.push(Piece { rect, charge, holders: Vec::new(), places: FxHashMap::default() });
            pieces.len() - 1
        });
        pieces[known].push(Holder { rank, id, last_use: id, listed_at: id });
        let holders = &pieces[known].holders;
        let parent = tree::parent(holders.len()).and_then(|place| place.checked_sub(1));
        (id, parent.map(|index| (holders[index].rank, holders[index].id)))
    }

    fn evict_oldest(&mut self, rank: usize, dropped: Dropped<'_>) -> Option<()> {
        const LISTED: &str = "a listed copy is held";
        let holdings = &mut self.ranks[rank];
        loop {
            let first =
                holdings.by_last_use.first_entry().filter(|at| *at.key() <= self.step_start)?;
            let (listed_at, block) = match first.remove_entry() {
                (listed_at, Listing::Copy(block)) => (listed_at, block),
                (_, Listing::Forgotten(charges)) => {
                    holdings.bytes = holdings.bytes.saturating_sub(charges);
                    return Some(());
                }
            };
            let pieces = self.pieces.get_mut(&block).expect(LISTED);
            let place = |(index, piece): (usize, &Piece)| {
                Some((
                    index,
                    piece.holders.iter().position(|holder| holder.listed_at == listed_at)?,
                ))
            };
            let (index, at) = pieces.iter().enumerate().find_map(place).expect(LISTED);
            let Piece { charge, holders, .. } = &mut pieces[index];
            if holders[at].last_use != listed_at {
                holders[at].listed_at = holders[at].last_use;
                holdings.by_last_use.insert(holders[at].last_use, Listing::Copy(block));
                continue;
            }
            holdings.bytes = holdings.bytes.saturating_sub(*charge);
            dropped(rank, pieces[index].remove(at).id);
            pieces.retain(|piece| !piece.holders.is_empty());
            if pieces.is_empty() {
                self.pieces.remove(&block);
            }
            return Some(());
        }
    }

    pub fn should_forget(&self) -> bool {
        self.until_forgetting == 0
    }

    /// Gives up the copies of every handle that is not `in_use`.
    pub fn forget(&mut self, in_use: &dyn Fn(u32) -> bool, dropped: Dropped<'_>) {
        let ranks = &mut self.ranks;
        self.pieces.retain(|&block, pieces| {
            let is_kept = in_use(block.0);
            for Piece { charge, holders, .. } in pieces {
                let listing =
                    if is_kept { Listing::Copy(block) } else { Listing::Forgotten(*charge) };
                for Holder { rank, id, last_use, listed_at } in holders {
                    ranks[*rank].by_last_use.remove(&mem::replace(listed_at, *last_use));
                    ranks[*rank].by_last_use.insert(*last_use, listing);
                    if !is_kept {
                        dropped(*rank, *id);
                    }
                }
            }
            is_kept
        });
        for Holdings { by_last_use, .. } in &mut self.ranks {
            let mut listings = Vec::from_iter(mem::take(by_last_use));
            listings.dedup_by(|later, earlier| match (later.1, &mut earlier.1) {
                (Listing::Forgotten(more), Listing::Forgotten(charges)) => {
                    *charges = charges.saturating_add(more);
                    true
                }
                _ => false,
            });
            *by_last_use = BTreeMap::from_iter(listings);
        }
        self.until_forgetting = self.listings().max(FEWEST_TO_FORGET);
    }

    fn listings(&self) -> usize {
        self.ranks.iter().map(|holdings| holdings.by_last_use.len()).sum()
    }

    #[inline(always)]
    pub fn has_copies(&self, block: BlockId) -> bool {
        self.pieces.contains_key(&block)
    }

    /// Gives up every copy that overlaps `rect`.
    pub fn drop_copies(&mut self, (block, rect): (BlockId, Rect), dropped: Dropped<'_>) {
        let Some(pieces) = self.pieces.get_mut(&block) else { return };
        for piece in pieces.extract_if(.., |piece| piece.rect.overlaps(&rect)) {
            for Holder { rank, id, listed_at, .. } in piece.holders {
                let holdings = &mut self.ranks[rank];
                holdings.bytes = holdings.bytes.saturating_sub(piece.charge);
                holdings.by_last_use.remove(&listed_at);
                dropped(rank, id);
            }
        }
        if pieces.is_empty() {
            self.pieces.remove(&block);
        }
    }
}

#[cfg(test)]
mod tests;

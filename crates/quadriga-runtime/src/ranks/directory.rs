//! Which ranks hold copies of which rectangles: a state machine that moves no data itself.
//!
//! Every rank puts the same requests to it in the same order, so all know what each holds without a
//! message. That is also what makes a tree possible. The readers of a rectangle turn up one by one,
//! and each is served by the earlier holder that is its parent in the binomial tree.
//!
//! A copy lasts until a part of it is written, the program drops it, or it is the least recently used
//! of a rank that is over its budget.

use std::collections::BTreeMap;

use quadriga_mpi::tree;
use rustc_hash::FxHashMap;

use crate::grid::Rect;

/// A copy counts as at least this much, which bounds how many there are.
const SMALLEST_CHARGE: u64 = 64 << 10;
/// Up to so many holders, a search is quicker than an index.
const FEW_HOLDERS: usize = 8;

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
    #[inline]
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
    by_last_use: BTreeMap<u64, BlockId>,
}

/// Where a rank reads a rectangle of another's block.
#[derive(Debug, PartialEq)]
pub(super) enum Found {
    Held(CopyId),
    /// In a new copy, from this rank's copy or else from the owner.
    New(CopyId, Option<(usize, CopyId)>),
}

/// Is told of each copy that is given up, and of its rank.
pub(super) type Dropped<'a> = &'a mut dyn FnMut(usize, CopyId);

impl Directory {
    pub fn new(ranks: usize, budget: u64) -> Directory {
        let ranks = vec![Holdings::default(); ranks];
        Directory { budget, pieces: FxHashMap::default(), ranks, ticks: 0, step_start: 0 }
    }

    /// One step's operands stay together, even if they exceed the budget.
    #[inline]
    pub fn begin_step(&mut self) {
        self.step_start = self.ticks;
    }

    /// Gives `rank`, which is not the owner, a copy that contains `rect`.
    #[inline]
    pub fn want(
        &mut self,
        rank: usize,
        (block, rect): (BlockId, Rect),
        bytes: u64,
        dropped: Dropped<'_>,
    ) -> Found {
        self.ticks += 1;
        let pieces = self.pieces.get_mut(&block).into_iter().flatten();
        let mut pieces = pieces.filter(|piece| piece.rect.contains(&rect));
        if let Some(held) = pieces.find_map(|piece| piece.holder(rank)) {
            held.last_use = self.ticks;
            return Found::Held(held.id);
        }
        self.add(rank, block, rect, bytes.max(SMALLEST_CHARGE), dropped)
    }

    fn add(
        &mut self,
        rank: usize,
        block: BlockId,
        rect: Rect,
        charge: u64,
        dropped: Dropped<'_>,
    ) -> Found {
        while self.ranks[rank].bytes.saturating_add(charge) > self.budget
            && let Some(evicted) = self.evict_oldest(rank)
        {
            dropped(rank, evicted);
        }
        let (id, holdings) = (self.ticks, &mut self.ranks[rank]);
        holdings.bytes = holdings.bytes.saturating_add(charge);
        holdings.by_last_use.insert(id, block);
        let pieces = self.pieces.entry(block).or_default();
        let known = pieces.iter().position(|piece| piece.rect == rect).unwrap_or_else(|| {
            pieces.push(Piece { rect, charge, holders: Vec::new(), places: FxHashMap::default() });
            pieces.len() - 1
        });
        pieces[known].push(Holder { rank, id, last_use: id, listed_at: id });
        let holders = &pieces[known].holders;
        let parent = tree::parent(holders.len()).and_then(|place| place.checked_sub(1));
        Found::New(id, parent.map(|index| (holders[index].rank, holders[index].id)))
    }

    fn evict_oldest(&mut self, rank: usize) -> Option<CopyId> {
        const LISTED: &str = "a listed copy is held";
        let holdings = &mut self.ranks[rank];
        loop {
            let first =
                holdings.by_last_use.first_entry().filter(|at| *at.key() <= self.step_start)?;
            let (listed_at, block) = first.remove_entry();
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
                holdings.by_last_use.insert(holders[at].last_use, block);
                continue;
            }
            holdings.bytes = holdings.bytes.saturating_sub(*charge);
            let evicted = pieces[index].remove(at).id;
            pieces.retain(|piece| !piece.holders.is_empty());
            if pieces.is_empty() {
                self.pieces.remove(&block);
            }
            return Some(evicted);
        }
    }

    /// Gives up every copy that overlaps `rect`.
    #[inline]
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
mod tests {
    use super::*;

    const TILE: u64 = 1 << 20;

    fn tile(block: usize) -> (BlockId, Rect) {
        ((0, block), Rect::new(0..8, 0..8))
    }

    #[test]
    fn a_thousand_readers_are_served_by_a_tree() {
        let mut directory = Directory::new(1024, TILE);
        let (mut depths, mut sends) = ([0; 1024], [0; 1024]);
        for rank in (1..1024).rev() {
            let Found::New(_, from) = directory.want(rank, tile(0), TILE, &mut |_, _| ()) else {
                panic!("rank {rank} had no copy");
            };
            let from = from.map_or(0, |(holder, _)| holder);
            depths[rank] = depths[from] + 1;
            sends[from] += 1;
        }
        assert_eq!((depths.iter().max(), sends.iter().max()), (Some(&10), Some(&10)));
    }

    #[test]
    fn the_least_recently_used_copy_goes_but_never_one_of_the_same_step() {
        let (mut directory, mut gone) = (Directory::new(2, 2 * TILE), Vec::new());
        let mut step = |blocks: &[usize]| {
            directory.begin_step();
            let want = |&block| directory.want(1, tile(block), TILE, &mut |_, id| gone.push(id));
            Vec::from_iter(blocks.iter().map(want))
        };
        assert_eq!(step(&[0, 1]), [Found::New(1, None), Found::New(2, None)]);
        assert_eq!(step(&[0]), [Found::Held(1)]);
        assert_eq!(step(&[2]), [Found::New(4, None)]);
        assert_eq!(step(&[0, 3, 4])[0], Found::Held(1));
        assert_eq!(gone, [2, 4]);
    }

    #[test]
    fn each_of_many_holders_is_found_after_others_have_left() {
        let mut directory = Directory::new(21, TILE);
        let mut want = |rank, block| {
            directory.begin_step();
            directory.want(rank, tile(block), TILE, &mut |_, _| ())
        };
        (1..=20).for_each(|rank| _ = want(rank, 0));
        for leaver in 1..20 {
            want(leaver, 1);
            assert!((leaver + 1..=20).all(|rank| want(rank, 0) == Found::Held(rank as u64)));
        }
        assert!(matches!(want(1, 0), Found::New(..)));
    }

    #[test]
    fn a_write_ends_only_the_copies_that_it_overlaps() {
        let (mut directory, mut gone) = (Directory::new(2, 2 * TILE), Vec::new());
        let rows = |rows| ((0, 0), Rect::new(rows, 0..1));
        directory.want(1, rows(0..4), TILE, &mut |_, _| ());
        directory.want(1, rows(4..8), TILE, &mut |_, _| ());
        directory.drop_copies(rows(3..4), &mut |rank, id| gone.push((rank, id)));
        assert_eq!(gone, [(1, 1)]);
        assert_eq!(directory.want(1, rows(5..7), TILE, &mut |_, _| ()), Found::Held(2));
    }
}

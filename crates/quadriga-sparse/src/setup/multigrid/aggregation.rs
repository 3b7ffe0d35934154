//! Joins nodes into aggregates on all threads, after Kelley and Rajamanickam.
//!
//! First, nodes whose neighbours are all free become roots and take them. Then so do nodes with
//! 70% of them free; fewer would make the coarse matrices dense for little gain. The rest join the
//! aggregate that they are coupled to most.
//!
//! Roots are chosen in rounds. Each candidate bids for itself and its free neighbours with a hash
//! of its index, and wins if it is the highest bidder for all. Timing has no say in that.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::host::{NONE, Pattern};
use crate::threads::PIECE;
use crate::{HostCsr, Result, Threads, memory};

pub(super) struct Aggregates {
    pub count: usize,
    /// Each node's aggregate, or [`NONE`]. Aggregates are in the order of their roots.
    pub of_nodes: Vec<u32>,
}

pub(super) fn aggregate(graph: &HostCsr<f32>, threads: &Threads) -> Result<Aggregates> {
    let nodes = graph.rows();
    let (mut roots, mut bids) = (memory::zeros::<u32>(nodes)?, memory::zeros::<u64>(nodes)?);
    threads.update(&mut roots, |_, root| *root = NONE);
    // SAFETY: each atomic has the size of its integer, and the borrows are exclusive.
    let (shared_roots, bids) = unsafe { (as_atomics(&mut roots), as_atomics(&mut bids)) };
    let mut auction = Auction { graph: graph.pattern(), roots: shared_roots, bids, round: 0 };
    auction.run(&|free, all| free == all && all > 0, threads);
    auction.run(&|free, all| free >= 2 && 10 * free >= 7 * all, threads);

    let (mut numbers, mut count) = (memory::zeros::<u32>(nodes)?, 0);
    for (node, number) in numbers.iter_mut().enumerate() {
        *number = count;
        count += u32::from(roots[node] as usize == node);
    }
    let of_nodes = memory::tabulate(nodes, threads, |node| {
        let root =
            if roots[node] == NONE { nearest_root(graph, &roots, node) } else { roots[node] };
        numbers.get(root as usize).copied().unwrap_or(NONE)
    })?;
    Ok(Aggregates { count: count as usize, of_nodes })
}

/// The root whose aggregate has the most of a node's couplings, among its first few.
fn nearest_root(graph: &HostCsr<f32>, roots: &[u32], node: usize) -> u32 {
    const CONSIDERED: usize = 64;
    let links = graph.entries_of(node).map(|(other, size)| (roots[other], size));
    let links = links.filter(|link| link.0 != NONE).take(CONSIDERED);
    let pull = |root| links.clone().filter(|link| link.0 == root).map(|link| link.1).sum::<f32>();
    links.clone().max_by_key(|link| pull(link.0).to_bits()).map_or(NONE, |link| link.0)
}

struct Auction<'a> {
    graph: Pattern<'a>,
    /// The root of each node's aggregate.
    roots: &'a [AtomicU32],
    /// The highest bid for each node. Its upper half is the round, so old ones need no clearing.
    bids: &'a [AtomicU64],
    round: u64,
}

impl Auction<'_> {
    /// Goes on until no free node is eligible, given how many of its neighbours are free, of all.
    fn run(&mut self, is_eligible: &(dyn Fn(usize, usize) -> bool + Sync), threads: &Threads) {
        let mut candidates = threads.map_pieces(self.graph.rows(), &|nodes| {
            nodes.map(|node| node as u32).filter(|&node| self.is_free(node)).collect::<Vec<_>>()
        });
        while !candidates.is_empty() {
            self.round += 1;
            // Late rounds have few candidates in each piece.
            let total: usize = candidates.iter().map(Vec::len).sum();
            let together = (PIECE * candidates.len() / (4 * total).max(1)).max(1);
            threads.for_each_chunk(&mut candidates, together, &|_, pieces| {
                pieces
                    .iter_mut()
                    .for_each(|piece| piece.retain(|&node| self.bid(node, is_eligible)));
            });
            threads.for_each_chunk(&mut candidates, together, &|_, pieces| {
                pieces.iter().flatten().for_each(|&node| self.settle(node));
            });
            candidates.retain(|piece| !piece.is_empty());
        }
    }

    fn is_free(&self, node: u32) -> bool {
        self.roots[node as usize].load(Relaxed) == NONE
    }

    /// No two nodes have the same.
    fn offer(&self, node: u32) -> u64 {
        let mix = |bits: u32| (bits ^ (bits >> 16)).wrapping_mul(0x9e37_79b1);
        self.round << 32 | u64::from(mix(mix(mix(node))))
    }

    fn neighbourhood(&self, node: u32) -> impl Iterator<Item = u32> {
        [node].into_iter().chain(self.graph.row(node as usize).iter().copied())
    }

    /// Gives whether the node is still a candidate.
    fn bid(&self, node: u32, is_eligible: &dyn Fn(usize, usize) -> bool) -> bool {
        let neighbours = self.graph.row(node as usize);
        let free = || neighbours.iter().filter(|&&other| self.is_free(other)).count();
        if !self.is_free(node) || !is_eligible(free(), neighbours.len()) {
            return false;
        }
        let offer = self.offer(node);
        self.neighbourhood(node).for_each(|lot| {
            let bid = &self.bids[lot as usize];
            if self.is_free(lot) && bid.load(Relaxed) < offer {
                bid.fetch_max(offer, Relaxed);
            }
        });
        true
    }

    fn settle(&self, node: u32) {
        let (offer, bid) = (self.offer(node), |lot: u32| self.bids[lot as usize].load(Relaxed));
        if self.neighbourhood(node).all(|lot| bid(lot) <= offer) {
            let won = self.neighbourhood(node).filter(|&lot| bid(lot) == offer);
            won.for_each(|lot| self.roots[lot as usize].store(node, Relaxed));
        }
    }
}

/// # Safety
/// `A` is the atomic form of the integer `I`.
unsafe fn as_atomics<I, A>(integers: &mut [I]) -> &[A] {
    const { assert!(size_of::<I>() == size_of::<A>() && align_of::<I>() == align_of::<A>()) };
    // SAFETY: the layouts are the same, and nothing else can reach the integers meanwhile.
    unsafe { std::slice::from_raw_parts(integers.as_mut_ptr().cast(), integers.len()) }
}

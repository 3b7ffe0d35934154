//! Which copies of each tile are current: a state machine that moves no data itself.
//!
//! A tile has a copy on the host and any number of replicas in devices' slabs. A write leaves one
//! copy current, the owner; reads add sharers. Devices exchange values through the host, so while
//! the host's copy is stale, every current replica is on one device.
//!
//! ```text
//!  Zero ─┐ device writes          write-back starts            it lands
//!  Valid ┴───────────────▶ Stale ───────────────────▶ Arriving ─────────▶ Valid
//!                            └────── device fails ───────┴──▶ Lost ── overwritten ──▶ Valid
//! ```
//!
//! A replica counts as current from the moment the command that fills it is issued; the device's
//! own books order the commands that use it. The task graph keeps writers apart from other users,
//! so only write-backs, which no task asks for when they come from eviction, can meet a writer.
//! Writers wait for them.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Poison;
use crate::grid::{Grid, Rect, coalesce};
use crate::task::Mode;

pub(crate) type SlabId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Replica {
    pub device: usize,
    pub slab: SlabId,
}

/// The state of the host's copy.
#[derive(Clone, Debug, PartialEq)]
enum Home {
    /// Current, and known to be zeros, which a device can make for itself.
    Zero,
    Valid,
    Stale,
    Arriving {
        from: usize,
    },
    Lost(Arc<Poison>),
}

#[derive(Clone, Debug, PartialEq)]
struct Tile {
    home: Home,
    replicas: SmallVec<[Replica; 1]>,
}

impl Tile {
    fn slab_on(&self, device: Option<usize>) -> Option<SlabId> {
        let replica = self.replicas.iter().find(|replica| Some(replica.device) == device)?;
        Some(replica.slab)
    }
}

/// Why a task cannot start yet.
#[derive(Debug)]
pub(crate) enum Obstacle {
    /// Values must reach the host first. These devices, as bits, have not started sending theirs.
    /// `last` is the tile that is likely to arrive last.
    Transfer {
        ask: u64,
        last: Rect,
    },
    Lost(Arc<Poison>),
}

/// Where a slab gets a tile that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Zeros,
    Host,
    Slab(SlabId),
    /// The host, once a write-back has landed.
    HostLater,
}

/// How many elements of a rectangle must travel for it to be read somewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Travel {
    pub to_host: usize,
    /// A device that some of those come from.
    pub from: usize,
    pub to_device: usize,
}

#[derive(Debug)]
pub(crate) struct Coherence(Grid<Tile>);

impl Coherence {
    pub fn new(whole: Rect, is_zero: bool) -> Coherence {
        let home = if is_zero { Home::Zero } else { Home::Valid };
        Coherence(Grid::new(whole, Tile { home, replicas: SmallVec::new() }))
    }

    pub fn cut(&mut self, rows: &[usize], cols: &[usize]) {
        self.0.cut(rows, cols);
    }

    /// Checks that `rect` can be used on `device`, or on the host, with no transfer to the host.
    ///
    /// On success a writer on the host becomes the owner. So does the host for values that a device
    /// is about to overwrite, which keeps other devices from writing them back meanwhile.
    pub fn claim(&mut self, rect: Rect, mode: Mode, device: Option<usize>) -> Result<(), Obstacle> {
        self.0.merge_if_grown(|_| ());
        let (mut ask, mut awaited) = (0, None);
        for (rect, tile) in self.0.cells(rect) {
            let must_fetch = mode.reads() && tile.slab_on(device).is_none();
            match &tile.home {
                Home::Lost(poison) if mode.reads() && mode != Mode::Salvage => {
                    return Err(Obstacle::Lost(poison.clone()));
                }
                Home::Stale if must_fetch => {
                    ask |= 1 << tile.replicas[0].device;
                    awaited = Some(rect);
                }
                Home::Arriving { .. } if must_fetch || mode.writes() => awaited = Some(rect),
                _ => {}
            }
        }
        if let Some(last) = awaited {
            return Err(Obstacle::Transfer { ask, last });
        }
        if mode.writes() && (device.is_none() || !mode.reads()) {
            self.write_on_host(rect);
        }
        Ok(())
    }

    pub fn write_on_host(&mut self, rect: Rect) {
        for (_, tile) in self.0.cells(rect) {
            tile.home = Home::Valid;
            tile.replicas.clear();
        }
    }

    pub fn write_on_device(&mut self, rect: Rect, owner: Replica) {
        self.0.visit(rect, |tile| {
            debug_assert!(!matches!(tile.home, Home::Arriving { .. }));
            tile.home = Home::Stale;
            tile.replicas.clear();
            tile.replicas.push(owner);
        });
    }

    /// What `target` lacks of a claimed rectangle, and where to get it.
    pub fn missing(&mut self, rect: Rect, target: Replica) -> Vec<(Rect, Source)> {
        let mut has_all = true;
        self.0.visit(rect, |tile| has_all &= tile.replicas.contains(&target));
        if has_all {
            return Vec::new();
        }
        let lacking = self.0.cells(rect).filter(|(_, tile)| !tile.replicas.contains(&target));
        coalesce(lacking.map(|(rect, tile)| {
            let source = match (&tile.home, tile.slab_on(Some(target.device))) {
                (Home::Zero, _) => Source::Zeros,
                (_, Some(slab)) => Source::Slab(slab),
                (Home::Valid, None) => Source::Host,
                (Home::Arriving { .. }, None) => Source::HostLater,
                (Home::Stale | Home::Lost(_), None) => unreachable!("the claim saw a source"),
            };
            (rect, source)
        }))
    }

    /// Notes that `sharer`, which lacked `rect`, has been sent it.
    pub fn share(&mut self, rect: Rect, sharer: Replica) {
        self.0.cells(rect).for_each(|(_, tile)| tile.replicas.push(sharer));
    }

    /// Starts the write-back of the tiles that `device` has and the host lacks.
    pub fn start_write_back(&mut self, rect: Rect, device: usize) -> Vec<(Rect, SlabId)> {
        coalesce(self.0.cells(rect).filter_map(|(rect, tile)| {
            let slab = tile.slab_on(Some(device)).filter(|_| matches!(tile.home, Home::Stale))?;
            tile.home = Home::Arriving { from: device };
            Some((rect, slab))
        }))
    }

    /// Whether some of `rect` is current in `holder` and nowhere else.
    pub fn is_only_in(&mut self, rect: Rect, holder: Replica) -> bool {
        let mut tiles = self.0.cells(rect);
        tiles.any(|(_, tile)| tile.home == Home::Stale && tile.replicas[..] == [holder])
    }

    /// Gives up a replica, and starts the write-back of the tiles that are current nowhere else.
    pub fn evict(&mut self, rect: Rect, victim: Replica) -> Vec<(Rect, SlabId)> {
        coalesce(self.0.cells(rect).filter_map(|(rect, tile)| {
            tile.replicas.retain(|replica| *replica != victim);
            (matches!(tile.home, Home::Stale) && tile.replicas.is_empty()).then(|| {
                tile.home = Home::Arriving { from: victim.device };
                (rect, victim.slab)
            })
        }))
    }

    pub fn end_write_back(&mut self, rect: Rect) {
        self.0.cells(rect).for_each(|(_, tile)| tile.home = Home::Valid);
    }

    /// Forgets a failed device's replicas. Tiles that only it had are lost.
    pub fn lose(&mut self, rect: Rect, device: usize, poison: &Arc<Poison>) {
        for (_, tile) in self.0.cells(rect) {
            tile.replicas.retain(|replica| replica.device != device);
            let is_lost = match tile.home {
                Home::Stale => tile.replicas.is_empty(),
                Home::Arriving { from } => from == device,
                Home::Zero | Home::Valid | Home::Lost(_) => false,
            };
            if is_lost {
                tile.home = Home::Lost(poison.clone());
            }
        }
    }

    /// What it would take to read `rect` on `device`, or on the host.
    pub fn travel(&mut self, rect: Rect, device: Option<usize>) -> Travel {
        let mut travel = Travel::default();
        for (rect, tile) in self.0.cells(rect) {
            if tile.slab_on(device).is_none() && !matches!(tile.home, Home::Zero) {
                travel.from = tile.replicas.first().map_or(travel.from, |replica| replica.device);
                travel.to_host += if matches!(tile.home, Home::Valid) { 0 } else { rect.area() };
                travel.to_device += if device.is_some() { rect.area() } else { 0 };
            }
        }
        travel
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    const FIRST: Replica = Replica { device: 0, slab: 1 };
    const SECOND: Replica = Replica { device: 0, slab: 2 };

    fn rows(range: std::ops::Range<usize>) -> Rect {
        Rect::new(range, 0..1)
    }

    /// Ten elements, of which the first four were written in `FIRST`.
    fn partly_on_device() -> Coherence {
        let mut coherence = Coherence::new(rows(0..10), false);
        coherence.write_on_device(rows(0..4), FIRST);
        coherence
    }

    #[test]
    fn a_parent_gathers_its_parts_without_a_trip_through_the_host() {
        let mut coherence = partly_on_device();
        assert!(coherence.claim(rows(0..10), Mode::Read, Some(0)).is_ok());
        assert_eq!(
            coherence.missing(rows(0..10), SECOND),
            [(rows(0..4), Source::Slab(1)), (rows(4..10), Source::Host)]
        );
    }

    #[test]
    fn the_host_and_other_devices_wait_for_a_write_back() {
        let mut coherence = partly_on_device();
        for device in [None, Some(1)] {
            let outcome = coherence.claim(rows(2..6), Mode::Read, device);
            assert!(matches!(outcome, Err(Obstacle::Transfer { ask: 1, .. })));
        }
        assert_eq!(
            coherence.travel(rows(2..6), Some(1)),
            Travel { to_host: 2, from: 0, to_device: 4 }
        );
        assert_eq!(coherence.start_write_back(rows(2..6), 0), [(rows(2..4), 1)]);
        coherence.end_write_back(rows(2..4));
        assert!(coherence.claim(rows(2..6), Mode::Read, None).is_ok());
    }

    #[test]
    fn only_the_last_copy_is_written_back_and_writers_wait_for_it() {
        let mut coherence = partly_on_device();
        coherence.share(rows(0..4), SECOND);
        assert_eq!(coherence.evict(rows(0..10), FIRST), []);
        assert_eq!(coherence.evict(rows(0..10), SECOND), [(rows(0..4), 2)]);
        let outcome = coherence.claim(rows(0..1), Mode::Write, None);
        assert!(matches!(outcome, Err(Obstacle::Transfer { ask: 0, .. })));
    }

    #[test]
    fn a_fault_loses_only_what_the_device_alone_had_until_it_is_overwritten() {
        let mut coherence = partly_on_device();
        coherence.share(rows(4..10), FIRST);
        coherence.lose(rows(0..10), 0, &Poison::new(0, Error::WaitInsideTask));
        assert!(coherence.claim(rows(4..10), Mode::Read, None).is_ok());
        assert!(matches!(coherence.claim(rows(3..5), Mode::Read, None), Err(Obstacle::Lost(_))));
        assert!(coherence.claim(rows(0..4), Mode::Write, None).is_ok());
        assert!(coherence.claim(rows(0..10), Mode::Read, None).is_ok());
    }

    #[test]
    fn zeros_are_made_on_the_device() {
        let mut coherence = Coherence::new(rows(0..10), true);
        assert_eq!(coherence.missing(rows(0..10), FIRST), [(rows(0..10), Source::Zeros)]);
    }
}

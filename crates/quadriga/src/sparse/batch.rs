//! Turns a solver's steps into tasks.
//!
//! A step on several parts becomes a task for each, which writes only that part's rows. Steps of one
//! part pile up in one task until the batch is flushed, so whole iterations cost one trip through the
//! runtime. A decision waits for the pass that follows it, and joins that pass's launch if it can.

use std::ops::Range;

use quadriga_runtime::erased::Use;
use quadriga_sparse::steps::state::{BEGIN, Decision, SLOTS};
use quadriga_sparse::steps::{Action, BLOCK, Kind, Step};

use super::columns::Columns;
use super::site::{Cut, Site, footprint};
use super::task::{Operands, Task};
use crate::{Result, Scalar, WorkerClass};

/// Steps that are not flushed are dropped with it.
pub struct Batch {
    site: Site,
    kind: Kind,
    /// One for each length of vector.
    cuts: Vec<Cut>,
    temporaries: Vec<Columns>,
    /// The temporaries for sums across ranks, each after its rows and its width.
    shared_sums: Vec<((usize, usize), Columns)>,
    pending: Option<Task>,
    /// The solver's scalars. Once they say so, steps do nothing.
    pub(super) state: Option<Columns>,
    deferred: Option<Deferred>,
}

struct Deferred {
    decision: Decision,
    before: Option<Columns>,
    after: Columns,
    partials: Columns,
    log: Option<Columns>,
}

impl Deferred {
    fn operands(&self) -> [Share<'_>; 4] {
        let (before, log) = (self.before.as_ref(), self.log.as_ref());
        [whole(before), written(&self.after), whole(&self.partials), written(log)]
    }
}

/// Some sums for each block of rows, side by side.
pub(crate) struct Sums {
    pub(super) values: Columns,
    pub(super) width: usize,
}

/// What each part gets of a step's operand.
#[derive(Clone, Copy)]
pub(super) enum Share<'a> {
    Absent,
    Rows(&'a Columns, Use),
    Whole(&'a Columns, Use),
    Sums(&'a Sums),
}

pub(super) fn rows<'a>(vector: impl Into<Option<&'a Columns>>, how: Use) -> Share<'a> {
    vector.into().map_or(Share::Absent, |vector| Share::Rows(vector, how))
}

pub(super) fn read<'a>(vector: impl Into<Option<&'a Columns>>) -> Share<'a> {
    rows(vector, Use::Read)
}

pub(super) fn whole<'a>(values: impl Into<Option<&'a Columns>>) -> Share<'a> {
    values.into().map_or(Share::Absent, |values| Share::Whole(values, Use::Read))
}

pub(super) fn written<'a>(values: impl Into<Option<&'a Columns>>) -> Share<'a> {
    values.into().map_or(Share::Absent, |values| Share::Whole(values, Use::Write))
}

pub(super) fn summed(sums: Option<&Sums>) -> Share<'_> {
    sums.map_or(Share::Absent, Share::Sums)
}

impl Share<'_> {
    fn of(self, part: &Range<usize>) -> Option<(Columns, Use)> {
        match self {
            Share::Absent => None,
            Share::Rows(vector, how) => Some((vector.rows(part.clone()), how)),
            Share::Whole(values, how) => Some((values.clone(), how)),
            Share::Sums(Sums { values, width }) => {
                let blocks = part.start / BLOCK * width..part.end.div_ceil(BLOCK) * width;
                Some((values.rows(blocks), Use::Write))
            }
        }
    }
}

type Parts = smallvec::SmallVec<[(Range<usize>, WorkerClass); 1]>;

impl Batch {
    pub(crate) fn new<T: Scalar>(site: &Site) -> Batch {
        let (cuts, temporaries, shared_sums) = Default::default();
        let (site, kind) = (site.clone(), Kind::of::<T>());
        Batch {
            site,
            kind,
            cuts,
            temporaries,
            shared_sums,
            pending: None,
            state: None,
            deferred: None,
        }
    }

    pub(crate) fn site(&self) -> &Site {
        &self.site
    }

    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    /// A vector of unspecified values, which is used again once it and its parts are dropped.
    pub(crate) fn temporary(&mut self, len: usize) -> Columns {
        let free = self.temporaries.iter().find(|vector| vector.len() == len && vector.is_alone());
        free.cloned().unwrap_or_else(|| {
            let vector = self.site.fresh(self.kind, len, 1);
            self.temporaries.push(vector.clone());
            vector
        })
    }

    /// Room for `width` sums over `len` rows.
    pub(crate) fn sums(&mut self, len: usize, width: usize) -> Sums {
        if let Some(values) = self.distributed_sums(len, width) {
            return Sums { values, width };
        }
        // Rounding lets the widths of GMRES share a few temporaries.
        let (blocks, room) =
            (len.div_ceil(BLOCK), if width > 3 { width.next_power_of_two() } else { width });
        Sums { values: self.temporary(blocks * room).rows(0..blocks * width), width }
    }

    /// Every rank keeps books of a handle's copies until it is written again or they are dropped.
    fn distributed_sums(&mut self, len: usize, width: usize) -> Option<Columns> {
        let mut known = self.shared_sums.iter();
        if let Some((_, free)) = known.find(|(size, sums)| *size == (len, width) && sums.is_alone())
        {
            return Some(free.clone());
        }
        // GMRES has a new width in each iteration.
        let is_spent =
            |((_, width), sums): &mut ((usize, usize), Columns)| *width > 3 && sums.is_alone();
        for (_, spent) in self.shared_sums.extract_if(.., is_spent) {
            // It fails only once the ranks can take no more steps, which the next task reports.
            _ = quadriga_sparse::with_kind!(self.kind, T => spent.matrix::<T>().drop_copies());
        }
        let sums = self.site.distributed_sums(self.kind, len, width)?;
        self.shared_sums.push(((len, width), sums.clone()));
        Some(sums)
    }

    /// Cuts vectors of this length so from now on, unless they have been cut already.
    pub(super) fn adopt(&mut self, cut: &Cut) {
        if self.cuts.iter().all(|known| known.len() != cut.len()) {
            self.cuts.push(cut.clone());
        }
    }

    /// The parts of the vectors' cut, in smaller pieces if a device has no room for their operands.
    fn parts(&mut self, len: usize, operands: &[Share<'_>]) -> Parts {
        let index = self.cuts.iter().position(|cut| cut.len() == len).unwrap_or_else(|| {
            self.cuts.push(self.site.cut(len, &|row| footprint(self.kind, row, 0)));
            self.cuts.len() - 1
        });
        let vectors = operands.iter().map(|share| match share {
            Share::Rows(vectors, _) => vectors.count(),
            _ => 0,
        });
        let block_bytes = vectors.sum::<usize>() * self.kind.bytes() * BLOCK;
        let most = (self.site.room() / block_bytes as u64).clamp(1, 1 << 23) as usize * BLOCK;
        let pieces = |(rows, class): &(Range<usize>, WorkerClass)| {
            let (end, class) = (rows.end, *class);
            rows.clone().step_by(most).map(move |start| (start..end.min(start + most), class))
        };
        self.cuts[index].parts().iter().flat_map(pieces).collect()
    }

    /// Adds a step on some rows, which are one of several parts unless `is_only`.
    ///
    /// # Safety
    /// The operands are those that the action names, of this batch's kind. Those that are whole are
    /// as long as it needs, and those that it writes overlap no other.
    pub(super) unsafe fn step(
        &mut self,
        (part, class): &(Range<usize>, WorkerClass),
        is_only: bool,
        action: Action,
        operands: &[Share<'_>],
    ) -> Result<()> {
        self.settle()?;
        let operands: Operands<_> = operands.iter().map(|share| share.of(part)).collect();
        let mut columns = operands.iter().flatten().map(|(columns, _)| columns);
        let bytes: u64 = columns.clone().map(Columns::bytes).sum();
        assert!(columns.all(|columns| columns.kind().is_none_or(|kind| kind == self.kind)));
        let room = self.site.room();
        let joins =
            |task: &mut Task| is_only && task.class == *class && task.bytes() + bytes <= room;
        let joined = self.pending.take_if(joins);
        self.flush()?;
        let mut task = joined.unwrap_or_else(|| Task::new(*class, is_only));
        // SAFETY: the caller's promise, and `Columns::rows` has checked the vectors' lengths.
        unsafe { task.push(Step { kind: self.kind, len: part.len(), action }, operands) };
        self.pending = Some(task);
        if is_only { Ok(()) } else { self.flush() }
    }

    /// Adds a step on scalars.
    ///
    /// # Safety
    /// As for [`step`](Self::step).
    pub(super) unsafe fn small_step(
        &mut self,
        len: usize,
        action: Action,
        operands: &[Share<'_>],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.step(&(0..len, self.site.class()), true, action, operands) }
    }

    /// Adds a step on every part of vectors of `len` rows.
    ///
    /// # Safety
    /// As for [`step`](Self::step).
    pub(super) unsafe fn pass(
        &mut self,
        len: usize,
        action: Action,
        operands: &[Share<'_>],
    ) -> Result<()> {
        let parts = self.parts(len, operands);
        // SAFETY: the caller's promise.
        parts
            .iter()
            .try_for_each(|part| unsafe { self.step(part, parts.len() == 1, action, operands) })
    }

    /// Like [`pass`](Self::pass), for an action that starts with a decision.
    ///
    /// # Safety
    /// As for [`step`](Self::step), for the operands after the decision's.
    pub(super) unsafe fn decided_pass(
        &mut self,
        len: usize,
        action: impl FnOnce(Decision) -> Action,
        operands: &[Share<'_>],
    ) -> Result<()> {
        // Each group adds up the partial sums for itself, which costs less than a launch if they are few.
        let joins = len <= BLOCK * BLOCK && self.parts(len, operands).len() == 1;
        let (deferred, state) = (self.deferred.take_if(|_| joins), self.state.clone());
        let (decision, first) = match &deferred {
            Some(deferred) => (deferred.decision, deferred.operands()),
            None => (
                Decision::default(),
                [whole(state.as_ref()), Share::Absent, Share::Absent, Share::Absent],
            ),
        };
        // SAFETY: the caller's promise, and `decide` made the rest.
        unsafe { self.pass(len, action(decision), &[&first[..], operands].concat()) }
    }

    /// Takes the state on by `decision`, from pairs of sums.
    pub(super) fn decide(
        &mut self,
        decision: Decision,
        sums: &Sums,
        log: Option<&Columns>,
    ) -> Result<()> {
        self.settle()?;
        let (partials, after) = (self.fold(sums, BLOCK)?, self.temporary(SLOTS));
        let before = self.state.replace(after.clone()).filter(|_| decision.rules & BEGIN == 0);
        self.deferred = Some(Deferred { decision, before, after, partials, log: log.cloned() });
        Ok(())
    }

    /// Makes a step of a decision that no pass has taken in.
    fn settle(&mut self) -> Result<()> {
        let Some(deferred) = self.deferred.take() else { return Ok(()) };
        // SAFETY: `decide` made the operands.
        unsafe { self.small_step(1, Action::Decide(deferred.decision), &deferred.operands()) }
    }

    /// Climbs the tree until at most so many of each sum are left.
    pub(super) fn fold(&mut self, sums: &Sums, most: usize) -> Result<Columns> {
        let count = sums.values.len() / sums.width;
        if count <= most {
            return Ok(sums.values.clone());
        }
        let fewer = self.sums(count, sums.width);
        // SAFETY: there is room for each block's sums, in another temporary.
        unsafe {
            self.small_step(
                count,
                Action::Fold(sums.width),
                &[whole(&sums.values), written(&fewer.values)],
            )
        }?;
        self.fold(&fewer, most)
    }

    /// Submits the steps so far. Tasks and reads of their vectors must come after this.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.settle()?;
        self.pending.take().map_or(Ok(()), |task| task.submit(self.site.runtime()))
    }
}

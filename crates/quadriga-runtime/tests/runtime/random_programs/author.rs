//! Makes up a script from a seed.

use std::ops::Range;

use fastrand::Rng;

use super::script::{Action, Area, Fresh, Mode, Script, Source, Step, Target, Task};
use crate::workers::On;

const MATRICES: usize = 3;
const LONGEST_BLOCK_SIDE: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Few steps on blocks of small matrices.
    Short,
    /// Hundreds of rows, columns and single entries, which cut each matrix into hundreds of cells.
    /// Larger operands in between make neighbouring cells alike again.
    FineGrained,
}

/// What the steps of one thread may touch.
#[derive(Clone, Default)]
struct Territory {
    own: Vec<Area>,
    read_only: Vec<Area>,
    /// What other threads add to as well.
    shared: Option<Target>,
    is_in_scope: bool,
    /// The steps so far that submitted a task.
    tasks: Vec<usize>,
}

struct Author<'a> {
    rng: Rng,
    style: Style,
    workers: &'a [On],
    /// The most entries that a task's operands may have.
    room: usize,
    /// One task in so many fails.
    failure_odds: u32,
    dooms: u32,
    /// Every matrix so far.
    wholes: Vec<Area>,
    steps: usize,
}

/// The operands of each task fit in `memory` bytes.
pub fn compose(seed: u64, style: Style, workers: &[On], memory: u64) -> Script {
    let mut rng = Rng::with_seed(seed);
    let failure_odds = rng.choice([12, 60, u32::MAX, u32::MAX]).unwrap();
    let room = (memory / 4) as usize;
    let mut author =
        Author { rng, style, workers, room, failure_odds, dooms: 0, wholes: vec![], steps: 0 };
    let mut territory = Territory::default();
    let mut steps: Vec<Step> = (0..MATRICES).map(|_| author.register(&mut territory)).collect();
    for _ in 0..if style == Style::Short { 50 } else { 700 } {
        let lifetime = if style == Style::Short { 40 } else { 400 };
        if author.one_in(lifetime) {
            let dropped = territory.own.swap_remove(author.rng.usize(..MATRICES));
            steps.push(author.number(Action::Drop(dropped.matrix)));
            steps.push(author.register(&mut territory));
        }
        steps.push(author.step(&mut territory));
    }
    let endings = territory.own.into_iter().map(Action::Audit).chain([Action::WaitForAll]);
    steps.extend(endings.map(|action| author.number(action)));
    Script { steps, len: author.steps }
}

impl Author<'_> {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn number(&mut self, action: Action) -> Step {
        self.steps += 1;
        Step { id: self.steps - 1, action }
    }

    fn fresh(&mut self) -> Fresh {
        let sides = if self.style == Style::Short { 1..14 } else { 17..27 };
        let [rows, cols] = [(); 2].map(|()| self.rng.usize(sides.clone()));
        let whole = Area { matrix: self.wholes.len(), rows: 0..rows, cols: 0..cols };
        self.wholes.push(whole.clone());
        let (stride, mask) = (rows + self.rng.usize(..3), if self.one_in(3) { 0 } else { !0 });
        let values = (0..stride * cols).map(|_| self.rng.u32(..) & mask).collect();
        Fresh { whole, stride, values }
    }

    fn register(&mut self, territory: &mut Territory) -> Step {
        let fresh = self.fresh();
        territory.own.push(fresh.whole.clone());
        self.number(Action::Register(fresh))
    }

    fn steps(&mut self, territory: &mut Territory) -> Vec<Step> {
        (0..self.rng.usize(..12)).map(|_| self.step(territory)).collect()
    }

    fn step(&mut self, territory: &mut Territory) -> Step {
        let (area, is_alone) = (self.part_of_any(&territory.own), territory.shared.is_none());
        let action = match self.rng.u8(..100) {
            0..4 => Action::Read(area),
            4..6 => Action::Increment(area),
            6..8 => Action::WaitForArea(area),
            8..11 if !territory.tasks.is_empty() => Action::WaitForStep(self.recent(territory)),
            11..13 if is_alone => Action::WaitForAll,
            13..17 => Action::Prefetch(area, self.worker()),
            17..18 => Action::Discard(area),
            18..19 => Action::Tile(area, self.rng.usize(1..4)),
            19..21 if is_alone && !territory.is_in_scope => self.scope(territory),
            21..23 if is_alone => self.threads(territory),
            _ => {
                let task = self.task(territory);
                territory.tasks.push(self.steps);
                Action::Submit(task)
            }
        };
        self.number(action)
    }

    fn worker(&mut self) -> On {
        *self.rng.choice(self.workers).unwrap()
    }

    fn recent(&mut self, Territory { tasks, .. }: &Territory) -> usize {
        tasks[self.rng.usize(tasks.len().saturating_sub(5)..tasks.len())]
    }

    fn scope(&mut self, outer: &Territory) -> Action {
        let (to_write, to_read) = (self.fresh(), self.fresh());
        let mut inner = Territory { is_in_scope: true, ..outer.clone() };
        inner.own[0] = to_write.whole.clone();
        inner.read_only.push(to_read.whole.clone());
        Action::Scope { to_write, to_read, steps: self.steps(&mut inner) }
    }

    /// All threads read one matrix and add to another. Each has some columns of a third to itself.
    fn threads(&mut self, outer: &Territory) -> Action {
        let mut matrices = outer.own.clone();
        self.rng.shuffle(&mut matrices);
        let [read_only, added_to, divided]: [Area; MATRICES] = matrices.try_into().unwrap();
        let shared = match self.rng.bool() {
            true => (added_to, Mode::Commute),
            // With one target for all, how far a failure spreads does not depend on their order.
            false => (self.part_of(&added_to), Mode::Reduce),
        };
        let (cols, count) = (divided.cols.len(), divided.cols.len().min(3));
        let lists = (0..count).map(|index| {
            let cols = cols * index / count..cols * (index + 1) / count;
            self.steps(&mut Territory {
                own: vec![Area { cols, ..divided.clone() }],
                read_only: vec![read_only.clone()],
                shared: Some(shared.clone()),
                ..outer.clone()
            })
        });
        Action::Threads(lists.collect())
    }

    fn part_of_any(&mut self, areas: &[Area]) -> Area {
        let area = self.rng.choice(areas).unwrap();
        self.part_of(area)
    }

    /// It leaves room for an accumulator or a source of its size.
    fn part_of(&mut self, area: &Area) -> Area {
        let block = [(); 2].map(|()| self.rng.usize(1..=LONGEST_BLOCK_SIDE));
        let [rows, cols] = [area.rows.len(), area.cols.len()];
        let [height, width] = match self.rng.u8(..16) {
            0 if 2 * area.size() <= self.room => [rows, cols],
            1..5 if self.style == Style::FineGrained => [1, cols],
            5..9 if self.style == Style::FineGrained => [rows, 1],
            9..14 if self.style == Style::FineGrained => [1, 1],
            _ => block,
        };
        let mut piece = |of: &Range<usize>, len: usize| {
            let len = len.min(of.len());
            let start = self.rng.usize(of.start..=of.end - len);
            start..start + len
        };
        Area {
            matrix: area.matrix,
            rows: piece(&area.rows, height),
            cols: piece(&area.cols, width),
        }
    }

    fn source(&mut self, territory: &Territory) -> Source {
        let core = self.part_of_any(&[&territory.own[..], &territory.read_only].concat());
        // A halo could reach into another thread's columns.
        let is_divided = territory.shared.is_some() && core.matrix == territory.own[0].matrix;
        let halo = if !is_divided && self.one_in(5) { self.rng.usize(1..3) } else { 0 };
        let whole = &self.wholes[core.matrix];
        let grow = |range: &Range<usize>, within: &Range<usize>| {
            range.start.saturating_sub(halo)..within.end.min(range.end + halo)
        };
        let (rows, cols) = (grow(&core.rows, &whole.rows), grow(&core.cols, &whole.cols));
        Source { area: Area { matrix: core.matrix, rows, cols }, core, halo }
    }

    fn target(&mut self, territory: &Territory) -> Target {
        use Mode::{Commute, ReadWrite, Reduce, Write};
        match territory.shared.clone().filter(|_| self.rng.bool()) {
            Some((area, Commute)) => (self.part_of(&area), Commute),
            Some(reduced) => reduced,
            None => {
                let modes = [Write, Write, ReadWrite, ReadWrite, Commute, Commute, Commute, Reduce];
                (self.part_of_any(&territory.own), self.rng.choice(modes).unwrap())
            }
        }
    }

    /// At least one of each, or nothing if they overlap or do not fit.
    fn operands(&mut self, territory: &Territory) -> Option<(Vec<Source>, Vec<Target>)> {
        let mut targets = vec![self.target(territory)];
        if self.one_in(4) {
            let second = self.target(territory);
            targets.extend((!second.0.overlaps(&targets[0].0)).then_some(second));
        }
        let mut sources: Vec<_> = (0..self.rng.u8(1..4)).map(|_| self.source(territory)).collect();
        // A contribution goes to an accumulator, so it may be computed from its own target.
        let written = || targets.iter().filter(|(_, mode)| *mode != Mode::Reduce);
        sources.retain(|source| !written().any(|(target, _)| target.overlaps(&source.area)));
        (!sources.is_empty()).then_some((sources, targets))
    }

    fn task(&mut self, territory: &Territory) -> Task {
        let (sources, targets, scratch) = loop {
            let Some((sources, targets)) = self.operands(territory) else { continue };
            let scratch = self.one_in(6).then(|| self.rng.usize(1..10));
            let areas = sources.iter().map(|one| &one.area).chain(targets.iter().map(|one| &one.0));
            if areas.map(Area::size).chain(scratch).sum::<usize>() <= self.room {
                break (sources, targets, scratch);
            }
        };
        let follows = !territory.tasks.is_empty() && self.one_in(8);
        let predecessors = if follows { self.rng.u8(1..3) } else { 0 };
        let doom = self.one_in(self.failure_odds).then_some(self.dooms % 64);
        self.dooms += u32::from(doom.is_some());
        Task {
            sources,
            targets,
            scratch,
            salt: self.rng.u32(..),
            on: self.worker(),
            flops: 10f64.powi(self.rng.i32(0..11)),
            priority: self.rng.i32(-1..2),
            after: (0..predecessors).map(|_| self.recent(territory)).collect(),
            has_callback: self.one_in(6),
            doom,
        }
    }
}

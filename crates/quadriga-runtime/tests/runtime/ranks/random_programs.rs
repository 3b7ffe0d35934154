//! Seeded programs of every kind of step, each compared with the same steps on plain arrays.

use std::env;
use std::ops::Range;

use fastrand::Rng;
use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_opencl::DeviceMatrix;
use quadriga_runtime::{Access, Distribution, Matrix, Reduction, Result, Runtime, Ticket};

use super::launcher::{on_ranks, rank};
use crate::workers::{SCHEDULERS, kernel, mixed, simulated, simulator};

const STEPS: usize = 50;

#[test]
fn random_programs_give_the_sequential_result() {
    let seeds = env::var("QUADRIGA_TEST_SEEDS").unwrap_or("0..100".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    on_ranks(&[1, 2, 3, 4], || (first.parse().unwrap()..end.parse().unwrap()).for_each(perform));
}

/// A handle, and what it should hold. A cell that a failure has reached has no value.
struct Twin {
    handle: Matrix<u32>,
    cells: Vec<Option<u32>>,
    /// The shape of its blocks, if it is distributed in a way that is known here.
    blocks: Option<(usize, usize)>,
}

#[derive(Clone)]
struct Area {
    twin: usize,
    rows: Range<usize>,
    cols: Range<usize>,
}

impl Area {
    fn overlaps(&self, other: &Area) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        self.twin == other.twin && meet(&self.rows, &other.rows) && meet(&self.cols, &other.cols)
    }
}

struct Program {
    seed: u64,
    /// The same on every rank.
    rng: Rng,
    runtime: Runtime,
    twins: Vec<Twin>,
    /// Each with whether its task is sure to fail.
    tickets: Vec<(Ticket, bool)>,
    may_fail: bool,
    has_failed: bool,
}

fn perform(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let rank = rank() as u64;
    // The ranks differ in their workers, which must change nothing that they send.
    let mut own = Rng::with_seed(seed * 8 + rank);
    let simulator = simulator(seed);
    let workers = own.choice(["cpu:1", "cpu:2", "cpu:1,gpu", "gpu"]).unwrap();
    let builder = simulated(workers, &[&simulator]).scheduler(own.choice(SCHEDULERS).unwrap());
    let runtime =
        builder.remote_memory(rng.choice([0, 200 << 10, 1 << 30]).unwrap()).build().unwrap();
    let twins = (0..4).map(|index| twin(&mut rng, &runtime, index > 0)).collect();
    let may_fail = seed % 4 == 3;
    let mut program =
        Program { seed, rng, runtime, twins, tickets: vec![], may_fail, has_failed: false };
    (0..STEPS).for_each(|_| program.step());
    for twin in 0..program.twins.len() {
        let handle = program.twins[twin].handle.clone();
        let all = Area { twin, rows: 0..handle.rows(), cols: 0..handle.cols() };
        program.compare(&all, handle.to_vec());
    }
    assert_eq!(program.runtime.wait_all().is_err(), program.has_failed, "seed {seed}");
    assert_eq!(simulator.violations(), [""; 0], "seed {seed}");
}

fn twin(rng: &mut Rng, runtime: &Runtime, is_distributed: bool) -> Twin {
    let (rows, cols, ranks) = (rng.usize(1..100), rng.usize(1..70), runtime.ranks());
    let (height, width) = (rng.usize(rows.div_ceil(4)..=rows), rng.usize(cols.div_ceil(3)..=cols));
    let salt = rng.usize(..7);
    let (distribution, blocks) = match rng.u8(..4) {
        0 => (Distribution::block(), (rows.div_ceil(ranks), cols)),
        1 => (
            Distribution::custom(height, width, move |i, j| (i * j + salt) % ranks),
            (height, width),
        ),
        _ => (Distribution::block_cyclic(height, width), (height, width)),
    };
    let handle = match is_distributed {
        true => runtime.distributed_matrix(rows, cols, &distribution).unwrap(),
        false => runtime.zeros_matrix(rows, cols),
    };
    Twin { handle, cells: vec![Some(0); rows * cols], blocks: is_distributed.then_some(blocks) }
}

fn sum() -> Reduction<u32> {
    // SAFETY: it only adds.
    unsafe { Reduction::new(0, u32::wrapping_add).opencl("total + part") }.unwrap()
}

/// target ← keep × target + salt + source, which repeats if it is the smaller.
#[derive(Clone, Copy)]
struct Mix {
    keep: u32,
    salt: u32,
    fails: bool,
}

impl Program {
    fn step(&mut self) {
        let (area, ranks) = (self.area(), self.runtime.ranks());
        let (part, rank, salt) = (self.part(&area), self.rng.usize(..ranks), self.rng.u32(..));
        match self.rng.u8(..24) {
            0 => self.compare(&area, part.to_vec()),
            1 => match part.gather(rank).transpose() {
                Some(values) => self.compare(&area, values),
                None => assert_ne!(self.runtime.rank(), rank),
            },
            2 => {
                let values = (0..part.rows() * part.cols()).map(|at| at as u32 ^ salt);
                self.write(&area, values.clone().map(Some).collect());
                let is_root = self.runtime.rank() == rank;
                part.scatter(rank, values.filter(|_| is_root).collect()).unwrap();
            }
            3 => {
                let flip = |mut values: MatrixViewMut<u32>| {
                    for col in 0..values.cols() {
                        values.column_mut(col).iter_mut().for_each(|value| *value ^= salt);
                    }
                };
                let old: Option<Vec<u32>> = self.read(&area).into_iter().collect();
                self.judge(old.is_none(), part.view_mut(flip));
                let new = (0..part.rows() * part.cols()).map(|at| Some(old.as_ref()?[at] ^ salt));
                self.write(&area, new.collect());
            }
            4 => self.move_block(rank),
            5 => part.drop_copies().unwrap(),
            6 => _ = self.judge(self.read(&area).contains(&None), part.wait()),
            7 if !self.tickets.is_empty() => {
                let (ticket, fails) = self.rng.choice(&self.tickets).unwrap();
                self.judge(*fails, self.runtime.wait(ticket));
            }
            _ => self.task(area),
        }
    }

    fn task(&mut self, first: Area) {
        let (source, second) = (self.area(), self.area());
        if source.overlaps(&first) {
            return;
        }
        let has_second =
            self.rng.u8(..4) == 0 && !second.overlaps(&source) && !second.overlaps(&first);
        let targets = Vec::from_iter([first].into_iter().chain(has_second.then_some(second)));
        let after = self.rng.choice(&self.tickets).filter(|_| self.rng.u8(..6) == 0).cloned();
        let (mode, salt) = (self.rng.u8(..5), self.rng.u32(..));
        let fails = self.may_fail && self.rng.u8(..20) == 0;
        let mix = Mix { keep: [0, 1, 1, 3, 5][usize::from(mode)], salt, fails };

        let (from, parts) =
            (self.part(&source), Vec::from_iter(targets.iter().map(|t| self.part(t))));
        let (sum, ticket, parts) = (sum(), after.as_ref().map(|after| &after.0), parts.iter());
        let ticket = match mode {
            0 => self.submit(&from, parts.map(Matrix::write).collect(), mix, ticket),
            1 => self.submit(&from, parts.map(Matrix::commute).collect(), mix, ticket),
            2 => self.submit(&from, parts.map(|part| part.reduce(&sum)).collect(), mix, ticket),
            _ => self.submit(&from, parts.map(Matrix::read_write).collect(), mix, ticket),
        };

        let lacks = |area: &Area| self.read(area).contains(&None);
        // A contribution does not read its target, and each merge reads only its own. A task that
        // commutes may run before the one that spoils its target.
        let is_lost = fails
            || after.is_some_and(|after| after.1)
            || lacks(&source)
            || (mode > 2 && targets.iter().any(lacks));
        let from = self.read(&source);
        for target in &targets {
            let (old, rows) = (self.read(target), target.rows.len());
            let is_lost = is_lost || (mode == 2 && old.contains(&None));
            let cell = |(at, old): (usize, &Option<u32>)| {
                let (i, j) = (at % rows % source.rows.len(), at / rows % source.cols.len());
                let from = from[i + j * source.rows.len()].filter(|_| !is_lost)?;
                Some(mixed(old.or((mode == 0).then_some(0))?, mix.keep, salt, from))
            };
            self.write(target, old.iter().enumerate().map(cell).collect());
        }
        self.has_failed |= fails;
        self.tickets.push((ticket, is_lost));
    }

    fn submit<Target>(
        &self,
        source: &Matrix<u32>,
        targets: Vec<Target>,
        Mix { keep, salt, fails }: Mix,
        after: Option<&Ticket>,
    ) -> Ticket
    where
        Target:
            for<'a> Access<Cpu<'a> = MatrixViewMut<'a, u32>, Device<'a> = DeviceMatrix<'a, u32>>,
    {
        let mix_in = kernel(if fails { "absent" } else { "mix_in" });
        let on_core = move |(from, targets): (MatrixView<u32>, Vec<MatrixViewMut<u32>>)| {
            for mut to in targets {
                for j in 0..to.cols() {
                    let column = to
                        .column_mut(j)
                        .iter_mut()
                        .zip(from.column(j % from.cols()).iter().cycle());
                    column.for_each(|(to, &from)| *to = mixed(*to, keep, salt, from));
                }
            }
            if fails { Err("as planned") } else { Ok(()) }
        };
        let task = self.runtime.task("mix", (source.read(), targets)).priority(salt as i32 % 3);
        let task = task.try_cpu(on_core).opencl(move |queue, (from, targets)| {
            targets.into_iter().try_for_each(|to| {
                let (rows, cols) = (from.rows() as u64, from.cols() as u64);
                let arguments = (from.strided(), rows, cols, to.strided(), keep, salt);
                queue.launch(&mix_in, [to.rows(), to.cols()], arguments)
            })
        });
        after.into_iter().fold(task, |task, ticket| task.after(ticket)).submit().unwrap()
    }

    fn move_block(&mut self, rank: usize) {
        let twin = self.rng.usize(1..self.twins.len());
        let block = self.block(twin);
        self.part(&block).move_to(rank).unwrap();
        assert_eq!(self.part(&block).owner(), Some(rank));
    }

    fn block(&mut self, twin: usize) -> Area {
        let Twin { handle, blocks, .. } = &self.twins[twin];
        let (height, width) = blocks.unwrap_or((handle.rows(), handle.cols()));
        let mut pick = |len: usize, size: usize| {
            let start = self.rng.usize(..len) / size * size;
            start..len.min(start + size)
        };
        Area { twin, rows: pick(handle.rows(), height), cols: pick(handle.cols(), width) }
    }

    /// A block, a part of one, or any rectangle.
    fn area(&mut self) -> Area {
        let (twin, kind) = (self.rng.usize(..self.twins.len()), self.rng.u8(..3));
        let mut area = self.block(twin);
        if kind == 2 {
            let handle = &self.twins[twin].handle;
            (area.rows, area.cols) = (0..handle.rows(), 0..handle.cols());
        }
        for range in [&mut area.rows, &mut area.cols].into_iter().filter(|_| kind > 0) {
            let [a, b] = [(); 2].map(|()| self.rng.usize(range.clone()));
            *range = a.min(b)..a.max(b) + 1;
        }
        area
    }

    fn part(&self, Area { twin, rows, cols }: &Area) -> Matrix<u32> {
        self.twins[*twin].handle.block(rows.clone(), cols.clone()).unwrap()
    }

    fn places(&self, area: &Area) -> Vec<usize> {
        let height = self.twins[area.twin].handle.rows();
        area.cols.clone().flat_map(|j| area.rows.clone().map(move |i| i + j * height)).collect()
    }

    fn read(&self, area: &Area) -> Vec<Option<u32>> {
        self.places(area).into_iter().map(|at| self.twins[area.twin].cells[at]).collect()
    }

    fn write(&mut self, area: &Area, values: Vec<Option<u32>>) {
        for (at, value) in self.places(area).into_iter().zip(values) {
            self.twins[area.twin].cells[at] = value;
        }
    }

    /// A message is poisoned as a whole, so after a failure more may be lost than must be.
    #[track_caller]
    fn judge<T>(&self, must_fail: bool, outcome: Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => assert!(!must_fail, "seed {}: a failure was lost", self.seed),
            Err(error) => {
                let is_planned = self.has_failed && error.to_string().contains("task \"mix\"");
                assert!(is_planned, "seed {}: {error}", self.seed);
            }
        }
        outcome.ok()
    }

    #[track_caller]
    fn compare(&self, area: &Area, outcome: Result<Vec<u32>>) {
        let wanted = self.read(area);
        if let Some(values) = self.judge(wanted.contains(&None), outcome) {
            assert!(values.into_iter().map(Some).eq(wanted), "seed {}: wrong values", self.seed);
        }
    }
}

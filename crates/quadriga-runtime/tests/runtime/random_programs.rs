//! Seeded programs over overlapping rectangles, against the same steps on plain arrays.

use std::ops::Range;

use fastrand::Rng;
use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_opencl::simulated::Failure;
use quadriga_opencl::{DeviceMatrix, Queue};
use quadriga_runtime::{Error, Matrix, Reduction, Runtime, Ticket, WorkerClass};

use crate::workers::{
    On, SCHEDULERS, cores, crash_after, device_statistics, kernel, mixed, on_each_device,
    simulated, simulator, submit_on,
};

const MATRICES: usize = 3;
const STEPS: usize = 60;

const LONGEST_SIDE: usize = 6;
/// Holds the largest task's four operands and no more.
const TINY_MEMORY: u64 = (4 * LONGEST_SIDE * LONGEST_SIDE * 4) as u64;

#[derive(Clone, Debug)]
struct Block {
    matrix: usize,
    rows: Range<usize>,
    cols: Range<usize>,
}

impl Block {
    fn overlaps(&self, other: &Block) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        self.matrix == other.matrix
            && meet(&self.rows, &other.rows)
            && meet(&self.cols, &other.cols)
    }

    fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = self.rows.clone();
        self.cols.clone().flat_map(move |col| rows.clone().map(move |row| (row, col)))
    }
}

/// `None` is a poisoned entry.
type Plain = Vec<Vec<Option<u32>>>;

struct Program<'r> {
    rng: Rng,
    runtime: &'r Runtime,
    workers: &'r [On],
    /// If a device may fail, a word of the error that any step may then give.
    fault: Option<&'static str>,
    /// Which tiles a failure reaches depends on the order that commuting tasks happen to take.
    may_commute: bool,
    handles: Vec<Matrix<u32>>,
    plain: Vec<Plain>,
    sum: Reduction<u32>,
    /// The latest step, and whether it fails.
    latest: Option<(Ticket, bool)>,
}

fn mix_on_cpu(sources: Vec<MatrixView<u32>>, mut target: MatrixViewMut<u32>, keep: u32, salt: u32) {
    for (index, source) in sources.iter().enumerate() {
        let keep = if index == 0 { keep } else { keep.max(1) };
        for j in 0..target.cols() {
            for i in 0..target.rows() {
                let value = source[(i % source.rows(), j % source.cols())];
                target[(i, j)] = mixed(target[(i, j)], keep, salt, value);
            }
        }
    }
}

fn mix_on_device(
    queue: &mut Queue,
    (sources, target): (Vec<DeviceMatrix<u32>>, DeviceMatrix<u32>),
    keep: u32,
    salt: u32,
) -> quadriga_opencl::Result<()> {
    let size = quadriga_opencl::Launch::new([target.rows(), target.cols()]).group([1, 1]);
    sources.iter().enumerate().try_for_each(|(index, source)| {
        let from = (source.strided(), source.rows() as u64, source.cols() as u64);
        let keep = if index == 0 { keep } else { keep.max(1) };
        queue.launch(&kernel("mix_in"), size, (from, target.strided(), keep, salt))
    })
}

impl<'r> Program<'r> {
    fn new(seed: u64, runtime: &'r Runtime, workers: &'r [On]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (mut handles, mut plain) = (vec![], vec![]);
        for _ in 0..MATRICES {
            let (rows, cols) = (rng.usize(1..14), rng.usize(1..14));
            let (stride, is_zero) = (rows + rng.usize(..3), rng.u8(..3) == 0);
            let values: Vec<u32> =
                (0..stride * cols).map(|_| if is_zero { 0 } else { rng.u32(..) }).collect();
            plain.push(
                values.chunks(stride).map(|c| c.iter().copied().map(Some).collect()).collect(),
            );
            handles.push(match is_zero {
                true => runtime.zeros_matrix(rows, cols),
                false => runtime.register_strided(values, rows, cols, stride).unwrap(),
            });
        }
        // SAFETY: it only adds.
        let sum = unsafe { Reduction::new(0, u32::wrapping_add).opencl("total + part") }.unwrap();
        Program {
            rng,
            runtime,
            workers,
            fault: None,
            may_commute: true,
            handles,
            plain,
            sum,
            latest: None,
        }
    }

    fn block(&mut self) -> Block {
        let matrix = self.rng.usize(..MATRICES);
        let [rows, cols] = [self.handles[matrix].rows(), self.handles[matrix].cols()].map(|len| {
            let start = self.rng.usize(..len);
            start..len.min(start + self.rng.usize(1..=LONGEST_SIDE))
        });
        Block { matrix, rows, cols }
    }

    fn handle(&self, block: &Block) -> Matrix<u32> {
        self.handles[block.matrix].block(block.rows.clone(), block.cols.clone()).unwrap()
    }

    fn values(&self, block: &Block) -> Option<Vec<u32>> {
        block.positions().map(|(row, col)| self.plain[block.matrix][col][row]).collect()
    }

    fn store(&mut self, block: &Block, values: Option<Vec<u32>>) {
        for (index, (row, col)) in block.positions().enumerate() {
            self.plain[block.matrix][col][row] = values.as_ref().map(|values| values[index]);
        }
    }

    fn mix(&mut self) {
        let target = self.block();
        let mut sources: Vec<Block> = (0..self.rng.usize(1..4)).map(|_| self.block()).collect();
        sources.retain(|source| !source.overlaps(&target));
        if sources.is_empty() {
            return;
        }
        // Keeping the target as it is makes the step an addition, which commutes.
        let (mode, salt) = (self.rng.u8(..8), self.rng.u32(..));
        let keep = [0, 0, 1, 1, 1, 5, 5, 5][mode as usize];
        let after = self.latest.take().filter(|_| self.rng.u8(..8) == 0);
        let on = *self.rng.choice(self.workers).unwrap();
        // Claimed costs decide placement and lanes.
        let flops = 10f64.powi(self.rng.i32(0..11));
        let reads: Vec<_> = sources.iter().map(|source| self.handle(source).read()).collect();
        let (handle, priority) = (self.handle(&target), self.rng.i32(-1..2));
        macro_rules! submit {
            ($target:expr) => {
                submit_on!(
                    on,
                    after.iter().fold(
                        self.runtime.task("mix", (reads, $target)).flops(flops).priority(priority),
                        |task, (ticket, _)| task.after(ticket)
                    ),
                    move |(sources, target)| mix_on_cpu(sources, target, keep, salt),
                    move |queue, views| mix_on_device(queue, views, keep, salt)
                )
            };
        }
        let outcome = match mode {
            0 | 1 => submit!(handle.write()),
            2 | 3 if self.may_commute => submit!(handle.commute()),
            4 => submit!(handle.reduce(&self.sum)),
            _ => submit!(handle.read_write()),
        };
        let ticket = match outcome {
            Err(Error::NoWorker { .. }) if self.fault.is_some() => return,
            outcome => outcome.unwrap(),
        };
        let is_skipped = after.is_some_and(|(_, fails)| fails);
        let result = self.mix_plainly(&sources, &target, keep, salt).filter(|_| !is_skipped);
        // A contribution does not fail with its target; only the merge does.
        self.latest = (mode != 4).then_some((ticket, result.is_none()));
        self.store(&target, result);
    }

    fn hint(&mut self) {
        let block = self.block();
        let handle = self.handle(&block);
        let outcome = match self.rng.choice(self.workers).unwrap() {
            On::Cpu => handle.prefetch(WorkerClass::Cores),
            On::Device => handle.prefetch(WorkerClass::Devices),
            On::Either => {
                self.store(&block, Some(vec![7; handle.rows() * handle.cols()]));
                handle.discard().unwrap();
                let refill = |mut all: MatrixViewMut<u32>| {
                    (0..all.cols()).for_each(|col| all.column_mut(col).fill(7));
                };
                self.runtime.task("refill", handle.read_write()).cpu(refill).submit().map(drop)
            }
        };
        assert!(outcome.is_ok() || self.fault.is_some(), "{outcome:?}");
    }

    fn mix_plainly(&self, from: &[Block], to: &Block, keep: u32, salt: u32) -> Option<Vec<u32>> {
        let (rows, cols) = (to.rows.len(), to.cols.len());
        let mut result = if keep == 0 { vec![0; rows * cols] } else { self.values(to)? };
        let inputs: Vec<_> = from.iter().map(|block| self.values(block)).collect::<Option<_>>()?;
        let views = inputs.iter().zip(from).map(|(values, Block { rows, cols, .. })| {
            MatrixView::new(values, rows.len(), cols.len(), rows.len()).unwrap()
        });
        let target = MatrixViewMut::new(&mut result, rows, cols, rows).unwrap();
        mix_on_cpu(views.collect(), target, keep, salt);
        Some(result)
    }

    fn fail(&mut self) {
        let target = self.block();
        let task = self.runtime.task("doomed", self.handle(&target).read_write());
        let outcome = match self.rng.choice(self.workers).unwrap() {
            On::Cpu => task.try_cpu(|_| Err("on purpose")).submit(),
            _ => task.opencl(|_, _| Err(quadriga_opencl::Error::refused("on purpose"))).submit(),
        };
        match outcome {
            Err(Error::NoWorker { .. }) if self.fault.is_some() => {}
            outcome => self.store(&target, outcome.map(|_| None).unwrap()),
        }
    }

    /// Says whether there were values to compare.
    fn compare(&self, block: &Block) -> bool {
        match (self.handle(block).to_vec(), self.values(block)) {
            (Ok(found), expected) => {
                assert_eq!(Some(found), expected, "{block:?}");
                return true;
            }
            (Err(error), _) if self.fault.is_some_and(|word| error.to_string().contains(word)) => {}
            (Err(error), None) => assert!(error.to_string().contains("on purpose"), "{error}"),
            (Err(error), Some(_)) => panic!("{block:?}: {error}"),
        }
        false
    }

    /// Returns how many entries had values at the end.
    fn run(mut self) -> usize {
        let has_failures = self.rng.u8(..4) == 0;
        self.may_commute = !has_failures;
        for _ in 0..STEPS {
            match self.rng.u8(..20) {
                0 => {
                    let block = self.block();
                    self.compare(&block);
                }
                1 if has_failures => self.fail(),
                2 => self.hint(),
                _ => self.mix(),
            }
        }
        let entries = self.handles.iter().enumerate().flat_map(|(matrix, handle)| {
            let whole = Block { matrix, rows: 0..handle.rows(), cols: 0..handle.cols() };
            whole.positions().map(move |(i, j)| Block { matrix, rows: i..i + 1, cols: j..j + 1 })
        });
        let whole = |(matrix, handle): (usize, &Matrix<u32>)| {
            self.compare(&Block { matrix, rows: 0..handle.rows(), cols: 0..handle.cols() })
        };
        self.handles.iter().enumerate().map(whole).for_each(drop);
        entries.filter(|entry| self.compare(entry)).count()
    }
}

/// `QUADRIGA_TEST_SEEDS`, such as `0..50000`, chooses the programs of a long run.
fn seeds(count: u64) -> impl Iterator<Item = u64> {
    let chosen = std::env::var("QUADRIGA_TEST_SEEDS").map(|text| {
        let (first, end) = text.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    // The output of a test that fails or is stopped ends with its seed.
    chosen.unwrap_or(0..count).inspect(|seed| println!("seed {seed}"))
}

const ANYWHERE: [On; 3] = [On::Cpu, On::Device, On::Either];

#[test]
fn on_the_cores() {
    for runtime in [cores(1), cores(4)] {
        let compared: usize = seeds(200).map(|s| Program::new(s, &runtime, &[On::Cpu]).run()).sum();
        assert!(compared > 10_000);
    }
}

#[test]
fn on_the_test_device() {
    for (list, workers) in [("opencl:0", &[On::Device][..]), ("cpu:2,opencl:0", &ANYWHERE)] {
        for memory in [TINY_MEMORY, u64::MAX] {
            let [real, _] = on_each_device(list);
            let runtime = real.device_memory(memory).build().unwrap();
            let compared: usize = seeds(25).map(|s| Program::new(s, &runtime, workers).run()).sum();
            let device = device_statistics(&runtime);
            assert!(compared > 1000 && device.tasks > 200, "{compared} {device:?}");
            assert_eq!(device.evictions > 0, memory == TINY_MEMORY);
        }
    }
}

#[test]
fn on_simulated_devices_that_run_late_and_out_of_order() {
    let mut compared = 0;
    for seed in seeds(300) {
        let devices = [simulator(seed), simulator(!seed)];
        let (list, workers) = match seed % 4 {
            0 => ("opencl:0", &[On::Device][..]),
            1 => ("gpu", &[On::Device][..]),
            2 => ("cpu:2,opencl:0", &ANYWHERE[..]),
            _ => ("cpu:2,gpu", &ANYWHERE[..]),
        };
        let memory = [TINY_MEMORY, 2 * TINY_MEMORY, u64::MAX][seed as usize % 3];
        let builder = simulated(list, &devices.each_ref())
            .device_memory(memory)
            .scheduler(SCHEDULERS[seed as usize % 5]);
        compared += Program::new(seed, &builder.build().unwrap(), workers).run();
        for device in devices {
            assert_eq!(device.violations(), [""; 0], "seed {seed}");
            // Beside the cap there is only the byte that empty operands point at.
            assert!(
                device.counts().peak_bytes.saturating_sub(1) <= memory,
                "{:?}",
                device.counts()
            );
        }
    }
    assert!(compared > 20_000);
}

#[test]
fn a_failing_device_gives_errors_and_never_a_wrong_value() {
    let mut compared = 0;
    for seed in seeds(300) {
        let devices = [simulator(seed), simulator(!seed)];
        let (failure, word) = [
            (Some(Failure::Allocation), "could not allocate"),
            (Some(Failure::Launch), "clEnqueueNDRangeKernel"),
            (Some(Failure::Transfer), "Simulated GPU failed"),
            (None, "Simulated GPU failed"),
        ][seed as usize / 2 % 4];
        match failure {
            Some(failure) => devices[0].fail_next(failure, seed / 8 % 40),
            None => crash_after(&devices[0], seed / 8 % 40),
        }
        let memory = if seed % 2 == 0 { TINY_MEMORY } else { u64::MAX };
        let runtime = simulated("cpu:2,gpu", &devices.each_ref()).device_memory(memory);
        let runtime = runtime.scheduler(SCHEDULERS[seed as usize % 5]).build().unwrap();
        compared += Program { fault: Some(word), ..Program::new(seed, &runtime, &ANYWHERE) }.run();
        drop(runtime);
        assert!(devices.iter().all(|device| device.violations().is_empty()));
    }
    assert!(compared > 10_000);
}

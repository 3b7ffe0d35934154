//! Seeded random programs with views, broadcasts and aliasing, against a plain scalar evaluator.
//!
//! The evaluator is eager, and knows a view only as a list of indices. Values are whole numbers that
//! are kept small, so any order of summation gives the same floats.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;
use quadriga::array::Slice;
use quadriga::{Array, Runtime, WorkerClass, s};

use super::{ROOMY, cores};
use crate::{runtime, task_counts};

const LARGEST: i64 = 20_000;
const MODULUS: i64 = 19;

#[derive(Clone)]
struct Plain {
    base: Rc<RefCell<Vec<i64>>>,
    shape: Vec<usize>,
    indices: Vec<usize>,
}

/// Every point of `shape`, in row-major order.
fn for_points<T>(shape: &[usize], mut visit: impl FnMut(&[usize]) -> T) -> Vec<T> {
    let mut point = vec![0; shape.len()];
    let visit_next = |_| {
        let result = visit(&point);
        for (at, &len) in point.iter_mut().zip(shape).rev() {
            *at = (*at + 1) % len;
            if *at != 0 {
                break;
            }
        }
        result
    };
    (0..shape.iter().product()).map(visit_next).collect()
}

impl Plain {
    fn new(shape: Vec<usize>, value: impl FnMut(&[usize]) -> i64) -> Plain {
        let values = for_points(&shape, value);
        Plain { indices: (0..values.len()).collect(), base: Rc::new(RefCell::new(values)), shape }
    }

    /// Broadcasts, if the point has more axes or reaches beyond one of length 1.
    fn index(&self, point: &[usize]) -> usize {
        let axes = self.shape.iter().zip(&point[point.len() - self.shape.len()..]);
        self.indices[axes.fold(0, |flat, (&len, &at)| flat * len + at % len)]
    }

    fn at(&self, point: &[usize]) -> i64 {
        self.base.borrow()[self.index(point)]
    }

    fn values(&self) -> Vec<i64> {
        self.indices.iter().map(|&index| self.base.borrow()[index]).collect()
    }

    /// The view of `shape` whose points `moved` turns into this one's.
    fn view(&self, shape: Vec<usize>, moved: impl Fn(&mut Vec<usize>)) -> Plain {
        let mut inner = Vec::new();
        let indices = for_points(&shape, |point| {
            point.clone_into(&mut inner);
            moved(&mut inner);
            self.index(&inner)
        });
        Plain { base: self.base.clone(), shape, indices }
    }

    fn assign(&self, source: &Plain) {
        let values = for_points(&self.shape, |point| source.at(point));
        self.indices
            .iter()
            .zip(values)
            .for_each(|(&index, value)| self.base.borrow_mut()[index] = value);
    }
}

/// An array, and what it should hold.
struct Pair(Array<f64>, Plain);

impl Pair {
    fn alias(&self) -> Pair {
        Pair(self.0.alias(), self.1.clone())
    }

    fn shape(&self) -> Vec<usize> {
        self.1.shape.clone()
    }

    fn t(&self) -> Pair {
        Pair(
            self.0.t(),
            self.1.view(self.shape().into_iter().rev().collect(), |point| point.reverse()),
        )
    }

    fn cut(&self, axis: usize, range: Range<usize>, step: isize) -> Pair {
        let (all, mut shape) = (range.clone(), self.shape());
        let all: Vec<_> = if step < 0 { all.rev().collect() } else { all.collect() };
        let taken: Vec<_> = all.into_iter().step_by(step.unsigned_abs()).collect();
        shape[axis] = taken.len();
        let plain = self.1.view(shape, |point| point[axis] = taken[point[axis]]);
        Pair(self.0.slice_axis(axis, Slice::from(range).step_by(step)), plain)
    }

    fn kept_small(self) -> Pair {
        match self.1.values().iter().any(|value| value.abs() > LARGEST) {
            true => Pair(
                &self.0 % MODULUS as f64,
                Plain::new(self.shape(), |at| self.1.at(at) % MODULUS),
            ),
            false => self,
        }
    }

    #[track_caller]
    fn check(&self, seed: u64) {
        let expected: Vec<_> = self.1.values().into_iter().map(|value| value as f64).collect();
        assert_eq!(self.0.shape(), self.1.shape, "seed {seed}");
        assert!(self.0.to_vec().unwrap() == expected, "seed {seed}: {:?}", self.0);
    }
}

struct Program<'a> {
    runtime: &'a Runtime,
    rng: Rng,
    /// About the length of a matrix's side.
    side: usize,
    variables: Vec<Pair>,
}

impl Program<'_> {
    fn random_shape(&mut self) -> Vec<usize> {
        let (side, rng) = (self.side, &mut self.rng);
        let len =
            |rng: &mut Rng| if rng.u8(..30) == 0 { rng.usize(..2) } else { side - rng.usize(..3) };
        match rng.u8(..8) {
            0 => vec![],
            1 => vec![len(rng)],
            2 => vec![len(rng) * len(rng)],
            3 => vec![rng.usize(1..4), len(rng), len(rng)],
            _ => vec![len(rng), len(rng)],
        }
    }

    fn fresh(&mut self, shape: Vec<usize>) -> Pair {
        let plain = Plain::new(shape.clone(), |_| self.rng.i64(-9..10));
        let values: Vec<f64> = plain.values().into_iter().map(|value| value as f64).collect();
        let array = match shape[..] {
            [rows, cols] if cols > 0 && self.rng.u8(..4) == 0 => {
                let padded =
                    values.chunks(cols).flat_map(|row| [row, &[f64::NAN]].concat()).collect();
                Array::from(&self.runtime.register_strided(cols, rows, cols + 1, padded).unwrap())
                    .t()
            }
            _ => Array::from_shape_vec(self.runtime, shape, values),
        };
        Pair(array, plain)
    }

    fn viewed(&mut self, pair: Pair) -> Pair {
        let (mut shape, rng) = (pair.shape(), &mut self.rng);
        let Some(axis) = rng.choice(0..shape.len()) else { return pair };
        let len = shape[axis];
        match (rng.u8(..9), &shape[..]) {
            (0 | 1, _) => pair.t(),
            (2 | 3, _) if len > 1 => {
                let range = rng.usize(..2)..len - rng.usize(..2);
                pair.cut(axis, range, [1, 1, -1, 2, -3][rng.usize(..5)])
            }
            (4, _) if len > 0 => {
                let index = rng.usize(..len);
                shape.remove(axis);
                Pair(
                    pair.0.slice_axis(axis, index),
                    pair.1.view(shape, |point| point.insert(axis, index)),
                )
            }
            (5, &[rows, cols]) => Pair(
                pair.0.diagonal(0),
                pair.1.view(vec![rows.min(cols)], |point| point.push(point[0])),
            ),
            _ => pair,
        }
    }

    /// A view of a variable that broadcasts to `shape`, or has it if `is_exact`; or else a new array.
    fn fitting(&mut self, shape: &[usize], is_exact: bool) -> Pair {
        for _ in 0..6 {
            let mut pair = self.any_view();
            let Some(skipped) = shape.len().checked_sub(pair.1.shape.len()) else { continue };
            for (axis, &wanted) in shape[skipped..].iter().enumerate() {
                let len = pair.1.shape[axis];
                let wanted = if len < wanted && !is_exact { 1 } else { wanted };
                if len > wanted {
                    let start = self.rng.usize(..=len - wanted);
                    pair = pair.cut(axis, start..start + wanted, 1);
                }
            }
            let fits = |(&len, &wanted): (&usize, &usize)| len == wanted || (len == 1 && !is_exact);
            if pair.1.shape.iter().zip(&shape[skipped..]).all(fits) && (skipped == 0 || !is_exact) {
                return pair;
            }
        }
        self.fresh(shape.to_vec())
    }

    fn any_view(&mut self) -> Pair {
        let pair = self.variables[self.rng.usize(..self.variables.len())].alias();
        self.viewed(pair)
    }

    /// Some function of `left` that has its shape.
    fn combined(&mut self, left: Pair) -> Pair {
        let (shape, scale) = (left.shape(), self.rng.i64(-2..3));
        if let (0..2, &[rows, cols]) = (self.rng.u8(..8), &shape[..]) {
            let inner = self.side.min(20) - self.rng.usize(..3);
            let (a, b) = (self.fitting(&[rows, inner], true), self.fitting(&[inner, cols], true));
            let dot = |at: &[usize]| {
                (0..inner).map(|k| a.1.at(&[at[0], k]) * b.1.at(&[k, at[1]])).sum::<i64>()
            };
            let plain = Plain::new(shape, |at| scale * left.1.at(at) - 2 * dot(at));
            let product = if self.rng.bool() {
                (2.0 * a.0).dot(&b.0)
            } else {
                2.0 * b.0.t().dot(&a.0.t()).t()
            };
            return Pair(scale as f64 * left.0 - product, plain).kept_small();
        }
        let (Pair(a, x), Pair(b, y)) = (left, self.fitting(&shape, false));
        let (array, function): (_, fn(i64, i64, i64) -> i64) = match self.rng.u8(..5) {
            0 => (a + b, |x, y, _| x + y),
            1 => (a * b, |x, y, _| x * y),
            2 => (scale as f64 * b - a, |x, y, scale| scale * y - x),
            3 => (a.abs().maximum(b), |x, y, _| x.abs().max(y)),
            _ => (a.lt(&b).select(&a * &a, b), |x, y, _| if x < y { x * x } else { y }),
        };
        Pair(array, Plain::new(shape, |at| function(x.at(at), y.at(at), scale))).kept_small()
    }

    /// Some function of `pair` with another shape.
    fn transformed(&mut self, pair: Pair) -> Pair {
        let (mut shape, Pair(array, plain)) = (pair.shape(), &pair);
        let Some(axis) = self.rng.choice(0..shape.len()).filter(|&axis| shape[axis] > 0) else {
            return pair;
        };
        let (len, values) = (shape[axis], plain.values());
        let inner: usize = shape[axis + 1..].iter().product();
        let line = |first: usize| values[first..].iter().step_by(inner).take(len).copied();
        let lines =
            || (0..values.len() / len).map(|at| line(at / inner * inner * len + at % inner));
        let (array, values): (_, Vec<i64>) = match self.rng.u8(..7) {
            0 => {
                shape.remove(axis);
                (array.sum_axis(axis), lines().map(Iterator::sum).collect())
            }
            1 => {
                shape.remove(axis);
                let first_least =
                    |line: &mut dyn Iterator<Item = i64>| line.zip(0..).min().unwrap().1;
                (
                    array.argmin_axis(axis).cast(),
                    lines().map(|mut line| first_least(&mut line)).collect(),
                )
            }
            2 => {
                shape.clear();
                (array.sum(), vec![values.iter().sum()])
            }
            3 => {
                let mut sums = values.clone();
                (0..sums.len())
                    .filter(|at| !(at / inner).is_multiple_of(len))
                    .for_each(|at| sums[at] += sums[at - inner]);
                (array.cumsum(axis), sums)
            }
            4 => {
                let indices: Vec<_> = (0..len).map(|_| self.rng.usize(..len)).collect();
                let taken = plain.view(shape.clone(), |point| point[axis] = indices[point[axis]]);
                let indices = Array::from_vec(
                    self.runtime,
                    indices.iter().map(|&index| index as u32).collect(),
                );
                (array.take(&indices, axis), taken.values())
            }
            5 => {
                let joined = Array::concatenate(
                    &[array.slice_axis(axis, s![1..]), array.slice_axis(axis, ..1)],
                    axis,
                )
                .unwrap();
                (
                    joined,
                    plain
                        .view(shape.clone(), |point| point[axis] = (point[axis] + 1) % len)
                        .values(),
                )
            }
            _ => {
                shape = if shape.len() == 2 && self.rng.bool() {
                    vec![shape[1], shape[0]]
                } else {
                    vec![values.len()]
                };
                (array.reshape(&shape).clone(), values.clone())
            }
        };
        let mut values = values.into_iter();
        Pair(array, Plain::new(shape, |_| values.next().unwrap())).kept_small()
    }

    fn expression(&mut self) -> Pair {
        (0..self.rng.u8(..4)).fold(self.any_view(), |pair, _| match self.rng.u8(..5) {
            0 => self.viewed(pair),
            1 => self.transformed(pair),
            _ => self.combined(pair),
        })
    }

    fn step(&mut self, seed: u64) {
        let slot = self.rng.usize(..self.variables.len());
        match self.rng.u8(..12) {
            0 => {
                let shape = self.random_shape();
                self.variables[slot] = self.fresh(shape);
            }
            1..=4 => self.variables[slot] = self.expression(),
            5 => self.expression().check(seed),
            6 => {
                let (target, value) = (self.any_view(), self.rng.i64(0..9));
                let fill = move |x: &mut [f64]| x.fill(value as f64);
                // Both refuse elements that are not adjacent.
                let filled = match task_counts(self.runtime)[0] > 0 {
                    true => target
                        .0
                        .write()
                        .map(|x| self.runtime.task("fill", x).cpu(fill).submit().unwrap())
                        .is_ok(),
                    false => target.0.view_mut(fill).is_ok(),
                };
                if filled {
                    target.1.assign(&Plain::new(vec![], |_| value));
                }
            }
            kind => {
                let target = self.any_view();
                let mut source =
                    if kind < 9 { target.alias() } else { self.fitting(&target.1.shape, false) };
                // These stay alive like a statement's temporaries, and must keep their values.
                for _ in 0..self.rng.u8(..3) {
                    if self.rng.u8(..4) == 0 {
                        self.variables[slot] = source.alias();
                    }
                    source = self.combined(source);
                }
                target.0.assign(source.0).unwrap();
                target.1.assign(&source.1);
            }
        }
    }
}

fn run(runtime: &Runtime, seeds: Range<u64>, side: usize, steps: usize) {
    for seed in crate::seeds(seeds) {
        let mut program = Program { runtime, rng: Rng::with_seed(seed), side, variables: vec![] };
        for _ in 0..4 {
            let shape = program.random_shape();
            let pair = program.fresh(shape);
            program.variables.push(pair);
        }
        let has_both = matches!(&runtime.statistics().workers[..], [first, .., last] if first.kind != last.kind);
        for step in 0..steps {
            // Small arrays only leave the cores if they are sent.
            if has_both && step % 4 == 0 {
                program.variables[step / 4 % 4].0.prefetch(WorkerClass::Devices).unwrap();
            }
            program.step(seed);
        }
        program.variables.iter().for_each(|pair| pair.check(seed));
    }
}

#[test]
fn small_programs_match_on_the_cores() {
    run(&cores(), 0..2000, 4, 30);
}

#[test]
fn programs_that_are_cut_into_tasks_match_on_the_cores() {
    run(&cores(), 0..12, 230, 25);
}

#[test]
fn small_programs_match_on_opencl() {
    run(&runtime("opencl:0", ROOMY), 0..1, 5, 14);
}

#[test]
fn programs_that_stream_match_on_opencl() {
    run(&runtime("opencl:0", 192 << 10), 1..2, 80, 14);
}

#[test]
fn programs_match_on_the_cores_and_opencl_together() {
    let runtime = runtime("cpu:2,opencl:0", ROOMY);
    run(&runtime, 2..3, 6, 14);
    assert!(crate::task_counts(&runtime).iter().all(|&tasks| tasks > 0));
}

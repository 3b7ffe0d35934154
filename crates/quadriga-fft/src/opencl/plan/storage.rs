//! Finds room for the arrays between the legs: the output where that is safe, or else the scratch.

use std::cmp::Reverse;

use quadriga_fusion::{Access, Layout, Op, Pass, PerAxis};

use super::{Leg, SCRATCH};
use crate::Transform;

/// Each half of the scratch starts on a multiple of this many elements.
const ALIGNMENT: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Output,
    /// One of two halves.
    Scratch(usize),
}

/// The array after each leg but the last, and the length of the scratch.
pub(super) fn assign(transform: &Transform, legs: &[Leg]) -> (Vec<Access>, usize) {
    let (last, earlier) = legs.split_last().expect("a transform has an axis");
    let (store, output) = (&transform.store, &transform.store.outputs[0]);
    let is_output_free = store.formula.ty(store.formula.results()[0])
        == transform.precision.complex()
        && !transform.middle.iter().chain([store]).any(|pass| reads(pass, 1, output.buffer));
    let is_input_safe = legs[0].sweep.keeps_places() || !reads(&transform.load, 0, output.buffer);

    // Legs that work in place make a run, whose arrays are one. The last run is placed first.
    let runs: Vec<_> = earlier.chunk_by(|_, next| next.sweep.keeps_places()).collect();
    let (mut homes, mut halves) = (Vec::new(), [0; 2]);
    let mut taken = (!last.sweep.keeps_places()).then_some(Home::Output);
    for (index, run) in runs.iter().enumerate().rev() {
        let longest = |axis: usize| run.iter().map(|leg| leg.after[axis]).max().unwrap_or(0);
        let shape: PerAxis<usize> = (0..store.shape.len()).map(longest).collect();
        let fits = shape.iter().zip(&last.after).all(|(len, room)| len <= room);
        let is_usable = is_output_free && fits && (index > 0 || is_input_safe);
        let home = match taken {
            None | Some(Home::Scratch(_)) if is_usable => Home::Output,
            Some(Home::Scratch(half)) => Home::Scratch(1 - half),
            _ => Home::Scratch(0),
        };
        if let Home::Scratch(half) = home {
            halves[half] =
                halves[half].max(shape.iter().product::<usize>().next_multiple_of(ALIGNMENT));
        }
        taken = Some(home);
        homes.push((home, shape, run.len()));
    }

    let stops = homes.into_iter().rev().flat_map(|(home, shape, count)| {
        let access = match home {
            Home::Output => output.clone(),
            Home::Scratch(half) => Access {
                buffer: SCRATCH,
                layout: dense_like(&output.layout, &shape, half * halves[0]),
            },
        };
        std::iter::repeat_n(access, count)
    });
    (stops.collect(), halves[0] + halves[1])
}

/// Whether a pass reads a buffer, apart from its loads before `first_slot`.
fn reads(pass: &Pass, first_slot: usize, buffer: usize) -> bool {
    pass.formula.nodes().iter().any(|node| match node.op {
        Op::Load(slot) => slot >= first_slot && pass.loads[slot].buffer == buffer,
        _ => false,
    })
}

/// A dense layout whose axes lie in the order of `model`'s.
fn dense_like(model: &Layout, shape: &[usize], offset: usize) -> Layout {
    let mut axes: PerAxis<usize> = (0..shape.len()).collect();
    axes.sort_by_key(|&axis| (model.strides[axis].unsigned_abs(), Reverse(axis)));
    let (mut strides, mut stride) = (model.strides.clone(), 1);
    for axis in axes {
        strides[axis] = stride;
        stride *= shape[axis] as i64;
    }
    Layout { offset: offset as i64, strides }
}

//! The loop over blocks, for each ending.
//!
//! Each function needs a pass with its ending, checked against the buffers, that has outputs to
//! write. All but `reduce_nothing` need at least one point.

use pulp::Arch;
use smallvec::SmallVec;

use super::Buffer;
use super::machine::Machine;
use super::scan::{Before, Scan, TOTAL_BYTES};
use super::scratch::Scratch;
use super::tree::Trees;
use crate::{Builder, Combine, Ending, Pass, Reducer, Type};

pub(super) unsafe fn store(arch: Arch, pass: &Pass, buffers: &[Buffer]) {
    // SAFETY: the module's contract.
    let mut machine = unsafe { Machine::new(arch, pass, buffers) };
    loop {
        machine.evaluate();
        for output in 0..pass.outputs.len() {
            // SAFETY: a result has its output's type.
            unsafe { machine.store(output, machine.result(output)) };
        }
        if !machine.sweep.advance() {
            return;
        }
    }
}

pub(super) unsafe fn reduce(arch: Arch, pass: &Pass, buffers: &[Buffer], reducers: &[Reducer]) {
    // SAFETY: the module's contract.
    let mut machine = unsafe { Machine::new(arch, pass, buffers) };
    let items = pass.shape[pass.output_shape().len()..].iter().product();
    let mut forests = Vec::with_capacity(reducers.len());
    let mut outputs = 0..0;
    for &reducer in reducers {
        outputs = outputs.end..outputs.end + reducer.width();
        let types: SmallVec<[Type; 2]> = outputs.clone().map(|i| machine.output_type(i)).collect();
        let trees = Trees::new(arch, reducer, &types, machine.sweep.fold(), items);
        forests.push((outputs.clone(), trees));
    }
    loop {
        machine.evaluate();
        let fold = machine.sweep.fold();
        for (outputs, trees) in &mut forests {
            let block = [outputs.start, outputs.end - 1].map(|i| machine.result(i).cast_mut());
            // SAFETY: no block is larger than the first, and the kept extents change only after a
            // fold closes. The trees only read the block, and their totals have its types.
            unsafe {
                trees.feed(block, fold);
                if machine.sweep.closes_fold() {
                    for (output, totals) in outputs.clone().zip(trees.finish(fold)) {
                        machine.store_kept(output, totals);
                    }
                }
            }
        }
        if !machine.sweep.advance() {
            return;
        }
    }
}

/// Fills the outputs of a reduction over an empty axis.
pub(super) unsafe fn reduce_nothing(
    arch: Arch,
    pass: &Pass,
    buffers: &[Buffer],
    reducers: &[Reducer],
) {
    let mut builder = Builder::new();
    let parts = reducers.iter().flat_map(|reducer| (0..reducer.width()).map(move |i| (reducer, i)));
    let types = pass.formula.results().iter().map(|&result| pass.formula.ty(result));
    let totals = parts.zip(types).map(|((reducer, part), ty)| reducer.of_nothing(part, ty));
    let results: Vec<_> = totals.map(|total| builder.constant(total)).collect();
    let mut fill = Pass::new(builder.finish(&results), pass.output_shape(), Ending::Store);
    fill.outputs.clone_from(&pass.outputs);
    // SAFETY: it writes the same outputs with the same types, and reads nothing.
    unsafe { store(arch, &fill, buffers) };
}

pub(super) unsafe fn scan(
    arch: Arch,
    pass: &Pass,
    buffers: &[Buffer],
    combine: Combine,
    inclusive: bool,
) {
    // SAFETY: the module's contract.
    let mut machine = unsafe { Machine::new(arch, pass, buffers) };
    let ty = machine.output_type(0);
    let kept_bytes = machine.sweep.kept_extent().iter().product::<usize>() * TOTAL_BYTES;
    let mut memory = Scratch::new(2 * kept_bytes + machine.sweep.len * ty.size());
    let [totals, carry, output] = [0, 1, 2].map(|part| memory.at(part * kept_bytes));
    loop {
        machine.evaluate();
        let (fold, input) = (machine.sweep.fold(), machine.result(0));
        // SAFETY: the scratch memory has room for the first block, and none is larger.
        unsafe {
            let before = match machine.sweep.opens_fold() {
                true if machine.load_carry(carry) => Before::Carry(carry),
                true => Before::Nothing,
                false => Before::Totals,
            };
            Scan { inclusive, fold, before, input, output, totals }.run(combine, ty);
            machine.store(0, output);
        }
        if !machine.sweep.advance() {
            return;
        }
    }
}

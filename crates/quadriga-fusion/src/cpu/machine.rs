//! Computes a formula's results on each block of a sweep.

use pulp::Arch;

use super::Buffer;
use super::lanes::{Lanes, Single};
use super::operations;
use super::program::{Home, Program};
use super::scratch::{CACHE_LINE, Scratch, prefetch};
use super::sweep::{Space, Stream, Sweep, Traffic};
use super::tiling::Tiling;
use super::transfer::{self, Transfer};
use crate::{Access, Ending, Layout, Op, Pass, Type};

/// The room for a single element of any type.
const ELEMENT_BYTES: usize = Type::C64.size();
/// The operands of a smaller pass are likely to be in the cache already.
const FETCHED_POINTS: usize = 1 << 16;
/// With fewer steps, memory is busy all the time without hints.
const FETCHED_STEPS: usize = 5;

/// A node that differs from point to point.
struct Step {
    node: usize,
    register: *mut u8,
    work: Work,
}

enum Work {
    /// `held` is the offset of the block that a kept register holds.
    Load {
        stream: usize,
        buffer: usize,
        in_place: bool,
        held: Option<i64>,
    },
    Position {
        stream: usize,
    },
    /// The result goes straight to the memory of `output`, wherever that is packed.
    Compute {
        single: Single,
        output: Option<usize>,
    },
}

/// The first streams of its sweep are the outputs, in order, and then the carry.
pub(super) struct Machine<'a> {
    arch: Arch,
    pass: &'a Pass,
    buffers: &'a [Buffer<'a>],
    pub sweep: Sweep,
    program: Program,
    steps: Vec<Step>,
    /// The streams, with their buffers, whose next block is fetched while this one is computed.
    fetched: Vec<(usize, usize)>,
    /// Where each node's elements are for the current block.
    places: Vec<*const u8>,
    _registers: Scratch,
}

impl<'a> Machine<'a> {
    /// # Safety
    /// `pass` has been checked against `buffers`, and has at least one point.
    pub unsafe fn new(arch: Arch, pass: &'a Pass, buffers: &'a [Buffer<'a>]) -> Machine<'a> {
        let program = Program::new(pass);
        let (mut steps, streams) = plan(pass, &program);
        let kept = match pass.ending {
            Ending::Scan { .. } => pass.shape.len() - 1,
            _ => pass.output_shape().len(),
        };
        let space = Space::new(&pass.shape, kept, streams);
        let tiling = Tiling::new(&space, program.bytes_per_point);
        let sweep = Sweep::new(space, tiling);

        // The extra line keeps registers from falling into the same sets of the cache.
        let pitch = sweep.len.next_multiple_of(CACHE_LINE) + CACHE_LINE;
        let singles = program.bytes_per_point * pitch;
        let mut registers = Scratch::new(singles + program.homes.len() * ELEMENT_BYTES);
        let homes = program.homes.iter().enumerate().map(|(node, home)| match *home {
            Home::Single => singles + node * ELEMENT_BYTES,
            Home::Repeated(at) | Home::Kept(at) | Home::Borrowed(at) => at * pitch,
        });
        let places: Vec<_> = homes.map(|at| registers.at(at).cast_const()).collect();
        for step in &mut steps {
            step.register = places[step.node].cast_mut();
        }
        let fetched = worth_fetching(pass, &sweep, &steps);
        let machine = Machine {
            arch,
            pass,
            buffers,
            sweep,
            program,
            steps,
            fetched,
            places,
            _registers: registers,
        };
        machine.compute_uniform_values();
        machine
    }

    fn compute_uniform_values(&self) {
        let nodes = self.pass.formula.nodes().iter().zip(&self.program.homes).zip(&self.places);
        for (index, ((node, home), place)) in nodes.enumerate() {
            if !home.is_uniform() {
                continue;
            }
            let (place, size) = (place.cast_mut(), node.ty.size());
            // SAFETY: each home has room for an element, and a register for the largest block. The
            // load was checked, and the operands of a uniform node are uniform and come before it.
            unsafe {
                match node.op {
                    Op::Constant(literal) => literal.write_to(place),
                    Op::Scalar(slot) => self.pass.scalars[slot].write_to(place),
                    Op::Load(slot) => {
                        let Access { buffer, layout } = &self.pass.loads[slot];
                        place.copy_from(self.address(*buffer, layout.offset), size);
                    }
                    _ => self.compute(index, Single::Neither, place, 1),
                }
                if let Home::Repeated(_) = home {
                    transfer::repeat(node.ty, place, self.sweep.len);
                }
            }
        }
    }

    /// Computes the current block.
    pub fn evaluate(&mut self) {
        for index in 0..self.steps.len() {
            self.fetch_ahead(index);
            let Step { node, register, ref work } = self.steps[index];
            let sweep = &self.sweep;
            self.places[node] = match *work {
                Work::Load { stream, buffer, in_place: true, .. } if sweep.is_packed(stream) => {
                    self.address(buffer, sweep.offset(stream))
                }
                Work::Load { stream, buffer, in_place, held } => {
                    let offset = sweep.offset(stream);
                    if sweep.reshaped || held != Some(offset) {
                        let (ty, from) =
                            (self.buffers[buffer].info().ty, self.address(buffer, offset));
                        // SAFETY: the load was checked, and the register holds a block of its type.
                        unsafe { self.transfer(stream).read(ty, from, register) };
                    }
                    if let Home::Kept(_) = self.program.homes[node] {
                        let held = Some(offset);
                        self.steps[index].work = Work::Load { stream, buffer, in_place, held };
                    }
                    register
                }
                Work::Position { stream } => {
                    // SAFETY: the register holds a block of `I64`.
                    unsafe { self.transfer(stream).number(sweep.offset(stream), register.cast()) };
                    register
                }
                Work::Compute { single, output } => {
                    let packed = output.filter(|&output| sweep.is_packed(output));
                    let place = packed.map_or(register, |output| self.output_address(output));
                    // SAFETY: the operands were computed by earlier steps. `Program` keeps the
                    // register apart from them, and `plan` the output.
                    unsafe { self.compute(node, single, place, sweep.len) };
                    place
                }
            };
        }
    }

    /// Asks for one step's share of the next block, so that memory and arithmetic overlap.
    fn fetch_ahead(&self, step: usize) {
        for &(stream, buffer) in &self.fetched {
            let bytes = self.sweep.len * self.buffers[buffer].info().ty.size();
            let share = (bytes / self.steps.len()).next_multiple_of(CACHE_LINE);
            let next = self.address(buffer, self.sweep.offset(stream)).wrapping_add(bytes);
            prefetch(next.wrapping_add(step * share), share);
        }
    }

    /// # Safety
    /// The operands of node `index` have `len` elements, and `output` has room apart from them.
    unsafe fn compute(&self, index: usize, single: Single, output: *mut u8, len: usize) {
        let formula = &self.pass.formula;
        let node = &formula.nodes()[index];
        let given = node.operands();
        let mut operands = [self.places[given[0].index()]; 3];
        for (operand, value) in operands.iter_mut().zip(given).skip(1) {
            *operand = self.places[value.index()];
        }
        let lanes = Lanes { arch: self.arch, len, output, operands, single };
        // SAFETY: the caller's promise; and a gathered buffer was checked to have elements.
        unsafe {
            if let Op::Gather(slot) = node.op {
                let source = &self.buffers[self.pass.gathers[slot]];
                operations::gather(node.ty, source.start, source.info().len, &lanes);
            } else {
                operations::apply(node.op, node.ty, formula.ty(given[0]), &lanes);
            }
        }
    }

    /// The packed block of one of the formula's results.
    pub fn result(&self, index: usize) -> *const u8 {
        self.places[self.pass.formula.results()[index].index()]
    }

    /// Writes a block to an output, unless it is there already.
    ///
    /// # Safety
    /// `block` is a packed block of the output's type, and the output spans every axis.
    pub unsafe fn store(&self, output: usize, block: *const u8) {
        let (ty, to) = (self.output_type(output), self.output_address(output));
        // SAFETY: the caller's promise, and the output was checked.
        unsafe {
            if !self.sweep.is_packed(output) {
                self.transfer(output).write(ty, block, to);
            } else if block != to {
                to.copy_from(block, self.sweep.len * ty.size());
            }
        }
    }

    /// Writes one element for each of the block's kept points to an output.
    ///
    /// # Safety
    /// `elements` has that many of the output's type.
    pub unsafe fn store_kept(&self, output: usize, elements: *const u8) {
        let (ty, to) = (self.output_type(output), self.output_address(output));
        // SAFETY: the caller's promise, and the output was checked.
        unsafe { self.kept_transfer(output).write(ty, elements, to) };
    }

    /// Reads the carry of each of the block's kept points, and tells whether there is a carry.
    ///
    /// # Safety
    /// `elements` has room for that many of the output's type.
    pub unsafe fn load_carry(&self, elements: *mut u8) -> bool {
        let Some(carry) = &self.pass.carry else { return false };
        let stream = self.pass.outputs.len();
        let from = self.address(carry.buffer, self.sweep.offset(stream));
        // SAFETY: the caller's promise, and the carry was checked.
        unsafe { self.kept_transfer(stream).read(self.output_type(0), from, elements) };
        true
    }

    pub fn output_type(&self, output: usize) -> Type {
        self.buffers[self.pass.outputs[output].buffer].info().ty
    }

    fn output_address(&self, output: usize) -> *mut u8 {
        self.address(self.pass.outputs[output].buffer, self.sweep.offset(output))
    }

    fn address(&self, buffer: usize, offset: i64) -> *mut u8 {
        let buffer = &self.buffers[buffer];
        buffer.start.wrapping_add(offset as usize * buffer.info().ty.size())
    }

    fn transfer(&self, stream: usize) -> Transfer {
        Transfer::new(&self.sweep.extent, self.sweep.strides(stream), &self.sweep.packed)
    }

    fn kept_transfer(&self, stream: usize) -> Transfer {
        let extent = self.sweep.kept_extent();
        Transfer::new(extent, self.sweep.strides(stream), &Layout::row_major(extent).strides)
    }
}

/// The streams that are used in place, if the pass is long and has arithmetic to hide them behind.
fn worth_fetching(pass: &Pass, sweep: &Sweep, steps: &[Step]) -> Vec<(usize, usize)> {
    if steps.len() < FETCHED_STEPS || pass.shape.iter().product::<usize>() < FETCHED_POINTS {
        return Vec::new();
    }
    let streams = steps.iter().filter_map(|step| match step.work {
        Work::Load { stream, buffer, .. } => Some((stream, buffer)),
        Work::Compute { output, .. } => output.map(|output| (output, pass.outputs[output].buffer)),
        Work::Position { .. } => None,
    });
    streams.filter(|&(stream, _)| sweep.is_packed(stream)).collect()
}

/// The steps, as yet without registers, and the streams that they follow.
fn plan(pass: &Pass, program: &Program) -> (Vec<Step>, Vec<Stream>) {
    let mut streams = Vec::with_capacity(pass.outputs.len() + pass.loads.len() + 1);
    let mut follow = |layout: &Layout, traffic| {
        streams.push(Stream { layout: Layout::new(layout.offset, &layout.strides), traffic });
        streams.len() - 1
    };
    let reduces = matches!(pass.ending, Ending::Reduce { .. });
    for output in &pass.outputs {
        follow(&output.layout, if reduces { Traffic::Slight } else { Traffic::Written });
    }
    if let Some(carry) = &pass.carry {
        follow(&carry.layout, Traffic::Slight);
    }

    let uses = |accesses: &[Access], buffer| accesses.iter().filter(|a| a.buffer == buffer).count();
    let mut steps = Vec::with_capacity(program.homes.len());
    for (index, node) in pass.formula.nodes().iter().enumerate() {
        let work = match node.op {
            _ if program.homes[index].is_uniform() => continue,
            Op::Load(slot) => {
                let Access { buffer, ref layout } = pass.loads[slot];
                // With several outputs, one could be stored over a load that another has yet to copy.
                let in_place = pass.outputs.len() == 1 || uses(&pass.outputs, buffer) == 0;
                Work::Load { stream: follow(layout, Traffic::Read), buffer, in_place, held: None }
            }
            Op::Position(slot) => {
                Work::Position { stream: follow(&pass.positions[slot], Traffic::Slight) }
            }
            _ => {
                let output = pass.formula.results().iter().position(|value| value.index() == index);
                let output = output.filter(|&output| {
                    let buffer = pass.outputs[output].buffer;
                    matches!(pass.ending, Ending::Store)
                        && uses(&pass.loads, buffer) + uses(&pass.outputs, buffer) == 1
                });
                Work::Compute { single: program.single(node), output }
            }
        };
        steps.push(Step { node: index, register: std::ptr::null_mut(), work });
    }
    (steps, streams)
}

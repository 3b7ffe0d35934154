//! The programs of one context, by the class of their passes.

use std::num::NonZero;

use lru::LruCache;
use parking_lot::Mutex;
use quadriga_opencl::{Context, DeviceInfo, Error, Kernel, Program, Result};
use rustc_hash::FxBuildHasher;

use super::space::{Class, Space};
use super::tuning::{Geometry, Tuning};
use super::{parameters, text};
use crate::{Pass, Type};

/// How many classes a context remembers.
const KEPT_CLASSES: NonZero<usize> = NonZero::new(512).unwrap();

/// The kernel of one class.
#[derive(Clone)]
pub(super) struct Fused {
    pub kernel: Kernel,
    pub geometry: Geometry,
}

pub(super) struct Programs {
    classes: LruCache<Class, Fused, FxBuildHasher>,
    tuning: Option<Tuning>,
    has_warned: bool,
}

impl Default for Programs {
    fn default() -> Programs {
        let classes = LruCache::with_hasher(KEPT_CLASSES, FxBuildHasher);
        Programs { classes, tuning: None, has_warned: false }
    }
}

impl Programs {
    pub fn retune(context: &Context, tuning: Tuning) {
        *context.state::<Mutex<Programs>>().lock() =
            Programs { tuning: Some(tuning), ..Programs::default() };
    }

    /// The kernel for a space, which the tuning may widen. It is built at its first launch.
    pub fn find(context: &Context, space: &mut Space<'_>) -> Result<Fused> {
        let (state, device) = (context.state::<Mutex<Programs>>(), context.info());
        let Programs { classes, tuning, has_warned } = &mut *state.lock();
        let tuning = tuning.get_or_insert_with(|| Tuning::for_device(device));
        space.is_wide |= tuning.always_wide;
        let generate = || {
            if !super::rounds_as_the_cores(space.pass, device)
                && !std::mem::replace(has_warned, true)
            {
                quadriga_opencl::warn(format_args!(
                    "{} flushes subnormal f32 numbers to zero, or divides them less exactly than \
                     IEEE 754 asks, so its f32 results may differ from the CPU's",
                    device.name
                ));
            }
            generate(space, tuning, device)
        };
        classes.try_get_or_insert(space.class(), generate).cloned()
    }
}

fn generate(space: &Space<'_>, tuning: &Tuning, device: &DeviceInfo) -> Result<Fused> {
    admit(space, device)?;
    let (geometry, name) =
        (Geometry::new(space, tuning, Some(device)), space.skeleton.kernel_name());
    // Some drivers print their warnings, which no user could act on.
    let mut program = Program::from_source(name, text::program(space, geometry)).options("-w");
    if device.has_f32_rounded_division && has_f32(space.pass) {
        program = program.options("-cl-fp32-correctly-rounded-divide-sqrt");
    }
    // SAFETY: the skeletons touch only the pass's points, whose accesses are checked before each
    // launch, and clamp gathers into their views. One item reads and writes each output's element.
    Ok(Fused { kernel: unsafe { program.load()?.kernel(name) }, geometry })
}

pub(super) fn has_f32(pass: &Pass) -> bool {
    pass.formula.nodes().iter().any(|node| node.ty.part() == Type::F32)
}

fn admit(space: &Space<'_>, device: &DeviceInfo) -> Result<()> {
    let (pass, name) = (space.pass, &device.name);
    if pass.formula.needs_f64() && !device.has_f64 {
        return Err(Error::refused(format!("the formula needs f64, which {name} does not have")));
    }
    if !parameters::fit(space, device) {
        let rank = pass.shape.len();
        return Err(Error::refused(format!(
            "the formula's operands take more than the {} bytes that {name} allows a kernel; at \
             rank {rank}, cut it into formulas of at most {} operands",
            device.max_parameter_bytes,
            parameters::operand_limit(device, rank)
        )));
    }
    Ok(())
}

//! The one program that has all the steps' kernels, for each type and context.

use std::sync::OnceLock;

use quadriga_core::{Element, Scalar};
use quadriga_opencl::{Context, DeviceInfo, DeviceKind, Kernel, Program, Result};

use crate::steps::layout::{LANES, balanced, sliced};
use crate::steps::{BLOCK, Kind, state};
use crate::with_kind;

const FILES: [(&str, &str); 5] = [
    ("prelude.cl", include_str!("prelude.cl")),
    ("decisions.cl", include_str!("decisions.cl")),
    ("products.cl", include_str!("products.cl")),
    ("vectors.cl", include_str!("vectors.cl")),
    ("iterations.cl", include_str!("iterations.cl")),
];

const KERNELS: [&str; 15] = [
    "sliced_product",
    "balanced_product",
    "join_pieces",
    "combine",
    "decide",
    "advance",
    "turn",
    "clear_counters",
    "iterate",
    "orthogonalise",
    "rotate_column",
    "measure",
    "fold",
    "weigh",
    "gather",
];

/// The words that the groups of `iterate` share out their jobs with.
pub const COUNTERS: usize = 64;

/// What a context keeps.
#[derive(Default)]
pub struct Programs([OnceLock<Result<Kernels>>; 4]);

pub struct Kernels {
    /// The work-items in a group.
    pub group: usize,
    /// Whether `iterate` is among them.
    pub iterates: bool,
    /// Whether `iterate` may have several groups.
    pub shares_jobs: bool,
    all: [Kernel; KERNELS.len()],
}

impl Programs {
    pub fn find(&self, context: &Context, kind: Kind) -> Result<&Kernels> {
        let load = || with_kind!(kind, T => Kernels::load::<T>(context.info()));
        self.0[kind as usize].get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl Kernels {
    fn load<T: Scalar>(device: &DeviceInfo) -> Result<Kernels> {
        let group = match device.kind {
            DeviceKind::Gpu if device.max_work_group >= 256 => 256,
            DeviceKind::Gpu | DeviceKind::Other if device.max_work_group >= 64 => 64,
            _ => 1,
        };
        let shares_jobs = device.nvidia_capability.is_some_and(|(major, _)| major >= 7);
        // PoCL 7.1 aborts the process when it compiles `iterate`.
        let iterates = !device.is_pocl();
        let included = FILES.iter().filter(|(name, _)| iterates || *name != "iterations.cl");
        let source: String = included.map(|(name, _)| format!("#include \"{name}\"\n")).collect();
        // Some drivers print their warnings, which no user could act on.
        let mut program = Program::from_source("sparse steps", source)
            .options("-w")
            .define("SCALAR", T::OPENCL_NAME)
            .define("REAL", <T::Real as Element>::OPENCL_NAME)
            .define("EPSILON", if T::NEEDS_F64 { "DBL_EPSILON" } else { "FLT_EPSILON" })
            .define("LONG", format_args!("{}u", balanced::LONG))
            .define("WHOLE", format_args!("{}u", balanced::WHOLE));
        if device.has_f32_rounded_division && !T::NEEDS_F64 {
            program = program.options("-cl-fp32-correctly-rounded-divide-sqrt");
        }
        let numbers = [
            ("IS_COMPLEX", T::IS_COMPLEX.into()),
            ("NEEDS_F64", T::NEEDS_F64.into()),
            ("GROUP", group),
            ("SHARES_JOBS", shares_jobs.into()),
            ("COUNTERS", COUNTERS),
            ("DEPTH", 4),
            ("BLOCK", BLOCK),
            ("LANES", LANES),
            ("BUNDLE", balanced::BUNDLE),
            ("DIAGONAL", sliced::DIAGONAL.into()),
            ("NEAR", sliced::NEAR.into()),
        ];
        for (name, value) in numbers.iter().chain(state::MACROS) {
            program = program.define(name, value);
        }
        let program =
            FILES.iter().fold(program, |all, &(name, text)| all.header(name, text)).load()?;
        // SAFETY: each kernel stays within the rows that its step names and the entries that its
        // layout does, which `run` is promised; one item writes each element, which no other reads in
        // the same pass.
        let all = KERNELS.map(|name| unsafe { program.kernel(name) });
        Ok(Kernels { group, iterates, shares_jobs, all })
    }

    pub fn named(&self, name: &str) -> &Kernel {
        self.all.iter().find(|kernel| kernel.name() == name).expect("every action has a kernel")
    }
}

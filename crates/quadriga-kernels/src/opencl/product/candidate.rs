//! One variant of the product on one context: its programs, built and checked when first wanted.

use std::marker::PhantomData;
use std::sync::OnceLock;

use quadriga_core::Scalar;
use quadriga_opencl::{Context, DeviceMatrix, Error, Kernel, Launch, Queue, Result};
use quadriga_tuning::{Family, Number, Parameter, Sizes, Variant};

use super::job::{Job, op_code};
use super::schedule::Schedule;
use super::self_check;
use crate::opencl::Policy;
use crate::opencl::plan::typed_program;
use crate::{Batch, Op, Part, Product};

/// One variant of the product, for use on one context.
pub struct Candidate<T> {
    pub(super) variant: Variant,
    pub(super) number: Number,
    is_trusted: bool,
    instructions: &'static str,
    programs: [OnceLock<Result<Kernels>>; 8],
    scalar: PhantomData<T>,
}

/// What a program is specialised for. Only the tensor cores' programs are.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub transposes: [bool; 2],
    pub is_aligned: bool,
}

pub(super) struct Kernels {
    gemm: Kernel,
    sum: Kernel,
}

impl<T: Scalar> Candidate<T> {
    /// `number` is that of `T`, or tf32 for `f32`. Each program must pass a check on the device
    /// before it multiplies anything else.
    pub fn new(variant: Variant, number: Number) -> Result<Self> {
        let stored = if number == Number::Tf32 { Number::F32 } else { number };
        assert_eq!(stored, Number::of::<T>());
        if let Some(conflict) = variant.conflict(number) {
            return Err(Error::refused(format!("{variant} is not for {number}: {conflict}")));
        }
        let (instructions, programs) =
            (include_str!("../kernels/tensor_instructions.cl"), Default::default());
        Ok(Candidate {
            variant,
            number,
            is_trusted: false,
            instructions,
            programs,
            scalar: PhantomData,
        })
    }

    /// Puts another text in the place of `tensor_instructions.cl`, so that the tensor cores'
    /// kernel can be tested on a device that has none.
    ///
    /// # Safety
    /// The text must stay within the memory that those instructions would touch.
    pub unsafe fn with_instructions(self, instructions: &'static str) -> Self {
        Candidate { instructions, ..self }
    }

    /// Leaves out the check.
    pub(super) fn trusted(self) -> Self {
        Candidate { is_trusted: true, ..self }
    }

    /// As [`gemm_batched`](crate::opencl::gemm_batched), with this variant or not at all.
    pub fn gemm(
        &self,
        queue: &mut Queue,
        policy: Policy,
        product: Product<T>,
        count: usize,
        batches: [Batch<DeviceMatrix<'_, T>>; 3],
    ) -> Result<()> {
        let job = Job::batched(product, count, batches)?;
        if job.is_empty() { Ok(()) } else { self.launch(queue, policy, &job) }
    }

    /// Builds and checks the program for these orientations of aligned factors.
    pub fn check(&self, context: &Context, op_a: Op, op_b: Op) -> Result<()> {
        let layout = Layout { transposes: [op_a, op_b].map(Op::transposes), is_aligned: true };
        self.kernels_for(context, layout).map(drop)
    }

    /// The job must not be empty.
    pub(super) fn launch(&self, queue: &mut Queue, policy: Policy, job: &Job<'_, T>) -> Result<()> {
        let kernels = self.kernels(queue.context(), job)?;
        let units = queue.device().compute_units as usize;
        let schedule = Schedule::whole(&self.variant, job.sizes, job.product.part, job.count)?;
        let schedule =
            schedule.fit((&self.variant, self.number), job.sizes.depth, units, policy.spare_units);
        self.launch_as(queue, kernels, schedule, job)
    }

    pub(super) fn launch_as(
        &self,
        queue: &mut Queue,
        kernels: &Kernels,
        schedule: Schedule,
        job: &Job<'_, T>,
    ) -> Result<()> {
        let Job { product: Product { alpha, op_a, op_b, beta, part }, matrices, steps, .. } = *job;
        let Sizes { rows, cols, depth } = job.sizes;
        let part: i32 = match part {
            Part::Full => 0,
            Part::Lower => 1,
            Part::Upper => 2,
        };
        let form = (rows as i32, cols as i32, depth as i32, part, op_code(op_a), op_code(op_b));
        let member = |index: usize| (matrices[index].strided(), steps[index] as u64);
        let launch = |queue: &mut Queue, kernel, size, partial: DeviceMatrix<'_, T>| {
            let members = (member(0), member(1), member(2), partial.strided());
            queue.launch(kernel, size, (form, alpha, beta, members, schedule.arguments()))
        };
        let (items, area) = (self.variant.items(), self.variant.area());
        let size = Launch::groups(schedule.groups(), items);
        if schedule.split == 0 {
            return launch(queue, &kernels.gemm, size, matrices[2]);
        }
        let slots = schedule.split * schedule.slices;
        queue.with_temporary::<T, _>(area * slots, |queue, partial| {
            let partial = partial.as_matrix(area, slots);
            launch(queue, &kernels.gemm, size, partial)?;
            let shares = area.div_ceil(items.max(self.variant.get(Parameter::Rows)));
            let size = Launch::groups([shares, schedule.split], [items, 1]);
            launch(queue, &kernels.sum, size, partial)
        })
    }

    /// The checked kernels for this job.
    pub(super) fn kernels(&self, context: &Context, job: &Job<'_, T>) -> Result<&Kernels> {
        let transposes = [job.product.op_a, job.product.op_b].map(Op::transposes);
        self.kernels_for(context, Layout { transposes, is_aligned: job.is_aligned() })
    }

    fn kernels_for(&self, context: &Context, layout: Layout) -> Result<&Kernels> {
        let Layout { transposes: [a, b], is_aligned } = layout;
        let index = match self.variant.family() {
            Family::Tensor => usize::from(a) + 2 * usize::from(b) + 4 * usize::from(is_aligned),
            Family::Tiled | Family::Packed => 0,
        };
        let admit = || {
            let kernels = self.load(layout)?;
            if !self.is_trusted {
                self_check::run(context, self, &kernels, layout)?;
            }
            Ok(kernels)
        };
        self.programs[index].get_or_init(admit).as_ref().map_err(Error::clone)
    }

    fn load(&self, layout: Layout) -> Result<Kernels> {
        let (variant, number) = (&self.variant, self.number);
        let own = match variant.family() {
            Family::Tensor => [self.instructions, include_str!("../kernels/gemm_tensor.cl")],
            Family::Tiled => ["", include_str!("../kernels/gemm_tiled.cl")],
            Family::Packed => ["", include_str!("../kernels/gemm_packed.cl")],
        };
        let source = [include_str!("../kernels/gemm_pieces.cl"), own[0], own[1]].concat();
        let side = if variant.family() == Family::Packed { 1 } else { 16 };
        let mut program = typed_program::<T>(&format!("gemm_{}", variant.family()), &source)
            .define("SIDE", side)
            .define("ITEMS", variant.items())
            .define("SCALAR_BYTES", size_of::<T>())
            .define("LANES", variant.get(Parameter::VectorBytes) / size_of::<T::Real>());
        // The others are arguments, so that variants which differ only in them share a build.
        let is_constant = |name| !matches!(name, Parameter::Band | Parameter::Persistent);
        for (parameter, value) in variant.values().filter(|&(name, _)| is_constant(name)) {
            program = program.define(parameter.name().to_uppercase(), value);
        }
        if variant.family() == Family::Tensor {
            program = program
                .define("A_ALONG_K", u8::from(layout.transposes[0]))
                .define("B_ALONG_K", u8::from(!layout.transposes[1]))
                .define("COPY_BYTES", if layout.is_aligned { 16 } else { size_of::<T>() })
                .define("IS_TF32", u8::from(number == Number::Tf32))
                .define("IS_WIDE", u8::from(variant.is_wide(number)))
                .for_nvidia(
                    variant.register_limit(number),
                    variant.is_wide(number).then(|| variant.local_bytes(number)),
                );
        }
        let program = program.load()?;
        // SAFETY: the kernels stay inside views of the sizes that `launch_as` gives them, for any
        // variant without a conflict, and a program is used only for the layout it was made for.
        let kernel = |name| unsafe { program.kernel(name) };
        Ok(Kernels { gemm: kernel("gemm"), sum: kernel("gemm_sum") })
    }
}

//! A user's kernel. Python checks the arguments' types against the parameters described here.

use std::sync::{Arc, OnceLock};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use quadriga::Runtime;
use quadriga::array::erased::{AnyArray, Literal, OwnedArgument};
use quadriga_opencl::{
    DeviceInfo, DynamicArguments, ErasedVector, Launch, Parameter, Program, Queue, Signature,
};
use quadriga_runtime::erased::{Area, Areas, DeviceSpan, Handle, Use};

use crate::array::Array;
use crate::errors::exception;
use crate::process::{ForkSafe, runtime};
use crate::waiting::{submit, wait};

/// A kernel that has been built for a device.
#[pyclass(frozen, module = "quadriga._native")]
pub struct Kernel(ForkSafe<Built>);

struct Built {
    runtime: &'static Runtime,
    kernel: quadriga_opencl::Kernel,
    signature: Signature,
    device: DeviceInfo,
}

enum Argument {
    Value(Vec<u8>),
    Local { bytes: usize },
    Operand { index: usize, element_bytes: usize },
}

/// An array that one or more pointers are given.
struct Operand<'a> {
    handle: Handle,
    area: Area,
    is_written: bool,
    parameter: &'a Parameter,
}

/// A launch, as its arguments are gathered.
struct Call<'a> {
    built: &'a Built,
    operands: Vec<Operand<'a>>,
    /// Written arrays that cannot be operands, each with the copy that stands for it.
    copies: Vec<(AnyArray, AnyArray)>,
}

/// A parameter's declaration, space and type, the size of that if it is a struct or typedef, and
/// whether the kernel may write through it.
type Description = (String, String, String, Option<usize>, bool);

#[pymethods]
impl Kernel {
    #[new]
    fn new(py: Python<'_>, source: String, name: &str, options: &str) -> PyResult<Kernel> {
        let runtime = runtime(py)?;
        let program = Program::from_source(&format!("{name}.cl"), source).options(options).load();
        let program = program.map_err(|error| PyValueError::new_err(error.to_string()))?;
        // SAFETY: Python has no way to promise this, so `quadriga.Kernel` says what it must keep to.
        let kernel = unsafe { program.kernel(name) };
        let found = Arc::new(OnceLock::new());
        let (slot, asked) = (found.clone(), kernel.clone());
        // The task does not fail with the build, or the next wait for all would report that again.
        let build = move || {
            let task = runtime.task("build", Areas::default()).opencl(move |queue, _| {
                slot.get_or_init(|| (queue.signature(&asked).cloned(), queue.device().clone()));
                Ok(())
            });
            runtime.wait(&task.submit()?)
        };
        wait(py, build)?.map_err(exception)?;
        let (signature, device) = found.get().expect("the task has run").clone();
        let signature = signature.map_err(|error| match error {
            quadriga_opencl::Error::Launch { reason, .. } => {
                PyValueError::new_err(format!("cannot find {name:?}: {reason}"))
            }
            _ => PyRuntimeError::new_err(error.to_string()),
        })?;
        Ok(Kernel(ForkSafe::new(Built { runtime, kernel, signature, device })))
    }

    #[getter]
    fn parameters(&self) -> PyResult<Vec<Description>> {
        let describe = |it: &Parameter| {
            let space = format!("{:?}", it.space).to_lowercase();
            (it.to_string(), space, it.type_name.clone(), it.measured_size(), it.may_write())
        };
        Ok(self.0.get()?.signature.parameters.iter().map(describe).collect())
    }

    /// Submits a launch. Each argument is a value's bytes, an array, or a size of local memory.
    fn launch(
        &self,
        py: Python<'_>,
        size: Vec<usize>,
        group: Option<Vec<usize>>,
        arguments: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let built = self.0.get()?;
        let call = Call { built, operands: Vec::new(), copies: Vec::new() };
        let size = call.size(&size, group.as_deref())?;
        submit(py, built.runtime, || call.submit(size, &arguments))?
    }
}

impl<'a> Call<'a> {
    fn refusal(&self, reason: impl std::fmt::Display) -> PyErr {
        let name = self.built.kernel.name();
        PyValueError::new_err(format!("cannot launch the kernel {name}: {reason}"))
    }

    fn size(&self, size: &[usize], group: Option<&[usize]>) -> PyResult<Launch> {
        Ok(match (size, group) {
            (&[x], None) => Launch::new(x),
            (&[x, y], None) => Launch::new([x, y]),
            (&[x, y, z], None) => Launch::new([x, y, z]),
            (&[x], Some(&[i])) => Launch::new(x).group(i),
            (&[x, y], Some(&[i, j])) => Launch::new([x, y]).group([i, j]),
            (&[x, y, z], Some(&[i, j, k])) => Launch::new([x, y, z]).group([i, j, k]),
            _ => {
                let reason = "its size has 1 to 3 dimensions, and its group has as many";
                return Err(self.refusal(reason));
            }
        })
    }

    /// Where the kernel finds `array`: in place if it can, and otherwise in a copy.
    fn locate(&mut self, array: &AnyArray, is_written: bool) -> quadriga::Result<(Handle, Area)> {
        if array.size() == 0 {
            // A pointer needs some buffer.
            let zero = Literal::number(array.ty(), 0.0);
            return AnyArray::full(self.built.runtime, &[1], zero).as_operand();
        }
        if let Some(Ok(located)) = array.is_contiguous().then(|| array.as_operand()) {
            return Ok(located);
        }
        let copy = array.copy();
        self.copies.extend(is_written.then(|| (array.clone(), copy.clone())));
        copy.as_operand()
    }

    /// The index of the operand that `parameter` points to.
    fn operand(&mut self, array: &AnyArray, parameter: &'a Parameter) -> PyResult<usize> {
        let is_written = parameter.may_write();
        let (handle, area) = self.locate(array, is_written).map_err(exception)?;
        let is_same = |other: &Operand<'_>| other.handle.is(&handle) && other.area == area;
        let index = self.operands.iter().position(is_same).unwrap_or_else(|| {
            self.operands.push(Operand { handle, area, is_written, parameter });
            self.operands.len() - 1
        });
        self.operands[index].is_written |= is_written;
        let this = &self.operands[index];
        let clashes = |other: &&Operand<'_>| {
            (this.is_written || other.is_written) && other.area != this.area && other.overlaps(this)
        };
        match self.operands.iter().find(clashes) {
            None => Ok(index),
            Some(other) => Err(self.refusal(format!(
                "the arrays for `{}` and `{parameter}` overlap, and one is written; pass a copy",
                other.parameter
            ))),
        }
    }

    fn submit(mut self, size: Launch, given: &[Bound<'_, PyAny>]) -> PyResult<()> {
        let Built { runtime, kernel, signature, device } = self.built;
        let (mut arguments, mut local_bytes) = (Vec::with_capacity(given.len()), 0u64);
        for (given, parameter) in given.iter().zip(&signature.parameters) {
            arguments.push(if let Ok(array) = given.cast::<Array>() {
                if parameter.may_write() {
                    array.get().check_writable()?;
                }
                let array = array.get().get()?;
                let (index, element_bytes) = (self.operand(array, parameter)?, array.ty().size());
                Argument::Operand { index, element_bytes }
            } else if let Ok(value) = given.cast::<PyBytes>() {
                Argument::Value(value.as_bytes().to_vec())
            } else {
                let bytes = given.extract()?;
                local_bytes = local_bytes.saturating_add(bytes as u64);
                Argument::Local { bytes }
            });
        }
        signature
            .check_limits(&size, local_bytes, device)
            .map_err(|reason| self.refusal(reason))?;

        let mut areas = Areas::default();
        for Operand { handle, area, is_written, .. } in &self.operands {
            areas.push(handle, area.clone(), if *is_written { Use::ReadWrite } else { Use::Read });
        }
        let (task, kernel) = (runtime.task(kernel.name().to_owned(), areas), kernel.clone());
        let task =
            task.opencl(move |queue, spans| launch(queue, &kernel, size, &arguments, &spans));
        task.submit().map_err(exception)?;
        (self.copies.into_iter())
            .try_for_each(|(array, copy)| array.assign(OwnedArgument::Array(copy)))
            .map_err(exception)
    }
}

impl Operand<'_> {
    fn overlaps(&self, other: &Operand<'_>) -> bool {
        let ((rows, cols), (other_rows, other_cols)) = (&self.area, &other.area);
        self.handle.is(&other.handle)
            && rows.start.max(other_rows.start) < rows.end.min(other_rows.end)
            && cols.start.max(other_cols.start) < cols.end.min(other_cols.end)
    }
}

fn launch(
    queue: &mut Queue,
    kernel: &quadriga_opencl::Kernel,
    size: Launch,
    arguments: &[Argument],
    spans: &[DeviceSpan<'_>],
) -> quadriga_opencl::Result<()> {
    let mut list = DynamicArguments::default();
    for argument in arguments {
        match *argument {
            Argument::Value(ref bytes) => list.push_untyped_value(bytes),
            Argument::Local { bytes } => list.push_untyped_local(bytes),
            Argument::Operand { index, element_bytes } => {
                let view: ErasedVector<'_> = match element_bytes {
                    1 => spans[index].vector::<u8>()?.into(),
                    4 => spans[index].vector::<u32>()?.into(),
                    8 => spans[index].vector::<u64>()?.into(),
                    _ => spans[index].vector::<[u64; 2]>()?.into(),
                };
                list.push_untyped_view(view);
            }
        }
    }
    queue.launch(kernel, size, &list)
}

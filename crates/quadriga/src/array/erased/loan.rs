//! A Fourier transform from the caller's memory into the caller's memory, which copies neither.

use std::panic::Location;

use quadriga_fusion::Type;
use quadriga_runtime::erased::Handle;

use super::{AnyArray, check_shape};
use crate::array::context::Context;
use crate::array::entry::with_storage;
use crate::array::graph::{self, Node};
use crate::array::store::Store;
use crate::array::view::View;
use crate::{Error, MatrixViewMut, Result, Runtime};

/// An array that lies in the caller's memory.
pub struct Loan<'a> {
    /// The type of its elements.
    pub ty: Type,
    /// From its lowest element to its highest.
    pub bytes: &'a [u8],
    /// Each axis's length, which is not 0, and its stride in elements.
    pub axes: &'a [(usize, i64)],
}

fn unfit(what: &str) -> Error {
    Error::Invalid(format!("the memory of the transform's {what} has the wrong size or alignment"))
}

impl Loan<'_> {
    /// Its view of `len` elements, if it spans exactly those.
    fn view(&self, len: usize) -> Option<View> {
        let (mut first, mut span) = (0, 1i64);
        for &(count, stride) in self.axes {
            let steps = i64::try_from(count.checked_sub(1)?).ok()?;
            let reach = steps.checked_mul(stride.checked_abs()?)?;
            span = span.checked_add(reach)?;
            first += if stride < 0 { reach } else { 0 };
        }
        (span as usize == len).then(|| View::of_axes(first, self.axes.iter().copied()))
    }

    /// Puts the Fourier transform that `transform` makes of it into `output`, in row-major order,
    /// and waits. That runs on the cores if there are any: they take no longer than the two trips
    /// over the bus would, and compile nothing.
    #[track_caller]
    pub fn transform(
        &self,
        runtime: &Runtime,
        transform: &dyn Fn(&AnyArray) -> AnyArray,
        output: &mut [u8],
    ) -> Result<()> {
        let (context, origin) = (Context::of(runtime), Location::caller());
        let len = self.bytes.len() / self.ty.size();
        let view = self.view(len).ok_or_else(|| unfit("input"))?;
        check_shape(&view.shape, self.ty).map_err(|fault| fault.at(origin))?;
        runtime.scope(|scope| {
            let (handle, _) = with_storage!(self.ty, S => {
                let values = bytemuck::try_cast_slice(self.bytes).map_err(|_| unfit("input"))?;
                Handle::behind_vector(&scope.borrow::<S>(values))
            });
            let all = Node::stored(&context, Store::over(handle, self.ty), [len][..].into(), origin);
            let result = transform(&AnyArray::of(all).with(view));
            result.check()?;
            let (ty, len) = (result.ty(), result.size());
            let lend = move |rows: usize| {
                // Moved, since the handle outlives this call.
                let output = output;
                let (handle, _) = with_storage!(ty, S => {
                    let values = bytemuck::try_cast_slice_mut::<u8, S>(output).ok();
                    let matrix = values.and_then(|all| MatrixViewMut::new(all, rows, len / rows, rows));
                    let matrix = matrix.ok_or_else(|| unfit("output"))?;
                    Handle::behind_matrix(&scope.borrow_matrix_mut(matrix))
                });
                Ok(Store::over(handle, ty))
            };
            let _turn = context.turn();
            graph::transform_on_host(&result.0.node, lend)
        })
    }
}

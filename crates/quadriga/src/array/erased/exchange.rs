//! Between arrays and the host's memory, the runtime's handles and the operands of tasks.

use std::any::Any;
use std::panic::Location;
use std::sync::Arc;

use quadriga_fusion::{Literal, Type};
use quadriga_runtime::erased::{Area, Handle};

use super::{AnyArray, Fault, attempt, check_shape};
use crate::array::context::Context;
use crate::array::entry::with_storage;
use crate::array::graph::Node;
use crate::array::launch::{Job, Placed};
use crate::array::store::{Store, elements_in};
use crate::array::view::{View, count};
use crate::{Element, Error, Matrix, Result, WorkerClass};

#[track_caller]
fn refusal(problem: String) -> Error {
    Fault::from(problem).at(Location::caller())
}

impl AnyArray {
    /// A view of `area` of `handle`: as a matrix, or else as a vector.
    #[track_caller]
    pub(in crate::array) fn over_handle(
        (handle, area): (Handle, Area),
        ty: Type,
        is_matrix: bool,
    ) -> AnyArray {
        let (context, (rows, cols)) = (Context::of(&handle.runtime()), handle.size());
        attempt(&context, ty, |origin| {
            check_shape(&[cols, rows], ty)?;
            let watcher: Arc<dyn Any + Send + Sync> = handle.watcher(|| {
                let store = Store::over(handle.clone(), ty);
                store.share();
                Node::stored(&context, store, [cols, rows][..].into(), origin)
            });
            let whole = AnyArray::of(watcher.downcast().expect("only nodes watch"));
            let axes = [(area.0.len(), 1), (area.1.len(), rows as i64)];
            let offset = (area.0.start + area.1.start * rows) as i64;
            Ok(whole.with(View::of_axes(offset, axes.into_iter().take(1 + usize::from(is_matrix)))))
        })
    }

    /// If its elements are adjacent and in order: a rectangle without gaps around them, and how many
    /// of its elements come before them. It is not empty, and `S` is how it is stored.
    fn stretch<S: Element>(&self) -> Result<Option<(Matrix<S>, usize)>> {
        let (store, view) = (self.0.node.evaluate()?, self.0.view());
        let mut area = store.area(&view.shape, &view.layout);
        if !view.is_contiguous() || (area.1.len() > 1 && !store.handle.is_packed()) {
            return Ok(None);
        }
        if store.handle.is_packed() {
            area = store.coarse(&area);
            area.0 = if area.1.len() > 1 { 0..store.rows() } else { area.0 };
        }
        let skipped = view.layout.offset as usize - area.0.start - area.1.start * store.rows();
        store.expect_on_device(false);
        Ok(Some((store.matrix(area), skipped)))
    }

    /// Waits for the elements, and shows them to `body` in row-major order. `S` is how they are stored.
    #[track_caller]
    pub(in crate::array) fn read<S: Element, R>(&self, body: impl FnOnce(&[S]) -> R) -> Result<R> {
        let len = self.size();
        self.check()?;
        if len == 0 {
            return Ok(body(&[]));
        }
        // Only the part that is asked for is computed.
        let is_direct = self.0.covers_node() || !self.0.node.is_pending();
        let (matrix, skipped) = match if is_direct { self.stretch::<S>()? } else { None } {
            Some(stretch) => stretch,
            None => self.copy().stretch()?.expect("a new array is packed"),
        };
        // SAFETY: the rectangle has no gaps, holds these elements and is borrowed for the call.
        matrix
            .view(|all| body(unsafe { std::slice::from_raw_parts(all.as_ptr().add(skipped), len) }))
    }

    /// Like [`read`](Self::read), but `body` may change them.
    #[track_caller]
    pub(in crate::array) fn modify<S: Element, R>(
        &self,
        body: impl FnOnce(&mut [S]) -> R,
    ) -> Result<R> {
        let len = self.size();
        self.check()?;
        if len == 0 {
            return Ok(body(&mut []));
        }
        let Some((matrix, skipped)) = self.stretch::<S>()? else {
            return Err(self.not_adjacent("change"));
        };
        self.0.node.submit_readers();
        matrix.view_mut(|mut all| {
            // SAFETY: as in `read`, and the borrow is exclusive.
            body(unsafe { std::slice::from_raw_parts_mut(all.as_mut_ptr().add(skipped), len) })
        })
    }

    #[track_caller]
    fn not_adjacent(&self, verb: &str) -> Error {
        refusal(format!(
            "cannot {verb} an array of shape {:?} in place: its elements are not adjacent and in \
             row-major order; work on a clone, and assign that",
            self.shape()
        ))
    }

    #[track_caller]
    fn shared_otherwise(&self) -> Error {
        refusal(format!(
            "cannot share an array of shape {:?} in this form: its base is already shared as a \
             handle of another shape, or does not divide into such columns; share a clone",
            self.shape()
        ))
    }

    /// Waits for the value of an array of one element.
    #[track_caller]
    pub fn item(&self) -> Result<Literal> {
        self.check()?;
        if self.size() != 1 {
            return Err(refusal(format!(
                "an array of shape {:?} is not one element",
                self.shape()
            )));
        }
        let mut bits = [0; 16];
        with_storage!(self.ty(), S => self.read::<S, _>(|values| {
            bits[..size_of::<S>()].copy_from_slice(bytemuck::bytes_of(&values[0]));
        }))?;
        Ok(Literal::from_bits(self.ty(), u128::from_le_bytes(bits)))
    }

    /// Evaluates it, and waits for that without moving the values.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        let Some((store, area)) = self.footprint()? else { return Ok(()) };
        with_storage!(store.ty, S => store.matrix::<S>(area).wait())
    }

    /// Evaluates it, and starts moving the values to `class`.
    #[track_caller]
    pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
        let Some((store, area)) = self.footprint()? else { return Ok(()) };
        with_storage!(store.ty, S => store.matrix::<S>(area).prefetch(class))?;
        store.expect_on_device(class != WorkerClass::Cores);
        Ok(())
    }

    fn footprint(&self) -> Result<Option<(Arc<Store>, Area)>> {
        let (store, view) = (self.0.node.evaluate()?, self.0.view());
        let area = (view.len() > 0).then(|| store.coarse(&store.area(&view.shape, &view.layout)));
        Ok(area.map(|area| (store, area)))
    }

    /// The handle and the area of it that `locate` finds for the array, which aliases them from now
    /// on. If it finds none, and the store is not yet shared, the values move to one with columns of
    /// `rows`. `None` if there is still none.
    fn export(
        &self,
        rows: usize,
        locate: impl Fn(&Store, &View) -> Option<Area>,
    ) -> Result<Option<(Handle, Area)>> {
        let (node, view, context) = (&self.0.node, self.0.view(), self.context());
        let (len, _turn) = (count(&node.shape), context.turn());
        let mut store = node.evaluate()?;
        if locate(&store, &view).is_none() && !store.is_shared() && len.is_multiple_of(rows) {
            let other = Store::fresh(context, node.ty, len, rows);
            if locate(&other, &view).is_some() {
                let shape = [len / rows, rows];
                Job::copy(store, &shape, node.origin)
                    .storing(Placed::whole(other.clone(), &shape))
                    .run(context)?;
                node.settle(other.clone());
                store = other;
            }
        }
        Ok(locate(&store, &view).map(|area| {
            store.share();
            store.handle.watcher(|| node.clone());
            (store.handle.clone(), area)
        }))
    }

    /// An empty handle of this size, for an array that has no elements to share.
    fn nothing(&self, size: (usize, usize)) -> (Handle, Area) {
        let handle = with_storage!(self.ty(), S => Handle::fresh::<S>(self.runtime(), size, None));
        (handle, (0..size.0, 0..size.1))
    }

    /// Its elements in order as an area without gaps, which is one column if `is_one_column`.
    #[track_caller]
    pub(in crate::array) fn export_adjacent(&self, is_one_column: bool) -> Result<(Handle, Area)> {
        self.check()?;
        if self.size() == 0 {
            return Ok(self.nothing((0, 1)));
        }
        let locate = |store: &Store, view: &View| {
            let area = store.area(&view.shape, &view.layout);
            let is_exact = view.is_contiguous() && elements_in(&area) == view.len();
            (is_exact && (area.1.len() == 1 || (!is_one_column && store.handle.is_packed())))
                .then_some(area)
        };
        match self.export(count(&self.0.node.shape), locate)? {
            Some(exported) => Ok(exported),
            None if self.0.view().is_contiguous() => Err(self.shared_otherwise()),
            None => Err(self.not_adjacent("share")),
        }
    }

    /// Its elements as a column-major matrix.
    #[track_caller]
    pub(in crate::array) fn export_matrix(&self) -> Result<(Handle, Area)> {
        self.check()?;
        let &[rows, cols] = self.shape() else {
            return Err(refusal(format!("an array of shape {:?} is not a matrix", self.shape())));
        };
        if self.size() == 0 {
            return Ok(self.nothing((rows, cols)));
        }
        let stride = match self.0.view().layout.strides[1] {
            stride @ 1.. => stride as usize,
            _ => count(&self.0.node.shape),
        };
        match self.export(stride, |store, view| store.rectangle([rows, cols], &view.layout))? {
            Some(exported) => Ok(exported),
            None if rows == 1 || self.0.view().layout.strides[0] == 1 => {
                Err(self.shared_otherwise())
            }
            None => Err(refusal(format!(
                "cannot share an array of shape [{rows}, {cols}] as a matrix: it is not \
                 column-major; share its transpose, or `column_major()` of it"
            ))),
        }
    }
}

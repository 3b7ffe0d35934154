//! Arrays of more than two axes, as stacks of matrices.

use super::Error;
use super::arrays::invalid;
use crate::array::{Entry, Slice};
use crate::{Array, Result, Runtime};

/// The axes before the matrices' own.
pub(super) struct Stack {
    runtime: Runtime,
    shape: Vec<usize>,
}

impl Stack {
    /// The stack of `a`, and the rows and columns of its matrices.
    pub fn of<T: Entry>(a: &Array<T>) -> Result<(Stack, [usize; 2])> {
        let Some((shape, &matrix)) = a.check()?.shape().split_last_chunk() else {
            let shape = a.shape();
            return Err(invalid(format!(
                "an array of shape {shape:?} is not a matrix, or a stack of them"
            )));
        };
        Ok((Stack { runtime: a.runtime().clone(), shape: shape.to_vec() }, matrix))
    }

    /// Like [`of`](Self::of), for square matrices. Gives their order.
    pub fn of_squares<T: Entry>(a: &Array<T>) -> Result<(Stack, usize)> {
        match Stack::of(a)? {
            (stack, [rows, cols]) if rows == cols => Ok((stack, rows)),
            (_, [rows, cols]) => Err(invalid(format!("a {rows} x {cols} matrix is not square"))),
        }
    }

    /// Broadcasts the stack against that of `b`, which is one vector, or else matrices. Gives the
    /// axes of each of its members.
    pub fn join<T: Entry>(&mut self, b: &Array<T>) -> Result<Vec<usize>> {
        let (other, member) = b.check()?.shape().split_at(b.ndim().saturating_sub(2));
        let blank = |shape: &[usize]| Array::<bool>::full(&self.runtime, shape, false);
        self.shape = (blank(&self.shape) | blank(other)).check()?.shape().to_vec();
        Ok(member.to_vec())
    }

    /// Member `index` of `a`, whose stack broadcasts to this one.
    pub fn member<T: Entry>(&self, a: &Array<T>, index: &[Slice]) -> Array<T> {
        let own = &a.shape()[a.ndim().saturating_sub(2)..];
        a.broadcast([&self.shape, own].concat()).slice(index)
    }

    /// Stacks the arrays that `work` makes for each index, which have the shapes `results`.
    pub fn map<U: Entry, const N: usize>(
        &self,
        results: [&[usize]; N],
        mut work: impl FnMut(&[Slice]) -> std::result::Result<[Array<U>; N], Error>,
    ) -> std::result::Result<[Array<U>; N], Error> {
        if self.shape.is_empty() {
            return work(&[]);
        }
        let all = results.map(|own| Array::zeros(&self.runtime, [&self.shape, own].concat()));
        all.iter().try_for_each(|array| array.check().map(drop))?;
        let mut index = vec![Slice::from(0); self.shape.len()];
        let is_wanted = all.iter().any(|array| !array.is_empty());
        for mut count in 0..if is_wanted { self.shape.iter().product() } else { 0 } {
            for (index, &len) in index.iter_mut().zip(&self.shape).rev() {
                (*index, count) = (Slice::from(count % len), count / len);
            }
            for (all, one) in all.iter().zip(work(&index)?) {
                all.slice(&index).assign(one)?;
            }
        }
        Ok(all)
    }
}

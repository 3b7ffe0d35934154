//! Constructors.

use std::ops::Range;

use quadriga_fusion::Literal;

use super::erased::AnyArray;
use super::{Array, Entry, Float, Integer, Number, Ordered, Shape};
use crate::Runtime;

/// # Making arrays
impl<T: Entry> Array<T> {
    /// An array of one axis that owns `values`. They are not copied.
    #[track_caller]
    pub fn from_vec(runtime: &Runtime, values: Vec<T>) -> Self {
        Array::from_shape_vec(runtime, values.len(), values)
    }

    /// An array that owns `values`, which are in row-major order. They are not copied.
    #[track_caller]
    pub fn from_shape_vec(runtime: &Runtime, shape: impl Shape, values: Vec<T>) -> Self {
        Array::over(AnyArray::from_vec(runtime, &shape.lengths(), values))
    }

    /// A matrix with these rows.
    #[track_caller]
    pub fn from_rows<const N: usize>(runtime: &Runtime, rows: &[[T; N]]) -> Self {
        Array::from_shape_vec(runtime, [rows.len(), N], rows.as_flattened().to_vec())
    }

    /// An array of no axes, which has one element.
    #[track_caller]
    pub fn scalar(runtime: &Runtime, value: T) -> Self {
        Array::full(runtime, [0usize; 0], value)
    }

    /// An array with `value` everywhere.
    #[track_caller]
    pub fn full(runtime: &Runtime, shape: impl Shape, value: T) -> Self {
        Array::over(AnyArray::full(runtime, &shape.lengths(), value.into()))
    }

    /// An array of zeros, or of `false`.
    #[track_caller]
    pub fn zeros(runtime: &Runtime, shape: impl Shape) -> Self {
        Array::over(AnyArray::full(runtime, &shape.lengths(), Literal::number(T::TYPE, 0.0)))
    }

    /// An array of ones, or of `true`.
    #[track_caller]
    pub fn ones(runtime: &Runtime, shape: impl Shape) -> Self {
        Array::over(AnyArray::full(runtime, &shape.lengths(), Literal::number(T::TYPE, 1.0)))
    }

    /// The identity matrix.
    #[track_caller]
    pub fn eye(runtime: &Runtime, order: usize) -> Self {
        Array::over(AnyArray::eye(runtime, T::TYPE, order))
    }
}

impl<T: Number + Ordered> Array<T> {
    /// `start`, `start + step` and so on, short of `end`.
    #[track_caller]
    pub fn arange(runtime: &Runtime, start: T, end: T, step: T) -> Self {
        Array::over(AnyArray::arange(runtime, [start, end, step].map(T::into)))
    }
}

impl<T: Float> Array<T> {
    /// `len` evenly spaced numbers from `first` to `last`, both included.
    #[track_caller]
    pub fn linspace(runtime: &Runtime, first: f64, last: f64, len: usize) -> Self {
        Array::over(AnyArray::linspace(runtime, T::TYPE, (first, last), len))
    }

    /// Uniform random numbers in [0, 1). Each depends on the seed and its place in row-major order
    /// alone, so they are the same on every worker.
    #[track_caller]
    pub fn random(runtime: &Runtime, shape: impl Shape, seed: u64) -> Self {
        Array::over(AnyArray::random(runtime, T::TYPE, &shape.lengths(), seed, false))
    }

    /// Normal random numbers of mean 0 and variance 1. They too are the same on every worker.
    #[track_caller]
    pub fn random_normal(runtime: &Runtime, shape: impl Shape, seed: u64) -> Self {
        Array::over(AnyArray::random(runtime, T::TYPE, &shape.lengths(), seed, true))
    }
}

impl<T: Integer> Array<T> {
    /// Random integers in `range`, the same on every worker. Each is 64 random bits modulo the
    /// range's length.
    #[track_caller]
    pub fn random_integers(
        runtime: &Runtime,
        shape: impl Shape,
        range: Range<T>,
        seed: u64,
    ) -> Self {
        let ends = [range.start, range.end].map(T::into);
        Array::over(AnyArray::random_integers(runtime, &shape.lengths(), ends, seed))
    }
}

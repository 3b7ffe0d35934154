use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::LltError;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, Par, Side};
use quadriga_core::Scalar;

use crate::{Cost, Factors, Failure, Pattern, scratch};

pub(crate) type Symbolic = Arc<SymbolicCholesky<usize>>;

pub(crate) fn analyse(pattern: &Pattern) -> Result<(Symbolic, Cost), Failure> {
    let (side, ordering) = (Side::Lower, SymmetricOrdering::Amd);
    let symbolic = factorize_symbolic_cholesky(pattern.view(), side, ordering, Default::default())?;
    let square = |height: usize| (height as f64).powi(2);
    let (indices, operations) = match symbolic.raw() {
        SymbolicCholeskyRaw::Simplicial(columns) => {
            let heights = columns.col_ptr().windows(2).map(|ends| ends[1] - ends[0]);
            (columns.row_idx().len(), heights.map(square).sum())
        }
        SymbolicCholeskyRaw::Supernodal(nodes) => {
            let heights = (0..nodes.n_supernodes()).flat_map(|node| {
                let below = nodes.supernode(node).pattern().len();
                below + 1..=below + nodes.supernode_end()[node] - nodes.supernode_begin()[node]
            });
            (nodes.row_idx().len(), heights.map(square).sum())
        }
    };
    let copy = pattern.rows.len();
    let (values, indices) = ((symbolic.len_val() + copy) as f64, (indices + copy) as f64);
    Ok((Arc::new(symbolic), Cost { values, indices, operations }))
}

pub(crate) struct Cholesky<T> {
    symbolic: Symbolic,
    lower: Vec<T>,
}

pub(crate) fn factor<T: Scalar + ComplexField>(
    symbolic: &Symbolic,
    pattern: &Pattern,
    values: &[T],
) -> Result<Cholesky<T>, Failure> {
    let mut lower = Vec::new();
    lower.try_reserve_exact(symbolic.len_val()).map_err(|_| Failure::Memory)?;
    lower.resize(symbolic.len_val(), T::zeroed());
    let request = symbolic.factorize_numeric_llt_scratch::<T>(Par::Seq, Default::default());
    let outcome = symbolic.factorize_numeric_llt(
        &mut lower,
        SparseColMatRef::new(pattern.view(), values),
        Side::Lower,
        Default::default(),
        Par::Seq,
        MemStack::new(&mut scratch(request)?),
        Default::default(),
    );
    if let Err(LltError::NonPositivePivot { index }) = outcome {
        // faer's simplicial form counts from 1, and its supernodal form from 0.
        let step =
            index - usize::from(matches!(symbolic.raw(), SymbolicCholeskyRaw::Simplicial(_)));
        return Err(Failure::NotPositive(
            symbolic.perm().map_or(step, |perm| perm.arrays().0[step]),
        ));
    }
    Ok(Cholesky { symbolic: symbolic.clone(), lower })
}

impl<T: Scalar + ComplexField> Factors<T> for Cholesky<T> {
    fn solve(&self, _: bool, columns: &mut [T]) {
        let order = self.symbolic.nrows();
        let Some(count) = columns.len().checked_div(order) else { return };
        let mut scratch =
            MemBuffer::new(self.symbolic.solve_in_place_scratch::<T>(count, Par::Seq));
        LltRef::new(&self.symbolic, &self.lower).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(columns, order, count),
            Par::Seq,
            MemStack::new(&mut scratch),
        );
    }
}

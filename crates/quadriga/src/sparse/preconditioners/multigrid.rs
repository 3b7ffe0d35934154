use quadriga_sparse::setup::{self, MultigridOptions};

use super::operator_of_steps;
use crate::Array;
use crate::array::Inexact;
use crate::sparse::batch::Batch;
use crate::sparse::columns::Columns;
use crate::sparse::operator::Steps;
use crate::sparse::passes::Ending;
use crate::sparse::site::Site;
use crate::sparse::stored::Stored;
use crate::sparse::{Error, SparseMatrix, sides};

/// One V-cycle of algebraic multigrid by smoothed aggregation. For diffusion and elasticity, it
/// makes the number of iterations almost independent of the size.
///
/// It is Hermitian and definite if the matrix is Hermitian and semi-definite, so it suits CG.
///
/// ```
/// use quadriga::sparse::{Amg, Krylov, SparseMatrix};
/// use quadriga::{Array, Runtime};
///
/// let (runtime, n) = (Runtime::new()?, 2000);
/// let diagonal = (0..n).map(|i| (i, i, 2.0));
/// let beside = (1..n).flat_map(|i| [(i, i - 1, -1.0), (i - 1, i, -1.0)]);
/// let a = SparseMatrix::from_triplets(&runtime, (n, n), diagonal.chain(beside))?;
///
/// let (multigrid, b) = (Amg::new(&a)?, Array::<f64>::ones(&runtime, n));
/// let solution = Krylov::cg().preconditioner(&multigrid).solve(&a, &b)?;
/// assert!(solution.iterations < 20);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[doc(alias = "multigrid")]
pub struct Amg<T> {
    applied: Cycle<T>,
    /// The rows and entries of each level's matrix.
    sizes: Vec<(usize, usize)>,
}

impl<T: Inexact> Amg<T> {
    /// With the defaults, which suit a problem with one unknown at each node.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Self::builder().build(a)
    }

    /// Starts from the defaults.
    pub fn builder<'a>() -> AmgBuilder<'a, T> {
        AmgBuilder { options: MultigridOptions::default(), modes: None }
    }

    /// The number of unknowns on each level, from the finest.
    pub fn levels(&self) -> Vec<usize> {
        self.sizes.iter().map(|size| size.0).collect()
    }

    /// The entries of all levels' matrices over those of the finest. Memory and time follow it.
    pub fn complexity(&self) -> f64 {
        let coarse: usize = self.sizes[1..].iter().map(|size| size.1).sum();
        1.0 + coarse as f64 / self.sizes[0].1.max(1) as f64
    }
}

operator_of_steps!(Amg);

/// The options of an [`Amg`].
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is built"]
pub struct AmgBuilder<'a, T: Inexact> {
    options: MultigridOptions,
    modes: Option<&'a Array<T>>,
}

impl<'a, T: Inexact> AmgBuilder<'a, T> {
    /// So many consecutive unknowns belong to one node, and stay together. The default is 1.
    pub fn block_size(mut self, block_size: usize) -> Self {
        self.options.block_size = block_size;
        self
    }

    /// The vectors that the matrix would annihilate if it had no boundary values, such as the rigid
    /// modes in elasticity: one vector, or up to 32 as the columns of a matrix. The default is a
    /// constant one for each unknown of a block.
    pub fn near_null_space(mut self, modes: &'a Array<T>) -> Self {
        self.modes = Some(modes);
        self
    }

    /// Joins nodes only along couplings of at least this share of a node's strongest. The default
    /// is 0.25. More helps with anisotropy, and makes the coarse levels larger.
    pub fn strength(mut self, strength: f64) -> Self {
        self.options.strength = strength;
        self
    }

    /// The smoother's steps before each coarse correction and again after it, from 1 to 8. The
    /// default is 2.
    pub fn sweeps(mut self, sweeps: usize) -> Self {
        self.options.sweeps = sweeps;
        self
    }

    /// Fails, naming the row, if a matrix of over 300 rows has a zero on its diagonal.
    pub fn build(&self, a: &SparseMatrix<T>) -> Result<Amg<T>, Error> {
        let modes = match self.modes {
            Some(modes) => sides::read("the near null space", modes, a.rows())?,
            None => Vec::new(),
        };
        let hierarchy = setup::multigrid(a.host(), &modes, self.options, &a.threads())?;
        let store = |matrix| Stored::new(a.site(), &matrix);
        let (mut sizes, mut levels) = (vec![(a.rows(), a.entries())], Vec::new());
        let smoothed = hierarchy.levels.len();
        for setup::Level { inverse_diagonal, weights, transfer } in hierarchy.levels {
            let inverse_diagonal = Columns::of(&a.runtime().register(inverse_diagonal));
            let mut level = Level { inverse_diagonal, weights, transfer: None, coarse: None };
            if let Some(setup::Transfer { restriction, prolongation, coarse }) = transfer {
                sizes.push((coarse.rows(), coarse.entries()));
                level.transfer = Some([store(restriction)?, store(prolongation)?]);
                level.coarse = (levels.len() + 1 < smoothed).then(|| store(coarse)).transpose()?;
            }
            levels.push(level);
        }
        let inverse = hierarchy.inverse.map(store).transpose()?;
        let applied =
            Cycle { order: a.rows(), finest: a.clone(), levels: Levels { levels, inverse } };
        Ok(Amg { applied, sizes })
    }
}

struct Cycle<T> {
    order: usize,
    finest: SparseMatrix<T>,
    levels: Levels,
}

impl<T: Inexact> Steps for Cycle<T> {
    fn site(&self) -> &Site {
        self.finest.site()
    }

    fn apply(&self, batch: &mut Batch, b: &Columns, x: &Columns) -> crate::Result<()> {
        self.levels.cycle(batch, 0, Some(self.finest.stored()?), b, x)
    }
}

struct Levels {
    levels: Vec<Level>,
    /// That of the matrix after the last of them, if that has a transfer.
    inverse: Option<Stored>,
}

struct Level {
    inverse_diagonal: Columns,
    weights: Vec<f64>,
    /// The restriction and the prolongation.
    transfer: Option<[Stored; 2]>,
    /// The next level's matrix, unless only its inverse is needed.
    coarse: Option<Stored>,
}

impl Levels {
    /// Overwrites `x` with an approximate solution for `b` on a level whose matrix is `a`. Each step
    /// is one launch, and on one device they all join one task.
    fn cycle(
        &self,
        batch: &mut Batch,
        depth: usize,
        a: Option<&Stored>,
        b: &Columns,
        x: &Columns,
    ) -> crate::Result<()> {
        let Some((level, a)) = self.levels.get(depth).zip(a) else {
            let inverse = self.inverse.as_ref().expect("a transfer leads to a level or an inverse");
            return batch.product(inverse, b, x, Ending::PLAIN);
        };
        let scale = Some(&level.inverse_diagonal);
        // The iterate goes to and fro between two vectors. It is written an even number of times.
        let other = batch.temporary(b.len());
        let mut pair = [&other, x];
        let smooth = |batch: &mut Batch, pair: &mut [&Columns; 2], weight: f64| {
            let [from, to] = *pair;
            pair.reverse();
            let ending =
                Ending { minus: Some(b), scale, plus: Some((1.0, from)), ..Ending::times(-weight) };
            batch.product(a, from, to, ending)
        };

        batch.combine(b, pair[0], Ending { scale, ..Ending::times(level.weights[0]) })?;
        level.weights[1..].iter().try_for_each(|&weight| smooth(batch, &mut pair, weight))?;
        if let Some([restriction, prolongation]) = &level.transfer {
            let [iterate, residual] = pair;
            let [coarse_b, coarse_x] = [(); 2].map(|()| batch.temporary(restriction.rows()));
            batch.product(
                a,
                iterate,
                residual,
                Ending { minus: Some(b), ..Ending::times(-1.0) },
            )?;
            batch.product(restriction, residual, &coarse_b, Ending::PLAIN)?;
            self.cycle(batch, depth + 1, level.coarse.as_ref(), &coarse_b, &coarse_x)?;
            batch.product(
                prolongation,
                &coarse_x,
                iterate,
                Ending { gamma: 1.0, ..Ending::PLAIN },
            )?;
        }
        level.weights.iter().try_for_each(|&weight| smooth(batch, &mut pair, weight))
    }
}

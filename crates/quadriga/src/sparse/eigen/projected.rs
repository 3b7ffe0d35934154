//! The operator as the Lanczos basis sees it: a small real symmetric matrix, on the host.

/// Far more than the ten or so that Jacobi's method takes.
const MOST_SWEEPS: usize = 60;

pub(super) struct Projected {
    order: usize,
    entries: Vec<f64>,
}

/// An eigenvalue of the projection, and the weight of each basis vector in its eigenvector.
pub(super) struct Ritz {
    pub value: f64,
    pub weights: Vec<f64>,
}

impl Projected {
    pub fn zeros(order: usize) -> Self {
        Projected { order, entries: vec![0.0; order * order] }
    }

    /// Sets an entry and its mirror image.
    pub fn set(&mut self, row: usize, col: usize, value: f64) {
        self.entries[row * self.order + col] = value;
        self.entries[col * self.order + row] = value;
    }

    /// Every pair, by Jacobi's rotations. After a restart the matrix is half diagonal already.
    pub fn pairs(mut self) -> Vec<Ritz> {
        let n = self.order;
        let mut vectors: Vec<f64> = (0..n * n).map(|at| f64::from(at % n == at / n)).collect();
        let largest = self.entries.iter().fold(0.0, |most, entry| entry.abs().max(most));
        let negligible = largest * f64::EPSILON / 16.0;
        for _ in 0..MOST_SWEEPS {
            let mut is_diagonal = true;
            for (p, q) in (0..n).flat_map(|q| (0..q).map(move |p| (p, q))) {
                let [first, coupling, second] =
                    [p * n + p, p * n + q, q * n + q].map(|at| self.entries[at]);
                if coupling.abs() <= negligible {
                    continue;
                }
                is_diagonal = false;
                let cotangent = (second - first) / coupling / 2.0;
                let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
                for matrix in [&mut self.entries, &mut vectors] {
                    rotate_rows(matrix, n, (p, q), tangent);
                }
                for other in 0..n {
                    self.entries[other * n + p] = self.entries[p * n + other];
                    self.entries[other * n + q] = self.entries[q * n + other];
                }
                self.set(p, p, first - tangent * coupling);
                self.set(q, q, second + tangent * coupling);
                self.set(p, q, 0.0);
            }
            if is_diagonal {
                break;
            }
        }
        let pair = |(at, weights): (usize, &[f64])| Ritz {
            value: self.entries[at * n + at],
            weights: weights.to_vec(),
        };
        vectors.chunks(n).enumerate().map(pair).collect()
    }
}

fn rotate_rows(matrix: &mut [f64], width: usize, (p, q): (usize, usize), tangent: f64) {
    let cosine = tangent.hypot(1.0).recip();
    let (above, below) = matrix.split_at_mut(q * width);
    for (x, y) in above[p * width..][..width].iter_mut().zip(below) {
        (*x, *y) = (cosine * (*x - tangent * *y), cosine * (*y + tangent * *x));
    }
}

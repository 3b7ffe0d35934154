//! Internal to Quadriga: faer's sparse Cholesky and LU, compiled once.

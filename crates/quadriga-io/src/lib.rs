//! Internal to Quadriga: matrix files.

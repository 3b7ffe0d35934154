//! Internal to Quadriga: sparse matrices and their preconditioners on one device.

//! Internal to Quadriga: safe OpenCL.

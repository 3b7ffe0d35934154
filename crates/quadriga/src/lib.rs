//! Sequential numerical programs, run on every core and OpenCL device.

//! Internal to Quadriga: the task runtime.

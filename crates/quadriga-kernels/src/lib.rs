//! Internal to Quadriga: one operation on one device.

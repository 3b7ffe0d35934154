//! Internal to Quadriga: Fourier transforms on one device.

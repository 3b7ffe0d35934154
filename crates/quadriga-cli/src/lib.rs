//! The quadriga command.

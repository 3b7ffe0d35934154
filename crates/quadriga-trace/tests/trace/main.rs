//! Traces are recorded, read back, and shown in Chromium and Graphviz.

mod browser;
mod graphviz;
mod page;
mod reading;
mod recording;
mod runs;

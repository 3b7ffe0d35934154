//! Reading and writing files, through the public interface.

mod bands;
mod collections;
mod market;
mod matrix;
mod mutation;
mod npy;
mod npz;
mod output;
mod samples;
mod streams;
mod table;

//! Formulas and passes, on every back end.

mod interpreter;

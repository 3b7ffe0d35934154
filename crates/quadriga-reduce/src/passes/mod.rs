//! The ways to make a case smaller, in the order in which they are tried.
//!
//! A pass only proposes edits. It need not keep the kernel's meaning, or even its validity: the
//! judge decides. No edit undoes another, so the search ends.

mod data;
mod edit;
mod expressions;
mod inline;
mod launch;
mod statements;
mod tidy;
mod tokens;
mod unused;

pub use edit::{Batch, Edit, fingerprint};
pub use launch::groups;

use crate::specimen::Specimen;

pub struct Pass {
    /// What it does, for the progress line.
    pub name: &'static str,
    pub edits: fn(&Specimen) -> Vec<Edit>,
    pub pace: Pace,
    pub role: Role,
}

/// How many of a pass's edits are tried at once.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// All, as most succeed.
    Together,
    /// Large parts first, then smaller ones.
    Halving,
    /// One, and more while they succeed.
    Growing,
    /// One, as they are alternatives.
    Alone,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Cut,
    /// It keeps the kernel's meaning, so it is also applied to what other passes propose.
    Tidy,
    /// The same in the first round only, since a driver's fault may hang on a dead store.
    TidyAtFirst,
    /// It shrinks memory, which could make a new access out of bounds.
    Confine,
}

const fn pass(
    name: &'static str,
    edits: fn(&Specimen) -> Vec<Edit>,
    pace: Pace,
    role: Role,
) -> Pass {
    Pass { name, edits, pace, role }
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = {
    use {Pace::*, Role::*};
    &[
        pass("unused declarations", unused::items,           Together, Tidy),
        pass("work-groups",         launch::groups,          Alone,    Cut),
        pass("unused variables",    unused::variables,       Together, Tidy),
        pass("unread stores",       unused::stores,          Together, TidyAtFirst),
        pass("unused parameters",   unused::parameters,      Together, Tidy),
        pass("arithmetic",          tidy::arithmetic,        Together, Tidy),
        pass("idle statements",     tidy::idle_statements,   Together, Tidy),
        pass("braces",              tidy::braces,            Together, Tidy),
        pass("parentheses",         tidy::parentheses,       Together, Tidy),
        pass("outputs",             data::outputs,           Alone,    Cut),
        pass("sizes",               data::sizes,             Alone,    Cut),
        pass("buffers",             data::lengths,           Alone,    Confine),
        pass("statements",          statements::remove,      Halving,  Cut),
        pass("lines",               tokens::lines,           Halving,  Cut),
        pass("values",              expressions::values,     Halving,  Cut),
        pass("branches and loops",  statements::hoist,       Growing,  Cut),
        pass("functions",           inline::functions,       Together, Cut),
        pass("operands",            expressions::operands,   Growing,  Cut),
        pass("updates",             expressions::updates,    Growing,  Cut),
        pass("ids",                 inline::ids,             Growing,  Cut),
        pass("typedefs",            inline::typedefs,        Together, Cut),
        pass("declarations",        inline::declarations,    Together, Cut),
        pass("variables",           inline::variables,       Growing,  Cut),
        pass("constants",           expressions::constants,  Growing,  Cut),
        pass("scalar arguments",    inline::scalars,         Together, Cut),
        pass("loop bounds",         expressions::bounds,     Growing,  Cut),
        pass("lists",               expressions::lists,      Growing,  Confine),
        pass("fields",              unused::fields,          Together, Cut),
        pass("annotations",         statements::annotations, Together, Cut),
        pass("tokens",              tokens::runs,            Growing,  Cut),
        pass("work-items",          launch::work_items,      Alone,    Confine),
        pass("settings",            launch::settings,        Alone,    Cut),
        pass("data",                data::contents,          Alone,    Cut),
    ]
};

/// Applies `passes` until they have nothing left to propose.
pub fn exhaust(mut specimen: Specimen, passes: &[&Pass]) -> Specimen {
    loop {
        let mut is_settled = true;
        for pass in passes {
            let edits = (pass.edits)(&specimen);
            let mut batch = Batch::default();
            if edits.iter().filter(|edit| batch.add(edit)).count() > 0 {
                (specimen, is_settled) = (batch.apply(&specimen), false);
            }
        }
        if is_settled {
            return specimen;
        }
    }
}

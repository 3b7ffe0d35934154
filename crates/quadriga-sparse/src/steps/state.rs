//! A solver's scalars, which stay with the workers, and the rules that take them from step to step.
//!
//! A state is [`SLOTS`] numbers of the solver's type. A decision reads one and writes another, so
//! that every work-group of a launch can make it for itself. Once the status is not [`RUNNING`] it
//! stays, and the steps that follow do nothing.

/// Declares constants that the kernels get as macros of the same names.
macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*
        pub(super) const MACROS: &[(&str, usize)] = &[$((stringify!($name), $name as usize)),*];
    };
}

shared! {
    /// The slot of the status.
    STATUS: usize = 0;
    /// The slot that is 1 while the iterate has yet to follow the residual.
    MOVES: usize = 1;
    /// The slot that is 1 if the iterate is the best so far, and the next is not.
    KEEPS: usize = 2;
    /// The slot that is 1 if the latest residual is the least so far.
    IS_BEST: usize = 3;
    /// The slot of the least squared residual.
    LEAST: usize = 4;
    /// The slot of the latest ⟨p, A p⟩.
    CURVATURE: usize = 5;
    /// The slot of ρ. In GMRES, that of the residual.
    RHO: usize = 6;
    /// The slot of α.
    ALPHA: usize = 7;
    /// The slot of β.
    BETA: usize = 8;
    /// The slot of ω.
    OMEGA: usize = 9;
    /// The length of a state.
    SLOTS: usize = 10;
    /// The numbers that an iteration logs: its status, its squared residual, and 1 if that is the least.
    LOGGED: usize = 3;

    /// The status of a solver that goes on.
    RUNNING: u8 = 0;
    /// The status once the recurrence's residual has reached the target.
    REACHED: u8 = 1;
    /// The status after a zero that was to be divided by.
    BREAKDOWN: u8 = 2;
    /// The status after ⟨p, A p⟩ or ⟨r, M r⟩ has changed its sign.
    INDEFINITE: u8 = 3;
    /// The status after a sum that is infinite or NaN.
    NOT_FINITE: u8 = 4;

    /// The rule that starts a state, from the first squared residual.
    BEGIN: u32 = 1;
    /// The rule α = ρ / ⟨p, A p⟩.
    CG_ALPHA: u32 = 2;
    /// The rule α = ρ / ⟨shadow, v⟩.
    BI_ALPHA: u32 = 4;
    /// The rule ω = ⟨t, s⟩ / ⟨t, t⟩, from ⟨s, t⟩.
    BI_OMEGA: u32 = 8;
    /// The rule that judges a squared residual, and logs it.
    CHECK: u32 = 16;
    /// The rule β = ⟨r, M r⟩ / ρ, which also renews ρ.
    CG_BETA: u32 = 32;
    /// The rule β = ⟨shadow, r⟩ α / (ρ ω), which also renews ρ.
    BI_BETA: u32 = 64;
}

/// Takes a state to the next, from the totals of pairs of sums: a dot product and a square.
///
/// Its operands are `before, after, partials, log`, with at most [`BLOCK`](super::BLOCK) pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decision {
    /// A set of rules, applied in the order of their values. With none, the state stays `before`.
    pub rules: u32,
    /// The squared residual that is enough.
    pub target: f64,
}

/// Where a column starts in the triangle of GMRES. It holds its rotation's cosine and sine, its entry
/// of the rotated right-hand side, and then its entries of R, from the top.
pub fn column_at(column: usize) -> usize {
    column * (column + 7) / 2
}

//! Operators near a matrix's inverse. Each is set up on the host's cores, and then applied by the
//! matrix's workers.

mod incomplete;
mod jacobi;
mod multigrid;

pub use incomplete::{Ic0, Ilu0, Ilut, IlutBuilder};
pub use jacobi::Jacobi;
pub use multigrid::{Amg, AmgBuilder};

/// Makes an [`Operator`](super::Operator) of a type whose field `applied` is `Steps` with an `order`.
macro_rules! operator_of_steps {
    ($type:ident) => {
        impl<T: $crate::array::Inexact> $crate::sparse::Operator<T> for $type<T> {
            fn order(&self) -> usize {
                self.applied.order
            }

            fn apply(&self, x: &$crate::Array<T>, y: &$crate::Array<T>) -> $crate::Result<()> {
                $crate::sparse::operator::BuiltIn::Steps(&self.applied).apply_to(self.order(), x, y)
            }

            fn built_in(&self) -> Option<$crate::sparse::operator::BuiltIn<'_>> {
                Some($crate::sparse::operator::BuiltIn::Steps(&self.applied))
            }
        }

        impl<T: $crate::array::Inexact> std::fmt::Debug for $type<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let (name, order) = (stringify!($type), self.applied.order);
                write!(formatter, "{name}({order} x {order} of {})", T::NAME)
            }
        }
    };
}
pub(super) use operator_of_steps;

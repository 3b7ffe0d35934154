//! Chooses the ways to solve a sparse system, in the order in which they are tried.

use super::{Method, Preconditioner};

/// A dense factorisation of this many operations takes no longer than preparing a sparse one.
const TRIFLING_FLOPS: f64 = 1e9;
/// The same for devices alone, whose only other choice is to iterate.
const TRIFLING_ON_DEVICES: f64 = 5e10;
/// With this share of its entries filled, a matrix's sparse factors would be dense.
const DENSE_SHARE: f64 = 0.1;

/// Up to these orders, an ordering is cheap enough to find out what sparse factors would cost; and
/// up to these operations, they are taken. Multigrid sets a higher bar than incomplete LU does.
const WORTH_FACTORING_DEFINITE: (usize, f64) = (50_000, 5e9);
const WORTH_FACTORING_GENERAL: (usize, f64) = (300_000, 5e10);

/// The most operations of sparse factors that were not asked for: about a minute of one core.
const MOST_FLOPS: f64 = 1e12;
/// Above this order, even an ordering takes too long for a last try.
pub(super) const COSTLY_ORDER: usize = 300_000;
/// About how many times as fast dense factors run on all the workers as sparse ones do on one core.
const DENSE_ADVANTAGE: f64 = 30.0;

/// The iterations of a way that has another after it.
const PATIENCE: usize = 1000;
const PATIENCE_WITH_MULTIGRID: usize = 300;
/// A GPU does about this many with Jacobi while the cores would set up multigrid.
const PATIENCE_ON_A_GPU: usize = 4000;

/// One way to solve a system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    Iterate {
        method: Method,
        preconditioner: Preconditioner,
        patience: Option<usize>,
    },
    /// Sparse factors, unless they take more operations than this.
    Factor {
        most_flops: f64,
    },
    Dense,
}

/// What the choice depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub order: usize,
    pub sides: usize,
    /// Hermitian with a positive diagonal, and so perhaps positive definite.
    pub seems_definite: bool,
    /// The diagonal outweighs the rest of each row clearly, so Jacobi is enough.
    pub is_dominant: bool,
    pub has_cores: bool,
    pub has_gpu: bool,
}

/// Whether a sparse matrix is so small or so full that it is best factored as a dense one.
pub(super) fn suits_dense((rows, cols): (usize, usize), entries: u128, has_cores: bool) -> bool {
    let area = rows as f64 * cols as f64;
    let trifling = if has_cores { TRIFLING_FLOPS } else { TRIFLING_ON_DEVICES };
    area * rows.min(cols) as f64 <= trifling || entries as f64 >= DENSE_SHARE * area
}

/// The ways to a least-squares or least-norm answer.
pub(super) fn ways_if_not_square(method: Method, (rows, cols): (usize, usize)) -> Vec<Way> {
    let factor = |most_flops| Way::Factor { most_flops };
    let dense_flops = 2.0 * rows as f64 * cols as f64 * rows.min(cols) as f64;
    match method {
        Method::Auto => vec![
            factor(MOST_FLOPS.min(dense_flops / DENSE_ADVANTAGE)),
            Way::Dense,
            factor(MOST_FLOPS),
        ],
        _ => vec![factor(f64::INFINITY)],
    }
}

/// The ways to solve a square system. The last iteration among them has no limit of its own.
pub(super) fn ways(method: Method, preconditioner: Preconditioner, facts: Facts) -> Vec<Way> {
    use Preconditioner::{Amg, Auto, Ic0, Ilu0, Ilut, Jacobi};
    let is_named = preconditioner.is_named();
    let (largest, flops) =
        if facts.seems_definite { WORTH_FACTORING_DEFINITE } else { WORTH_FACTORING_GENERAL };
    let iterate = |method, chosen| {
        let preconditioner = if preconditioner == Auto { chosen } else { preconditioner };
        let patience = match preconditioner {
            Amg => PATIENCE_WITH_MULTIGRID,
            Jacobi if facts.has_gpu => PATIENCE_ON_A_GPU,
            _ => PATIENCE,
        };
        Way::Iterate { method, preconditioner, patience: Some(patience) }
    };
    let (cg, bicgstab, gmres) = (Method::Cg, Method::Bicgstab, Method::Gmres);
    let starts_cheaply = facts.is_dominant || (facts.has_gpu && facts.seems_definite);
    let cheap = |method| starts_cheaply.then(|| iterate(method, Jacobi));

    let mut ways = Vec::new();
    match method {
        Method::Cg if facts.seems_definite => {
            ways.extend(cheap(cg));
            ways.extend([Amg, Ic0, Jacobi].map(|chosen| iterate(cg, chosen)));
        }
        Method::Cg => ways.push(iterate(cg, Preconditioner::None)),
        Method::Bicgstab | Method::Gmres => {
            let incomplete = if facts.order <= largest { [Ilut, Ilu0] } else { [Ilu0, Ilut] };
            ways.extend(cheap(method));
            ways.extend(incomplete.map(|chosen| iterate(method, chosen)));
            ways.push(iterate(method, Preconditioner::None));
        }
        Method::Auto if is_named => {
            let suits_cg = facts.seems_definite && matches!(preconditioner, Jacobi | Ic0 | Amg);
            ways.extend([if suits_cg { cg } else { bicgstab }, gmres].map(|m| iterate(m, Auto)));
        }
        Method::Auto => {
            // Factors serve every right-hand side, and an iteration only one.
            let sides = facts.sides as f64;
            if facts.has_cores && facts.order as f64 <= largest as f64 * sides {
                ways.push(Way::Factor { most_flops: MOST_FLOPS.min(flops * sides) });
            }
            let direct =
                if facts.has_cores { Way::Factor { most_flops: MOST_FLOPS } } else { Way::Dense };
            if facts.seems_definite {
                ways.extend(cheap(cg));
                ways.extend([iterate(cg, Amg), direct, iterate(cg, Ic0), iterate(gmres, Ilut)]);
            } else {
                ways.extend(cheap(bicgstab));
                ways.extend([iterate(bicgstab, Ilu0), iterate(gmres, Ilut), direct]);
            }
            // This needs the least memory of all.
            ways.push(if facts.seems_definite {
                iterate(cg, Jacobi)
            } else {
                iterate(gmres, Ilu0)
            });
        }
        _ => ways.push(Way::Factor { most_flops: f64::INFINITY }),
    }
    settle(ways, facts.seems_definite && method == Method::Auto && is_named)
}

/// The same for several ranks, which have no sparse factors and no preconditioner but Jacobi.
pub(super) fn ways_on_ranks(
    method: Method,
    preconditioner: Preconditioner,
    seems_definite: bool,
    has_full_diagonal: bool,
) -> Vec<Way> {
    let iterate = |method, patience| {
        let preconditioner = match preconditioner {
            Preconditioner::Auto if has_full_diagonal => Preconditioner::Jacobi,
            Preconditioner::Auto => Preconditioner::None,
            named => named,
        };
        Way::Iterate { method, preconditioner, patience }
    };
    let first = match seems_definite {
        true => iterate(Method::Cg, None),
        false => iterate(Method::Bicgstab, Some(10 * PATIENCE)),
    };
    match method {
        Method::Auto if preconditioner.is_named() => vec![first, iterate(Method::Gmres, None)],
        Method::Auto => vec![first, Way::Dense, iterate(Method::Gmres, None)],
        _ => vec![iterate(method, None)],
    }
}

/// Drops repeats, and lifts the limit of the last way, or of the first if that is all but certain.
fn settle(mut ways: Vec<Way>, trusts_first: bool) -> Vec<Way> {
    let last = ways.len() - 1;
    for at in [last, if trusts_first { 0 } else { last }] {
        if let Way::Iterate { patience, .. } = &mut ways[at] {
            *patience = None;
        }
    }
    let name = |way: &Way| match *way {
        Way::Iterate { method, preconditioner, .. } => Some((method, preconditioner)),
        _ => None,
    };
    let mut settled: Vec<Way> = Vec::new();
    for way in ways {
        let is_limited = matches!(way, Way::Iterate { patience: Some(_), .. });
        if is_limited && settled.iter().any(|earlier| name(earlier) == name(&way)) {
            continue;
        }
        settled.pop_if(|before| name(&way).is_some() && name(before) == name(&way));
        settled.push(way);
    }
    settled
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: Facts = Facts {
        order: 10_000_000,
        sides: 1,
        seems_definite: true,
        is_dominant: false,
        has_cores: true,
        has_gpu: false,
    };

    fn shown(method: Method, preconditioner: Preconditioner, facts: Facts) -> String {
        let show = |way| match way {
            Way::Iterate { method, preconditioner, .. } => format!("{method}+{preconditioner}"),
            Way::Factor { .. } => "factor".into(),
            Way::Dense => "dense".into(),
        };
        ways(method, preconditioner, facts).into_iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn size_symmetry_and_workers_decide_the_order() {
        let auto = |facts| shown(Method::Auto, Preconditioner::Auto, facts);
        assert_eq!(auto(LARGE), "cg+amg factor cg+ic0 gmres+ilut cg+jacobi");
        assert!(auto(Facts { order: 20_000, ..LARGE }).starts_with("factor cg+amg"));
        assert!(auto(Facts { seems_definite: false, ..LARGE }).starts_with("bicgstab+ilu0"));
        assert_eq!(
            auto(Facts { order: 20_000, has_cores: false, has_gpu: true, ..LARGE }),
            "cg+jacobi cg+amg dense cg+ic0 gmres+ilut cg+jacobi"
        );
    }

    #[test]
    fn what_is_asked_for_is_tried_once_and_without_a_limit_of_its_own() {
        let (method, preconditioner) = (Method::Gmres, Preconditioner::Jacobi);
        let way = Way::Iterate { method, preconditioner, patience: None };
        assert_eq!(ways(method, preconditioner, LARGE), [way]);
        assert_eq!(shown(Method::Auto, Preconditioner::Ic0, LARGE), "cg+ic0 gmres+ic0");
    }
}

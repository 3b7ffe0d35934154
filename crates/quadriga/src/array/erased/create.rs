//! New arrays. Those that follow a rule are formulas, and take no memory until they must.

use std::sync::Arc;

use quadriga_fusion::{Binary, Builder, Literal, Type, Value};
use quadriga_runtime::erased::Handle;

use super::{AnyArray, Argument, Attempt, attempt, check_shape};
use crate::Runtime;
use crate::array::Entry;
use crate::array::context::Context;
use crate::array::entry::name_of;
use crate::array::graph::{Expression, Input, Kind, Node, Origin, Recipe};
use crate::array::view::{View, count};

/// About what making one random number costs, in additions.
const RANDOM_WEIGHT: u32 = 16;

impl AnyArray {
    /// An array that owns `values`, which are in row-major order.
    #[track_caller]
    pub fn from_vec<T: Entry>(runtime: &Runtime, shape: &[usize], values: Vec<T>) -> AnyArray {
        let (context, len) = (Context::of(runtime), values.len());
        attempt(&context, T::TYPE, |origin| {
            check_shape(shape, T::TYPE)?;
            if count(shape) != len {
                return Err(format!("{len} values do not have the shape {shape:?}").into());
            }
            let register =
                |runtime: &Runtime, rows| Handle::of_values(runtime, T::into_storage(values), rows);
            Ok(AnyArray::of(Node::given(
                &context,
                T::TYPE,
                shape.into(),
                origin,
                Box::new(register),
            )))
        })
    }

    /// An array with one value everywhere.
    #[track_caller]
    pub fn full(runtime: &Runtime, shape: &[usize], value: Literal) -> AnyArray {
        let context = Context::of(runtime);
        attempt(&context, value.ty(), |origin| AnyArray::constant(&context, shape, value, origin))
    }

    pub(super) fn constant(
        context: &Arc<Context>,
        shape: &[usize],
        value: Literal,
        origin: Origin,
    ) -> Attempt {
        let expression = Expression::new(Kind::Copy, [Input::Scalar(value)]);
        AnyArray::pending(context, value.ty(), shape.into(), expression, origin)
    }

    /// Each element's index in row-major order.
    pub(super) fn positions(context: &Arc<Context>, shape: &[usize], origin: Origin) -> Attempt {
        AnyArray::pending(
            context,
            Type::I64,
            shape.into(),
            Expression::new(Kind::Position, []),
            origin,
        )
    }

    /// `kind` of each element's index and then `scalars`.
    fn by_rule(
        context: &Arc<Context>,
        ty: Type,
        shape: &[usize],
        kind: Kind,
        scalars: &[Literal],
        origin: Origin,
    ) -> Attempt {
        check_shape(shape, ty)?;
        let positions = AnyArray::positions(context, shape, origin)?;
        let scalars = scalars.iter().map(|&scalar| Argument::Scalar(scalar));
        let arguments: Vec<_> = [Argument::Array(&positions)].into_iter().chain(scalars).collect();
        positions.combine("make", kind, ty, &arguments, origin)
    }

    /// `start`, `start + step` and so on, short of `end`. The three have one real type.
    #[track_caller]
    pub fn arange(runtime: &Runtime, [start, end, step]: [Literal; 3]) -> AnyArray {
        let (context, ty) = (Context::of(runtime), start.ty());
        attempt(&context, ty, |origin| {
            let len = steps(start, end, step).ok_or_else(|| {
                let [start, end, step] = [start, end, step].map(shown);
                format!("cannot count from {start} to {end} in steps of {step}")
            })?;
            AnyArray::by_rule(&context, ty, &[len], Kind::Recipe(along, 3), &[start, step], origin)
        })
    }

    /// `len` evenly spaced floats of type `ty` from `first` to `last`.
    #[track_caller]
    pub fn linspace(
        runtime: &Runtime,
        ty: Type,
        (first, last): (f64, f64),
        len: usize,
    ) -> AnyArray {
        let context = Context::of(runtime);
        attempt(&context, ty, |origin| {
            require_float("evenly spaced numbers", ty)?;
            let gaps = len.max(2) - 1;
            let step = (last - first) / gaps as f64;
            let [first, step, last] = [first, step, last].map(|value| Literal::number(ty, value));
            let recipe: Recipe = |builder, ty, x| {
                let (spaced, is_last) =
                    (along(builder, ty, x), builder.binary(Binary::Eq, x[0], x[4]));
                builder.select(is_last, x[3], spaced)
            };
            let scalars = [first, step, last, Literal::I64(gaps as i64)];
            AnyArray::by_rule(&context, ty, &[len], Kind::Recipe(recipe, 5), &scalars, origin)
        })
    }

    /// The identity matrix.
    #[track_caller]
    pub fn eye(runtime: &Runtime, ty: Type, order: usize) -> AnyArray {
        let context = Context::of(runtime);
        attempt(&context, ty, |origin| {
            check_shape(&[order; 2], ty)?;
            let positions = AnyArray::positions(&context, &[order], origin)?;
            let [rows, cols] = [[1, 0], [0, 1]].map(|strides| {
                positions.with(View::of_axes(0, strides.map(|stride| (order, stride))))
            });
            Ok(AnyArray::binary(Binary::Eq, Argument::Array(&rows), Argument::Array(&cols))
                .cast(ty))
        })
    }

    /// Random floats: uniform in [0, 1), or else normal with variance 1.
    #[track_caller]
    pub fn random(
        runtime: &Runtime,
        ty: Type,
        shape: &[usize],
        seed: u64,
        is_normal: bool,
    ) -> AnyArray {
        let context = Context::of(runtime);
        let uniform: Recipe = |builder, ty, x| {
            let counter = builder.cast(Type::U64, x[0]);
            builder.uniform(ty, x[1], counter)
        };
        let normal: Recipe = |builder, ty, x| {
            let counter = builder.cast(Type::U64, x[0]);
            builder.normal(ty, x[1], counter)
        };
        attempt(&context, ty, |origin| {
            require_float("random floats", ty)?;
            let kind = Kind::Recipe(if is_normal { normal } else { uniform }, RANDOM_WEIGHT);
            AnyArray::by_rule(&context, ty, shape, kind, &[seed.into()], origin)
        })
    }

    /// Random integers from `low` up to but not including `high`, which have one type.
    #[track_caller]
    pub fn random_integers(
        runtime: &Runtime,
        shape: &[usize],
        [low, high]: [Literal; 2],
        seed: u64,
    ) -> AnyArray {
        let (context, ty) = (Context::of(runtime), low.ty());
        let recipe: Recipe = |builder, ty, x| {
            let counter = builder.cast(Type::U64, x[0]);
            let bits = builder.random_bits(x[1], counter);
            let above = builder.binary(Binary::Rem, bits, x[2]);
            let above = builder.cast(ty, above);
            builder.binary(Binary::Add, x[3], above)
        };
        attempt(&context, ty, |origin| {
            let span =
                whole(high).zip(whole(low)).map(|(high, low)| high - low).filter(|&span| span > 0);
            let span = span.ok_or_else(|| {
                format!("there are no integers from {} to below {}", shown(low), shown(high))
            })?;
            let scalars = [seed.into(), Literal::U64(span as u64), low];
            AnyArray::by_rule(
                &context,
                ty,
                shape,
                Kind::Recipe(recipe, RANDOM_WEIGHT),
                &scalars,
                origin,
            )
        })
    }
}

fn require_float(what: &str, ty: Type) -> Attempt<()> {
    if ty.is_float() { Ok(()) } else { Err(format!("{what} cannot be {}", name_of(ty)).into()) }
}

/// `start + position * step`, given in the order position, start, step.
fn along(builder: &mut Builder, ty: Type, given: &[Value]) -> Value {
    let index = builder.cast(ty, given[0]);
    let distance = builder.binary(Binary::Mul, index, given[2]);
    builder.binary(Binary::Add, given[1], distance)
}

/// The value of an integer.
pub(super) fn whole(literal: Literal) -> Option<i128> {
    match literal {
        Literal::I32(value) => Some(value.into()),
        Literal::I64(value) => Some(value.into()),
        _ => literal.ty().is_integer().then(|| literal.to_bits() as i128),
    }
}

/// How many steps from `start` stay short of `end`, if that is a finite number.
fn steps(start: Literal, end: Literal, step: Literal) -> Option<usize> {
    let rounded_up = |count: f64, step: f64| {
        (count.is_finite() && step.is_finite()).then(|| count.ceil() as usize)
    };
    match (start, end, step) {
        (Literal::F32(start), Literal::F32(end), Literal::F32(step)) => {
            rounded_up(((end - start) / step).into(), step.into())
        }
        (Literal::F64(start), Literal::F64(end), Literal::F64(step)) => {
            rounded_up((end - start) / step, step)
        }
        _ if start.ty() != end.ty() || start.ty() != step.ty() => None,
        _ => {
            let (distance, step) =
                (whole(end)? - whole(start)?, whole(step).filter(|&step| step != 0)?);
            let count =
                (distance * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs());
            count.try_into().ok()
        }
    }
}

/// A real number as its user wrote it.
fn shown(number: Literal) -> String {
    match (number, whole(number)) {
        (Literal::F32(value), _) => format!("{value:?}"),
        (Literal::F64(value), _) => format!("{value:?}"),
        (_, Some(value)) => value.to_string(),
        (other, None) => format!("{other:?}"),
    }
}

//! Finds α·op(A)·op(B) + β·C in an expression, and hands it to the tiled product.

use std::sync::Arc;

use quadriga_fusion::{Binary, Layout, Literal, Type, Unary};
use quadriga_kernels::{Op, Part, Product};
use quadriga_runtime::erased::Area;

use super::batch;
use super::evaluate::job_for;
use super::expression::{Edge, Expression, Input, Kind};
use super::node::{Node, Origin};
use super::write::deliver;
use crate::array::Inexact;
use crate::array::context::Context;
use crate::array::launch::{Job, Placed, favours_devices};
use crate::array::store::{Store, enclosing, overlap};
use crate::array::view::View;
use crate::linalg::product::multiply;
use crate::{C32, C64, Result};

const ONE: C64 = C64::ONE;

/// α·A·B + β·C.
pub struct Gemm {
    alpha: C64,
    factors: [Edge; 2],
    /// `None` if β is 0, so that C is not read.
    addend: Option<Scaled>,
    origin: Origin,
}

/// A multiple of an array.
struct Scaled {
    scale: C64,
    edge: Edge,
    /// Something else may ask for `edge`, or for one of the multiples between.
    is_shared: bool,
}

/// Whether a scalar can move across a product. A large or small one may be what keeps it in range.
fn is_mild(scale: C64) -> bool {
    const MOST: f64 = 65536.0;
    scale == C64::ZERO || (1.0 / MOST..=MOST).contains(&scale.norm())
}

fn number(literal: Literal) -> Option<C64> {
    match literal {
        Literal::F32(x) => Some(f64::from(x).into()),
        Literal::F64(x) => Some(x.into()),
        Literal::C32(z) => Some(C64::new(z.re.into(), z.im.into())),
        Literal::C64(z) => Some(z),
        _ => None,
    }
}

/// `a * b`, where a factor of one leaves an infinite number alone.
fn times(a: C64, b: C64) -> C64 {
    if a.im == 0.0 {
        b * a.re
    } else if b.im == 0.0 {
        a * b.re
    } else {
        a * b
    }
}

/// What `edge` shows of `input`, which is an input of its elementwise node.
fn through(edge: &Edge, input: &Edge) -> Option<Edge> {
    let Some(view) = &edge.view else { return Some(input.clone()) };
    let layout = input.view().seen_through(&view.shape, &view.layout)?;
    let is_addressable = input.node.store().is_none_or(|s| s.can_address(&view.shape, &layout));
    is_addressable.then(|| input.with(View::new(view.shape.clone(), layout)))
}

/// The scalar and the array whose product `expression` is.
fn multiple(expression: &Expression) -> Option<(C64, &Edge)> {
    match (expression.kind, &expression.inputs[..]) {
        (Kind::Copy, [Input::Array(edge)]) => Some((ONE, edge)),
        (Kind::Unary(Unary::Neg), [Input::Array(edge)]) => Some((-ONE, edge)),
        (
            Kind::Binary(Binary::Mul),
            [Input::Scalar(scale), Input::Array(edge)] | [Input::Array(edge), Input::Scalar(scale)],
        ) => Some((number(*scale)?, edge)),
        _ => None,
    }
}

impl Scaled {
    /// `scale * edge`, with scalar factors taken out of `edge` while `admits` the next and the scale.
    fn peeled(mut scale: C64, edge: &Edge, admits: impl Fn(C64, C64) -> bool) -> Scaled {
        let is_wanted =
            |node: &Node| node.is_pending() && (node.is_held() || node.readers().len() > 1);
        let (mut edge, mut is_shared) = (edge.clone(), is_wanted(&edge.node));
        while let Some(expression) = edge.node.expression()
            && let Some((factor, input)) = multiple(&expression)
            && admits(factor, scale)
            && let Some(inner) = through(&edge, input)
        {
            is_shared |= is_wanted(&inner.node);
            (scale, edge) = (times(scale, factor), inner);
        }
        Scaled { scale, edge, is_shared }
    }

    /// For α or β, which apply where they were written: any one scalar, or several mild ones.
    fn term(scale: C64, edge: &Edge) -> Scaled {
        let is_unit = |scale: C64| scale.norm() == 1.0;
        Scaled::peeled(scale, edge, |next, scale| {
            is_unit(next) || is_unit(scale) || is_mild(times(scale, next))
        })
    }

    /// Itself as a product, if it is one that nothing else is waiting for.
    fn as_product(&self, addend: Option<Scaled>, origin: Origin) -> Option<Gemm> {
        let node = &self.edge.node;
        let expression = node.expression().filter(|e| matches!(e.kind, Kind::Product))?;
        let is_added_too =
            addend.as_ref().is_some_and(|addend| Arc::ptr_eq(&addend.edge.node, node));
        if self.is_shared || is_added_too {
            return None;
        }
        let gemm = Gemm { alpha: self.scale, addend, ..Gemm::bare(&expression, origin) };
        match self.edge.view.as_deref() {
            None => Some(gemm),
            Some(view) => (*view == View::whole(&node.shape).transposed_matrices()).then(|| {
                let [a, b] =
                    gemm.factors.each_ref().map(|f| f.with(f.view().transposed_matrices()));
                Gemm { factors: [b, a], ..gemm }
            }),
        }
    }
}

/// Whether a product may lie under `expression`, with only scalars and one sum between.
fn may_hold_product(expression: &Expression, may_add: bool) -> bool {
    let is_sum = may_add && matches!(expression.kind, Kind::Binary(Binary::Add | Binary::Sub));
    let holds = |edge: &Edge| edge.node.expression().is_some_and(|e| may_hold_product(&e, false));
    matches!(expression.kind, Kind::Product)
        || ((is_sum || multiple(expression).is_some()) && expression.edges().any(holds))
}

impl Gemm {
    fn bare(product: &Expression, origin: Origin) -> Gemm {
        let factors = [0, 1].map(|at| product.edges().nth(at).expect("it has two").clone());
        Gemm { alpha: ONE, factors, addend: None, origin }
    }

    /// The formula of `node`, which is being evaluated, as one product.
    pub fn of_node(node: &Node, expression: &Expression) -> Option<Gemm> {
        match expression.kind {
            Kind::Product => Some(Gemm::bare(expression, node.origin)),
            _ => Gemm::around_product(expression, node.origin),
        }
    }

    /// The right side of an assignment as one product.
    pub fn of_input(input: &Input, origin: Origin) -> Option<Gemm> {
        let Input::Array(edge) = input else { return None };
        let expression =
            edge.node.expression().filter(|e| !edge.node.is_held() && may_hold_product(e, true))?;
        match edge.view {
            None if !matches!(expression.kind, Kind::Product) => {
                Gemm::around_product(&expression, origin)
            }
            _ => Scaled::term(ONE, edge).as_product(None, origin),
        }
    }

    fn around_product(expression: &Expression, origin: Origin) -> Option<Gemm> {
        if !may_hold_product(expression, true) {
            return None;
        }
        if let Some((scale, edge)) = multiple(expression) {
            return Scaled::term(scale, edge).as_product(None, origin);
        }
        let [Input::Array(left), Input::Array(right)] = &expression.inputs[..] else { return None };
        let sign = if matches!(expression.kind, Kind::Binary(Binary::Sub)) { -ONE } else { ONE };
        let terms = [(ONE, left), (sign, right)];
        [0, 1].into_iter().find_map(|at| {
            let [product, addend] = [at, 1 - at].map(|at| Scaled::term(terms[at].0, terms[at].1));
            product.as_product(Some(addend).filter(|addend| addend.scale != C64::ZERO), origin)
        })
    }

    /// Submits the product into `target`. If there is none, or it is no matrix or overlaps a factor,
    /// the result goes to a new store instead, which is returned.
    pub fn submit_or_divert(
        &self,
        target: Option<(&Arc<Store>, &View)>,
    ) -> Result<Option<Arc<Store>>> {
        if let Some((store, view)) = target
            && self.submit(store, view)?
        {
            return Ok(None);
        }
        let [a, b] = self.factors.each_ref().map(Edge::shape);
        let shape = [&a[..a.len() - 1], &b[b.len() - 1..]].concat();
        let node = &self.factors[0].node;
        let store =
            Store::fresh(&node.context, node.ty, shape.iter().product(), shape[shape.len() - 1]);
        let fitted = self.submit(&store, &View::whole(&shape))?;
        assert!(fitted, "a new store suits any product");
        Ok(Some(store))
    }

    fn submit(&self, store: &Arc<Store>, view: &View) -> Result<bool> {
        let node = &self.factors[0].node;
        let Some(c) = Matrices::of(store, view) else { return Ok(false) };
        // The product is column-major. For a row-major C it computes Cᵀ = Bᵀ Aᵀ.
        let [a, b] = self.factors.each_ref().map(|factor| match c.op {
            Op::None => factor.clone(),
            _ => factor.with(factor.view().transposed_matrices()),
        });
        let [a, b] = if c.op == Op::None { [a, b] } else { [b, a] };
        if a.shape().contains(&0) {
            return self.submit_addend_alone(store, view).map(|()| true);
        }
        let (a, b) = (Matrices::of_factor(&a, self)?, Matrices::of_factor(&b, self)?);
        if a.overlaps(&c) || b.overlaps(&c) {
            return Ok(false);
        }
        if let Some(Scaled { edge, .. }) = &self.addend {
            let is_in_place =
                edge.node.store().is_some_and(|s| Arc::ptr_eq(&s, store)) && *edge.view() == *view;
            edge.node.check()?;
            if !is_in_place {
                self.overwrite(store, view, &Input::Array(edge.clone()))?;
            }
        }
        let alpha = times(self.alpha, times(a.scale, b.scale));
        let beta = self.addend.as_ref().map_or(C64::ZERO, |addend| addend.scale);
        let multiply = match node.ty {
            Type::F32 => multiply_each::<f32>,
            Type::F64 => multiply_each::<f64>,
            Type::C32 => multiply_each::<C32>,
            _ => multiply_each::<C64>,
        };
        multiply(&node.context, [alpha, beta], [&a, &b, &c])?;
        Ok(true)
    }

    /// For an inner size of 0.
    fn submit_addend_alone(&self, store: &Arc<Store>, view: &View) -> Result<()> {
        let Node { context, ty, .. } = &*self.factors[0].node;
        let Some(Scaled { scale, edge, .. }) = &self.addend else {
            return self.overwrite(store, view, &Input::Scalar(Literal::number(*ty, 0.0)));
        };
        let scale = match ty {
            Type::C32 => Literal::C32(C32::new(scale.re as f32, scale.im as f32)),
            Type::C64 => Literal::C64(*scale),
            _ => Literal::number(*ty, scale.re),
        };
        let scaled = Node::blank(context, *ty, view.shape.clone(), self.origin);
        scaled.define(Expression::new(
            Kind::Binary(Binary::Mul),
            [Input::Scalar(scale), Input::Array(edge.clone())],
        ));
        self.overwrite(store, view, &Input::Array(Edge::whole(scaled)))
    }

    fn overwrite(&self, store: &Arc<Store>, view: &View, source: &Input) -> Result<()> {
        let node = &self.factors[0].node;
        let Some(diverted) = deliver(node, source, Some((store, view)), &view.shape, self.origin)?
        else {
            return Ok(());
        };
        let target = Placed { store: store.clone(), layout: view.layout.clone() };
        Job::copy(diverted, &view.shape, self.origin).storing(target).run(&node.context)
    }
}

/// A batch of matrices, each `scale` times `op` of a rectangle of one store.
struct Matrices {
    store: Arc<Store>,
    areas: Vec<Area>,
    op: Op,
    scale: C64,
}

impl Matrices {
    /// The matrices along the last two axes of `view`, if they are rectangles.
    fn of(store: &Arc<Store>, view: &View) -> Option<Matrices> {
        let batch = view.shape.len() - 2;
        let starts =
            view.axes().take(batch).fold(vec![view.layout.offset], |starts, (len, stride)| {
                starts
                    .iter()
                    .flat_map(|start| (0..len as i64).map(move |at| start + at * stride))
                    .collect()
            });
        let (shape, strides) = (&view.shape[batch..], &view.layout.strides[batch..]);
        [(Op::None, [0, 1]), (Op::Transpose, [1, 0])].into_iter().find_map(|(op, order)| {
            let (shape, strides) = (order.map(|axis| shape[axis]), order.map(|axis| strides[axis]));
            let area = |&start: &i64| store.rectangle(shape, &Layout::new(start, &strides));
            let areas = starts.iter().map(area).collect::<Option<_>>()?;
            Some(Matrices { store: store.clone(), areas, op, scale: ONE })
        })
    }

    /// Takes scalars, transposes and conjugates as they are, and copies only what is no rectangle.
    fn of_factor(edge: &Edge, &Gemm { alpha, origin, .. }: &Gemm) -> Result<Matrices> {
        let admits =
            |next: C64, scale| next == ONE || (is_mild(alpha) && is_mild(times(scale, next)));
        let Scaled { scale, edge, .. } = Scaled::peeled(ONE, edge, admits);
        if let Some(expression) = edge.node.expression()
            && let (Kind::Unary(Unary::Conj), [Input::Array(input)]) =
                (expression.kind, &expression.inputs[..])
            && let Some(inner) = through(&edge, input)
            && let Some(plain) = Matrices::of(&inner.node.evaluate()?, &inner.view())
            && plain.op == Op::Transpose
        {
            return Ok(Matrices { op: Op::Adjoint, scale, ..plain });
        }
        if let Some(matrices) = Matrices::of(&edge.node.evaluate()?, &edge.view()) {
            return Ok(Matrices { scale, ..matrices });
        }
        let (node, shape) = (&edge.node, edge.shape());
        let store =
            Store::fresh(&node.context, node.ty, shape.iter().product(), shape[shape.len() - 1]);
        let job = job_for(node, &Input::Array(edge.clone()), shape, origin)?;
        job.storing(Placed::whole(store.clone(), shape)).run(&node.context)?;
        Ok(Matrices {
            scale,
            ..Matrices::of(&store, &View::whole(shape)).expect("it was made to be")
        })
    }

    fn overlaps(&self, other: &Matrices) -> bool {
        let around = |m: &Matrices| m.areas.iter().cloned().reduce(|a, b| enclosing(&a, &b));
        Arc::ptr_eq(&self.store, &other.store)
            && around(self).zip(around(other)).is_some_and(|(a, b)| overlap(&a, &b))
    }
}

fn multiply_each<T: Inexact>(
    context: &Context,
    scales: [C64; 2],
    [a, b, c]: [&Matrices; 3],
) -> Result<()> {
    let [alpha, beta] = scales.map(T::from_c64);
    let product = Product { alpha, op_a: a.op, op_b: b.op, beta, part: Part::Full };
    if batch::submit(context, product, [a, b, c].map(|m| (&*m.store, &m.areas[..])))? {
        return Ok(());
    }
    (0..c.areas.len()).try_for_each(|at| {
        let [a, b, c] = [a, b, c].map(|m| m.store.matrix::<T>(m.areas[at].clone()));
        multiply(&context.runtime, product, &a, &b, &c)
    })?;
    let bytes = [a, b, c].iter().map(|m| m.store.bytes_in(&m.areas[0])).sum();
    let is_resident = [a, b, c].iter().any(|m| m.store.lives_on_device());
    c.store.expect_on_device(favours_devices(context, c.store.ty, bytes, is_resident));
    Ok(())
}

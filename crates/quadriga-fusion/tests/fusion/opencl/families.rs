//! Passes that keep their class, and so their program, at every size.

use fastrand::Rng;
use quadriga_fusion::testing::{Case, Data};
use quadriga_fusion::{
    Access, Binary, Builder, Combine, Ending, Layout, Literal, Pass, Reducer, Type, Unary, Value,
};

/// Collects a pass's operands, each in a buffer of its own with random contents.
pub struct Sketch {
    pub builder: Builder,
    pub case: Case,
    results: Vec<Value>,
    rng: Rng,
}

impl Sketch {
    pub fn new(shape: &[usize], ending: Ending) -> Sketch {
        let pass = Pass::new(Builder::new().finish(&[]), shape, ending);
        let rng = Rng::with_seed(shape.iter().sum::<usize>() as u64);
        let case = Case { pass, buffers: Vec::new() };
        Sketch { builder: Builder::new(), case, results: Vec::new(), rng }
    }

    /// A view with these strides, in a buffer with one element to spare. Floats are of mixed sign
    /// and magnitude, so that every order of summation has its own bits.
    pub fn view(&mut self, ty: Type, strides: &[usize]) -> Access {
        let axes = self.case.pass.shape.iter().zip(strides);
        let len = axes.map(|(len, stride)| len.saturating_sub(1) * stride).sum::<usize>() + 2;
        let rng = &mut self.rng;
        let data = Data::from_fn(ty, len, |_| match ty.is_float() {
            true => Literal::number(ty, (rng.f64() - 0.5) * f64::from(1 << rng.u8(..20))),
            false => Literal::from_bits(ty, rng.u128(..)),
        });
        let layout = Layout { offset: 0, strides: strides.iter().map(|&it| it as i64).collect() };
        Access { buffer: self.add(data), layout }
    }

    pub fn add(&mut self, data: Data) -> usize {
        self.case.buffers.push(data);
        self.case.buffers.len() - 1
    }

    pub fn load(&mut self, ty: Type, strides: &[usize]) -> Value {
        let access = self.view(ty, strides);
        self.load_from(ty, access)
    }

    pub fn load_from(&mut self, ty: Type, access: Access) -> Value {
        self.case.pass.loads.push(access);
        self.builder.load(self.case.pass.loads.len() - 1, ty)
    }

    /// Each point's number in row-major order.
    pub fn position(&mut self) -> Value {
        self.case.pass.positions = vec![Layout::row_major(&self.case.pass.shape)];
        self.builder.position(0)
    }

    pub fn output(&mut self, value: Value, strides: &[usize]) {
        let access = self.view(self.builder.ty(value), strides);
        self.output_to(value, access);
    }

    pub fn output_to(&mut self, value: Value, access: Access) {
        self.case.pass.outputs.push(access);
        self.results.push(value);
    }

    /// `a + b`, in the type of `a`.
    fn plus(&mut self, a: Value, b: Value) -> Value {
        let b = self.builder.cast(self.builder.ty(a), b);
        self.builder.binary(Binary::Add, a, b)
    }

    pub fn finish(mut self) -> Case {
        self.case.pass.formula = self.builder.finish(&self.results);
        self.case
    }
}

pub fn reduce(axes: usize, reducers: &[Reducer]) -> Ending {
    Ending::Reduce { axes, reducers: reducers.into() }
}

pub const SUM: Reducer = Reducer::Combine(Combine::Sum);

/// Vectors of three widths, a scalar and a position; one output is updated in place.
pub fn dense([rows, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&[rows * columns], Ending::Store);
    let target = sketch.view(Type::F32, &[1]);
    let (x, byte) = (sketch.load_from(Type::F32, target.clone()), sketch.load(Type::U8, &[1]));
    sketch.case.pass.scalars.push((columns as f32).into());
    let (scalar, position) = (sketch.builder.scalar(0, Type::F32), sketch.position());
    let sum = [byte, scalar, position].into_iter().fold(x, |sum, term| sketch.plus(sum, term));
    sketch.output_to(sum, target);
    let [z, w] = [sketch.load(Type::C32, &[1]), sketch.builder.binary(Binary::Complex, x, sum)];
    let complex = sketch.plus(z, w);
    sketch.output(complex, &[1]);
    sketch.finish()
}

/// A matrix plus a row plus a column.
pub fn broadcast(shape @ [_, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&shape, Ending::Store);
    let [a, row, column] = [[columns, 1], [0, 1], [1, 0]].map(|it| sketch.load(Type::F32, &it));
    let sum = [row, column].into_iter().fold(a, |sum, term| sketch.plus(sum, term));
    sketch.output(sum, &[columns, 1]);
    sketch.finish()
}

/// Three axes that cannot be merged, one of them walked backwards, and a gather.
pub fn strided([rows, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&[2, rows, columns], Ending::Store);
    let mut source = sketch.view(Type::I64, &[(2 * columns + 1) * rows + 1, 2 * columns + 1, 2]);
    source.layout.offset = 2 * (columns as i64 - 1).max(0);
    source.layout.strides[2] = -2;
    let (x, position) = (sketch.load_from(Type::I64, source), sketch.position());
    let table = sketch.add(Data::from_slice(&[3i32, 1, 4, 1, 5]));
    sketch.case.pass.gathers.push(table);
    let gathered = sketch.builder.gather(0, Type::I32, position);
    let sum = sketch.plus(x, gathered);
    sketch.output(sum, &[rows * columns, columns, 1]);
    sketch.finish()
}

/// A ← A + Bᵀ + Cᵀ, on `planes` matrices.
pub fn transposed(planes: usize, [rows, columns]: [usize; 2]) -> Case {
    let (mut sketch, area) = (Sketch::new(&[planes, rows, columns], Ending::Store), rows * columns);
    let target = sketch.view(Type::F32, &[area, columns, 1]);
    let a = sketch.load_from(Type::F32, target.clone());
    let turned = [Type::F32, Type::U8].map(|ty| sketch.load(ty, &[area, 1, rows]));
    let sum = turned.into_iter().fold(a, |sum, term| sketch.plus(sum, term));
    sketch.output_to(sum, target);
    sketch.finish()
}

/// Each row's sum and argmax in one pass. Bytes tie often.
pub fn rows(shape @ [_, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&shape, reduce(1, &[SUM, Reducer::ArgMax]));
    let [x, byte] = [Type::F32, Type::U8].map(|ty| sketch.load(ty, &[columns, 1]));
    for result in [x, byte, sketch.position()] {
        sketch.output(result, &[1]);
    }
    sketch.finish()
}

/// Sums along the middle of three axes, negated first to catch a driver that loses the sign.
pub fn columns([columns, rows]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&[2, columns, rows], reduce(1, &[SUM]));
    let x = sketch.load(Type::F32, &[rows * columns + 1, 1, columns]);
    let negated = sketch.builder.unary(Unary::Neg, x);
    sketch.output(negated, &[columns, 1]);
    sketch.finish()
}

/// The sum of a block of a wider matrix, whose runs straddle its rows.
pub fn block(shape @ [_, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&shape, reduce(2, &[SUM]));
    let x = sketch.load(Type::F32, &[columns + 4, 1]);
    sketch.output(x, &[]);
    sketch.finish()
}

/// Running sums of rows, in place and after a carry.
pub fn scanned_rows(shape @ [_, columns]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&shape, Ending::Scan { combine: Combine::Sum, inclusive: true });
    let target = sketch.view(Type::U32, &[columns, 1]);
    let x = sketch.load_from(Type::U32, target.clone());
    sketch.output_to(x, target);
    sketch.case.pass.carry = Some(sketch.view(Type::U32, &[1]));
    sketch.finish()
}

/// Exclusive running sums of columns.
pub fn scanned_columns(shape @ [columns, _]: [usize; 2]) -> Case {
    let mut sketch = Sketch::new(&shape, Ending::Scan { combine: Combine::Sum, inclusive: false });
    let x = sketch.load(Type::I64, &[1, columns]);
    sketch.output(x, &[1, columns]);
    sketch.finish()
}

//! Seeded random passes whose results have the same bits on every back end.

use fastrand::Rng;

use super::{Case, Data, edge_values};
use crate::{
    Access, Binary, Builder, Combine, Ending, Layout, Literal, Pass, Reducer, Type, Unary, Value,
};

/// A pass of up to some ten thousand points, with any ending, types and layouts.
///
/// It uses only exactly rounded operations, and scans floats only where no order rounds.
pub fn random_case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let shape = random_shape(&mut rng);
    let (tame, mut builder) = (rng.bool(), Builder::new());
    let placeholder = builder.constant(false);
    let pass = Pass::new(builder.finish(&[placeholder]), &shape, Ending::Store);
    let case = Case { pass, buffers: Vec::new() };
    let mut maker = Maker { rng, tame, builder: Builder::new(), values: Vec::new(), case };
    for _ in 0..maker.rng.usize(1..4) {
        let ty = maker.any_type();
        maker.load(ty);
    }
    for _ in 0..maker.rng.usize(0..14) {
        maker.operation();
    }
    let results = match maker.rng.u8(0..8) {
        0 | 1 if !shape.is_empty() => maker.scan(),
        2..5 => maker.reduce(),
        _ => maker.store(),
    };
    maker.case.pass.formula = maker.builder.finish(&results);
    maker.case
}

fn random_shape(rng: &mut Rng) -> Vec<usize> {
    let mut room = [40, 1500, 12_000][rng.usize(..3)];
    let mut shape = Vec::new();
    for _ in 0..[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5][rng.usize(..14)] {
        let len = match rng.u8(..40) {
            0 => 0,
            1..10 => rng.usize(1..5),
            10..16 => 1 << rng.u8(1..10),
            16..26 => rng.usize(5..130),
            _ => rng.usize(1..=room),
        };
        shape.push(len.min(room));
        room /= len.clamp(1, room);
    }
    rng.shuffle(&mut shape);
    shape
}

struct Maker {
    rng: Rng,
    /// Whether data avoids the edge values, which would turn most long sums into NaN.
    tame: bool,
    builder: Builder,
    values: Vec<Value>,
    case: Case,
}

impl Maker {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Type {
        if self.rng.bool() { self.pick(&Type::ALL) } else { self.pick(&[Type::F32, Type::F64]) }
    }

    fn data(&mut self, ty: Type, len: usize) -> Data {
        let edges = if self.tame { Vec::new() } else { edge_values(ty) };
        let rng = &mut self.rng;
        Data::from_fn(ty, len, |_| {
            if !edges.is_empty() && rng.u8(..8) == 0 {
                return edges[rng.usize(..edges.len())];
            }
            let mut part = || {
                let x = (rng.f64() - 0.5) * f64::from(1 << rng.u8(..10));
                if ty.part().is_float() {
                    Literal::number(ty.part(), x).to_bits()
                } else {
                    x as i128 as u128
                }
            };
            let bits = if ty.is_complex() { part() | part() << (4 * ty.size()) } else { part() };
            Literal::from_bits(ty, bits)
        })
    }

    /// A new buffer, and a view of it that may be permuted, stepped, reversed and broadcast.
    fn view(&mut self, ty: Type, shape: &[usize], may_broadcast: bool) -> Access {
        let (plain, mut order) = (self.rng.bool(), Vec::from_iter((0..shape.len()).rev()));
        if self.rng.u8(..3) == 0 {
            self.rng.shuffle(&mut order);
        }
        let mut layout = Layout { offset: self.pick(&[0, 0, 1, 3]), ..Layout::row_major(shape) };
        let (mut span, margin) = (1, layout.offset + 2);
        for axis in order {
            let len = shape[axis].max(1) as i64;
            let step =
                if plain { 1 } else { self.pick(&[1, 1, 1, -1, 2, i64::from(!may_broadcast)]) };
            layout.strides[axis] = step * span;
            layout.offset += (-step * span * (len - 1)).max(0);
            if step != 0 {
                span = span * step.abs() * len + i64::from(!plain && self.rng.u8(..4) == 0);
            }
        }
        let data = self.data(ty, (span + margin) as usize);
        self.case.buffers.push(data);
        Access { buffer: self.case.buffers.len() - 1, layout }
    }

    fn load(&mut self, ty: Type) -> Value {
        let access = self.view(ty, &self.case.pass.shape.clone(), true);
        self.case.pass.loads.push(access);
        let value = self.builder.load(self.case.pass.loads.len() - 1, ty);
        self.values.push(value);
        value
    }

    fn position(&mut self, layout: Layout) -> Value {
        self.case.pass.positions.push(layout);
        self.builder.position(self.case.pass.positions.len() - 1)
    }

    fn recent(&mut self) -> Value {
        self.values[self.values.len() - 1 - self.rng.usize(..self.values.len().min(3))]
    }

    fn operand(&mut self, ty: Type) -> Value {
        match self.rng.u8(..8) {
            0 => {
                let literal = self.data(ty, 1).get(0);
                self.builder.constant(literal)
            }
            1 => {
                let literal = self.data(ty, 1).get(0);
                self.case.pass.scalars.push(literal);
                self.builder.scalar(self.case.pass.scalars.len() - 1, ty)
            }
            2 => self.load(ty),
            _ => {
                let value = self.values[self.rng.usize(..self.values.len())];
                self.builder.cast(ty, value)
            }
        }
    }

    fn operation(&mut self) {
        let a = self.recent();
        let ty = self.builder.ty(a);
        let value = match self.rng.u8(..20) {
            0..3 => {
                let to = self.any_type();
                self.builder.cast(to, a)
            }
            3 | 4 => {
                let (condition, b) = (self.operand(Type::Bool), self.operand(ty));
                self.builder.select(condition, a, b)
            }
            5 if ty.is_float() => {
                let (b, c) = (self.operand(ty), self.operand(ty));
                self.builder.fma(a, b, c)
            }
            6 => self.indexed(a),
            7..11 => self.unary(a),
            _ => self.binary(a),
        };
        self.values.push(value);
    }

    /// A position, a gather or random bits.
    fn indexed(&mut self, a: Value) -> Value {
        let strides = self.case.pass.shape.iter().map(|_| self.rng.i64(-3..4)).collect();
        let offset = self.rng.i64(-5..50);
        let (position, ty) = (self.position(Layout { offset, strides }), self.builder.ty(a));
        match self.rng.u8(..3) {
            0 => position,
            1 => {
                let (source, a) = (self.view(ty, &[37], false), self.builder.cast(Type::I64, a));
                self.case.pass.gathers.push(source.buffer);
                let offset = self.pick(&[a, position]);
                self.builder.gather(self.case.pass.gathers.len() - 1, ty, offset)
            }
            _ => {
                let (key, counter) =
                    (self.operand(Type::U64), self.builder.cast(Type::U64, position));
                self.builder.random_bits(key, counter)
            }
        }
    }

    fn unary(&mut self, a: Value) -> Value {
        let ty = self.builder.ty(a);
        let rounds = |op| ty.is_complex() && matches!(op, Unary::Abs | Unary::Sign | Unary::Sqrt);
        let usable = |&op: &Unary| {
            op.accepts(ty) && !rounds(op) && !matches!(op, Unary::Angle | Unary::SignBit)
        };
        let op = self.pick(&Vec::from_iter(Unary::ALGEBRAIC.into_iter().filter(usable)));
        self.builder.unary(op, a)
    }

    fn binary(&mut self, a: Value) -> Value {
        let ty = self.builder.ty(a);
        let rounds =
            |op| matches!(op, Binary::Pow | Binary::Hypot | Binary::Atan2) && !ty.is_integer();
        let usable = Binary::ALL.into_iter().filter(|&op| op.accepts(ty) && !rounds(op));
        let usable = Vec::from_iter(usable);
        let likely = if self.rng.bool() { usable.len().min(4) } else { usable.len() };
        let (op, mut operands) = (self.pick(&usable[..likely]), [a, self.operand(ty)]);
        self.rng.shuffle(&mut operands);
        if op == Binary::CopySign {
            // The sign of a NaN differs between devices.
            let is_nan = self.builder.unary(Unary::IsNan, operands[1]);
            let one = self.builder.constant(Literal::number(ty, 1.0));
            operands[1] = self.builder.select(is_nan, one, operands[1]);
        }
        self.builder.binary(op, operands[0], operands[1])
    }

    /// An output for each result. Now and then one is also loaded, and so updated in place.
    fn add_outputs(&mut self, results: &mut [Value]) {
        let shape = self.case.pass.output_shape().to_vec();
        let reduces = matches!(self.case.pass.ending, Ending::Reduce { .. });
        for index in 0..results.len() {
            let ty = self.builder.ty(results[index]);
            let output = self.view(ty, &shape, false);
            if !reduces && self.case.pass.carry.is_none() && self.rng.u8(..3) == 0 {
                self.case.pass.loads.push(output.clone());
                let old = self.builder.load(self.case.pass.loads.len() - 1, ty);
                let reader = self.rng.usize(index..results.len());
                let old = self.builder.cast(self.builder.ty(results[reader]), old);
                if self.case.pass.ending == Ending::Store || !ty.part().is_float() {
                    let keep = self.operand(Type::Bool);
                    let mixed = self.builder.select(keep, old, results[reader]);
                    results[reader] = self.pick(&[old, mixed, mixed]);
                }
            }
            self.case.pass.outputs.push(output);
        }
    }

    fn store(&mut self) -> Vec<Value> {
        let mut results: Vec<_> = (0..self.pick(&[1, 1, 2, 3])).map(|_| self.recent()).collect();
        self.add_outputs(&mut results);
        results
    }

    fn any_combine(&mut self, ty: Type) -> Combine {
        let all = [Combine::Sum, Combine::Sum, Combine::Product, Combine::Min, Combine::Max];
        self.pick(&Vec::from_iter(all.into_iter().filter(|combine| combine.accepts(ty))))
    }

    fn reduce(&mut self) -> Vec<Value> {
        let shape = self.case.pass.shape.clone();
        let axes = self.rng.usize(..=shape.len()).max(self.rng.usize(..=shape.len().min(1)));
        let (mut results, mut reducers) = (Vec::new(), smallvec::SmallVec::new());
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            let value = self.recent();
            let ty = self.builder.ty(value);
            results.push(value);
            reducers.push(match self.rng.u8(..5) {
                0 if !ty.is_complex() => {
                    results.push(self.position(Layout::row_major(&shape)));
                    self.pick(&[Reducer::ArgMin, Reducer::ArgMax])
                }
                1 if ty.is_float() => {
                    results.push(self.operand(ty));
                    Reducer::CompensatedSum
                }
                _ => Reducer::Combine(self.any_combine(ty)),
            });
        }
        self.case.pass.ending = Ending::Reduce { axes, reducers };
        self.add_outputs(&mut results);
        results
    }

    fn scan(&mut self) -> Vec<Value> {
        let mut value = self.recent();
        let ty = self.builder.ty(value);
        let combine = self.any_combine(ty);
        let rounds = ty.part().is_float() && matches!(combine, Combine::Sum | Combine::Product);
        if rounds {
            // Sums of odd bytes, and products of ±1, are exact in any order.
            let real = if combine == Combine::Sum { ty } else { ty.part() };
            let byte = self.builder.cast(Type::U8, value);
            let [one, two] = [1u8, 2].map(|n| self.builder.constant(n));
            let small = if combine == Combine::Sum {
                self.builder.binary(Binary::Or, byte, one)
            } else {
                let bit = self.builder.binary(Binary::And, byte, two);
                let [bit, one] = [bit, one].map(|value| self.builder.cast(real, value));
                self.builder.binary(Binary::Sub, bit, one)
            };
            value = self.builder.cast(real, small);
        }
        self.case.pass.ending = Ending::Scan { combine, inclusive: self.rng.bool() };
        if self.rng.bool() {
            let (shape, ty) = (self.case.pass.shape.clone(), self.builder.ty(value));
            let carry = self.view(ty, &shape[..shape.len() - 1], true);
            if rounds {
                let data = &mut self.case.buffers[carry.buffer];
                *data = Data::from_fn(ty, data.len(), |i| Literal::number(ty, (i % 7 + 1) as f64));
            }
            self.case.pass.carry = Some(carry);
        }
        let mut results = vec![value];
        self.add_outputs(&mut results);
        results
    }
}

//! A formula as statements of OpenCL C. Knows no skeleton: the caller says what the leaves are.

use std::collections::BTreeSet;

use crate::{Combine, Formula, Literal, Node, Op, Reducer, Type};

/// The type's name in OpenCL C.
pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool | Type::U8 => "uchar",
        Type::I32 => "int",
        Type::U32 => "uint",
        Type::I64 => "long",
        Type::U64 => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::C32 => "float2",
        Type::C64 => "double2",
    }
}

/// An expression with exactly this value.
pub fn literal(value: Literal) -> String {
    match value {
        Literal::Bool(x) => u8::from(x).to_string(),
        Literal::U8(x) => x.to_string(),
        Literal::I32(i32::MIN) => "INT_MIN".into(),
        Literal::I32(x) => x.to_string(),
        Literal::U32(x) => format!("{x}u"),
        Literal::I64(i64::MIN) => "LONG_MIN".into(),
        Literal::I64(x) => format!("{x}L"),
        Literal::U64(x) => format!("{x}UL"),
        Literal::F32(x) if x.is_finite() => format!("{x:?}f"),
        Literal::F32(x) => format!("as_float({:#x}u)", x.to_bits()),
        Literal::F64(x) if x.is_finite() => format!("{x:?}"),
        Literal::F64(x) => format!("as_double({:#x}UL)", x.to_bits()),
        Literal::C32(z) => format!("(float2)({}, {})", literal(z.re.into()), literal(z.im.into())),
        Literal::C64(z) => format!("(double2)({}, {})", literal(z.re.into()), literal(z.im.into())),
    }
}

/// Writes expressions, and remembers which hand-written functions they call.
#[derive(Default)]
pub struct Emitter {
    /// The files that are needed, each with the line that instantiates it for a type.
    needed: BTreeSet<(&'static str, String)>,
}

impl Emitter {
    /// One statement for each node, which defines `v` and the node's number. `leaf` gives the
    /// expression for a load, scalar, position or gather.
    pub fn statements(&mut self, formula: &Formula, leaf: impl Fn(&Node) -> String) -> Vec<String> {
        let statement = |(index, node): (usize, &Node)| {
            let names: Vec<_> = node.operands().iter().map(|v| format!("v{}", v.index())).collect();
            let value = match (node.op, node.operands().first()) {
                (Op::Constant(value), _) => literal(value),
                (Op::Gather(_), _) | (_, None) => leaf(node),
                (Op::Cast, Some(&from)) => cast(formula.ty(from), node.ty, &names[0]),
                (op, Some(_)) => self.operation(op, node.ty, &names),
            };
            format!("const {} v{index} = {value};", type_name(node.ty))
        };
        formula.nodes().iter().enumerate().map(statement).collect()
    }

    /// Statements that merge the fields `y{first}` on of a later `b` into those of `a`.
    pub fn merge(&mut self, reducer: Reducer, ty: Type, first: usize) -> Vec<String> {
        let field = |of: &str, part: usize| format!("{of}.y{}", first + part);
        let (a, b, a1, b1) = (field("a", 0), field("b", 0), field("a", 1), field("b", 1));
        let name = type_name(ty);
        match reducer {
            Reducer::Combine(Combine::Product) if ty.is_complex() => vec![format!(
                "{a} = ({name})({a}.x * {b}.x - {a}.y * {b}.y, {a}.x * {b}.y + {a}.y * {b}.x);"
            )],
            Reducer::Combine(combine) => {
                let op = match combine {
                    Combine::Sum => Op::Add,
                    Combine::Product => Op::Mul,
                    Combine::Min => Op::Min,
                    Combine::Max => Op::Max,
                };
                vec![format!("{a} = {};", self.operation(op, ty, &[a.clone(), b]))]
            }
            Reducer::ArgMin | Reducer::ArgMax => {
                let beats = if reducer == Reducer::ArgMin { '<' } else { '>' };
                let wins = |this, other| match ty.is_float() {
                    true => format!("!({other} {beats}= {this}) & ({other} == {other})"),
                    false => format!("{this} {beats} {other}"),
                };
                let (a_wins, b_wins) = (wins(&a, &b), wins(&b, &a));
                vec![
                    format!("const bool takes{first} = {b1} < {a1} ? !({a_wins}) : {b_wins};"),
                    format!("{a} = takes{first} ? {b} : {a};"),
                    format!("{a1} = takes{first} ? {b1} : {a1};"),
                ]
            }
            Reducer::CompensatedSum => {
                let (sum, part) = (format!("sum{first}"), format!("part{first}"));
                vec![
                    format!("const {name} {sum} = {a} + {b}, {part} = {sum} - {a};"),
                    format!("{a1} = ({a1} + {b1}) + (({a} - ({sum} - {part})) + ({b} - {part}));"),
                    format!("{a} = {sum};"),
                ]
            }
        }
    }

    /// The negation of a float, in a form that every driver keeps across a barrier.
    pub fn negative(&mut self, ty: Type, operand: &str) -> String {
        self.own("negative", ty, operand)
    }

    /// The functions that the expressions so far call. They follow `prelude.cl`.
    pub fn definitions(&self) -> String {
        let mut text = String::new();
        let mut previous = "";
        for (file, instance) in &self.needed {
            if std::mem::replace(&mut previous, file) != *file {
                text.extend(["\n", file]);
            }
            text += instance;
        }
        text
    }

    /// `op` of operands that are plain names. `ty` is the result's type.
    fn operation(&mut self, op: Op, ty: Type, operands: &[String]) -> String {
        let operand = |index: usize| operands.get(index).map_or("", String::as_str);
        let (a, b, c, all) = (operand(0), operand(1), operand(2), operands.join(", "));
        let call = |function: &str| format!("{function}({all})");
        let infix = |operator: &str| format!("{a} {operator} {b}");
        let (name, is_float, is_signed) = (type_name(ty), ty.is_float(), ty.is_signed_integer());
        match op {
            Op::Load(_) | Op::Scalar(_) | Op::Constant(_) | Op::Position(_) | Op::Gather(_) => {
                unreachable!("leaves are not operations")
            }
            Op::Cast => unreachable!("a cast depends on two types"),
            Op::Reinterpret => format!("as_{name}({a})"),
            Op::Neg if is_signed => self.own("subtract", ty, &format!("0, {a}")),
            Op::Neg if is_float => self.negative(ty, a),
            Op::Neg => format!("-{a}"),
            Op::Abs if is_float => call("fabs"),
            Op::Abs => format!("{a} < 0 ? {} : {a}", self.operation(Op::Neg, ty, operands)),
            Op::Not if ty == Type::Bool => format!("!{a}"),
            Op::Not => format!("~{a}"),
            Op::Floor => call("floor"),
            Op::Ceil => call("ceil"),
            Op::Trunc => call("trunc"),
            Op::RoundEven => call("rint"),
            Op::Sqrt => call("sqrt"),
            Op::Function(function) => call(function.name()),
            Op::Real => format!("{a}.x"),
            Op::Imag => format!("{a}.y"),
            Op::Complex => format!("({name})({all})"),
            Op::Add if is_signed => self.own("add", ty, &all),
            Op::Add => infix("+"),
            Op::Sub if is_signed => self.own("subtract", ty, &all),
            Op::Sub => infix("-"),
            Op::Mul if is_signed => self.own("multiply", ty, &all),
            Op::Mul => infix("*"),
            Op::Div if is_float => infix("/"),
            Op::Div => self.own("divide", ty, &all),
            Op::Rem if is_float => call("fmod"),
            Op::Rem => self.own("remainder", ty, &all),
            Op::Pow if is_float => call("pow"),
            Op::Pow => self.own("power", ty, &all),
            Op::Min if is_float => self.own("minimum", ty, &all),
            Op::Min => call("min"),
            Op::Max if is_float => self.own("maximum", ty, &all),
            Op::Max => call("max"),
            Op::And => infix("&"),
            Op::Or => infix("|"),
            Op::Xor => infix("^"),
            Op::Shl => self.own("shift_left", ty, &all),
            Op::Shr => self.own("shift_right", ty, &all),
            Op::Eq => infix("=="),
            Op::Ne => infix("!="),
            Op::Lt => infix("<"),
            Op::Le => infix("<="),
            Op::CopySign => call("copysign"),
            Op::Hypot => call("hypot"),
            Op::Atan2 => call("atan2"),
            Op::RandomBits => {
                self.needed.insert((include_str!("kernels/random.cl"), String::new()));
                call("random_bits")
            }
            Op::Select => format!("{a} ? {b} : {c}"),
            Op::Fma => call("fma"),
        }
    }

    /// A call of one of the functions in `float.cl` or `integer.cl`.
    fn own(&mut self, function: &str, ty: Type, arguments: &str) -> String {
        let name = type_name(ty);
        self.needed.insert(if ty.is_float() {
            let bits = if ty == Type::F32 { "int" } else { "long" };
            (include_str!("kernels/float.cl"), format!("FLOAT_OPERATIONS({name}, {bits})\n"))
        } else {
            let (unsigned, is_signed) = (name.trim_start_matches('u'), ty.is_signed_integer());
            let instance = format!("INTEGER_OPERATIONS({name}, u{unsigned}, {is_signed})\n");
            (include_str!("kernels/integer.cl"), instance)
        });
        format!("{function}_{name}({arguments})")
    }
}

/// Saturates by comparisons, since drivers' `convert_sat` differ at the ends and on NaN.
fn cast(from: Type, to: Type, a: &str) -> String {
    let plain = format!("({}){a}", type_name(to));
    if !from.is_float() || to.is_float() {
        return plain;
    }
    let [low, high] = [f64::MIN, f64::MAX].map(|end| literal(Literal::number(to, end)));
    let float = type_name(from);
    format!(
        "{a} != {a} ? 0 : {a} <= ({float}){low} ? {low} : {a} >= ({float}){high} ? {high} : {plain}"
    )
}

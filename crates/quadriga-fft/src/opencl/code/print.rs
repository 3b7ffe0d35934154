//! The IR as statements of OpenCL C.

use quadriga_fusion::Literal;
use quadriga_fusion::opencl::{literal, type_name};

use super::{Code, Id, Kind, NARROW_LIMIT, Node, Op, Term};
use crate::Precision;

impl Code {
    /// The live nodes, one statement a line. They use the macros `MUL_ADD`, `MINUS` and `MEET`.
    pub fn statements(&self, precision: Precision) -> Vec<String> {
        let graph = self.0.borrow();
        let printer = Printer { nodes: &graph.nodes, precision };
        let (mut lines, mut open_guard) = (Vec::new(), None);
        let live = printer.live();
        for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| live[id]) {
            if printer.is_inlined(id) {
                continue;
            }
            // Neighbouring effects with one guard share a block.
            let guard = node.guard.filter(|_| node.kind == Kind::Effect);
            if guard != open_guard {
                lines.extend(open_guard.map(|_| "}".into()));
                lines.extend(guard.map(|guard| format!("if ({}) {{", printer.value(guard))));
                open_guard = guard;
            }
            let indent = if guard.is_some() { "    " } else { "" };
            lines.push(format!("{indent}{};", printer.statement(id)));
        }
        lines.extend(open_guard.map(|_| "}".into()));
        lines
    }
}

struct Printer<'a> {
    nodes: &'a [Node],
    precision: Precision,
}

impl Printer<'_> {
    fn live(&self) -> Vec<bool> {
        let mut live: Vec<_> = self.nodes.iter().map(|node| node.kind == Kind::Effect).collect();
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if live[id] {
                let operands = node.operands.iter().filter_map(|operand| operand.node());
                operands.chain(node.guard).for_each(|used| live[used] = true);
            }
        }
        live
    }

    fn is_inlined(&self, id: Id) -> bool {
        matches!(self.nodes[id].op, Op::Name(_) | Op::Part(_) | Op::Join)
    }

    fn statement(&self, id: Id) -> String {
        let (node, expression) = (&self.nodes[id], self.expression(id));
        let (ty, name) = (self.type_name(node.kind), self.value(id));
        match node.guard.map(|guard| self.value(guard)) {
            _ if node.kind == Kind::Effect => expression,
            Some(guard) => format!("const {ty} {name} = {guard} ? {expression} : ({ty})0"),
            None => format!("const {ty} {name} = {expression}"),
        }
    }

    fn type_name(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Int { .. } => {
                if is_wide(kind) {
                    "long"
                } else {
                    "int"
                }
            }
            Kind::Flag => "bool",
            Kind::Real => type_name(self.precision.real()),
            Kind::Pair => type_name(self.precision.complex()),
            Kind::Effect => "void",
        }
    }

    fn value(&self, id: Id) -> String {
        match self.nodes[id].kind {
            _ if self.is_inlined(id) => self.expression(id),
            Kind::Int { .. } | Kind::Flag => format!("i{id}"),
            _ => format!("v{id}"),
        }
    }

    fn term(&self, term: Term) -> String {
        match term {
            Term::Node(id) | Term::Shifted(Some(id), 0) => self.value(id),
            Term::Negated(id) => format!("MINUS({})", self.value(id)),
            Term::Shifted(None, constant) => integer(constant),
            Term::Shifted(Some(id), constant) => {
                format!("({} + {})", self.value(id), integer(constant))
            }
            Term::Number(bits) => {
                literal(Literal::number(self.precision.real(), f64::from_bits(bits)))
            }
        }
    }

    fn expression(&self, id: Id) -> String {
        let node = &self.nodes[id];
        let operands: Vec<_> = node.operands.iter().map(|&term| self.term(term)).collect();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or("", String::as_str));
        let widened = if is_wide(node.kind) { "(long)" } else { "" };
        let unsigned = || {
            let is_narrow = matches!(node.operands[0], Term::Shifted(Some(id), constant)
                if !is_wide(self.nodes[id].kind) && constant.abs() <= NARROW_LIMIT);
            if is_narrow { "uint" } else { "ulong" }
        };
        match &node.op {
            Op::Name(name) => name.clone(),
            Op::Sum(factors) => {
                let product = |(operand, &factor): (&String, &i64)| match factor {
                    1 => format!("{widened}{operand}"),
                    _ => format!("{widened}{operand} * {}", integer(factor)),
                };
                operands.iter().zip(factors).map(product).collect::<Vec<_>>().join(" + ")
            }
            Op::Quotient(divisor) => format!("({}){a} / {}", unsigned(), integer(*divisor)),
            Op::Remainder(divisor) => format!("({}){a} % {}", unsigned(), integer(*divisor)),
            Op::Min => format!("{a} < {b} ? {a} : {b}"),
            Op::Infix(operator) => format!("{widened}{a} {operator} {b}"),
            Op::Select => format!("{a} ? {b} : {c}"),
            Op::MulAdd => format!("MUL_ADD({a}, {b}, {c})"),
            Op::Join => format!("({})({a}, {b})", self.type_name(Kind::Pair)),
            Op::Part(part) => format!("{a}.{part}"),
            Op::Element(array) => format!("{array}[{a}]"),
            Op::Assign(array) => format!("{array}[{a}] = {b}"),
            Op::Call(head) => format!("{head}{})", operands.join(", ")),
            Op::Barrier => "MEET()".into(),
        }
    }
}

fn is_wide(kind: Kind) -> bool {
    matches!(kind, Kind::Int { low, high } if high.max(-low) > NARROW_LIMIT)
}

fn integer(value: i64) -> String {
    if value.abs() > NARROW_LIMIT { format!("{value}L") } else { value.to_string() }
}

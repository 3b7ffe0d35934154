//! A program's text: the formulas as functions, and the kernel around the generated statements.

use quadriga_fusion::opencl::{Emitter, PRELUDE, type_name};
use quadriga_fusion::{Node, Op};

use super::exchange::TILE;
use super::{Group, NAME};
use crate::Precision;
use crate::opencl::parameters::{self, Parameter};
use crate::opencl::recipe::{Operand, Port, Recipe, Role, Source};

pub(super) fn table_name(index: usize) -> String {
    format!("table{index}")
}

pub(super) fn program(group: &Group<'_>) -> String {
    let mut emitter = Emitter::default();
    let function = |port| Formula { recipe: group.recipe, port }.function(&mut emitter);
    let functions: Vec<_> = group.recipe.ports.iter().map(function).collect();
    let (frame, functions) = (include_str!("frame.cl"), functions.join("\n"));
    let minus =
        format!("#define MINUS(a) {}", emitter.negative(group.recipe.precision.real(), "a"));
    let definitions = emitter.definitions();
    [&settings(group), PRELUDE, &definitions, &functions, &minus, frame, &kernel(group)].join("\n")
}

fn settings(group: &Group<'_>) -> String {
    let recipe = group.recipe;
    let needs_f64 = recipe.precision == Precision::Double
        || recipe.ports.iter().any(|port| port.formula.needs_f64());
    let index = if recipe.is_wide { "long" } else { "int" };
    let is_in_place = recipe.pointers.iter().any(|pointer| pointer.is_read && pointer.is_written);
    let parameters = parameters::list(recipe);
    let list = |entry: &dyn Fn(Parameter) -> String, between: &str| {
        parameters.iter().copied().map(entry).collect::<Vec<_>>().join(between)
    };
    let macros = [
        ("GROUP", group.geometry.group().to_string()),
        ("IS_IN_PLACE", u8::from(is_in_place).to_string()),
        ("Index", index.into()),
        ("Count", format!("u{index}")),
        ("Divisor", format!("u{index}2")),
        ("PARAMETERS", list(&|it| format!("{} {}", it.ty(recipe).0, it.name()), ", \\\n    ")),
        ("ARGUMENTS", list(&Parameter::name, ", ")),
    ];
    let extension = if needs_f64 { "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" } else { "" };
    let macros = macros.map(|(name, value)| format!("#define {name} {value}\n"));
    extension.to_owned() + &macros.concat()
}

fn kernel(group: &Group<'_>) -> String {
    let precision = group.recipe.precision;
    let mut head = format!("KERNEL {NAME}(PARAMETERS");
    for (index, table) in group.tables.borrow().iter().enumerate() {
        let ty = if table.holds_integers() { "uint" } else { type_name(precision.complex()) };
        head += &format!(", __global const {ty} *{}", table_name(index));
    }
    let word = if group.geometry.is_split { precision.real() } else { precision.complex() };
    let words = group.tile_len.get();
    let tile = (words > 0).then(|| format!("LOCAL {} {TILE}[{words}];", type_name(word)));
    let names = ["const int item = get_local_id(0);", "const Index group = get_group_id(0);"];
    let body = tile.into_iter().chain(names.map(String::from));
    block(&(head + ")"), body.chain(group.code.statements(precision)))
}

/// One port's function. It takes the line's batch counters, the index along the axis as
/// `at + ahead` with a constant `ahead`, and any `value`.
struct Formula<'a> {
    recipe: &'a Recipe,
    port: &'a Port,
}

impl Formula<'_> {
    fn function(&self, emitter: &mut Emitter) -> String {
        let Port { role, formula, is_paired, .. } = self.port;
        let ty = type_name(if *is_paired { self.recipe.precision.complex() } else { self.port.ty });
        let batches: String =
            (0..self.recipe.batch_rank()).map(|it| format!("Index i{it}, ")).collect();
        let (returned, value) = match role {
            Role::Load => (ty, String::new()),
            Role::Middle => (ty, format!(", {ty} value")),
            Role::Store => ("void", format!(", {ty} value")),
        };
        let name = role.name();
        let head =
            format!("INLINE {returned} {name}(PARAMETERS, {batches}Index at, Index ahead{value})");
        if *is_paired {
            let element = self.element(self.port.operands[0].source);
            let statement = match role {
                Role::Store => format!("*(__global {ty} *)&{element} = value;"),
                _ => format!("return *(__global const {ty} *)&{element};"),
            };
            return block(&head, [statement]);
        }
        let mut body = emitter.statements(formula, |node| self.leaf(node));
        let result = formula.results()[0].index();
        body.push(match role {
            Role::Store => format!("{} = v{result};", self.element(Source::Output)),
            _ => format!("return v{result};"),
        });
        block(&head, body)
    }

    fn leaf(&self, node: &Node) -> String {
        let role = self.port.role;
        match node.op {
            Op::Load(0) if role != Role::Load => "value".into(),
            Op::Load(slot) => self.element(Source::Load(slot)),
            Op::Position(slot) => self.element(Source::Position(slot)),
            Op::Scalar(slot) => Parameter::Scalar(role, slot, node.ty).name(),
            Op::Gather(slot) => {
                let mut gathers = self.port.gathers.iter();
                let &(_, pointer) = gathers.find(|it| it.0 == slot).expect("it is used");
                let bounds = Parameter::Gather { role, slot, pointer }.name();
                let offset = node.operands()[0].index();
                format!("buffer{pointer}[{bounds}.x + clamp(v{offset}, 0L, {bounds}.y)]")
            }
            op => unreachable!("{op:?} is not a leaf"),
        }
    }

    /// An operand at the function's point.
    fn element(&self, source: Source) -> String {
        let (role, mut operands) = (self.port.role, self.port.operands.iter());
        let operand: Operand = *operands.find(|it| it.source == source).expect("it is used");
        let stride = |batch| Parameter::Stride(role, operand, batch).name();
        let along = if operand.is_dense { String::new() } else { format!(" * {}", stride(None)) };
        let batches: String = (0..self.recipe.batch_rank())
            .map(|it| format!("i{it} * {} + ", stride(Some(it))))
            .collect();
        let start = format!("{} + ({batches}at{along})", Parameter::Offset(role, operand).name());
        match operand.pointer {
            Some(pointer) => format!("(buffer{pointer} + {start})[ahead{along}]"),
            None => format!("{start} + ahead{along}"),
        }
    }
}

fn block(head: &str, body: impl IntoIterator<Item = String>) -> String {
    let body: String = body.into_iter().map(|statement| format!("    {statement}\n")).collect();
    format!("{head}\n{{\n{body}}}\n")
}

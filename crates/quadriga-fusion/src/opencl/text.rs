//! A program's text: the generated formula and addressing, and then the skeleton that calls them.

use std::cmp::Reverse;
use std::iter::once;

use super::expression::{Emitter, literal, type_name};
use super::parameters;
use super::space::{Operand, Role, Skeleton, Space, Step};
use super::tuning::{Geometry, struct_bytes};
use crate::{Ending, Node, Op, Reducer, Type};

const LINE_WIDTH: usize = 96;

impl Skeleton {
    pub fn kernel_name(self) -> &'static str {
        match self {
            Skeleton::Store => "fused_store",
            Skeleton::Transpose => "fused_transpose",
            Skeleton::Reduce => "fused_reduce",
            Skeleton::Scan => "fused_scan",
        }
    }

    fn files(self) -> &'static [&'static str] {
        const LINES: &str = include_str!("kernels/lines.cl");
        match self {
            Skeleton::Store => &[include_str!("kernels/store.cl")],
            Skeleton::Transpose => &[include_str!("kernels/transpose.cl")],
            Skeleton::Reduce => &[LINES, include_str!("kernels/reduce.cl")],
            Skeleton::Scan => &[LINES, include_str!("kernels/scan.cl")],
        }
    }

    fn counters(self) -> &'static [&'static str] {
        match self {
            Skeleton::Store => &["point"],
            Skeleton::Transpose => &["plane", "row", "column"],
            Skeleton::Reduce | Skeleton::Scan => &["line", "point"],
        }
    }
}

/// The whole program, which depends on the space's class alone.
pub(super) fn program(space: &Space<'_>, geometry: Geometry) -> String {
    let text = Text { space, geometry };
    let mut emitter = Emitter::default();
    let (formula, merge) = (text.formula(&mut emitter), text.merge(&mut emitter));
    let generated = [
        text.settings(),
        super::PRELUDE.to_owned() + &emitter.definitions(),
        text.parameters(),
        text.types(),
        formula,
        merge,
        text.addresses(),
        text.loads(),
        text.stores(),
    ];
    let generated = generated.iter().map(String::as_str).filter(|part| !part.is_empty());
    generated.chain(space.skeleton.files().iter().copied()).collect::<Vec<_>>().join("\n")
}

struct Text<'a> {
    space: &'a Space<'a>,
    geometry: Geometry,
}

impl Text<'_> {
    fn settings(&self) -> String {
        let (space, Geometry { group, lanes, batch, turns, .. }) = (self.space, self.geometry);
        let mut text = String::new();
        if space.pass.formula.needs_f64() {
            text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        let mut settings =
            vec![("GROUP", group), ("LANES", lanes), ("BATCH", batch), ("TURNS", turns)];
        if space.skeleton == Skeleton::Store {
            // With strides, runs would only spread the loads of neighbouring items apart.
            let is_dense = space.in_memory().all(|operand| operand.step != Step::Any);
            settings.push(("HAS_RUNS", is_dense.into()));
        }
        if let Ending::Scan { inclusive, .. } = space.pass.ending {
            settings.push(("IS_INCLUSIVE", inclusive.into()));
            settings.push(("HAS_CARRY", space.pass.carry.is_some().into()));
        }
        text.extend(settings.iter().map(|(name, value)| format!("#define {name} {value}\n")));
        let index = if space.is_wide { "long" } else { "int" };
        text + &format!(
            "#define Index {index}\n#define Count u{index}\n#define Divisor u{index}2\n"
        )
    }

    fn parameters(&self) -> String {
        let mut all = Vec::new();
        parameters::each(self.space, |parameter| all.push(parameter.declaration(self.space)));
        list_macro("PARAMETERS", all.iter().map(|(ty, name)| format!("{ty}{name}")))
            + &list_macro("ARGUMENTS", all.into_iter().map(|(_, name)| name))
    }

    fn types(&self) -> String {
        let coordinates: Vec<_> = (0..self.space.axes.len()).map(|it| format!("i{it}")).collect();
        let mut text = format!("typedef struct {{ Index {}; }} Point;\n", coordinates.join(", "));
        let mut inputs = fields(self.direct_loads());
        if self.space.skeleton == Skeleton::Transpose {
            text += &format!("typedef struct {{ {}}} Turned;\n", fields(self.turned_loads()));
            inputs += "Turned turned; ";
        } else if inputs.is_empty() {
            inputs += "uchar unused; ";
        }
        let outputs = fields(self.space.outputs());
        text + &format!(
            "typedef struct {{ {inputs}}} Inputs;\ntypedef struct {{ {outputs}}} Outputs;\n"
        )
    }

    fn formula(&self, emitter: &mut Emitter) -> String {
        let space = self.space;
        let operand = |role| space.operands.iter().find(|it| it.role == role).expect("it is used");
        let leaf = |node: &Node| match node.op {
            Op::Load(slot) if operand(Role::Load(slot)).step == Step::Turned => {
                format!("in.turned.x{slot}")
            }
            Op::Load(slot) => format!("in.x{slot}"),
            Op::Scalar(slot) => format!("scalar{slot}"),
            Op::Position(slot) => {
                format!("position{slot}_offset + {}", self.distance(operand(Role::Position(slot))))
            }
            Op::Gather(slot) => {
                let (_, pointer) =
                    space.gathers.iter().find(|it| it.0 == slot).expect("it is used");
                let offset = node.operands()[0].index();
                // Lanes beyond the end evaluate too, and an empty pass may gather from nothing.
                let element = format!("gather{slot}.x + clamp(v{offset}, 0L, gather{slot}.y)");
                let zero = type_name(node.ty);
                format!("gather{slot}.y < 0 ? ({zero})0 : buffer{pointer}[{element}]")
            }
            op => unreachable!("{op:?} is not a leaf"),
        };
        let formula = &space.pass.formula;
        let mut body = emitter.statements(formula, leaf);
        body.push(outputs_from(formula.results().iter().map(|it| format!("v{}", it.index()))));
        function("Outputs formula(PARAMETERS, Point at, Inputs in)", body)
    }

    fn merge(&self, emitter: &mut Emitter) -> String {
        let reducers = match &self.space.pass.ending {
            Ending::Store => return String::new(),
            Ending::Reduce { reducers, .. } => reducers.to_vec(),
            Ending::Scan { combine, .. } => vec![Reducer::Combine(*combine)],
        };
        let types: Vec<Type> = self.space.outputs().map(|output| output.ty).collect();
        let (mut body, mut nothing) = (Vec::new(), Vec::new());
        for reducer in reducers {
            let first = nothing.len();
            body.extend(emitter.merge(reducer, types[first], first));
            let part = |part| literal(reducer.of_nothing(part, types[first + part]));
            nothing.extend((0..reducer.width()).map(part));
        }
        body.push("return a;".into());
        let nothing = function("Outputs of_nothing(void)", [outputs_from(nothing.into_iter())]);
        [function("Outputs merge(Outputs a, Outputs b)", body), nothing].join("\n")
    }

    /// `locate`, which splits the skeleton's counters into coordinates, and each operand's address.
    fn addresses(&self) -> String {
        let (space, counters) = (self.space, self.space.skeleton.counters());
        let mut body = vec!["Point at;".to_owned()];
        for (range, counter) in space.ranges.iter().zip(counters) {
            let mut rest = (*counter).to_owned();
            for axis in range.clone().skip(1).rev() {
                body.push(format!("const Count outside{axis} = quotient({rest}, axis{axis});"));
                body.push(format!("at.i{axis} = {rest} - outside{axis} * axis{axis}.x;"));
                rest = format!("outside{axis}");
            }
            body.push(format!("at.i{} = {rest};", range.start));
        }
        body.push("return at;".into());
        let head = format!("Point locate(PARAMETERS, Count {})", counters.join(", Count "));
        let address = |operand: &Operand<'_>| {
            let (name, pointer, distance) =
                (operand.name(), operand.pointer?, self.distance(operand));
            let address = format!("buffer{pointer} + {name}_offset + ({distance})");
            Some(format!("#define {}(at) ({address})\n", name.to_uppercase()))
        };
        function(&head, body)
            + "\n"
            + &space.operands.iter().filter_map(address).collect::<String>()
    }

    /// How far the point `at` lies from an operand's first.
    fn distance(&self, operand: &Operand<'_>) -> String {
        let (name, strided) = (operand.name(), self.space.strided_axes(operand));
        let unit = (operand.step == Step::One).then(|| format!("at.i{}", strided.end));
        let terms = strided.map(|axis| format!("at.i{axis} * {name}_stride{axis}")).chain(unit);
        terms.reduce(|sum, term| sum + " + " + &term).unwrap_or_else(|| "0".into())
    }

    fn direct_loads(&self) -> impl Iterator<Item = &Operand<'_>> {
        self.space.loads().filter(|load| load.step != Step::Turned)
    }

    fn turned_loads(&self) -> impl Iterator<Item = &Operand<'_>> {
        self.space.loads().filter(|load| load.step == Step::Turned)
    }

    fn loads(&self) -> String {
        let loader = |ty: &str, name: &str, loads: &mut dyn Iterator<Item = &Operand<'_>>| {
            let load = |it: &Operand<'_>| format!("in.{} = *{};", it.name(), address(it));
            let body = once(format!("{ty} in = {{0}};")).chain(loads.map(load));
            function(
                &format!("{ty} {name}(PARAMETERS, Point at)"),
                body.chain(["return in;".into()]),
            )
        };
        let mut functions = vec![loader("Inputs", "load", &mut self.direct_loads())];
        functions.push(if self.space.skeleton == Skeleton::Transpose {
            loader("Turned", "load_turned", &mut self.turned_loads())
        } else {
            let body = self.direct_loads().flat_map(|load| self.move_run(load));
            function("void load_run(PARAMETERS, Point at, Inputs *run)", body)
        });
        if self.space.pass.carry.is_some() {
            let body = [outputs_from(once("*CARRY(at)".into()))];
            functions.push(function("Outputs load_carry(PARAMETERS, Point at)", body));
        }
        functions.join("\n")
    }

    fn stores(&self) -> String {
        let store = |output: &Operand<'_>| format!("*{} = out.{};", address(output), output.name());
        let body = self.space.outputs().map(store);
        let mut functions = vec![function("void store(PARAMETERS, Point at, Outputs out)", body)];
        if matches!(self.space.skeleton, Skeleton::Store | Skeleton::Scan) {
            let body = self.space.outputs().flat_map(|output| self.move_run(output));
            functions.push(function("void store_run(PARAMETERS, Point at, Outputs *run)", body));
        }
        functions.join("\n")
    }

    /// Statements that load an input's field of `run`, or store an output's.
    fn move_run(&self, operand: &Operand<'_>) -> Vec<String> {
        let (name, address) = (operand.name(), address(operand));
        let is_load = matches!(operand.role, Role::Load(_));
        let (len, inner) = (self.geometry.vector_len(operand.ty), self.space.axes.len() - 1);
        if operand.step != Step::One || len == 1 {
            let memory = match operand.step {
                Step::Zero => format!("*{address}"),
                Step::One => format!("{address}[lane]"),
                _ => format!("{address}[(Index)lane * {name}_stride{inner}]"),
            };
            let field = format!("run[lane].{name}");
            let (to, from) = if is_load { (field, memory) } else { (memory, field) };
            return vec![format!("UNROLLED(lane, LANES) {to} = {from};")];
        }
        // Part by part: joining or splitting vectors of vectors crashes Oclgrind.
        let parts: &[&str] = if operand.ty.is_complex() { &[".x", ".y"] } else { &[""] };
        let vector = format!("{}{}", type_name(operand.ty.part()), len * parts.len());
        let mut statements = Vec::new();
        for piece in 0..self.geometry.lanes / len {
            let fields = (0..len * parts.len()).map(|index| {
                let (lane, part) = (piece * len + index / parts.len(), parts[index % parts.len()]);
                format!("run[{lane}].{name}{part}")
            });
            if is_load {
                let memory = format!("((__global const {vector} *){address})[{piece}]");
                statements.push(format!("const {vector} {name}_{piece} = {memory};"));
                let take = |(index, field)| format!("{field} = {name}_{piece}.s{index:x};");
                statements.extend(fields.enumerate().map(take));
            } else {
                let memory = format!("((__global {vector} *){address})[{piece}]");
                let fields = fields.collect::<Vec<_>>().join(", ");
                statements.push(format!("{memory} = ({vector})({fields});"));
            }
        }
        statements
    }
}

fn address(operand: &Operand<'_>) -> String {
    operand.name().to_uppercase() + "(at)"
}

/// The fields of a struct, largest first. Its padding is declared too, since NVIDIA's compiler
/// otherwise copies that byte by byte.
fn fields<'a>(operands: impl Iterator<Item = &'a Operand<'a>>) -> String {
    let mut operands: Vec<_> = operands.collect();
    operands.sort_by_key(|operand| Reverse(operand.ty.size()));
    let sizes = || operands.iter().map(|operand| operand.ty.size());
    let padding = struct_bytes(sizes()) - sizes().sum::<usize>();
    let fillers = [(1, "uchar"), (2, "ushort"), (4, "uint"), (8, "ulong")].into_iter();
    let fillers = fillers.filter(|(bytes, _)| padding & bytes != 0);
    let named = operands.iter().map(|it| format!("{} {}; ", type_name(it.ty), it.name()));
    named.chain(fillers.map(|(bytes, ty)| format!("{ty} padding{bytes}; "))).collect()
}

fn outputs_from(values: impl Iterator<Item = String>) -> String {
    let fields: Vec<_> = values.enumerate().map(|(i, value)| format!(".y{i} = {value}")).collect();
    format!("return (Outputs){{{}}};", fields.join(", "))
}

fn function(head: &str, body: impl IntoIterator<Item = String>) -> String {
    let body: String = body.into_iter().map(|statement| format!("    {statement}\n")).collect();
    format!("INLINE {head}\n{{\n{body}}}\n")
}

/// A macro that stands for a list, wrapped into lines.
fn list_macro(name: &str, items: impl Iterator<Item = String>) -> String {
    let mut lines = vec![format!("#define {name}")];
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < LINE_WIDTH => *line += &format!(" {item},"),
            _ => lines.push(format!("    {item},")),
        }
    }
    lines.join(" \\\n").trim_end_matches(',').to_owned() + "\n"
}

//! `repro.py`: the case as one value, within a fixed program.

use quadriga_check::{Binding, Case, Number, Type};

use super::host::{Array, comparisons, escaped, literal_lines, pointer};

pub fn program(case: &Case, seconds: u64) -> String {
    let sizes =
        |sizes: &Option<Vec<usize>>| sizes.as_ref().map_or("None".into(), |it| format!("{it:?}"));
    let mut code = format!(
        "CASE = Case(\n    source=({}\n    ),\n    options=\"{}\",\n    kernel=\"{}\",\n    \
         global_size={:?},\n    local_size={},\n    global_offset={},\n    seconds={seconds},\n    \
         arguments=[\n",
        literal_lines(&case.source, "        "),
        escaped(&case.options),
        escaped(&case.kernel),
        case.global,
        sizes(&case.local),
        sizes(&case.offset),
    );
    for (index, argument) in case.arguments.iter().enumerate() {
        let (kind, mut fields) = match &argument.binding {
            Binding::Value { element, bytes } => ("value", vec![array(element, bytes)]),
            Binding::Buffer(buffer) => {
                let contents = [&buffer.bytes].into_iter().chain(&buffer.expect);
                ("buffer", contents.map(|bytes| array(&buffer.element, bytes)).collect())
            }
            Binding::Same { .. } => ("same", Vec::new()),
            Binding::Local { bytes } => ("local", vec![bytes.to_string()]),
            Binding::Null => ("null", Vec::new()),
        };
        if let Some((owner, offset)) = pointer(case, index).filter(|&it| it != (index, 0)) {
            fields.extend([format!("offset={offset}"), format!("same_as={owner}")]);
        }
        let fields: String = fields.iter().map(|field| format!("            {field},\n")).collect();
        let name = escaped(&argument.name);
        code += &format!(
            "        Argument(\n            \"{name}\",\n            \"{kind}\",\n{fields}        ),\n"
        );
    }
    code += "    ],\n    comparisons=[\n";
    for it in comparisons(case) {
        code += &format!(
            "        Comparison({}, \"{}\", \"{}\", {}, {}, range({}, {}), {:e}, {:e}),\n",
            it.argument,
            escaped(&it.slot.path),
            it.slot.scalar.numpy_code(),
            it.slot.offset,
            it.stride,
            it.elements.start,
            it.elements.end,
            it.relative,
            it.absolute,
        );
    }
    code += "    ],\n)";
    include_str!("program.py").replacen("CASE = Case()", &code, 1)
}

fn array(element: &Type, bytes: &[u8]) -> String {
    let array = Array::new(element, bytes);
    let dtype = array.scalar.numpy_code();
    if array.is_zero() {
        return format!("np.zeros({}, \"{dtype}\")", array.len());
    }
    let spell = |number, text: String| match number {
        Number::Float(float) if !float.is_finite() => {
            text.replace("inf", "np.inf").replace("nan", "np.nan")
        }
        _ => text,
    };
    format!("np.array([{}], \"{dtype}\")", array.listed("            ", spell))
}

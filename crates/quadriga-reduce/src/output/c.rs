//! `repro.c`: the case as constants, within a fixed program.

use quadriga_check::{Binding, Case, Number, Scalar, Type};

use super::host::{Array, comparisons, escaped, literal_lines, pointer};

pub fn program(case: &Case, seconds: u64) -> String {
    let sizes = |sizes: Option<&Vec<usize>>| {
        let sizes = sizes.cloned().unwrap_or(vec![0; case.global.len()]);
        sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
    };
    let mut code = format!(
        "static const char source[] ={};\n\
         static const char options[] = \"{}\";\n\
         static const char kernel_name[] = \"{}\";\n\
         static const size_t global[] = {{{}}}, local[] = {{{}}}, offset[] = {{{}}};\n\
         static const unsigned seconds = {seconds};\n\n",
        literal_lines(&case.source, "    "),
        escaped(&case.options),
        escaped(&case.kernel),
        sizes(Some(&case.global)),
        sizes(case.local.as_ref()),
        sizes(case.offset.as_ref()),
    );
    let mut table = String::new();
    for (index, argument) in case.arguments.iter().enumerate() {
        let mut declare = |field: &str, element: &Type, bytes: &[u8]| {
            code += &array(&format!("{field}{index}"), &Array::new(element, bytes));
            format!(", .{field} = {field}{index}")
        };
        let mut fields = match &argument.binding {
            Binding::Value { element, bytes } => {
                format!("VALUE, .size = {}{}", bytes.len(), declare("data", element, bytes))
            }
            Binding::Buffer(buffer) => {
                let data = declare("data", &buffer.element, &buffer.bytes);
                let expected =
                    buffer.expect.as_ref().map(|it| declare("expected", &buffer.element, it));
                format!(
                    "BUFFER, .size = {}{data}{}",
                    buffer.bytes.len(),
                    expected.unwrap_or_default()
                )
            }
            Binding::Same { .. } => "SAME".into(),
            Binding::Local { bytes } => format!("LOCAL, .size = {bytes}"),
            Binding::Null => "NONE".into(),
        };
        if let Some((owner, offset)) = pointer(case, index).filter(|&it| it != (index, 0)) {
            fields += &format!(", .offset = {offset}, .same_as = {owner}");
        }
        table += &format!("    {{.name = \"{}\", .kind = {fields}}},\n", escaped(&argument.name));
    }
    code += &format!("\nstatic const struct argument arguments[] = {{\n{table}    {{0}},\n}};\n");

    code += "static const struct comparison comparisons[] = {\n";
    for it in comparisons(case) {
        let (slot, elements) = (it.slot, &it.elements);
        code += &format!(
            "    {{{}, \"{}\", '{}', {}, {}, {}, {}, {}, {:e}, {:e}}},\n",
            it.argument,
            escaped(&slot.path),
            &slot.scalar.numpy_code()[..1],
            slot.scalar.size(),
            slot.offset,
            it.stride,
            elements.start,
            elements.end,
            it.relative,
            it.absolute,
        );
    }
    code += "    {0},\n};";
    include_str!("program.c").replacen("/* THE CASE */", &code, 1)
}

fn array(name: &str, array: &Array<'_>) -> String {
    let spell = |number, text: String| match (array.scalar, number) {
        (_, Number::Float(float)) if float.is_nan() => "NAN".into(),
        (_, Number::Float(float)) if float.is_infinite() => text.replace("inf", "INFINITY"),
        (_, Number::Integer(integer)) if integer == i64::MIN.into() => "CL_LONG_MIN".into(),
        (Scalar::Float, _) => text + "f",
        (Scalar::Ulong, _) => text + "u",
        _ => text,
    };
    let values = if array.is_zero() { "0".into() } else { array.listed("", spell) };
    format!("static cl_{} {name}[{}] = {{{values}}};\n", array.scalar.name(), array.len())
}

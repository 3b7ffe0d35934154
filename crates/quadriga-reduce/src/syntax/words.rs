//! OpenCL C's keywords, operators and built-in names.

pub const INTEGERS: [&str; 8] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
pub const FLOATS: [&str; 3] = ["float", "double", "half"];
pub const WIDTHS: [&str; 6] = ["", "2", "3", "4", "8", "16"];

/// Splits `float4` into `float` and `4`.
pub fn split_width(word: &str) -> (&str, &str) {
    word.split_at(word.trim_end_matches(|letter: char| letter.is_ascii_digit()).len())
}

pub fn is_type(word: &str) -> bool {
    let (element, width) = split_width(word);
    (WIDTHS.contains(&width) && (INTEGERS.contains(&element) || FLOATS.contains(&element)))
        || is_opaque_type(word)
        || matches!(word, "void" | "bool" | "signed" | "unsigned")
        || matches!(word, "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t")
}

pub fn is_opaque_type(word: &str) -> bool {
    matches!(word, "sampler_t" | "event_t") || (word.starts_with("image") && word.ends_with("_t"))
}

/// A qualifier, an address space or a storage class.
pub fn is_qualifier(word: &str) -> bool {
    let bare = word.trim_matches('_');
    matches!(word, "typedef" | "static" | "extern" | "register")
        || matches!(bare, "const" | "volatile" | "restrict" | "inline" | "kernel")
        || matches!(bare, "global" | "local" | "constant" | "private")
        || matches!(bare, "read_only" | "write_only" | "read_write")
}

pub fn is_tag(word: &str) -> bool {
    matches!(word, "struct" | "union" | "enum")
}

pub fn is_control(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default")
        || matches!(word, "return" | "break" | "continue" | "goto")
}

pub fn is_keyword(word: &str) -> bool {
    is_control(word) || is_qualifier(word) || is_tag(word) || is_type(word)
}

/// Whether a built-in function does more than give a value.
pub fn has_effect(function: &str) -> bool {
    let families = ["atom", "vstore", "async_", "wait_", "write_", "work_group_", "sub_group_"];
    families.iter().any(|family| function.starts_with(family))
        || function.ends_with("mem_fence")
        || matches!(function, "barrier" | "printf")
        || matches!(function, "sincos" | "frexp" | "modf" | "fract" | "remquo" | "lgamma_r")
}

/// Whether drivers may round a built-in function's result differently.
pub fn is_approximate(function: &str) -> bool {
    let families = [
        "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "pow", "erf", "native_",
        "half_", "fast_",
    ];
    families.iter().any(|family| function.starts_with(family))
        || matches!(function, "sqrt" | "rsqrt" | "cbrt" | "rootn" | "hypot" | "tgamma" | "lgamma")
        || matches!(function, "mad" | "mix" | "smoothstep" | "degrees" | "radians")
        || matches!(function, "dot" | "cross" | "length" | "distance" | "normalize")
}

/// How tightly an operator holds its operands, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// The level of an operator that follows an operand and takes another.
pub fn level(operator: &str) -> Option<Level> {
    Some(match operator {
        "," => Level::Comma,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
            Level::Assignment
        }
        "?" => Level::Conditional,
        "||" => Level::Or,
        "&&" => Level::And,
        "|" => Level::BitOr,
        "^" => Level::BitXor,
        "&" => Level::BitAnd,
        "==" | "!=" => Level::Equality,
        "<" | ">" | "<=" | ">=" => Level::Order,
        "<<" | ">>" => Level::Shift,
        "+" | "-" => Level::Sum,
        "*" | "/" | "%" => Level::Product,
        _ => return None,
    })
}

/// The value of an operation on two integers, if it has one.
pub fn evaluate(left: i64, operator: &str, right: i64) -> Option<i64> {
    Some(match operator {
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "&&" => (left != 0 && right != 0).into(),
        "||" => (left != 0 || right != 0).into(),
        _ => return None,
    })
}

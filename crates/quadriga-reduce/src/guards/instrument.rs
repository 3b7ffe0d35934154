//! A copy of a kernel that makes Oclgrind see what it otherwise does not.
//!
//! Each operation that can be undefined is wrapped in a statement expression that tests its actual
//! operands, and on failure writes through a null pointer, on a line of its own. The line of
//! Oclgrind's finding then names the operation. Clang works out the types.

use std::collections::{BTreeSet, HashMap};

use crate::syntax::words::{self, Level};
use crate::syntax::{Kind, NodeId, Shape, Tree, spelled};

const PRELUDE: &str = include_str!("prelude.cl");

/// Clang's warnings of undefined behaviour, which also cover constant expressions.
const WARNINGS: [&str; 9] = [
    "array-bounds",
    "division-by-zero",
    "incompatible-pointer-types",
    "int-conversion",
    "integer-overflow",
    "return-type",
    "shift-count-overflow",
    "uninitialized",
    "implicit-function-declaration",
];

#[derive(Clone, Copy)]
pub struct Instruments<'a> {
    /// Whether those warnings are errors.
    pub is_strict: bool,
    /// The origins of the operators that are not tested.
    pub tolerated: &'a BTreeSet<usize>,
    /// 1 or -1 to move each rounded result as far as a driver may, else 0.
    pub nudge: i32,
}

pub struct Instrumented {
    pub text: String,
    /// The operator's token for each line that tests one.
    pub sites: HashMap<usize, usize>,
}

/// What is tested at a node.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    Operation,
    /// `+=` and its like.
    Update,
    /// `++` and `--`.
    Step,
    Negation,
    Function,
    /// `convert_int` and its like.
    Convert,
    /// A cast, an assignment or an initial value, which may turn a float into an integer.
    Store,
}

pub fn uses_floats(tree: &Tree) -> bool {
    tree.tokens.iter().any(|token| {
        let is_literal = quadriga_opencl::lexer::is_number(&token.text) && token.text.contains('.');
        is_literal || words::FLOATS.iter().any(|float| token.text.contains(float))
    })
}

/// The tokens of the operators that the copy tests, or that the compiler evaluates.
pub fn covered(tree: &Tree) -> impl Iterator<Item = usize> {
    let is_covered = |id: NodeId| match tree[id].kind {
        Kind::Binary(Level::Assignment) => !tree[tree[id].children[0]].has_effect,
        kind => matches!(kind, Kind::Binary(_)),
    };
    (0..tree.nodes.len()).filter(move |&id| is_covered(id)).map(|id| tree.operator_at(id))
}

/// For each node, whether it is computed at run time.
fn variable_nodes(tree: &Tree) -> Vec<bool> {
    let mut is_variable = vec![false; tree.nodes.len()];
    for (id, node) in tree.nodes.iter().enumerate() {
        is_variable[id] = match node.kind {
            Kind::Call => true,
            Kind::Name => {
                let declarator =
                    tree.meanings[node.span.start].and_then(|it| tree.symbols[it].declarator);
                declarator.is_some_and(|declarator| {
                    let specifiers = tree.specifiers(tree[declarator].parent.unwrap_or(declarator));
                    let is_const = specifiers.iter().any(|token| token.text.contains("const"));
                    let is_plain = matches!(
                        tree[declarator].kind,
                        Kind::Declarator { shape: Shape::Plain, .. }
                    );
                    !(is_const && is_plain)
                        || tree.initial_value(declarator).is_none_or(|value| is_variable[value])
                })
            }
            _ => node.children.iter().any(|&child| is_variable[child]),
        };
    }
    // Nothing runs outside a function, or in an array's size.
    let mut runs = vec![false; tree.nodes.len()];
    for (id, node) in tree.backwards() {
        runs[id] = node.kind == Kind::Block
            || (node.kind != Kind::Extent && node.parent.is_some_and(|parent| runs[parent]));
        is_variable[id] &= runs[id];
    }
    is_variable
}

fn test_of(tree: &Tree, id: NodeId, has_floats: bool) -> Option<Test> {
    let is_risky = |operator| matches!(operator, "+" | "-" | "*" | "/" | "%" | "<<" | ">>");
    let is_integer =
        |word: &str| words::INTEGERS.contains(&word) || matches!(word, "unsigned" | "size_t");
    // An operand that is read twice must have no effect.
    let is_repeatable = || !tree[tree[id].children[0]].has_effect;
    let (test, applies) = match tree[id].kind {
        Kind::Binary(Level::Assignment) if tree.operator(id) == "=" => {
            let value = tree[tree[id].children[1]].kind;
            (
                Test::Store,
                has_floats
                    && value != Kind::Constant
                    && tree.first_word(tree[id].children[1]) != "NULL",
            )
        }
        Kind::Binary(Level::Assignment) => {
            (Test::Update, is_risky(tree.operator(id).trim_end_matches('=')) && is_repeatable())
        }
        Kind::Binary(_) => (Test::Operation, is_risky(tree.operator(id))),
        Kind::Prefix | Kind::Postfix if tree.target(id).is_some() => (Test::Step, is_repeatable()),
        Kind::Prefix => (Test::Negation, tree.operator(id) == "-"),
        Kind::Call => match tree.builtin(id)? {
            name if words::is_approximate(name) => (Test::Function, true),
            name => (
                Test::Convert,
                has_floats && converted_width(name).is_some() && tree[id].children.len() == 2,
            ),
        },
        Kind::Cast => (
            Test::Store,
            has_floats && is_integer(tree.text(tree[tree[id].children[0]].span.start - 2)),
        ),
        Kind::Initializer => {
            let declarator = tree[id].parent?;
            let is_plain = matches!(
                tree[declarator].kind,
                Kind::Declarator { shape: Shape::Plain, name: Some(_) }
            );
            let is_integer = tree
                .specifiers(tree[declarator].parent?)
                .iter()
                .any(|token| is_integer(&token.text));
            (
                Test::Store,
                has_floats
                    && is_plain
                    && is_integer
                    && tree[tree[id].children[0]].kind != Kind::List,
            )
        }
        _ => return None,
    };
    applies.then_some(test)
}

/// The width of an integer conversion that does not saturate.
fn converted_width(function: &str) -> Option<&str> {
    let mut parts = function.strip_prefix("convert_")?.split('_');
    let (element, width) = words::split_width(parts.next()?);
    (words::INTEGERS.contains(&element) && parts.next() != Some("sat")).then_some(width)
}

pub fn instrument(tree: &Tree, instruments: Instruments<'_>) -> Instrumented {
    let words: Vec<String> = tree.tokens.iter().map(|token| token.text.to_string()).collect();
    let around = vec![String::new(); words.len()];
    let mut copy = Copy { tree, instruments, words, before: around.clone(), after: around };
    let (is_variable, has_floats) = (variable_nodes(tree), uses_floats(tree));
    for id in (0..tree.nodes.len()).filter(|&id| is_variable[id]) {
        if let Some(test) = test_of(tree, id, has_floats) {
            copy.add(id, test);
        }
    }

    let mut text = String::from(PRELUDE);
    let is_vector = |word: &str| {
        word.starts_with("read_image")
            || word.split('_').any(|part| {
                let (stem, width) = words::split_width(part);
                !width.is_empty() && (words::is_type(part) || matches!(stem, "vload" | "half"))
            })
    };
    if tree.tokens.iter().any(|token| is_vector(&token.text)) {
        text.extend(words::WIDTHS[1..].iter().map(|width| format!("QUADRIGA_VECTORS({width})\n")));
    }
    text += "#pragma clang diagnostic ignored \"-Weverything\"\n";
    for warning in WARNINGS.iter().filter(|_| instruments.is_strict) {
        text += &format!("#pragma clang diagnostic error \"-W{warning}\"\n");
    }
    for (at, token) in tree.tokens.iter().enumerate() {
        let gap = if token.is_directive() { "\n" } else { " " };
        text.extend([gap, &copy.before[at], &copy.words[at], &copy.after[at], gap]);
    }
    let site = |(index, line): (usize, &str)| {
        Some((index + 1, line.strip_prefix("/*")?.split_once("*/")?.0.parse().ok()?))
    };
    let sites = text.lines().enumerate().filter_map(site).collect();
    Instrumented { text, sites }
}

/// Each token's text, with what is put before and after it.
struct Copy<'a> {
    tree: &'a Tree,
    instruments: Instruments<'a>,
    words: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
}

impl Copy<'_> {
    /// Inner nodes must be wrapped first. `$` stands for a prefix that the kernel does not use.
    fn wrap(&mut self, id: NodeId, opening: &str, closing: &str) {
        let span = &self.tree[id].span;
        self.before[span.start].insert_str(0, &format!("({{ {} ", named(opening)));
        self.after[span.end - 1] += &format!(" {}; }})", named(closing));
    }

    fn add(&mut self, id: NodeId, test: Test) {
        let tree = self.tree;
        let (first, last) = (tree[id].children[0], tree[id].children[tree[id].children.len() - 1]);
        let at = match tree[id].kind {
            Kind::Call | Kind::Cast | Kind::Initializer => tree[id].span.start,
            _ => tree.operator_at(id),
        };
        let word = tree.text(at);
        let load = || format!("__auto_type $x = ({});", spelled(tree.tokens_of(first)));
        match test {
            Test::Operation => {
                self.words[at] = named("); __auto_type $y = (");
                let check = self.operation(at, word);
                self.wrap(id, "__auto_type $x = (", &format!("); {check} $r"));
            }
            Test::Update => {
                let check = self.operation(at, word.trim_end_matches('='));
                self.wrap(last, "__auto_type $y = (", &format!("); {} {check} $y", load()));
            }
            Test::Step => {
                let check = self.operation(at, &word[..1]);
                self.wrap(id, &format!("{} char $y = 1; {check}", load()), "");
            }
            Test::Negation => {
                let check = self.operation(at, "-");
                self.wrap(first, "__auto_type $y = (", &format!("); char $x = 0; {check} $y"));
            }
            Test::Function => {
                let is_rough = ["native_", "half_", "fast_"].iter().any(|it| word.starts_with(it));
                let nudge = self.nudge(at) * if is_rough { 8192 } else { 4 };
                let check = self.trap(at, &format!("quadriga_check('f', &$r, &$r, &$r, {nudge})"));
                self.wrap(id, "__auto_type $r =", &format!("; {check} $r"));
            }
            Test::Convert => {
                let float = format!("convert_float{}", converted_width(word).unwrap_or_default());
                let check =
                    self.trap(at, &format!("QUADRIGA_LOST({float}($y), {float}({word}($y)))"));
                self.wrap(last, "__auto_type $y = (", &format!("); {check} $y"));
            }
            Test::Store => {
                let place = match tree[id].kind {
                    Kind::Cast => spelled(&tree.tokens[at..tree[first].span.start]) + "0",
                    Kind::Initializer => tree.first_word(tree[id].parent.unwrap_or(id)).into(),
                    _ => spelled(tree.tokens_of(first)),
                };
                let check = self.trap(at, &format!("QUADRIGA_MISFITS($y, ({place}))"));
                self.wrap(last, "__auto_type $y = (", &format!("); {check} $y"));
            }
        }
    }

    /// Computes `$r` from `$x` and `$y`, and tests it.
    fn operation(&self, at: usize, operator: &str) -> String {
        let result = format!("__auto_type $r = $x {operator} $y;");
        if let "<<" | ">>" = operator {
            let is_wide =
                "quadriga_any($y < (char)0 || $y >= (char)(8 * sizeof($r) / vec_step($r)))";
            return result + &self.trap(at, is_wide);
        }
        let nudge = self.nudge(at) * if operator == "/" { 3 } else { 1 };
        let cast = format!("(__typeof__($x {operator} $y))");
        let check = self.trap(at, &format!("quadriga_check('{operator}', &$a, &$b, &$r, {nudge})"));
        format!("{result} __auto_type $a = {cast}$x; __auto_type $b = {cast}$y; {check}")
    }

    /// Scattered signs keep the nudges from cancelling.
    fn nudge(&self, at: usize) -> i32 {
        self.instruments.nudge * if at.count_ones().is_multiple_of(2) { 1 } else { -1 }
    }

    fn trap(&self, at: usize, condition: &str) -> String {
        match self.instruments.tolerated.contains(&self.tree.tokens[at].origin) {
            true if self.instruments.nudge == 0 => String::new(),
            true => format!("{condition};"),
            false => format!("\n/*{at}*/ if ({condition}) *(volatile __global char *)0 = 0;\n"),
        }
    }
}

fn named(code: &str) -> String {
    code.replace('$', "quadriga_")
}

//! Lays tokens out as a person would: a statement a line, indented and spaced.

use std::ops::Range;

use quadriga_opencl::lexer;

use super::{Kind, NodeId, Tree, words};

const WIDTH: usize = 100;
/// Deeper statements are indented no further, so that the text grows as the tokens do.
const MAX_INDENT: usize = 16;

pub struct Printed {
    pub text: String,
    /// The tokens on each line.
    pub lines: Vec<Range<usize>>,
}

pub fn print(tree: &Tree) -> Printed {
    let starts = line_starts(tree);
    let mut printed = Printed { text: String::new(), lines: Vec::new() };
    let (mut indent, mut column) = (0, 0);
    for (at, token) in tree.tokens.iter().enumerate() {
        let is_first = at == 0 || token.is_directive() || tree.tokens[at - 1].is_directive();
        let is_spaced = !is_first && is_spaced(tree, at);
        let is_full = is_spaced && column + word_len(tree, at) >= WIDTH;
        if is_first || is_full || starts[at].is_some() {
            if at > 0 && is_set_apart(tree, at) {
                printed.text.push('\n');
                printed.lines.push(at..at);
            }
            if at > 0 {
                printed.text.push('\n');
            }
            indent = starts[at].unwrap_or(indent).min(MAX_INDENT);
            column = 4 * if starts[at].is_some() || is_first { indent } else { indent + 2 };
            printed.text.extend(std::iter::repeat_n(' ', column));
            printed.lines.push(at..at);
        } else if is_spaced {
            printed.text.push(' ');
            column += 1;
        }
        printed.text += &token.text;
        column += token.text.len();
        printed.lines.last_mut().expect("the first token starts a line").end += 1;
    }
    printed.text.push('\n');
    printed
}

/// The length of the text from a token to the next space.
fn word_len(tree: &Tree, start: usize) -> usize {
    let rest = (start + 1..tree.tokens.len()).take_while(|&at| !is_spaced(tree, at));
    rest.chain([start]).map(|at| tree.text(at).len()).sum()
}

/// Whether the token starts a function or follows one.
fn is_set_apart(tree: &Tree, at: usize) -> bool {
    let (next, previous) = (&tree[tree.owners[at]], tree.owners[at - 1]);
    (next.kind == Kind::Function && next.span.start == at)
        || (tree.parent_kind(previous) == Some(Kind::Function)
            && tree[previous].kind == Kind::Block
            && tree[previous].span.end == at)
}

/// The indent of each token that starts a line.
fn line_starts(tree: &Tree) -> Vec<Option<usize>> {
    let mut starts = vec![None; tree.tokens.len()];
    let mut indents = vec![0; tree.nodes.len()];
    for (id, node) in tree.backwards() {
        let outer = node.parent.map_or(0, |parent| indents[parent]);
        let step = own_line(tree, id);
        let indent = outer + step.unwrap_or(0);
        indents[id] = indent;
        if step.is_some() {
            starts[node.span.start] = Some(if node.kind == Kind::Label { outer } else { indent });
        }
        match (node.kind, &node.children[..]) {
            (Kind::Block, _) | (Kind::Record, [_, ..]) => starts[node.span.end - 1] = Some(indent),
            (Kind::If, &[_, body, _]) | (Kind::Do, &[body, _])
                if tree[body].kind != Kind::Block =>
            {
                starts[tree[body].span.end] = Some(indent);
            }
            (Kind::Opaque, _) => lay_out_opaque(tree, node.span.clone(), indent, &mut starts),
            _ => {}
        }
    }
    starts
}

/// If the node starts a line, how much further it is indented than its parent.
fn own_line(tree: &Tree, id: NodeId) -> Option<usize> {
    let Some(parent) = tree[id].parent else { return Some(0) };
    let (kind, siblings) = (tree[id].kind, &tree[parent].children);
    let is_body = match tree[parent].kind {
        Kind::Block | Kind::Record => return Some(1),
        Kind::Function => return (kind == Kind::Block).then_some(0),
        Kind::If => id != siblings[0] && (kind != Kind::If || id == siblings[1]),
        Kind::For | Kind::While | Kind::Switch => Some(&id) == siblings.last(),
        Kind::Do => id == siblings[0],
        _ => false,
    };
    (is_body && kind != Kind::Block).then_some(1)
}

fn lay_out_opaque(tree: &Tree, span: Range<usize>, base: usize, starts: &mut [Option<usize>]) {
    let (mut braces, mut parentheses) = (0usize, 0usize);
    for (at, start) in span.clone().zip(&mut starts[span]).skip(1) {
        match tree.text(at - 1) {
            "{" => braces += 1,
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
        braces = braces.saturating_sub(usize::from(tree.text(at) == "}"));
        if parentheses == 0 && matches!(tree.text(at - 1), ";" | "{" | "}") {
            *start = Some(base + braces);
        }
    }
}

/// Whether a space precedes the token.
fn is_spaced(tree: &Tree, at: usize) -> bool {
    let (left, right) = (tree.text(at - 1), tree.text(at));
    let (left_kind, right_kind) = (tree[tree.owners[at - 1]].kind, tree[tree.owners[at]].kind);
    if matches!(right, "," | ";" | ")" | "]" | "[") || matches!(left, "(" | "[") {
        return false;
    }
    let follows_name = tree.tokens[at - 1].is_word() && !words::is_keyword(left);
    let is_tight = match (left_kind, right_kind) {
        (Kind::Prefix, _) | (_, Kind::Postfix | Kind::Member) => true,
        (Kind::Cast, _) if left == ")" => true,
        (Kind::Declarator { .. }, _) if left == "*" => true,
        (Kind::List, _) if left == "{" => true,
        (_, Kind::List) if right == "}" => true,
        (_, Kind::Label) if right == ":" => true,
        _ => matches!(left, "." | "->") || (right == "(" && follows_name),
    };
    let would_fuse = || {
        (left == "/" && right.starts_with(['*', '/']))
            || lexer::tokens(&format!("{left}{right}"))[0].text != left
    };
    !is_tight || would_fuse()
}

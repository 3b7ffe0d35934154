//! One simplification: ranges of tokens to replace, and a change to the launch.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use quadriga_check::Case;

use crate::specimen::Specimen;
use crate::syntax::words::Level;
use crate::syntax::{Kind, NodeId, Token, Tree};

type Change = Box<dyn Fn(&mut Case) + Send + Sync>;

#[derive(Default)]
pub struct Edit {
    splices: Vec<(Range<usize>, Vec<Token>)>,
    change: Option<(u64, Change)>,
}

/// The same for equal values in every run.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Edit {
    pub fn splice(range: Range<usize>, tokens: Vec<Token>) -> Edit {
        Edit { splices: vec![(range, tokens)], change: None }
    }

    pub fn cut(range: Range<usize>) -> Edit {
        Edit::splice(range, Vec::new())
    }

    pub fn respell(tree: &Tree, range: Range<usize>, code: &str) -> Edit {
        let tokens = tree.tokens[range.start].respelled(code);
        Edit::splice(range, tokens)
    }

    /// Puts a copy of one node in the place of another.
    pub fn replace(tree: &Tree, old: NodeId, new: NodeId) -> Edit {
        Edit::splice(tree[old].span.clone(), operand(tree, new))
    }

    /// Replaces a node by one within it. Only the ends are touched, so the edit's size is constant.
    pub fn keep(tree: &Tree, outer: NodeId, inner: NodeId) -> Edit {
        let is_loose = tree[inner].kind.level().is_some_and(|level| level < Level::Postfix);
        let (outer, inner) = (&tree[outer].span, &tree[inner].span);
        let ends = [(outer.start..inner.start, "("), (inner.end..outer.end, ")")].into_iter();
        let bracket = |sign| tree.tokens[inner.start].respelled(if is_loose { sign } else { "" });
        ends.map(|(end, sign)| Edit::splice(end, bracket(sign))).collect()
    }

    /// Removes a statement, or empties it where the grammar needs one.
    pub fn remove_statement(tree: &Tree, id: NodeId) -> Edit {
        let is_needed = !matches!(tree.parent_kind(id), None | Some(Kind::Block | Kind::Record));
        Edit::respell(tree, tree[id].span.clone(), if is_needed { ";" } else { "" })
    }

    /// Removes a parameter, an argument or a value from its list.
    pub fn remove_listed(tree: &Tree, id: NodeId) -> Edit {
        let Range { start, end } = tree[id].span;
        Edit::cut(match (tree.text(start - 1), tree.text(end)) {
            (",", _) => start - 1..end,
            (_, ",") => start..end + 1,
            _ => start..end,
        })
    }

    /// Removes a declarator, with its declaration if that has no other.
    pub fn remove_declarator(tree: &Tree, id: NodeId) -> Edit {
        match tree[id].parent.filter(|&parent| tree[parent].children.len() == 1) {
            Some(declaration) => Edit::remove_statement(tree, declaration),
            None => Edit::remove_listed(tree, id),
        }
    }

    /// `name` tells this change from the others of its pass.
    pub fn change(name: impl Hash, change: impl Fn(&mut Case) + Send + Sync + 'static) -> Edit {
        Edit { splices: Vec::new(), change: Some((fingerprint(name), Box::new(change))) }
    }

    /// Both edits as one. At most one of them changes the launch.
    pub fn and(mut self, other: Edit) -> Edit {
        self.splices.extend(other.splices);
        Edit { splices: self.splices, change: self.change.or(other.change) }
    }

    /// Stays the same while other parts of the kernel are edited.
    pub fn key(&self, tree: &Tree) -> u64 {
        let splices = self.splices.iter().map(|(range, new)| {
            let old = &tree.tokens[range.clone()];
            let ends = |tokens: &[Token]| {
                [tokens.first(), tokens.last()]
                    .map(|end| end.map(|end| (end.origin, end.text.clone())))
            };
            (ends(old), ends(new))
        });
        fingerprint((splices.collect::<Vec<_>>(), self.change.as_ref().map(|(name, _)| name)))
    }
}

impl FromIterator<Edit> for Edit {
    fn from_iter<I: IntoIterator<Item = Edit>>(edits: I) -> Edit {
        edits.into_iter().fold(Edit::default(), Edit::and)
    }
}

/// A node's tokens, in parentheses if an operator beside them could take them apart.
pub fn operand(tree: &Tree, id: NodeId) -> Vec<Token> {
    let tokens = tree.tokens_of(id);
    match tree[id].kind.level() {
        Some(level) if level < Level::Postfix => parenthesised(tokens),
        _ => tokens.to_vec(),
    }
}

pub fn parenthesised(tokens: &[Token]) -> Vec<Token> {
    [&tokens[0].respelled("("), tokens, &tokens[0].respelled(")")].concat()
}

/// Edits that do not overlap, to be made together.
#[derive(Default)]
pub struct Batch<'a> {
    /// By where each starts and ends.
    splices: BTreeMap<(usize, usize), &'a [Token]>,
    changes: Vec<&'a Change>,
}

impl<'a> Batch<'a> {
    /// Returns whether the edit was added, which it is unless it overlaps another.
    pub fn add(&mut self, edit: &'a Edit) -> bool {
        let overlaps = |range: &Range<usize>| {
            let before = self.splices.range(..(range.end.max(range.start + 1), 0)).next_back();
            before.is_some_and(|(&(start, end), _)| end > range.start || start == range.start)
        };
        if edit.splices.iter().any(|(range, _)| overlaps(range)) {
            return false;
        }
        let splices = edit.splices.iter().map(|(range, new)| ((range.start, range.end), &new[..]));
        self.splices.extend(splices);
        self.changes.extend(edit.change.as_ref().map(|(_, change)| change));
        true
    }

    /// Where the splices of one edit nest, the outer one counts.
    pub fn apply(&self, specimen: &Specimen) -> Specimen {
        let (old, mut tokens, mut kept) = (&specimen.tree.tokens, Vec::new(), 0);
        for (&(start, end), &new) in &self.splices {
            if start >= kept {
                tokens.extend(old[kept..start].iter().chain(new).cloned());
                kept = end;
            }
        }
        tokens.extend_from_slice(&old[kept..]);
        let mut case = specimen.case.clone();
        for change in &self.changes {
            change(std::sync::Arc::make_mut(&mut case));
        }
        Specimen { tree: Tree::parse(tokens), case }
    }
}

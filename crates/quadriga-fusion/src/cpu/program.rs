//! Decides where each of a formula's values lives while a block is computed.

use smallvec::SmallVec;

use super::lanes::Single;
use super::operations::takes_single;
use crate::{Layout, Node, Op, Pass};

/// Where a value lives. A register is named by the bytes per point of the registers before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// It is the same at every point, and one element serves all its readers.
    Single,
    /// It is the same at every point, and fills a register of its own, once.
    Repeated(usize),
    /// A broadcast load, whose register is its own because the next block may want the same.
    Kept(usize),
    /// A register that passes to another value after this one's last use.
    Borrowed(usize),
}

impl Home {
    pub fn is_uniform(self) -> bool {
        matches!(self, Home::Single | Home::Repeated(_))
    }
}

pub(super) struct Program {
    pub homes: Vec<Home>,
    /// The size of all the registers.
    pub bytes_per_point: usize,
}

const NEVER_FREED: usize = usize::MAX;

impl Program {
    pub fn new(pass: &Pass) -> Program {
        let nodes = pass.formula.nodes();
        let mut program = Program { homes: Vec::with_capacity(nodes.len()), bytes_per_point: 0 };
        let mut last_use: Vec<usize> = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            let home = program.classify(pass, node);
            program.homes.push(home);
            for operand in node.operands() {
                last_use[operand.index()] = index;
                if !home.is_uniform() && !takes_single(node.op, node.ty) {
                    program.expand(operand.index(), nodes);
                }
            }
        }
        for result in pass.formula.results() {
            last_use[result.index()] = NEVER_FREED;
            program.expand(result.index(), nodes);
        }
        program.share_registers(nodes, last_use);
        program
    }

    /// Which operand `node` reads as a single element.
    pub fn single(&self, node: &Node) -> Single {
        match node.operands() {
            [_, b] if self.homes[b.index()].is_uniform() => Single::Right,
            [a, _] if self.homes[a.index()].is_uniform() => Single::Left,
            _ => Single::Neither,
        }
    }

    /// The kind of home that `node` needs. A borrowed register is chosen later.
    fn classify(&mut self, pass: &Pass, node: &Node) -> Home {
        let moves = |layout: &Layout| {
            let axes = pass.shape.iter().zip(&layout.strides).filter(|(len, _)| **len > 1);
            axes.fold((false, true), |(any, all), (_, &s)| (any || s != 0, all && s != 0))
        };
        match node.op {
            Op::Load(slot) => match moves(&pass.loads[slot].layout) {
                (false, _) => Home::Single,
                (true, false) => Home::Kept(self.new_register(node)),
                (true, true) => Home::Borrowed(0),
            },
            Op::Position(_) => Home::Borrowed(0),
            _ if node.operands().iter().all(|a| self.homes[a.index()].is_uniform()) => Home::Single,
            _ => Home::Borrowed(0),
        }
    }

    fn expand(&mut self, index: usize, nodes: &[Node]) {
        if self.homes[index] == Home::Single {
            self.homes[index] = Home::Repeated(self.new_register(&nodes[index]));
        }
    }

    /// A node takes its register before its operands give up theirs, so it overlaps none of them.
    fn share_registers(&mut self, nodes: &[Node], mut last_use: Vec<usize>) {
        let mut free: SmallVec<[(usize, usize); 8]> = SmallVec::new();
        for (index, node) in nodes.iter().enumerate() {
            if let Home::Borrowed(_) = self.homes[index] {
                let warmest = free.iter().rposition(|&(size, _)| size == node.ty.size());
                self.homes[index] = Home::Borrowed(match warmest {
                    Some(at) => free.remove(at).1,
                    None => self.new_register(node),
                });
            }
            for operand in node.operands().iter().map(|operand| operand.index()) {
                if let Home::Borrowed(register) = self.homes[operand]
                    && last_use[operand] == index
                {
                    last_use[operand] = NEVER_FREED;
                    free.push((nodes[operand].ty.size(), register));
                }
            }
        }
    }

    fn new_register(&mut self, node: &Node) -> usize {
        self.bytes_per_point += node.ty.size();
        self.bytes_per_point - node.ty.size()
    }
}

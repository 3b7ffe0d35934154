//! The declared space: each family's parameters, their values, and the constraints among them.
//!
//! Stored databases name points in this space, so it may grow and never shrink.

use std::fmt;

use serde::{Deserialize, Serialize};

use self::Parameter::*;
use crate::{Number, Target, Variant};

/// A kernel for the matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// For NVIDIA's tensor cores.
    Tensor,
    /// For any GPU.
    Tiled,
    /// For a driver that runs on the CPU.
    Packed,
}

/// Something that can be tuned. Each kernel's file explains those that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    /// The rows of C for each work-group.
    Rows,
    /// The columns of C for each work-group.
    Cols,
    /// The steps along k that are staged at a time.
    Depth,
    /// How many such slabs local memory holds.
    Stages,
    /// The warps down a tile.
    WarpsDown,
    /// The warps across a tile.
    WarpsAcross,
    /// The rows of the matrix instruction.
    MmaRows,
    /// The real steps of the matrix instruction.
    MmaDepth,
    /// The rows of C in a work-item's registers.
    ItemRows,
    /// The vectors down a column of C in a work-item's registers.
    ItemVectors,
    /// The columns of C in a work-item's registers.
    ItemCols,
    /// The size of a vector.
    VectorBytes,
    /// The width in tiles of the bands in which C is walked.
    Band,
    /// 1 if there are only as many groups as run at once, each taking many tiles.
    Persistent,
}

pub(crate) const PARAMETERS: usize = Persistent as usize + 1;

/// The most local memory that NVIDIA's compiler grants. It adds a few bytes of its own.
const NARROW_LOCAL_BYTES: usize = (48 << 10) - 256;
/// What a multiprocessor of compute capability 9.0 has, and what it sets aside for each group.
const WIDE_LOCAL_BYTES: usize = 228 << 10;
const RESERVED_LOCAL_BYTES: usize = 2 << 10;
/// The 32-bit registers of a GPU's compute unit, and the most for one work-item.
const UNIT_REGISTERS: usize = 1 << 16;
const ITEM_REGISTERS: usize = 255;

impl Family {
    /// Every family, the fastest first.
    pub const ALL: [Family; 3] = [Family::Tensor, Family::Tiled, Family::Packed];

    /// How many combinations its parameters' values have.
    pub fn size(self) -> usize {
        self.parameters().iter().map(|(_, choices)| choices.len()).product()
    }

    /// Its parameters, each with the values that it may take in rising order.
    pub fn parameters(self) -> &'static [(Parameter, &'static [u16])] {
        match self {
            Family::Tensor => &[
                (Rows, &[16, 32, 64, 96, 128, 160, 192, 256]),
                (Cols, &[16, 32, 64, 128, 256]),
                (Depth, &[4, 8, 16, 32]),
                (Stages, &[2, 3, 4, 5, 6]),
                (WarpsDown, &[1, 2, 4]),
                (WarpsAcross, &[1, 2, 4, 8]),
                (MmaRows, &[8, 16]),
                (MmaDepth, &[4, 8, 16]),
                (Band, &[4, 8, 12, 16]),
                (Persistent, &[0, 1]),
            ],
            Family::Tiled => &[
                (Rows, &[16, 32, 64, 128, 256]),
                (Cols, &[16, 32, 64, 128]),
                (Depth, &[4, 8, 16, 32]),
                (ItemRows, &[2, 4, 8, 16]),
                (ItemCols, &[2, 4, 8]),
                (Band, &[4, 16]),
            ],
            Family::Packed => &[
                (Rows, &[96, 192, 256, 384, 512]),
                (Cols, &[48, 64, 96, 128, 192, 256]),
                (Depth, &[64, 128, 256]),
                (ItemVectors, &[1, 2, 3, 4]),
                (ItemCols, &[4, 6, 8, 12]),
                (VectorBytes, &[16, 32, 64]),
            ],
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["tensor", "tiled", "packed"][*self as usize])
    }
}

impl Parameter {
    /// Its name in a database. In capitals, it is the kernel's macro.
    pub fn name(self) -> &'static str {
        match self {
            Rows => "rows",
            Cols => "cols",
            Depth => "depth",
            Stages => "stages",
            WarpsDown => "warps_down",
            WarpsAcross => "warps_across",
            MmaRows => "mma_rows",
            MmaDepth => "mma_depth",
            ItemRows => "item_rows",
            ItemVectors => "item_vectors",
            ItemCols => "item_cols",
            VectorBytes => "vector_bytes",
            Band => "band",
            Persistent => "persistent",
        }
    }
}

/// The first rule that does not hold.
fn broken<const N: usize>(rules: [(bool, &'static str); N]) -> Option<&'static str> {
    rules.into_iter().find_map(|(holds, rule)| (!holds).then_some(rule))
}

impl Variant {
    /// The work-items of a group.
    pub fn items(&self) -> usize {
        match self.family() {
            Family::Tensor => 32 * self.get(WarpsDown) * self.get(WarpsAcross),
            Family::Tiled => self.area() / (self.get(ItemRows) * self.get(ItemCols)),
            Family::Packed => 1,
        }
    }

    /// The entries of a tile.
    pub fn area(&self) -> usize {
        self.get(Rows) * self.get(Cols)
    }

    /// The local memory of a group, in bytes.
    pub fn local_bytes(&self, number: Number) -> usize {
        let slab = (self.get(Rows) + self.get(Cols)) * number.bytes();
        match self.family() {
            Family::Tensor => self.get(Stages) * self.get(Depth) * slab,
            Family::Tiled => 2 * self.get(Depth) * (slab + 32),
            Family::Packed => 0,
        }
    }

    /// Whether it takes more local memory than NVIDIA's compiler grants.
    pub fn is_wide(&self, number: Number) -> bool {
        self.family() == Family::Tensor && self.local_bytes(number) > NARROW_LOCAL_BYTES
    }

    /// About how many 32-bit registers a work-item of a GPU needs.
    fn registers(&self, number: Number) -> usize {
        let sums = self.area() / self.items();
        if self.family() != Family::Tensor {
            return (sums + self.get(ItemRows) + self.get(ItemCols)) * number.bytes() / 4 + 32;
        }
        // Every type but tf32 is multiplied in f64. Two sets of fragments overlap in part.
        let fragments = (16 + self.get(Cols) / self.get(WarpsAcross)) * self.get(MmaDepth) / 32;
        (sums * number.parts() + 3 * fragments / 2) * if number == Number::Tf32 { 1 } else { 2 }
            + 36
    }

    /// About how many groups a compute unit runs at once.
    pub fn groups_per_unit(&self, number: Number) -> usize {
        if self.family() == Family::Packed {
            return 1;
        }
        let by_registers = UNIT_REGISTERS / (self.items() * (self.registers(number) + 16));
        let by_memory = WIDE_LOCAL_BYTES / (self.local_bytes(number) + RESERVED_LOCAL_BYTES);
        by_registers.min(by_memory).clamp(1, 4)
    }

    /// The most registers for each work-item with which that many groups fit.
    pub fn register_limit(&self, number: Number) -> usize {
        let share = UNIT_REGISTERS / (self.items() * self.groups_per_unit(number));
        (share / 8 * 8).min(ITEM_REGISTERS)
    }

    /// A constraint that the variant breaks for this type on any device.
    pub fn conflict(&self, number: Number) -> Option<&'static str> {
        let [rows, cols, depth] = [Rows, Cols, Depth].map(|parameter| self.get(parameter));
        let (items, bytes, parts) = (self.items(), number.bytes(), number.parts());
        let both = |holds: &dyn Fn(usize) -> bool| holds(rows) && holds(cols);
        if number == Number::Tf32 && self.family() != Family::Tensor {
            return Some("tf32 needs the tensor kernel");
        }
        match self.family() {
            Family::Tensor => {
                let (down, across) = (self.get(WarpsDown), self.get(WarpsAcross));
                let instruction = (self.get(MmaRows), self.get(MmaDepth));
                let exists = match instruction {
                    _ if number == Number::Tf32 => instruction == (16, 8),
                    (8, steps) => steps == 4 * parts,
                    (_, steps) => steps >= 4 * parts,
                };
                let spans_banks = |lines: usize| (lines * bytes).is_multiple_of(128);
                let is_regular = |lines: usize| lines.is_power_of_two() || spans_banks(lines);
                broken([
                    (exists, "there is no such matrix instruction for the type"),
                    (depth * parts >= instruction.1, "a slab must be as deep as an instruction"),
                    ((64..=512).contains(&items), "a group must have from 2 to 16 warps"),
                    (
                        rows % (down * 16 / parts) == 0 && cols % (across * 8) == 0,
                        "a warp must take whole instructions",
                    ),
                    // With one, NVIDIA's assembler lets a turn of the loop over slabs read the
                    // sums before the last turn has written them (docs/internals/dense.md).
                    (self.area() * parts / items >= 8, "a warp must have two instructions' sums"),
                    (
                        is_regular(rows / down) && both(&spans_banks),
                        "the tile and each warp's share must line up with the memory banks",
                    ),
                    (
                        both(&|lines| lines * depth * bytes % (16 * items) == 0),
                        "the work-items must share a slab evenly",
                    ),
                    (
                        self.registers(number) <= self.register_limit(number),
                        "the sums must fit in the registers",
                    ),
                    (
                        self.local_bytes(number) + RESERVED_LOCAL_BYTES <= WIDE_LOCAL_BYTES,
                        "the slabs must fit in local memory",
                    ),
                ])
            }
            Family::Tiled if !(32..=512).contains(&items) => {
                Some("a group must have from 32 to 512 work-items")
            }
            Family::Tiled => broken([
                (
                    both(&|lines| items % lines == 0 && lines * depth % items == 0),
                    "the work-items must share a slab evenly",
                ),
                (
                    self.registers(number) <= self.register_limit(number),
                    "the sums must fit in the registers",
                ),
            ]),
            Family::Packed => broken([
                (cols % self.get(ItemCols) == 0, "item_cols must divide cols"),
                (
                    rows * bytes % (self.get(ItemVectors) * self.get(VectorBytes)) == 0,
                    "the vectors down a column must divide rows",
                ),
                (cols * depth * bytes <= 256 << 10, "the packed columns must fit in 256 KiB"),
            ]),
        }
    }

    /// Whether the device can run the variant, and might do well with it.
    pub fn suits(&self, target: &Target, number: Number) -> bool {
        let is_possible = match self.family() {
            Family::Tensor => {
                // In f64, instructions of 16 rows came with 9.0, where those of 8 have half the speed.
                let rows = if target.capability >= Some((9, 0)) { 16 } else { 8 };
                let has_f64 = target.has_f64_tensor_cores() && self.get(MmaRows) == rows;
                (has_f64 || number == Number::Tf32)
                    && (!self.is_wide(number) || target.capability == Some((9, 0)))
            }
            Family::Tiled => !target.is_serial && self.local_bytes(number) < target.local_bytes,
            Family::Packed => {
                let (vectors, (count, bytes)) = (self.get(ItemVectors), target.registers);
                let needed = vectors * (self.get(ItemCols) + 1) + 1;
                target.is_serial && self.get(VectorBytes) <= bytes && needed <= count
            }
        };
        is_possible
            && target.supports(number)
            && self.items() <= target.max_items
            && self.conflict(number).is_none()
    }
}

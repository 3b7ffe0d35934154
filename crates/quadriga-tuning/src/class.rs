//! The classes of shape that are tuned apart.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Family, Number, Target, Variant};

/// The sizes of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The rows of C.
    pub rows: usize,
    /// The columns of C.
    pub cols: usize,
    /// The inner size.
    pub depth: usize,
}

/// Products that want the same kernel. Work is counted for each compute unit, so a class means the
/// same on devices of any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// Much work, and deep: only the inner loop matters.
    Large,
    /// Much work, and shallow, as in a factorisation: reading and writing C matters too.
    Update,
    /// About one large tile for each compute unit, or fewer than 96 rows or columns.
    Medium,
    /// Too little work to fill the device, or at most 32 rows or columns.
    Small,
    /// A large product or an update that leaves some compute units to another queue.
    Beside,
}

/// The real multiplications for each compute unit from which a product is medium, and large.
const MEDIUM_WORK: f64 = 750e3;
const LARGE_WORK: f64 = 16e6;
const UPDATE_DEPTH: usize = 512;

impl Class {
    /// Every class.
    pub const ALL: [Class; 5] =
        [Self::Large, Self::Update, Self::Medium, Self::Small, Self::Beside];

    /// The classes of a device. A CPU driver builds slowly and gains little from more than one.
    pub fn all_on(target: &Target) -> &'static [Class] {
        if target.is_serial { &Self::ALL[..1] } else { &Self::ALL }
    }

    /// The class of a job that computes `share` times the entries of one such product.
    pub fn of(target: &Target, number: Number, sizes: Sizes, share: f64) -> Class {
        let Sizes { rows, cols, depth } = sizes;
        let entries = share * rows as f64 * cols as f64;
        let work = entries * (depth * number.parts().pow(2)) as f64 / target.units as f64;
        match rows.min(cols) {
            _ if target.is_serial => Class::Large,
            side if side <= 32 || work < MEDIUM_WORK => Class::Small,
            side if side < 96 || work < LARGE_WORK => Class::Medium,
            _ if depth <= UPDATE_DEPTH => Class::Update,
            _ => Class::Large,
        }
    }

    /// The class of the same job when it leaves room for another queue.
    pub fn leaving_room(self, target: &Target) -> Class {
        if self <= Class::Update && !target.is_serial { Class::Beside } else { self }
    }

    /// Whether a variant may be tuned for the class. A device spreads groups evenly, so it leaves
    /// whole compute units free only if each group fills one.
    pub fn admits(self, variant: &Variant, number: Number) -> bool {
        self != Class::Beside
            || variant.family() != Family::Tensor
            || variant.groups_per_unit(number) == 1
    }

    /// The product that stands for the class. On an H100 in a real type, its sides are 4096,
    /// 8192 with a depth of 256, 1024, 384, and 8192 with a depth of 512.
    pub fn sample(self, target: &Target, number: Number) -> Sizes {
        let work = |each: f64| each * target.units as f64 / number.parts().pow(2) as f64;
        let side = |side: f64, unit: f64| ((side / unit).round().max(1.0) * unit) as usize;
        let cube = |each, unit| [side(work(each).cbrt(), unit); 2];
        let [side, depth] = match self {
            Class::Large if target.is_serial => cube(100e6, 128.0),
            Class::Large => cube(520e6, 256.0),
            Class::Update => [side((work(130e6) / 256.0).sqrt(), 256.0), 256],
            Class::Beside => [side((work(130e6) / 256.0).sqrt(), 256.0), 512],
            Class::Medium => cube(8e6, 128.0),
            Class::Small => cube(430e3, 32.0),
        };
        Sizes { rows: side, cols: side, depth }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["large", "update", "medium", "small", "beside"][*self as usize])
    }
}

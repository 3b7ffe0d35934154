use super::Limits;
use crate::DeviceInfo;

/// How many work-items a kernel runs on, in one to three dimensions, and how they are grouped.
///
/// A `usize`, `[usize; 2]` or `[usize; 3]` converts to a launch of that global size. Its groups
/// are those that the kernel requires, or else the driver's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    global: Extent,
    group: Option<Extent>,
}

/// A size in one to three dimensions. The unused ones are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    sizes: [usize; 3],
    dimensions: usize,
}

impl From<usize> for Extent {
    fn from(size: usize) -> Extent {
        Extent { sizes: [size, 1, 1], dimensions: 1 }
    }
}

impl From<[usize; 1]> for Extent {
    fn from([size]: [usize; 1]) -> Extent {
        size.into()
    }
}

impl From<[usize; 2]> for Extent {
    fn from([x, y]: [usize; 2]) -> Extent {
        Extent { sizes: [x, y, 1], dimensions: 2 }
    }
}

impl From<[usize; 3]> for Extent {
    fn from(sizes: [usize; 3]) -> Extent {
        Extent { sizes, dimensions: 3 }
    }
}

impl<Size: Into<Extent>> From<Size> for Launch {
    fn from(global: Size) -> Launch {
        Launch::new(global)
    }
}

/// The sizes that go to the driver.
pub(super) struct Grid {
    global: [usize; 3],
    group: Option<[usize; 3]>,
    dimensions: usize,
}

impl Grid {
    pub fn global(&self) -> &[usize] {
        &self.global[..self.dimensions]
    }

    pub fn group(&self) -> Option<&[usize]> {
        self.group.as_ref().map(|group| &group[..self.dimensions])
    }
}

impl Launch {
    /// A launch of `global` work-items: a `usize`, or an array of two or three.
    pub fn new(global: impl Into<Extent>) -> Launch {
        Launch { global: global.into(), group: None }
    }

    /// Sets the size of a work-group, which must divide the global size.
    pub fn group(self, size: impl Into<Extent>) -> Launch {
        Launch { group: Some(size.into()), ..self }
    }

    /// A launch of `count` work-groups of the given size.
    pub fn groups(count: impl Into<Extent>, size: impl Into<Extent>) -> Launch {
        let (count, size) = (count.into(), size.into());
        // A group size of 0 must reach the checks, and not pass for an empty launch.
        let along = |axis: usize| count.sizes[axis].saturating_mul(size.sizes[axis].max(1));
        let dimensions = count.dimensions.max(size.dimensions);
        Launch { global: Extent { sizes: [0, 1, 2].map(along), dimensions }, group: Some(size) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.global.sizes.contains(&0)
    }

    /// The sizes for a kernel with these limits, or why there are none.
    pub(super) fn grid(&self, limits: &Limits, device: &DeviceInfo) -> Result<Grid, String> {
        let Extent { sizes: global, dimensions } = self.global;
        if product(global) > isize::MAX as usize {
            return Err(format!("the global size {} overflows", shown(global)));
        }
        let group = self.group.map(|group| group.sizes).or(limits.required_group);
        if let Some(group) = group {
            check_group(group, limits, device)?;
            if (0..3).any(|axis| !global[axis].is_multiple_of(group[axis])) {
                return Err(format!(
                    "the global size {} is not a multiple of the work-group size {}; round it \
                     up, and have the kernel skip the extra work-items",
                    shown(global),
                    shown(group)
                ));
            }
        }
        let group = group.or_else(|| usual_group(global, limits, device));
        Ok(Grid { global, group, dimensions })
    }
}

/// NVIDIA's driver takes 5 µs a launch to choose a work-group size, so the plain cases are settled
/// here.
fn usual_group(global: [usize; 3], limits: &Limits, device: &DeviceInfo) -> Option<[usize; 3]> {
    device.nvidia_capability?;
    let rows = [256, 128].into_iter().filter(|&rows| global[0].is_multiple_of(rows));
    let mut groups = rows.map(|rows| [rows, 1, 1]).chain([global]);
    let is_allowed = |axis: usize, size: usize| size <= device.max_work_items[axis];
    groups.find(|&group| {
        product(group) <= limits.max_group.min(256)
            && (0..3).all(|axis| is_allowed(axis, group[axis]))
    })
}

fn check_group(group: [usize; 3], limits: &Limits, device: &DeviceInfo) -> Result<(), String> {
    let too_large = |limit: String| {
        let (group, device) = (shown(group), &device.name);
        Err(format!("a work-group of {group} is beyond the limit of {limit} on {device}"))
    };
    if let Some(required) = limits.required_group.filter(|&required| required != group) {
        let (required, group) = (shown(required), shown(group));
        return Err(format!("it requires work-groups of {required}, not {group}"));
    }
    if group.contains(&0) {
        return Err(format!("a work-group of {} is empty", shown(group)));
    }
    // NVIDIA reports 256 even for a kernel that requires more, so there the driver decides.
    let limit =
        if limits.required_group.is_some() { device.max_work_group } else { limits.max_group };
    if product(group) > limit {
        return too_large(format!("{limit} work-items for this kernel"));
    }
    match (0..3).find(|&axis| group[axis] > device.max_work_items[axis]) {
        Some(axis) => too_large(format!("{} in dimension {axis}", device.max_work_items[axis])),
        None => Ok(()),
    }
}

fn product([x, y, z]: [usize; 3]) -> usize {
    x.saturating_mul(y).saturating_mul(z)
}

fn shown(sizes: [usize; 3]) -> String {
    match sizes {
        [x, 1, 1] => format!("{x}"),
        [x, y, 1] => format!("{x}×{y}"),
        [x, y, z] => format!("{x}×{y}×{z}"),
    }
}

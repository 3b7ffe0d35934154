//! Which variants to use on a device: those measured most nearly there, then the defaults.

use std::path::Path;
use std::sync::LazyLock;

use crate::{Class, Database, Entry, Family, Number, Target, Variant};

static SHIPPED: LazyLock<Database> = LazyLock::new(|| {
    Database::parse(include_str!("shipped.toml")).expect("the shipped database is valid")
});

/// Where a choice comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The user's database.
    User,
    /// The entries that come with Quadriga.
    Shipped,
    /// No measurement.
    Default,
}

/// A variant to use, unless it fails its check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// The variant.
    pub variant: Variant,
    /// Where it comes from.
    pub origin: Origin,
}

/// How well an entry's device stands for the one in use, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Driver,
    Device,
    Architecture,
    Vendor,
}

/// The user's database, in front of the shipped one.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    user: Database,
}

impl Lookup {
    /// Looks in this database first.
    pub fn new(user: Database) -> Lookup {
        Lookup { user }
    }

    /// Looks in the user's database first. If that cannot be used, a warning says so.
    pub fn in_cache(cache_dir: Option<&Path>) -> Lookup {
        let user = cache_dir.map(Database::of_user).transpose().unwrap_or_else(|error| {
            quadriga_opencl::warn(format_args!(
                "{error}; the shipped tuning is used until it is mended or removed"
            ));
            None
        });
        Lookup::new(user.unwrap_or_default())
    }

    /// The variants to try, in order. But for tf32, the last is [`Variant::safe`].
    pub fn choices(&self, target: &Target, number: Number, class: Class) -> Vec<Choice> {
        let mut found = Vec::new();
        for (database, origin) in [(&self.user, Origin::User), (&SHIPPED, Origin::Shipped)] {
            let usable = database.entries().iter().filter(|entry| {
                (entry.number, entry.class) == (number, class) && entry.kernel.suits(target, number)
            });
            found.extend(usable.filter_map(|e| Some((likeness(e, target)?, origin, e))));
        }
        // What the user measured on this device comes first, whatever the driver was then.
        let rank = |&(likeness, origin, _): &(Likeness, Origin, &Entry)| {
            (likeness.max(Likeness::Device), origin, likeness)
        };
        found.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.2.gflops.total_cmp(&a.2.gflops)));
        let mut choices: Vec<_> =
            found.iter().map(|&(_, origin, e)| Choice { variant: e.kernel, origin }).collect();

        // Untuned tensor cores beat a portable kernel that was tuned elsewhere.
        let default = |variant| Choice { variant, origin: Origin::Default };
        if let Some(tensor) = Variant::modest_tensor(target, number) {
            let is_guess = |&(likeness, ..): &(Likeness, _, _)| likeness == Likeness::Vendor;
            let place = found.iter().position(is_guess).unwrap_or(found.len());
            choices.insert(place, default(tensor));
        }
        if number != Number::Tf32 {
            choices.push(default(Variant::safe(target, number)));
        }
        choices
    }
}

fn likeness(entry: &Entry, target: &Target) -> Option<Likeness> {
    let (theirs, ours) = (&entry.identity, &target.identity);
    // A CPU's speed depends on its vectors and its driver's compiler, whoever made it.
    if theirs.platform != ours.platform || (theirs.vendor != ours.vendor && !target.is_serial) {
        return None;
    }
    if theirs.architecture != ours.architecture {
        return (entry.kernel.family() == Family::Tiled).then_some(Likeness::Vendor);
    }
    Some(match (theirs.device == ours.device, theirs.driver == ours.driver) {
        (true, true) => Likeness::Driver,
        (true, false) => Likeness::Device,
        (false, _) => Likeness::Architecture,
    })
}

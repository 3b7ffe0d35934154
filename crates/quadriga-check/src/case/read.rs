//! The top level of a TOML case.

use std::path::Path;
use std::time::Duration;

use super::document::{Document, Item, Table};
use super::{Binding, Case, FORMAT, Origin, Tolerance, load_program, read_argument, read_text};
use crate::Result;

pub(super) const RTOL: &[&str] = &["rtol", "relative", "rel", "rel_tol", "relative_tolerance"];
pub(super) const ATOL: &[&str] = &["atol", "absolute", "abs", "abs_tol", "absolute_tolerance"];
const KEYS: &[&[&str]] = &[
    &["format", "version"],
    &["description"],
    &["source"],
    &["kernel"],
    &["options", "build_options"],
    &["include", "includes", "include_dirs"],
    &["global", "global_size"],
    &["local", "local_size"],
    &["offset", "global_offset"],
    RTOL,
    ATOL,
    &["tolerance"],
    &["timeout"],
    &["arg", "args"],
];
/// More than any device's limit on the size of a kernel's arguments allows.
pub(super) const MOST_ARGUMENTS: usize = 4096;

pub(super) fn read(path: &Path) -> Result<Case> {
    let text = read_text(path)?;
    let document = Document { path, text: &text };
    let root = Item { document: &document, key: "the case", value: &document.parse()? };
    // Before any key of a later format can be taken for a mistake.
    for format in root.entries()?.filter(|item| KEYS[0].contains(&item.key)) {
        if format.size(1)? > FORMAT as usize {
            let message = format!("this Quadriga reads cases up to format {FORMAT}; update it");
            return Err(format.error(message));
        }
    }
    let table = root.table(KEYS)?;
    let kernel = table.need("kernel", "\"axpy\"")?;
    let global = sizes(table.need("global", "[64]")?, 1, None)?;
    let (source, options) = program(&table)?;
    let mut case = Case {
        source,
        options,
        kernel: kernel.string()?.into(),
        local: table.read("local", |item| group(item, &global, &table))?,
        offset: table.read("offset", |item| sizes(item, 0, Some(global.len())))?,
        global,
        arguments: Vec::new(),
        tolerance: tolerance(&table)?,
        timeout: table.read("timeout", seconds)?,
        origin: Origin { kernel: Some(kernel.place()), arguments: Vec::new() },
    };
    for (index, item) in table.get("arg").into_iter().flat_map(Item::list).enumerate() {
        if index == MOST_ARGUMENTS {
            return Err(item.error(format!("a case has at most {MOST_ARGUMENTS} arguments")));
        }
        let (argument, place) = read_argument::read(item, index, &case.source)?;
        case.arguments.push(argument);
        case.origin.arguments.push(place);
    }
    compare_all_if_none_is_chosen(&mut case);
    case.validate()?;
    Ok(case)
}

pub(super) fn compare_all_if_none_is_chosen(case: &mut Case) {
    if !case.buffers().any(|(.., buffer)| buffer.is_compared()) {
        for argument in &mut case.arguments {
            if let Binding::Buffer(buffer) = &mut argument.binding {
                buffer.output = true;
            }
        }
    }
}

fn program(table: &Table<'_>) -> Result<(String, String)> {
    let mut words = Vec::new();
    for item in table.get("options").into_iter().flat_map(Item::list) {
        let split = shlex::split(item.string()?);
        words.extend(split.ok_or_else(|| item.error("the options end inside a quotation"))?);
    }
    for item in table.get("include").into_iter().flat_map(Item::list) {
        words.extend(["-I".into(), item.string()?.into()]);
    }
    let source = table.need("source", "\"kernel.cl\"")?;
    let (file, folder) = (source.path()?, source.document.folder());
    load_program(&file, &words, folder).map_err(|error| {
        let is_source_sound = load_program(&file, &[], folder).is_ok();
        table.get("options").filter(|_| is_source_sound).unwrap_or(source).error(error)
    })
}

fn sizes(item: Item<'_>, least: usize, dimensions: Option<usize>) -> Result<Vec<usize>> {
    let sizes: Vec<_> = item.list().map(|size| size.size(least)).collect::<Result<_>>()?;
    match dimensions {
        Some(dimensions) if sizes.len() != dimensions => {
            Err(item.must_be(&format!("as long as global, which has {dimensions}")))
        }
        None if !(1..=3).contains(&sizes.len()) => Err(item.must_be("a list of 1 to 3 sizes")),
        _ => Ok(sizes),
    }
}

fn group(item: Item<'_>, global: &[usize], table: &Table<'_>) -> Result<Vec<usize>> {
    let local = sizes(item, 1, Some(global.len()))?;
    // From OpenCL C 2.0 on, the last group may be smaller.
    let mut options = table.get("options").into_iter().flat_map(Item::list);
    let may_be_ragged = options.any(|options| {
        options.string().is_ok_and(|text| text.contains("-cl-std=") && !text.contains("=CL1."))
    });
    if !may_be_ragged && global.iter().zip(&local).any(|(all, group)| all % group != 0) {
        return Err(item.error(format!("local {local:?} does not divide global {global:?}")));
    }
    Ok(local)
}

fn seconds(item: Item<'_>) -> Result<Duration> {
    let time = Duration::try_from_secs_f64(item.number()?.to_f64()).ok();
    time.filter(|time| !time.is_zero()).ok_or_else(|| item.must_be("a positive number of seconds"))
}

/// Reads `rtol` and `atol`, which may also stand in a table `tolerance`, or be one number there.
pub(super) fn tolerance(table: &Table<'_>) -> Result<Tolerance> {
    let bound = |item: Item<'_>| match item.number()?.to_f64() {
        bound if bound >= 0.0 && bound.is_finite() => Ok(bound),
        _ => Err(item.must_be("a finite number, 0 or more")),
    };
    let shared = table.read("tolerance", |item| match item.value.get_ref().is_table() {
        true => tolerance(&item.table(&[RTOL, ATOL])?),
        false => bound(item).map(|both| Tolerance { relative: Some(both), absolute: Some(both) }),
    })?;
    let shared = shared.unwrap_or_default();
    Ok(Tolerance {
        relative: table.read("rtol", bound)?.or(shared.relative),
        absolute: table.read("atol", bound)?.or(shared.absolute),
    })
}

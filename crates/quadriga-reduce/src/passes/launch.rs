//! Shrinks the launch, and drops build options.

use quadriga_check::Case;

use super::edit::Edit;
use super::tidy::small_integer;
use crate::specimen::Specimen;

fn resize(global: Vec<usize>, local: Option<Vec<usize>>) -> Edit {
    Edit::change((global.clone(), local.clone()), move |case| {
        (case.global, case.local) = (global.clone(), local.clone());
    })
}

/// Fewer work-groups, the fewest first.
pub fn groups(specimen: &Specimen) -> Vec<Edit> {
    let Case { global, local, .. } = &*specimen.case;
    let group = local.clone().unwrap_or(vec![1; global.len()]);
    let mut launches = vec![group.clone()];
    for axis in 0..global.len() {
        let count = global[axis] / group[axis];
        for fewer in [1, 2, 16, count / 16, count / 2] {
            let mut launch = global.clone();
            launch[axis] = fewer.clamp(1, count.max(1)) * group[axis];
            launches.push(launch);
        }
    }
    launches.retain(|launch| launch != global);
    launches.into_iter().map(|launch| resize(launch, local.clone())).collect()
}

/// Smaller work-groups. A kernel often spells their size out, so such literals shrink with them.
pub fn work_items(specimen: &Specimen) -> Vec<Edit> {
    let (tree, Case { global, local, .. }) = (&specimen.tree, &*specimen.case);
    let Some(local) = local else { return Vec::new() };
    let mut edits = Vec::new();
    for (axis, &size) in local.iter().enumerate() {
        for smaller in [1, 2, size / 2].into_iter().filter(|smaller| (1..size).contains(smaller)) {
            let resized = || {
                let (mut global, mut local) = (global.clone(), local.clone());
                (global[axis], local[axis]) = (global[axis].div_ceil(size) * smaller, smaller);
                resize(global, Some(local))
            };
            let scaled = tree.backwards().filter_map(|(id, node)| {
                let old = usize::try_from(small_integer(tree, id)?).ok().filter(|&old| old > 2)?;
                let new = match old + 1 == size {
                    true => smaller - 1,
                    false => old.is_multiple_of(size).then_some(old / size * smaller)?,
                };
                Some(Edit::respell(tree, node.span.clone(), &new.to_string()))
            });
            edits.extend([scaled.chain([resized()]).collect(), resized()]);
        }
    }
    edits
}

/// No global offset, no last dimension of one work-item, and fewer options.
pub fn settings(specimen: &Specimen) -> Vec<Edit> {
    let case = &specimen.case;
    let mut edits = Vec::new();
    if case.offset.is_some() {
        edits.push(Edit::change("offset", |case| case.offset = None));
    }
    if let [_, .., 1] = case.global[..] {
        edits.push(Edit::change(case.global.len(), |case| {
            let lists = [Some(&mut case.global), case.local.as_mut(), case.offset.as_mut()];
            lists.into_iter().flatten().for_each(|sizes| sizes.truncate(sizes.len() - 1));
        }));
    }
    for option in case.options.split_whitespace() {
        let others: Vec<_> =
            case.options.split_whitespace().filter(|&other| other != option).collect();
        let others = others.join(" ");
        edits.push(Edit::change(option, move |case| case.options.clone_from(&others)));
    }
    edits
}

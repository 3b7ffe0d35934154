//! The launches of a transform, ready to enqueue, and the latest of them for use again.
//!
//! Checking, planning and binding a transform take several times as long as its launch, and a loop
//! repeats a few transforms on views that differ only in their memory.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use quadriga_core::{C32, C64};
use quadriga_fusion::opencl::Arguments;
use quadriga_opencl::{Buffer, ErasedVector, Launch, Queue, Result};
use smallvec::SmallVec;

use super::cache::{Cache, Prepared};
use super::parameters::Value;
use super::plan::SCRATCH;
use super::tables::Table;
use crate::{Precision, Transform};

const KEPT_TRANSFORMS: usize = 8;

/// What a transform runs on.
#[derive(Clone, Copy)]
pub(super) struct Views<'a> {
    pub buffers: &'a [ErasedVector<'a>],
    pub scratch: Option<ErasedVector<'a>>,
}

/// All that launches depend on of a view: its type, offset and length, and whether it is writable.
type Outline = (&'static str, usize, usize, bool);

impl<'a> Views<'a> {
    pub fn get(&self, buffer: usize) -> ErasedVector<'a> {
        match self.scratch {
            Some(scratch) if buffer == SCRATCH => scratch,
            _ => self.buffers[buffer],
        }
    }

    fn outlines(&self) -> impl Iterator<Item = Option<Outline>> {
        let outline =
            |it: ErasedVector<'_>| (it.element_name(), it.offset(), it.len(), it.is_writable());
        let views = self.buffers.iter().copied().map(Some).chain([self.scratch]);
        views.map(move |view| view.map(outline))
    }
}

/// The launch of one leg.
pub(super) struct Ready {
    pub prepared: Arc<Prepared>,
    pub is_wide: bool,
    pub values: Vec<Value>,
    pub groups: usize,
}

pub(super) struct Launches {
    transform: Transform,
    outlines: Vec<Option<Outline>>,
    legs: Vec<Ready>,
}

impl Launches {
    /// `legs` are those of a transform that has passed its check with these views.
    pub fn new(transform: &Transform, views: Views<'_>, legs: Vec<Ready>) -> Launches {
        Launches { transform: transform.clone(), outlines: views.outlines().collect(), legs }
    }

    /// The views must be like those that it was made for.
    pub fn enqueue(&self, queue: &mut Queue, views: Views<'_>) -> Result<()> {
        let (context, precision) = (queue.context(), self.transform.precision);
        let state = context.state::<Mutex<Cache>>();
        let mut cache = state.lock();
        let tables =
            self.legs.iter().map(|leg| cache.tables(context, &leg.prepared.tables, precision));
        let tables = tables.collect::<Result<SmallVec<[_; 4]>>>()?;
        cache.trim(context.info());
        drop(cache);
        for (Ready { prepared, is_wide, values, groups }, tables) in self.legs.iter().zip(&tables) {
            let mut arguments = Arguments::new(*is_wide);
            values.iter().for_each(|value| value.append(views, &mut arguments));
            for (&table, buffer) in prepared.tables.iter().zip(tables) {
                arguments.list.push_base(table_view(table, precision, buffer)?);
            }
            let size = Launch::groups(*groups, prepared.geometry.group());
            queue.launch(&prepared.kernel, size, &arguments.list)?;
        }
        Ok(())
    }
}

fn table_view(table: Table, precision: Precision, buffer: &Buffer) -> Result<ErasedVector<'_>> {
    let complex_len = buffer.bytes() / precision.complex().size();
    Ok(match precision {
        _ if table.holds_integers() => buffer.vector::<u32>(0, buffer.bytes() / 4, false)?.into(),
        Precision::Single => buffer.vector::<C32>(0, complex_len, false)?.into(),
        Precision::Double => buffer.vector::<C64>(0, complex_len, false)?.into(),
    })
}

/// Newest first.
#[derive(Default)]
pub(super) struct Latest(VecDeque<Arc<Launches>>);

impl Latest {
    pub fn find(&self, transform: &Transform, views: Views<'_>) -> Option<Arc<Launches>> {
        let is_same = |known: &&Arc<Launches>| {
            views.outlines().eq(known.outlines.iter().copied()) && known.transform == *transform
        };
        self.0.iter().find(is_same).cloned()
    }

    pub fn keep(&mut self, launches: Launches) {
        self.0.truncate(KEPT_TRANSFORMS - 1);
        self.0.push_front(Arc::new(launches));
    }
}

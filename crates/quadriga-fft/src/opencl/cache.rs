//! The kernels and tables of one context.

use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use quadriga_opencl::{Buffer, Context, DeviceInfo, Error, Kernel, Program, Result};

use super::geometry::Geometry;
use super::kernel::{self, Generated};
use super::launches::Latest;
use super::parameters::{self, Parameter};
use super::recipe::Recipe;
use super::tables::Table;
use super::tuning::Tuning;
use crate::Precision;

/// How many recipes a context remembers.
const KEPT_RECIPES: NonZero<usize> = NonZero::new(256).unwrap();

/// Tables that are not in use may take one part in so many of the device's memory.
const TABLE_SHARE: u64 = 32;

/// The kernel of one recipe. It is built at its first use.
pub(super) struct Prepared {
    pub kernel: Kernel,
    pub geometry: Geometry,
    pub parameters: Vec<Parameter>,
    pub tables: Vec<Table>,
}

pub(super) struct Cache {
    tuning: Option<Tuning>,
    recipes: LruCache<Recipe, Arc<Prepared>>,
    tables: LruCache<(Table, Precision), Arc<Buffer>>,
    table_bytes: u64,
    pub latest: Latest,
}

impl Default for Cache {
    fn default() -> Cache {
        let (recipes, tables) = (LruCache::new(KEPT_RECIPES), LruCache::unbounded());
        Cache { tuning: None, recipes, tables, table_bytes: 0, latest: Latest::default() }
    }
}

impl Cache {
    pub fn tuning(&mut self, device: &DeviceInfo) -> &Tuning {
        self.tuning.get_or_insert_with(|| Tuning::for_device(device))
    }

    pub fn retune(&mut self, tuning: Tuning) {
        (self.tuning, self.latest) = (Some(tuning), Latest::default());
    }

    pub fn prepared(&mut self, recipe: &Recipe, device: &DeviceInfo) -> Result<Arc<Prepared>> {
        if let Some(known) = self.recipes.get(recipe) {
            return Ok(known.clone());
        }
        let prepared = Arc::new(prepare(recipe, device)?);
        self.recipes.put(recipe.clone(), prepared.clone());
        Ok(prepared)
    }

    /// The tables on the device. New ones are uploaded on a queue of their own, so that nothing
    /// waits for the kernels in flight, and every queue can use them at once.
    pub fn tables(
        &mut self,
        context: &Context,
        tables: &[Table],
        precision: Precision,
    ) -> Result<Vec<Arc<Buffer>>> {
        let (mut buffers, mut stream) = (Vec::with_capacity(tables.len()), None);
        for &table in tables {
            let upload = || {
                let stream = match &mut stream {
                    Some(stream) => stream,
                    None => stream.insert(context.stream()?),
                };
                let buffer = table.upload(precision, stream)?;
                self.table_bytes += buffer.bytes() as u64;
                Ok::<_, Error>(Arc::new(buffer))
            };
            buffers.push(self.tables.try_get_or_insert((table, precision), upload)?.clone());
        }
        Ok(buffers)
    }

    /// Drops the oldest tables until the rest are within the limit, or are all in use.
    pub fn trim(&mut self, device: &DeviceInfo) {
        let limit = device.global_memory / TABLE_SHARE;
        while self.table_bytes > limit
            && let Some((_, oldest)) = self.tables.peek_lru()
            && Arc::strong_count(oldest) == 1
        {
            self.table_bytes -= oldest.bytes() as u64;
            self.tables.pop_lru();
        }
    }
}

fn prepare(recipe: &Recipe, device: &DeviceInfo) -> Result<Prepared> {
    let Generated { text, geometry, tables } = kernel::generate(recipe);
    let parameters = parameters::list(recipe);
    let sizes = parameters.iter().map(|it| it.ty(recipe).1).chain(tables.iter().map(|_| 8));
    let bytes = sizes.fold(0, |bytes: usize, size| bytes.next_multiple_of(size) + size);
    if bytes > device.max_parameter_bytes {
        return Err(Error::refused(format!(
            "the operands of a transform's formulas take {bytes} bytes, but {} allows a kernel {}; \
             evaluate some of them first",
            device.name, device.max_parameter_bytes
        )));
    }
    // Some drivers print their warnings, which no user could act on.
    let mut program =
        Program::from_source(kernel::NAME, text).options("-w").for_nvidia(geometry.registers, None);
    if device.has_f32_rounded_division {
        program = program.options("-cl-fp32-correctly-rounded-divide-sqrt");
    }
    // SAFETY: a kernel touches the points of its passes, whose accesses are checked before each
    // launch, the plan's part of the scratch, and its tables. It clamps gathers into their views.
    // Each element is written by one item, after a barrier if another of its group has read it.
    let kernel = unsafe { program.load()?.kernel(kernel::NAME) };
    Ok(Prepared { kernel, geometry, parameters, tables })
}

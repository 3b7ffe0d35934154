//! Builds programs for one context, each once.

mod disk;
mod nvidia;
mod type_sizes;

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use cl3::error_codes::*;
use disk::{DiskCache, Entry};
use lru::LruCache;
pub(crate) use nvidia::NvidiaOptions;
use parking_lot::Mutex;

use crate::driver::{ContextId, Owned, ProgramId};
use crate::launch::Signature;
use crate::program::{Source, with_user_lines};
use crate::{DeviceInfo, Error, Result};

/// How many built programs a context keeps.
const KEPT_PROGRAMS: NonZero<usize> = NonZero::new(256).unwrap();

pub(crate) struct Built {
    pub program: Owned<ProgramId>,
    pub kernels: Vec<Signature>,
}

/// Threads that want the same program wait for one build; others build theirs meanwhile.
type Outcome = Arc<OnceLock<Result<Arc<Built>>>>;

pub(crate) struct Compiler {
    outcomes: Mutex<LruCache<blake3::Hash, Outcome>>,
    disk: Option<DiskCache>,
    builds: AtomicU64,
    context: Arc<Owned<ContextId>>,
    device: Arc<DeviceInfo>,
}

impl Compiler {
    pub fn new(
        context: Arc<Owned<ContextId>>,
        device: Arc<DeviceInfo>,
        cache_dir: Option<&Path>,
    ) -> Compiler {
        Compiler {
            outcomes: Mutex::new(LruCache::new(KEPT_PROGRAMS)),
            disk: cache_dir.map(|folder| DiskCache::new(folder.join("programs"), &device)),
            builds: AtomicU64::new(0),
            context,
            device,
        }
    }

    pub fn builds(&self) -> u64 {
        self.builds.load(Ordering::Relaxed)
    }

    pub fn built(&self, source: &Source) -> Result<Arc<Built>> {
        let outcome = self.outcomes.lock().get_or_insert(source.digest, Outcome::default).clone();
        let result = outcome.get_or_init(|| {
            self.builds.fetch_add(1, Ordering::Relaxed);
            self.load(source).map_or_else(|| self.build(source), Ok).map(Arc::new)
        });
        // A compiler's verdict stands, but a driver's failure may pass.
        if result.as_ref().is_err_and(Error::is_from_driver) {
            self.outcomes.lock().pop(&source.digest);
        }
        result.clone()
    }

    /// The program from the disk cache, if it is there and the driver takes it.
    fn load(&self, source: &Source) -> Option<Built> {
        let Entry { kernels, binary } = self.disk.as_ref()?.load(source)?;
        let program = match binary {
            None => self.compile(source, &source.text),
            Some(binary) => self.assemble(source, &binary),
        };
        let reject = |error: &Error| tracing::debug!("rebuilding {}: {error}", source.name);
        Some(Built { program: program.inspect_err(reject).ok()?, kernels })
    }

    fn build(&self, source: &Source) -> Result<Built> {
        let mut program = self.compile(source, &source.text)?;
        let mut kernels = signatures(&program)?;
        let mut edited = None;
        if let Some(bytes) = self.nvidia(source).and_then(|options| options.local_bytes) {
            let binary = nvidia::enlarge_local_memory(&program.driver.binary(program.id)?, bytes)
                .map_err(Error::refused)?;
            program = self.assemble(source, &binary)?;
            edited = Some(binary);
        }
        type_sizes::measure(&mut kernels, source, |text| self.compile(source, text))?;
        if let Some(disk) = &self.disk {
            match edited.map_or_else(|| self.binary(&program), |binary| Ok(Some(binary))) {
                Ok(binary) => disk.store(source, &Entry { kernels: kernels.clone(), binary }),
                Err(error) => disk.warn_once(&error),
            }
        }
        Ok(Built { program, kernels })
    }

    fn binary(&self, program: &Owned<ProgramId>) -> Result<Option<Vec<u8>>> {
        // Asked for a binary, PoCL generates code for every kernel, used or not, which takes
        // longer than the build. It has a disk cache of its own.
        if self.device.is_pocl() {
            return Ok(None);
        }
        Ok(Some(program.driver.binary(program.id)?).filter(|binary| !binary.is_empty()))
    }

    fn nvidia(&self, source: &Source) -> Option<NvidiaOptions> {
        self.device.nvidia_capability.and(source.nvidia)
    }

    fn flags(&self, source: &Source) -> String {
        match self.nvidia(source) {
            Some(options) => format!("{} -cl-nv-maxrregcount={}", source.flags, options.registers),
            None => source.flags.clone(),
        }
    }

    fn assemble(&self, source: &Source, binary: &[u8]) -> Result<Owned<ProgramId>> {
        let Owned { driver, id: context } = &*self.context;
        let program = Owned::new(driver, driver.program_from_binary(*context, binary)?);
        driver.build(program.id, self.flags(source).trim_start()).map(|()| program)
    }

    /// Compiles `text` with the options of `source`.
    fn compile(&self, source: &Source, text: &str) -> Result<Owned<ProgramId>> {
        match self.compile_once(source, text) {
            // On Ctrl-C, LLVM deletes the file that it is writing, even if the process goes on.
            Err(Error::Build { log, .. }) if log.contains("unable to rename temporary") => {
                self.compile_once(source, text)
            }
            outcome => outcome,
        }
    }

    fn compile_once(&self, source: &Source, text: &str) -> Result<Owned<ProgramId>> {
        let Owned { driver, id: context } = &*self.context;
        let program = Owned::new(driver, driver.program_from_source(*context, text)?);
        let flags = format!("{} -cl-kernel-arg-info", self.flags(source));
        let log = match driver.build(program.id, flags.trim_start()) {
            Ok(()) => return Ok(program),
            Err(Error::Driver { code: CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BINARY, .. }) => {
                with_user_lines(&driver.build_log(program.id)?, text, &self.device.platform)
            }
            Err(Error::Driver {
                code: CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS,
                ..
            }) => {
                let log = driver.build_log(program.id).unwrap_or_default();
                format!("the driver does not accept the options {}\n{log}", source.flags)
            }
            Err(error) => return Err(error),
        };
        Err(Error::Build { program: source.name.clone(), device: self.device.name.clone(), log })
    }
}

/// Asks about every kernel now, since a program loaded from a binary cannot be asked.
fn signatures(program: &Owned<ProgramId>) -> Result<Vec<Signature>> {
    let driver = &program.driver;
    let signature = |name: String| {
        let kernel = Owned::new(driver, driver.create_kernel(program.id, &name)?);
        let (parameters, limits) = (driver.parameters(kernel.id)?, driver.limits(kernel.id)?);
        Ok(Signature { name, parameters, limits })
    };
    driver.kernel_names(program.id)?.into_iter().map(signature).collect()
}

//! The workers' threads, which live as long as the runtime or any of its handles.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::exit::save_at_exit;
use super::scheduler::Scheduler;
use super::selection::Selection;
use crate::cores::{self, Cores};
use crate::device::{self, Device};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::Library;
use crate::ranks::Ranks;
use crate::task::is_inside_task;
use crate::tracer::Tracer;
use crate::verify::Verifier;

/// What a main thread has, so that code which ran there runs in a task.
const STACK_BYTES: usize = 8 << 20;

/// The builder's settings, all understood.
pub(super) struct Settings {
    pub selection: Selection,
    pub scheduler: Arc<dyn Scheduler>,
    pub cache: Option<PathBuf>,
    pub saves_models: bool,
    pub trace: Option<PathBuf>,
    pub verifier: Option<Verifier>,
    pub patience: Duration,
    pub ranks: Option<Ranks>,
}

pub(crate) struct Session {
    pub engine: Arc<Engine>,
    pub companion: super::erased::Companion,
    threads: Vec<JoinHandle<()>>,
}

impl Session {
    pub(super) fn start(settings: Settings) -> Result<Session> {
        let Settings {
            selection,
            scheduler,
            cache,
            saves_models,
            trace,
            verifier,
            patience,
            ranks,
        } = settings;
        let (cores, locals) = Cores::new(selection.cores, scheduler.steals());
        let (devices, inboxes): (Vec<_>, Vec<_>) = (selection.devices.into_iter().enumerate())
            .map(|(index, (device, memory))| Device::new(index, device, memory))
            .unzip();
        let tracer = match trace {
            None => Tracer::default(),
            Some(path) => Tracer::create(&path, cores.count(), &devices, ranks.as_ref())?,
        };
        let library = Library::new(cache.as_deref().filter(|_| saves_models));
        let mut engine =
            Engine::new(cores, devices, scheduler, library, tracer, verifier, patience);
        let engine = Arc::new_cyclic(|this| {
            engine.ranks = ranks.map(|ranks| Box::new(ranks.serving(this.clone())));
            engine
        });
        save_at_exit(&engine);
        let mut session = Session { engine, companion: Default::default(), threads: vec![] };
        for (index, local) in locals.into_iter().enumerate() {
            session.spawn(format!("quadriga-cpu-{index}"), |engine| cores::work(engine, local))?;
        }
        for (index, inbox) in inboxes.into_iter().enumerate() {
            let cache = cache.clone();
            session.spawn(format!("quadriga-dev-{index}"), move |engine| {
                device::work(engine, index, &inbox, cache.as_deref());
            })?;
        }
        Ok(session)
    }

    fn spawn(&mut self, name: String, work: impl FnOnce(&Engine) + Send + 'static) -> Result<()> {
        let engine = self.engine.clone();
        let builder = thread::Builder::new().name(name).stack_size(STACK_BYTES);
        // Tasks' panics are caught, so this is the runtime's own. It has been printed, and whoever
        // waited for this worker would wait for ever.
        let life = move || {
            catch_unwind(AssertUnwindSafe(|| work(&engine))).unwrap_or_else(|_| process::abort())
        };
        let thread = builder.spawn(life).map_err(|error| Error::Setting {
            setting: "QUADRIGA_DEVICES",
            problem: format!("cannot start worker {}: {error}", self.threads.len() + 1),
        })?;
        self.threads.push(thread);
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (engine, threads) = (self.engine.clone(), std::mem::take(&mut self.threads));
        let stop = move || {
            engine.wait_until_idle();
            engine.cores.stop();
            engine.devices.iter().for_each(Device::stop);

            threads.into_iter().for_each(|thread| _ = thread.join());
            engine.sign_off();
        };
        // A task's closure may hold the last handle, and cannot wait for itself.
        if is_inside_task() { drop(thread::spawn(stop)) } else { stop() }
    }
}

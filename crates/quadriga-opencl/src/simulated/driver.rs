//! The simulated device's objects, and the checks on each call.

use std::collections::HashMap;
use std::mem;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cl3::error_codes::*;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::call::{Given, Memory};
use super::machine::{Borrowed, Command, Machine, Point};
use super::{Call, Failure, signatures};
use crate::driver::*;
use crate::launch::{Limits, Parameter, Signature, Space};
use crate::{Error, Region, Result};

/// Objects by handle. Like an allocator, it hands out the latest freed handle first.
struct Table<T> {
    slots: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Table<T> {
    fn new() -> Self {
        Table { slots: Vec::new(), free: Vec::new() }
    }

    fn insert(&mut self, object: T) -> usize {
        let handle = self.free.pop().unwrap_or(self.slots.len());
        self.slots.resize_with(self.slots.len().max(handle + 1), || None);
        self.slots[handle] = Some(object);
        handle
    }

    fn remove(&mut self, handle: usize) -> T {
        self.free.push(handle);
        self.slots[handle].take().expect("an object is released once")
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    fn index(&self, handle: usize) -> &T {
        self.slots[handle].as_ref().expect("the object is alive")
    }
}

impl<T> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, handle: usize) -> &mut T {
        self.slots[handle].as_mut().expect("the object is alive")
    }
}

/// A program's binary is its source.
struct Program {
    source: String,
    is_from_binary: bool,
    kernels: Vec<Signature>,
}

struct Kernel {
    signature: Signature,
    is_from_binary: bool,
    arguments: Vec<Option<Setting>>,
}

enum Setting {
    Value(Vec<u8>),
    /// A kernel does not keep its arguments alive.
    Buffer(std::sync::Weak<Mutex<Vec<u8>>>),
    Local,
}

pub(super) struct State {
    pub machine: Machine,
    pub capacity: u64,
    pub is_paused: bool,
    /// How many calls of each kind succeed before one fails.
    pub failures: HashMap<Failure, u64>,
    buffers: Table<(Memory, Placement)>,
    events: Table<Point>,
    programs: Table<Program>,
    kernels: Table<Kernel>,
}

impl State {
    fn fails(&mut self, what: Failure) -> bool {
        let Some(left) = self.failures.remove(&what) else { return false };
        self.failures.extend(left.checked_sub(1).map(|left| (what, left)));
        left == 0
    }

    fn memory(&mut self, call: &'static str, at: (MemoryId, Region)) -> Result<(Memory, Region)> {
        let (memory, region) = (self.buffers[at.0.0].0.clone(), at.1);
        if region.bytes() == 0 || region.check_within(memory.lock().len()).is_err() {
            return Err(self.machine.violation(call, &format!("{region:?} is empty or outside")));
        }
        Ok((memory, region))
    }

    fn transfer(
        &mut self,
        call: &'static str,
        queue: QueueId,
        command: Command,
    ) -> Result<EventId> {
        let command = if self.fails(Failure::Transfer) { Command::Fault } else { command };
        let point = self.machine.enqueue(call, queue.0, command)?;
        Ok(EventId(self.events.insert(point)))
    }

    fn flushed_event(&mut self, call: &'static str, event: EventId) -> Result<Point> {
        let point = self.events[event.0];
        if !self.machine.is_flushed(point) {
            return Err(self.machine.violation(call, "the event is unflushed"));
        }
        Ok(point)
    }

    fn add_program(&mut self, source: String, is_from_binary: bool) -> ProgramId {
        self.machine.counts.live_code_objects += 1;
        ProgramId(self.programs.insert(Program { source, is_from_binary, kernels: Vec::new() }))
    }
}

pub(super) struct Simulated {
    pub state: Mutex<State>,
    pub resumed: Condvar,
}

impl Simulated {
    pub fn new(seed: u64, capacity: u64) -> Simulated {
        let state = State {
            machine: Machine::new(seed),
            capacity,
            is_paused: false,
            failures: HashMap::new(),
            buffers: Table::new(),
            events: Table::new(),
            programs: Table::new(),
            kernels: Table::new(),
        };
        Simulated { state: Mutex::new(state), resumed: Condvar::new() }
    }

    fn block(&self, call: &'static str, mut state: MutexGuard<State>, point: Point) -> Result<()> {
        state.machine.check_alive(call)?;
        if !state.machine.is_reached(point) {
            state.machine.counts.host_waits += 1;
            self.resumed.wait_while(&mut state, |state| state.is_paused);
            self.resumed.wait_while(&mut state, |state| !state.machine.run_until(point));
        }
        state.machine.check_alive(call)
    }
}

impl Driver for Simulated {
    fn create_context(&self) -> Result<ContextId> {
        self.state.lock().machine.check_alive("clCreateContext").map(|()| ContextId(0))
    }

    fn create_queue(&self, _: ContextId) -> Result<QueueId> {
        let machine = &mut self.state.lock().machine;
        machine.check_alive("clCreateCommandQueue").map(|()| QueueId(machine.add_queue()))
    }

    fn create_buffer(&self, _: ContextId, bytes: usize, at: Placement) -> Result<MemoryId> {
        let (call, state) = ("clCreateBuffer", &mut *self.state.lock());
        state.machine.check_alive(call)?;
        if bytes == 0 {
            return Err(state.machine.violation(call, "the buffer is empty"));
        }
        let live_bytes = state.machine.counts.live_bytes + bytes as u64;
        if at == Placement::Pinned {
            state.machine.counts.pinned_bytes += bytes as u64;
        } else if state.fails(Failure::Allocation) || live_bytes > state.capacity {
            return Err(Error::Driver { call, code: CL_MEM_OBJECT_ALLOCATION_FAILURE });
        } else {
            let counts = &mut state.machine.counts;
            counts.buffers_created += 1;
            (counts.live_bytes, counts.peak_bytes) =
                (live_bytes, counts.peak_bytes.max(live_bytes));
        }
        let mut garbage = vec![0; bytes];
        state.machine.random.fill(&mut garbage);
        Ok(MemoryId(state.buffers.insert((Arc::new(Mutex::new(garbage)), at))))
    }

    fn release(&self, object: Object) -> Result<()> {
        let State { machine, buffers, events, programs, kernels, .. } = &mut *self.state.lock();
        match object {
            Object::Context(_) => {}
            Object::Queue(queue) => drop(machine.flush(queue.0)),
            Object::Event(event) => drop(events.remove(event.0)),
            Object::Program(program) => drop(programs.remove(program.0)),
            Object::Kernel(kernel) => drop(kernels.remove(kernel.0)),
            Object::Memory(memory) => {
                let (memory, at) = buffers.remove(memory.0);
                let mut bytes = memory.lock();
                match at {
                    Placement::Device => machine.counts.live_bytes -= bytes.len() as u64,
                    Placement::Pinned => machine.counts.pinned_bytes -= bytes.len() as u64,
                }
                if at == Placement::Pinned && machine.borrows(&bytes) {
                    mem::take(&mut *bytes).leak();
                    return Err(machine.violation("clReleaseMemObject", "a transfer still uses it"));
                }
            }
        }
        let is_code = matches!(object, Object::Program(_) | Object::Kernel(_));
        machine.counts.live_code_objects -= u64::from(is_code);
        machine.check_alive("clRelease")
    }

    fn map(&self, _: QueueId, memory: MemoryId, _: usize) -> Result<*mut u8> {
        let state = self.state.lock();
        state.machine.check_alive("clEnqueueMapBuffer")?;
        Ok(state.buffers[memory.0].0.lock().as_mut_ptr())
    }

    unsafe fn unmap(&self, _: QueueId, _: MemoryId, _: *mut u8) -> Result<()> {
        self.state.lock().machine.check_alive("clEnqueueUnmapMemObject")
    }

    unsafe fn write(
        &self,
        queue: QueueId,
        from: *const u8,
        to: (MemoryId, Region),
    ) -> Result<EventId> {
        let (call, mut state) = ("clEnqueueWriteBuffer", self.state.lock());
        let (memory, region) = state.memory(call, to)?;
        let event = state.transfer(
            call,
            queue,
            Command::Write(Borrowed(from.cast_mut()), memory, region),
        )?;
        state.machine.counts.uploads += 1;
        state.machine.counts.uploaded_bytes += region.bytes() as u64;
        Ok(event)
    }

    unsafe fn read(
        &self,
        queue: QueueId,
        from: (MemoryId, Region),
        to: *mut u8,
    ) -> Result<EventId> {
        let (call, mut state) = ("clEnqueueReadBuffer", self.state.lock());
        let (memory, region) = state.memory(call, from)?;
        let event = state.transfer(call, queue, Command::Read(Borrowed(to), memory, region))?;
        state.machine.counts.downloads += 1;
        state.machine.counts.downloaded_bytes += region.bytes() as u64;
        Ok(event)
    }

    fn copy(&self, queue: QueueId, from: (MemoryId, Region), to: (MemoryId, Region)) -> Result<()> {
        let (call, mut state) = ("clEnqueueCopyBuffer", self.state.lock());
        if from.0 == to.0 && from.1.overlaps(&to.1) {
            return Err(state.machine.violation(call, "the regions overlap"));
        }
        let (from, to) = (state.memory(call, from)?, state.memory(call, to)?);
        state.machine.enqueue(call, queue.0, Command::Copy { from, to })?;
        state.machine.counts.copies += 1;
        Ok(())
    }

    fn fill_zero(&self, queue: QueueId, memory: MemoryId, at: usize, bytes: usize) -> Result<()> {
        let (call, mut state) = ("clEnqueueFillBuffer", self.state.lock());
        let (memory, region) = state.memory(call, (memory, Region::contiguous(at, bytes)))?;
        state.machine.enqueue(call, queue.0, Command::Zero(memory, region)).map(drop)
    }

    fn marker(&self, queue: QueueId) -> Result<EventId> {
        let mut state = self.state.lock();
        let point =
            state.machine.enqueue("clEnqueueMarkerWithWaitList", queue.0, Command::Marker)?;
        state.machine.counts.markers += 1;
        Ok(EventId(state.events.insert(point)))
    }

    fn barrier(&self, queue: QueueId, event: EventId) -> Result<()> {
        let (call, mut state) = ("clEnqueueBarrierWithWaitList", self.state.lock());
        let point = state.flushed_event(call, event)?;
        state.machine.counts.barriers += 1;
        state.machine.enqueue(call, queue.0, Command::Barrier(point)).map(drop)
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        let machine = &mut self.state.lock().machine;
        machine.counts.flushes += 1;
        machine.flush(queue.0);
        machine.check_alive("clFlush")
    }

    fn finish(&self, queue: QueueId) -> Result<()> {
        let mut state = self.state.lock();
        let end = state.machine.flush(queue.0);
        self.block("clFinish", state, end)
    }

    fn is_complete(&self, event: EventId) -> Result<bool> {
        let (call, mut state) = ("clGetEventInfo", self.state.lock());
        let point = state.flushed_event(call, event)?;
        if !state.is_paused {
            state.machine.run_a_few();
        }
        state.machine.check_alive(call)?;
        Ok(!state.is_paused && state.machine.is_reached(point))
    }

    fn wait(&self, event: EventId) -> Result<()> {
        let (call, mut state) = ("clWaitForEvents", self.state.lock());
        let point = state.flushed_event(call, event)?;
        self.block(call, state, point)
    }

    fn program_from_source(&self, _: ContextId, source: &str) -> Result<ProgramId> {
        Ok(self.state.lock().add_program(source.into(), false))
    }

    fn program_from_binary(&self, _: ContextId, binary: &[u8]) -> Result<ProgramId> {
        Ok(self.state.lock().add_program(String::from_utf8_lossy(binary).into(), true))
    }

    fn build(&self, program: ProgramId, _: &str) -> Result<()> {
        let State { machine, programs, .. } = &mut *self.state.lock();
        machine.check_alive("clBuildProgram")?;
        let program = &mut programs[program.0];
        program.kernels = signatures::parse(&program.source);
        machine.counts.loads += u64::from(program.is_from_binary);
        machine.counts.builds += u64::from(!program.is_from_binary);
        Ok(())
    }

    fn build_log(&self, _: ProgramId) -> Result<String> {
        Ok(String::new())
    }

    fn binary(&self, program: ProgramId) -> Result<Vec<u8>> {
        Ok(self.state.lock().programs[program.0].source.clone().into_bytes())
    }

    fn kernel_names(&self, program: ProgramId) -> Result<Vec<String>> {
        let state = self.state.lock();
        Ok(state.programs[program.0].kernels.iter().map(|kernel| kernel.name.clone()).collect())
    }

    fn create_kernel(&self, program: ProgramId, name: &str) -> Result<KernelId> {
        let State { machine, programs, kernels, .. } = &mut *self.state.lock();
        let Program { kernels: known, is_from_binary, .. } = &programs[program.0];
        let missing = Error::Driver { call: "clCreateKernel", code: CL_INVALID_KERNEL_NAME };
        let signature = known.iter().find(|kernel| kernel.name == name).ok_or(missing)?.clone();
        let arguments = signature.parameters.iter().map(|_| None).collect();
        machine.counts.live_code_objects += 1;
        Ok(KernelId(kernels.insert(Kernel {
            signature,
            is_from_binary: *is_from_binary,
            arguments,
        })))
    }

    fn parameters(&self, kernel: KernelId) -> Result<Vec<Parameter>> {
        let (call, code) = ("clGetKernelArgInfo", CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
        match &self.state.lock().kernels[kernel.0] {
            Kernel { is_from_binary: true, .. } => Err(Error::Driver { call, code }),
            Kernel { signature, .. } => Ok(signature.parameters.clone()),
        }
    }

    fn limits(&self, kernel: KernelId) -> Result<Limits> {
        Ok(self.state.lock().kernels[kernel.0].signature.limits)
    }

    unsafe fn set_argument(&self, kernel: KernelId, at: usize, to: RawArgument<'_>) -> Result<()> {
        let State { machine, buffers, kernels, .. } = &mut *self.state.lock();
        let kernel = &mut kernels[kernel.0];
        let setting = match (kernel.signature.parameters.get(at).map(|one| one.space), to) {
            (Some(Space::Private), RawArgument::Value(bytes)) => Setting::Value(bytes.into()),
            (Some(Space::Local), RawArgument::Local { bytes: 1.. }) => Setting::Local,
            (Some(Space::Global | Space::Constant), RawArgument::Memory(memory)) => {
                Setting::Buffer(Arc::downgrade(&buffers[memory.0].0))
            }
            _ => return Err(machine.violation("clSetKernelArg", "the argument is of a wrong kind")),
        };
        kernel.arguments[at] = Some(setting);
        machine.counts.arguments_set += 1;
        Ok(())
    }

    unsafe fn launch(
        &self,
        queue: QueueId,
        kernel: KernelId,
        global: &[usize],
        _: Option<&[usize]>,
    ) -> Result<()> {
        let (call, mut state) = ("clEnqueueNDRangeKernel", self.state.lock());
        if state.fails(Failure::Launch) {
            return Err(Error::Driver { call, code: CL_OUT_OF_RESOURCES });
        }
        let State { machine, kernels, .. } = &mut *state;
        let Kernel { signature, arguments, .. } = &kernels[kernel.0];
        let given = |(setting, parameter): (&Option<Setting>, &Parameter)| match setting.as_ref()? {
            Setting::Value(bytes) => Some(Given::Value(bytes.clone())),
            Setting::Local => Some(Given::Local),
            Setting::Buffer(memory) => {
                Some(Given::Buffer { memory: memory.upgrade()?, may_write: parameter.may_write() })
            }
        };
        let arguments: Option<_> = arguments.iter().zip(&signature.parameters).map(given).collect();
        let Some(arguments) = arguments.filter(|_| !global.contains(&0)) else {
            return Err(machine.violation(call, "it is empty, or an argument is unset or freed"));
        };
        let global = [0, 1, 2].map(|axis| global.get(axis).copied().unwrap_or(1));
        let launch = Call { global, arguments, misuse: Default::default() };
        machine.enqueue(call, queue.0, Command::Launch(signature.name.clone(), launch))?;
        machine.counts.launches += 1;
        Ok(())
    }
}

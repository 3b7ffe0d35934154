//! The machine's own drivers, through the loader that `cl3` opens at run time.
//!
//! Commands use `cl3`'s table of functions, because its wrappers make an event for each one.

use std::ffi::{CString, c_void};
use std::ptr::{self, null, null_mut};

use cl3::context::CL_CONTEXT_PLATFORM;
use cl3::error_codes::{CL_INVALID_VALUE, CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use cl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use cl3::kernel::*;
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use cl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_KERNEL_NAMES};
use cl3::types::{CL_FALSE, CL_TRUE};
use cl3::{OpenClRuntime, command_queue, context, device, event, memory, program};

use super::rectangles::{Part, paired_parts, parts, rectangle};
use super::*;
use crate::launch::Space;

pub(super) struct System {
    api: &'static OpenClRuntime,
    platform: usize,
    device: usize,
}

impl System {
    pub fn new(api: &'static OpenClRuntime, platform: *mut c_void, device: *mut c_void) -> System {
        System { api, platform: address(platform), device: address(device) }
    }
}

/// A string that a driver returned.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().into()
}

fn address(object: *mut c_void) -> usize {
    object.expose_provenance()
}

fn raw(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

fn failure(call: &'static str) -> impl Fn(i32) -> Error + Copy {
    move |code| Error::Driver { call, code }
}

fn c_string(call: &'static str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| failure(call)(CL_INVALID_VALUE))
}

/// Calls a function that returns its status.
macro_rules! call {
    ($system:ident.$function:ident($($argument:expr),*)) => {
        match $system.api.$function($($argument),*).unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(()),
            code => Err(Error::Driver { call: stringify!($function), code }),
        }
    };
}

/// Enqueues a command that waits for no event and makes none.
macro_rules! enqueue {
    ($system:ident.$function:ident($queue:expr, $($argument:expr),*)) => {
        call!($system.$function(raw($queue.0), $($argument),*, 0, null(), null_mut()))
    };
}

fn size(memory: MemoryId) -> Result<usize> {
    let size = memory::get_mem_object_info(raw(memory.0), memory::CL_MEM_SIZE);
    Ok(size.map_err(failure("clGetMemObjectInfo"))?.to_size())
}

/// Enqueues each part of a transfer, and asks for an event with the last.
fn in_parts(
    (memory, region): (MemoryId, Region),
    mut enqueue: impl FnMut(Part, *mut *mut c_void) -> Result<()>,
) -> Result<EventId> {
    let (mut event, mut parts) = (null_mut(), parts(region, || size(memory))?.into_iter());
    while let Some(part) = parts.next() {
        enqueue(part, if parts.len() == 0 { &raw mut event } else { null_mut() })?;
    }
    Ok(EventId(address(event)))
}

impl Driver for System {
    fn create_context(&self) -> Result<ContextId> {
        let properties = [CL_CONTEXT_PLATFORM, self.platform as isize, 0];
        context::create_context(&[raw(self.device)], properties.as_ptr(), None, null_mut())
            .map(|context| ContextId(address(context)))
            .map_err(failure("clCreateContext"))
    }

    fn create_queue(&self, context: ContextId) -> Result<QueueId> {
        // SAFETY: the context is alive and was made for this device.
        unsafe { command_queue::create_command_queue(raw(context.0), raw(self.device), 0) }
            .map(|queue| QueueId(address(queue)))
            .map_err(failure("clCreateCommandQueue"))
    }

    fn create_buffer(&self, context: ContextId, bytes: usize, at: Placement) -> Result<MemoryId> {
        let flags = match at {
            Placement::Device => CL_MEM_READ_WRITE,
            Placement::Pinned => CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
        };
        // SAFETY: the context is alive, and these flags take no host pointer.
        unsafe { memory::create_buffer(raw(context.0), flags, bytes, null_mut()) }
            .map(|memory| MemoryId(address(memory)))
            .map_err(failure("clCreateBuffer"))
    }

    fn release(&self, object: Object) -> Result<()> {
        match object {
            Object::Context(id) => call!(self.clReleaseContext(raw(id.0))),
            Object::Queue(id) => call!(self.clReleaseCommandQueue(raw(id.0))),
            Object::Memory(id) => call!(self.clReleaseMemObject(raw(id.0))),
            Object::Program(id) => call!(self.clReleaseProgram(raw(id.0))),
            Object::Kernel(id) => call!(self.clReleaseKernel(raw(id.0))),
            Object::Event(id) => call!(self.clReleaseEvent(raw(id.0))),
        }
    }

    #[rustfmt::skip]
    fn map(&self, queue: QueueId, memory: MemoryId, bytes: usize) -> Result<*mut u8> {
        let mut code = DLOPEN_FUNCTION_NOT_AVAILABLE;
        let host = self.api.clEnqueueMapBuffer(
            raw(queue.0), raw(memory.0), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
            0, null(), null_mut(), &raw mut code,
        );
        match host {
            Some(host) if code == CL_SUCCESS => Ok(host.cast()),
            _ => Err(failure("clEnqueueMapBuffer")(code)),
        }
    }

    unsafe fn unmap(&self, queue: QueueId, memory: MemoryId, host: *mut u8) -> Result<()> {
        enqueue!(self.clEnqueueUnmapMemObject(queue, raw(memory.0), host.cast()))
    }

    #[rustfmt::skip]
    unsafe fn write(&self, queue: QueueId, from: *const u8, to: (MemoryId, Region)) -> Result<EventId> {
        let (queue, memory, host_stride) = (raw(queue.0), raw(to.0.0), to.1.column_bytes);
        in_parts(to, |Part { region, packed_offset }, event| {
            let host = from.wrapping_add(packed_offset).cast();
            if region.columns == 1 {
                return call!(self.clEnqueueWriteBuffer(
                    queue, memory, CL_FALSE, region.offset, region.column_bytes, host,
                    0, null(), event
                ));
            }
            let (origin, extent) = rectangle(region);
            call!(self.clEnqueueWriteBufferRect(
                queue, memory, CL_FALSE, origin.as_ptr(), [0; 3].as_ptr(), extent.as_ptr(),
                region.stride, 0, host_stride, 0, host, 0, null(), event
            ))
        })
    }

    #[rustfmt::skip]
    unsafe fn read(&self, queue: QueueId, from: (MemoryId, Region), to: *mut u8) -> Result<EventId> {
        let (queue, memory, host_stride) = (raw(queue.0), raw(from.0.0), from.1.column_bytes);
        in_parts(from, |Part { region, packed_offset }, event| {
            let host = to.wrapping_add(packed_offset).cast();
            if region.columns == 1 {
                return call!(self.clEnqueueReadBuffer(
                    queue, memory, CL_FALSE, region.offset, region.column_bytes, host,
                    0, null(), event
                ));
            }
            let (origin, extent) = rectangle(region);
            call!(self.clEnqueueReadBufferRect(
                queue, memory, CL_FALSE, origin.as_ptr(), [0; 3].as_ptr(), extent.as_ptr(),
                region.stride, 0, host_stride, 0, host, 0, null(), event
            ))
        })
    }

    #[rustfmt::skip]
    fn copy(&self, queue: QueueId, from: (MemoryId, Region), to: (MemoryId, Region)) -> Result<()> {
        let buffers = [from.0, to.0];
        let ((source, from), (target, to)) = ((raw(from.0.0), from.1), (raw(to.0.0), to.1));
        let copy = |[from, to]: [Region; 2]| {
            if from.is_contiguous() && to.is_contiguous() {
                return enqueue!(self.clEnqueueCopyBuffer(
                    queue, source, target, from.offset, to.offset, from.bytes()
                ));
            }
            let ((from_origin, extent), (to_origin, _)) = (rectangle(from), rectangle(to));
            enqueue!(self.clEnqueueCopyBufferRect(
                queue, source, target, from_origin.as_ptr(), to_origin.as_ptr(), extent.as_ptr(),
                from.stride, 0, to.stride, 0
            ))
        };
        match from.is_contiguous() && to.is_contiguous() {
            true => copy([from, to]),
            false => {
                let sizes = [size(buffers[0])?, size(buffers[1])?];
                paired_parts([from, to], sizes).into_iter().try_for_each(copy)
            }
        }
    }

    fn fill_zero(&self, queue: QueueId, memory: MemoryId, at: usize, bytes: usize) -> Result<()> {
        static ZERO: u32 = 0;
        let pattern = (&raw const ZERO).cast();
        let width =
            if (at | bytes).is_multiple_of(size_of::<u32>()) { size_of::<u32>() } else { 1 };
        enqueue!(self.clEnqueueFillBuffer(queue, raw(memory.0), pattern, width, at, bytes))
    }

    fn marker(&self, queue: QueueId) -> Result<EventId> {
        let mut event = null_mut();
        call!(self.clEnqueueMarkerWithWaitList(raw(queue.0), 0, null(), &raw mut event))?;
        Ok(EventId(address(event)))
    }

    fn barrier(&self, queue: QueueId, event: EventId) -> Result<()> {
        let events = [raw(event.0)];
        call!(self.clEnqueueBarrierWithWaitList(raw(queue.0), 1, events.as_ptr(), null_mut()))
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        call!(self.clFlush(raw(queue.0)))
    }

    fn finish(&self, queue: QueueId) -> Result<()> {
        call!(self.clFinish(raw(queue.0)))
    }

    fn is_complete(&self, event: EventId) -> Result<bool> {
        let status = event::get_event_info(raw(event.0), CL_EVENT_COMMAND_EXECUTION_STATUS);
        match status.map_err(failure("clGetEventInfo"))?.to_int() {
            code @ ..0 => Err(failure("a command on the device")(code)),
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&self, event: EventId) -> Result<()> {
        call!(self.clWaitForEvents(1, [raw(event.0)].as_ptr()))
    }

    fn program_from_source(&self, context: ContextId, source: &str) -> Result<ProgramId> {
        program::create_program_with_source(raw(context.0), &[source])
            .map(|program| ProgramId(address(program)))
            .map_err(failure("clCreateProgramWithSource"))
    }

    fn program_from_binary(&self, context: ContextId, binary: &[u8]) -> Result<ProgramId> {
        let devices = [raw(self.device)];
        // SAFETY: the context is alive and was made for this device.
        unsafe { program::create_program_with_binary(raw(context.0), &devices, &[binary]) }
            .map(|program| ProgramId(address(program)))
            .map_err(failure("clCreateProgramWithBinary"))
    }

    fn build(&self, program: ProgramId, options: &str) -> Result<()> {
        let options = c_string("clBuildProgram", options)?;
        program::build_program(raw(program.0), &[raw(self.device)], &options, None, null_mut())
            .map_err(failure("clBuildProgram"))
    }

    fn build_log(&self, program: ProgramId) -> Result<String> {
        program::get_program_build_data(raw(program.0), raw(self.device), CL_PROGRAM_BUILD_LOG)
            .map(|log| text(&log))
            .map_err(failure("clGetProgramBuildInfo"))
    }

    fn binary(&self, program: ProgramId) -> Result<Vec<u8>> {
        let binaries = program::get_program_info(raw(program.0), CL_PROGRAM_BINARIES);
        let mut binaries = binaries.map_err(failure("clGetProgramInfo"))?.to_vec_vec_uchar();
        Ok(binaries.pop().unwrap_or_default())
    }

    fn kernel_names(&self, program: ProgramId) -> Result<Vec<String>> {
        let names = program::get_program_data(raw(program.0), CL_PROGRAM_KERNEL_NAMES);
        let names = text(&names.map_err(failure("clGetProgramInfo"))?);
        Ok(names.split(';').filter(|name| !name.is_empty()).map(String::from).collect())
    }

    fn create_kernel(&self, program: ProgramId, name: &str) -> Result<KernelId> {
        create_kernel(raw(program.0), &c_string("clCreateKernel", name)?)
            .map(|kernel| KernelId(address(kernel)))
            .map_err(failure("clCreateKernel"))
    }

    fn parameters(&self, kernel: KernelId) -> Result<Vec<Parameter>> {
        let (kernel, failed) = (raw(kernel.0), failure("clGetKernelArgInfo"));
        let parameter = |index| {
            let string = |what| get_kernel_arg_data(kernel, index, what).map_err(failed);
            let query = |what| get_kernel_arg_info(kernel, index, what).map_err(failed);
            let space = match query(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint() {
                CL_KERNEL_ARG_ADDRESS_GLOBAL => Space::Global,
                CL_KERNEL_ARG_ADDRESS_CONSTANT => Space::Constant,
                CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
                _ => Space::Private,
            };
            let qualifiers = query(CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong();
            Ok(Parameter::new(
                &text(&string(CL_KERNEL_ARG_NAME)?),
                space,
                &text(&string(CL_KERNEL_ARG_TYPE_NAME)?),
                qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0,
            ))
        };
        let count = get_kernel_info(kernel, CL_KERNEL_NUM_ARGS);
        (0..count.map_err(failure("clGetKernelInfo"))?.to_uint()).map(parameter).collect()
    }

    fn limits(&self, kernel: KernelId) -> Result<Limits> {
        let query = |what| {
            get_kernel_work_group_info(raw(kernel.0), raw(self.device), what)
                .map_err(failure("clGetKernelWorkGroupInfo"))
        };
        let required = query(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.to_vec_size();
        Ok(Limits {
            max_group: query(CL_KERNEL_WORK_GROUP_SIZE)?.to_size(),
            required_group: required.try_into().ok().filter(|size: &[_; 3]| !size.contains(&0)),
            local_bytes: query(CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong(),
        })
    }

    unsafe fn set_argument(&self, kernel: KernelId, at: usize, to: RawArgument<'_>) -> Result<()> {
        let (size, value): (usize, *const c_void) = match &to {
            RawArgument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            RawArgument::Memory(memory) => (size_of::<usize>(), (&raw const memory.0).cast()),
            RawArgument::Local { bytes } => (*bytes, null()),
        };
        call!(self.clSetKernelArg(raw(kernel.0), at as u32, size, value))
    }

    unsafe fn launch(
        &self,
        queue: QueueId,
        kernel: KernelId,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_from(queue, kernel, None, global, group) }
    }

    #[rustfmt::skip]
    unsafe fn launch_from(
        &self,
        queue: QueueId,
        kernel: KernelId,
        offset: Option<&[usize]>,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()> {
        let [offset, group] = [offset, group].map(|sizes| sizes.map_or(null(), <[usize]>::as_ptr));
        enqueue!(self.clEnqueueNDRangeKernel(
            queue, raw(kernel.0), global.len() as u32, offset, global.as_ptr(), group
        ))
    }

    fn create_part(&self, whole: MemoryId, bytes: Range<usize>) -> Result<MemoryId> {
        let (kind, region) = (memory::CL_BUFFER_CREATE_TYPE_REGION, [bytes.start, bytes.len()]);
        // SAFETY: the buffer is alive, and a `cl_buffer_region` is these two sizes.
        unsafe {
            memory::create_sub_buffer(raw(whole.0), CL_MEM_READ_WRITE, kind, region.as_ptr().cast())
        }
        .map(|part| MemoryId(address(part)))
        .map_err(failure("clCreateSubBuffer"))
    }

    fn part_alignment(&self) -> Result<usize> {
        let bits = device::get_device_info(raw(self.device), device::CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        Ok((bits.map_err(failure("clGetDeviceInfo"))?.to_uint() as usize / 8).max(1))
    }
}

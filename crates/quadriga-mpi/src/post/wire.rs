//! The MPI calls. One thread makes them all, and an error in any ends the job, as is MPI's default.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Threading, ffi};
use quadriga_core::host;

use crate::cargo::Region;
use crate::job::Job;
use crate::machine::{Share, Tenant};

/// Values travel under the tags above this.
pub(super) const LETTER_TAG: c_int = 0;

pub(super) struct Wire {
    universe: Universe,
    /// In step with `purposes`.
    requests: Vec<ffi::MPI_Request>,
    purposes: Vec<Purpose>,
    /// The letters sent to each rank, and those received from all.
    sent: Vec<u64>,
    received: u64,
    /// What all the ranks have sent to this one, once they have counted.
    due: Box<u64>,
}

enum Purpose {
    Letter { _bytes: Vec<u8> },
    Send(u64),
    Receive(u64),
    Collective,
}

/// A piece of values that has gone or come.
pub(super) struct Arrival {
    pub flight: u64,
    /// The sender sent nothing in its place.
    pub was_withheld: bool,
}

impl Wire {
    /// Starts MPI, and learns this rank's place in the job and on its machine.
    pub fn open() -> Result<(Wire, Job), String> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Funneled).ok_or(
            "the program has started MPI itself, which Quadriga cannot share; \
             set QUADRIGA_MPI=off to let each process work alone",
        )?;
        if threading < Threading::Funneled {
            return Err("the MPI library does not allow threads (MPI_THREAD_FUNNELED)".into());
        }
        let world = universe.world();
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        let machine = world.split_shared(world.rank());
        let mut tenants = vec![Tenant::this(); machine.size() as usize];
        let own = tenants[0];
        machine.all_gather_into(
            bytemuck::bytes_of(&own),
            bytemuck::cast_slice_mut::<_, u8>(&mut tenants),
        );
        let share = Share::of(machine.rank() as usize, &tenants);
        let (memory, mut least) = (host::available_memory() / share.tenants as u64, 0u64);
        world.all_reduce_into(&memory, &mut least, SystemOperation::min());
        let (requests, purposes, sent) = (vec![], vec![], vec![0; size]);
        let wire = Wire { universe, requests, purposes, sent, received: 0, due: Box::new(0) };
        Ok((wire, Job::new(rank, size, share, least)))
    }

    /// Whether nothing is under way.
    pub fn is_quiet(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn post(&mut self, to: usize, mut bytes: Vec<u8>) {
        self.sent[to] += 1;
        let (start, len) = (bytes.as_mut_ptr(), bytes.len());
        let region = Region { start, column_bytes: len, columns: 1, stride: len };
        // SAFETY: the purpose keeps the bytes until the request is complete.
        unsafe { self.start(Purpose::Letter { _bytes: bytes }, (to, LETTER_TAG), region) };
    }

    /// The next letter that has come, and its sender.
    pub fn collect(&mut self) -> Option<(usize, Vec<u8>)> {
        let (mut found, mut status, mut len) = (0, MaybeUninit::zeroed(), 0);
        // SAFETY: the status is set if a message is found, and the buffer is as long as it says.
        // No other thread can receive the message in between.
        unsafe {
            let (world, byte) = (ffi::RSMPI_COMM_WORLD, ffi::RSMPI_UINT8_T);
            // Open MPI looks at what has come, and only then takes in more.
            (0..2).find(|_| {
                let any = ffi::RSMPI_ANY_SOURCE;
                ffi::MPI_Iprobe(any, LETTER_TAG, world, &mut found, status.as_mut_ptr());
                found != 0
            })?;
            ffi::MPI_Get_count(status.as_ptr(), byte, &mut len);
            let (from, mut bytes) = (status.assume_init().MPI_SOURCE, vec![0u8; len as usize]);
            let (into, unwanted) = (bytes.as_mut_ptr().cast(), ffi::RSMPI_STATUS_IGNORE);
            ffi::MPI_Recv(into, len, byte, from, LETTER_TAG, world, unwanted);
            self.received += 1;
            Some((from as usize, bytes))
        }
    }

    /// # Safety
    /// The piece may be read until its [`Arrival`].
    pub unsafe fn send(&mut self, flight: u64, to: (usize, c_int), piece: Region) {
        // SAFETY: the caller's promise.
        unsafe { self.start(Purpose::Send(flight), to, piece) }
    }

    /// # Safety
    /// The piece may be written until its [`Arrival`].
    pub unsafe fn receive(&mut self, flight: u64, from: (usize, c_int), piece: Region) {
        // SAFETY: the caller's promise.
        unsafe { self.start(Purpose::Receive(flight), from, piece) }
    }

    /// # Safety
    /// The region may be used for this purpose until the request is complete.
    unsafe fn start(&mut self, purpose: Purpose, (peer, tag): (usize, c_int), region: Region) {
        let int = |count: usize| c_int::try_from(count).expect("a piece is under 2 GiB");
        let Region { start, column_bytes, columns, stride } = region;
        let has_gaps = columns > 1 && stride != column_bytes;
        // SAFETY: the caller's promise. Every datatype is made of bytes, so the two ends match, and
        // a request that uses a datatype outlasts its being freed.
        let request = unsafe {
            let (world, mut request) = (ffi::RSMPI_COMM_WORLD, ffi::RSMPI_REQUEST_NULL);
            let (mut count, mut datatype) = (int(region.bytes()), ffi::RSMPI_UINT8_T);
            if has_gaps {
                let (columns, len) = (int(columns), int(column_bytes));
                ffi::MPI_Type_create_hvector(columns, len, stride as _, datatype, &mut datatype);
                ffi::MPI_Type_commit(&mut datatype);
                count = 1;
            }
            let (start, peer) = (start.cast(), int(peer));
            match purpose {
                Purpose::Receive(_) => {
                    ffi::MPI_Irecv(start, count, datatype, peer, tag, world, &mut request)
                }
                _ => ffi::MPI_Isend(start, count, datatype, peer, tag, world, &mut request),
            };
            if has_gaps {
                ffi::MPI_Type_free(&mut datatype);
            }
            request
        };
        self.requests.push(request);
        self.purposes.push(purpose);
    }

    /// Lets MPI move things on, and takes out the requests that are complete.
    pub fn poll(&mut self) -> Vec<Arrival> {
        if self.is_quiet() {
            return Vec::new();
        }
        let len = self.requests.len();
        let (mut count, mut indices) = (0, vec![0; len]);
        let mut statuses = Vec::<ffi::MPI_Status>::with_capacity(len);
        // SAFETY: both lists have room for every request. None is null, so the count is defined,
        // and that many statuses are set.
        unsafe {
            let (requests, indices) = (self.requests.as_mut_ptr(), indices.as_mut_ptr());
            ffi::MPI_Testsome(len as c_int, requests, &mut count, indices, statuses.as_mut_ptr());
            statuses.set_len(count as usize);
        }
        let mut complete = Vec::from_iter(indices.into_iter().zip(statuses));
        complete.sort_by_key(|(index, _)| -index);
        let take = |(index, status): (c_int, ffi::MPI_Status)| {
            self.requests.swap_remove(index as usize);
            match self.purposes.swap_remove(index as usize) {
                Purpose::Send(flight) => Some(Arrival { flight, was_withheld: false }),
                Purpose::Receive(flight) => {
                    let mut bytes = 0;
                    // SAFETY: it is the status of a receive of bytes.
                    unsafe { ffi::MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut bytes) };
                    Some(Arrival { flight, was_withheld: bytes == 0 })
                }
                Purpose::Letter { .. } | Purpose::Collective => None,
            }
        };
        complete.into_iter().filter_map(take).collect()
    }

    /// Whether a barrier or a count is still waiting for other ranks.
    pub fn is_in_collective(&self) -> bool {
        self.purposes.iter().any(|purpose| matches!(purpose, Purpose::Collective))
    }

    pub fn start_barrier(&mut self) {
        // SAFETY: it has no buffers.
        self.start_collective(|request| unsafe {
            ffi::MPI_Ibarrier(ffi::RSMPI_COMM_WORLD, request)
        });
    }

    /// Starts to learn how many letters this rank has been sent.
    ///
    /// # Safety
    /// No letter is posted afterwards.
    pub unsafe fn start_count(&mut self) {
        let (sent, due) = (self.sent.as_ptr().cast(), (&raw mut *self.due).cast());
        // SAFETY: there is a count for each rank, which stays as it is, and room for one sum, which
        // is not read before the request is complete.
        self.start_collective(|request| unsafe {
            let (word, sum, world) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_SUM, ffi::RSMPI_COMM_WORLD);
            ffi::MPI_Ireduce_scatter_block(sent, due, 1, word, sum, world, request)
        });
    }

    /// After [`start_count`](Self::start_count), whether nothing is left to send or to receive.
    pub fn is_drained(&self) -> bool {
        self.is_quiet() && self.received == *self.due
    }

    fn start_collective(&mut self, start: impl FnOnce(*mut ffi::MPI_Request) -> c_int) {
        // SAFETY: it is a constant.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        start(&mut request);
        self.requests.push(request);
        self.purposes.push(Purpose::Collective);
    }

    /// Ends every rank.
    pub fn abort(&self, status: c_int) -> ! {
        self.universe.world().abort(status)
    }
}

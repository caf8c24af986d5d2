//! One job's submissions, and the tasks that wait for them.
//!
//! A job's independent parts are futures on one thread. Each queues work and awaits it, and while
//! the host serves one, the device has the others' work. They resume in the order in which they began
//! to wait, whatever the timing, so processes that share a job stay in step.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::device::Gpu;
use super::pace::Pace;
use crate::error::Result;

/// The full submissions that may be queued at once, which bounds the wait for an interruption.
const MOST_QUEUED: f64 = 3.0;

/// An amount of one kind of work.
pub(crate) type Load = (Rc<Pace>, f64);

/// The submissions that these loads would fill.
pub(crate) fn fullness(loads: &[Load]) -> f64 {
    loads.iter().map(|(pace, work)| work / pace.allowance()).sum()
}

/// A submission's place in its queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Serial(u64);

struct Flight {
    serial: Serial,
    index: wgpu::SubmissionIndex,
    loads: Vec<Load>,
}

struct Waiter {
    serial: Serial,
    waker: RefCell<Waker>,
    is_due: Cell<bool>,
}

/// How well the device was kept at work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Occupancy {
    /// For how long it had work, as far as the host could see.
    pub busy: Duration,
    /// How often a submission found it with none.
    pub idle_waits: u64,
}

pub(crate) struct Queue {
    pub gpu: Gpu,
    last: Cell<Serial>,
    flights: RefCell<VecDeque<Flight>>,
    waiters: RefCell<VecDeque<Rc<Waiter>>>,
    /// The last moment at which the device's progress was known, and the work finished since.
    known_at: Cell<Instant>,
    finished: RefCell<Vec<Load>>,
    occupancy: Cell<Occupancy>,
}

impl Queue {
    pub fn new(gpu: Gpu) -> Self {
        let (last, flights, waiters, finished, occupancy) = Default::default();
        Self { gpu, last, flights, waiters, known_at: Instant::now().into(), finished, occupancy }
    }

    pub fn occupancy(&self) -> Occupancy {
        self.occupancy.get()
    }

    /// Queues `commands`. It waits only while the device already has plenty to do.
    pub fn submit(&self, commands: wgpu::CommandBuffer, loads: Vec<Load>) -> Result<Serial> {
        while self.queued() > MOST_QUEUED {
            self.retire(true)?;
        }
        while self.retire(false)? {}
        if self.flights.borrow().is_empty() {
            let Occupancy { busy, idle_waits } = self.occupancy();
            let idle_waits = idle_waits + u64::from(self.last.get() != Serial::default());
            self.occupancy.set(Occupancy { busy, idle_waits });
            self.known_at.set(Instant::now());
        }
        let (serial, index) = (Serial(self.last.get().0 + 1), self.gpu.submit(Some(commands))?);
        self.last.set(serial);
        self.flights.borrow_mut().push_back(Flight { serial, index, loads });
        Ok(serial)
    }

    fn queued(&self) -> f64 {
        self.flights.borrow().iter().map(|flight| fullness(&flight.loads)).sum()
    }

    /// Forgets the oldest submission if it has finished, and says whether there was such a one.
    fn retire(&self, waits: bool) -> Result<bool> {
        let mut flights = self.flights.borrow_mut();
        let Some(Flight { index, .. }) = flights.front() else { return Ok(false) };
        let had_finished = self.gpu.has_finished(index)?;
        if !had_finished {
            if !waits {
                return Ok(false);
            }
            self.gpu.wait(index)?;
        }
        self.finished.borrow_mut().extend(flights.pop_front().into_iter().flat_map(|f| f.loads));
        if !had_finished || flights.is_empty() {
            self.account(!had_finished);
        }
        Ok(true)
    }

    /// Shares the time since the device's progress was last known among the work that it finished.
    fn account(&self, is_exact: bool) {
        let (took, loads) = (self.known_at.replace(Instant::now()).elapsed(), self.finished.take());
        self.occupancy.update(|so_far| Occupancy { busy: so_far.busy + took, ..so_far });
        let (all, mut kinds) = (fullness(&loads), Vec::<Load>::new());
        for (pace, work) in loads {
            match kinds.iter_mut().find(|kind| Rc::ptr_eq(&kind.0, &pace)) {
                Some(kind) => kind.1 += work,
                None => kinds.push((pace, work)),
            }
        }
        for (pace, work) in kinds.into_iter().filter(|kind| kind.1 > 0.0) {
            pace.record(work, took.mul_f64(work / pace.allowance() / all), is_exact);
        }
    }

    fn wait_for(&self, serial: Serial) -> Result<()> {
        while self.flights.borrow().front().is_some_and(|flight| flight.serial <= serial) {
            self.retire(true)?;
        }
        Ok(())
    }

    /// Waits, with every task, until the device has nothing left to do.
    pub fn drain(&self) -> Result<()> {
        self.wait_for(self.last.get())
    }

    /// Lets other tasks run until this submission has finished.
    pub async fn finished(&self, serial: Serial) {
        let waker = Waker::noop().clone().into();
        let waiter = Rc::new(Waiter { serial, waker, is_due: false.into() });
        self.waiters.borrow_mut().push_back(waiter.clone());
        poll_fn(|context| {
            waiter.waker.replace(context.waker().clone());
            if waiter.is_due.get() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }

    /// Lets every other task run that can.
    pub async fn pause(&self) {
        self.finished(Serial::default()).await
    }

    /// Runs a job, whose tasks may wait for nothing but this queue and each other.
    pub fn run<T>(&self, job: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut job, woken) = (pin!(job), Arc::new(Woken(false.into())));
        let waker = Waker::from(woken.clone());
        loop {
            woken.0.store(false, Relaxed);
            if let Poll::Ready(result) = job.as_mut().poll(&mut Context::from_waker(&waker)) {
                return result;
            }
            if !woken.0.load(Relaxed) {
                let next = self.waiters.borrow_mut().pop_front().expect("a pending task waits");
                self.wait_for(next.serial)?;
                next.is_due.set(true);
                next.waker.borrow().wake_by_ref();
            }
        }
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

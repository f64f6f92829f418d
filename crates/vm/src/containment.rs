//! Errors that end only a handler or a task. The script goes on, so they are kept for the call from Rust that is under way.

use crate::{Error, Machine, TraceFrame};

/// How much memory the errors of one call may take. A loop can cause any number, so the rest are only counted.
const MOST_BYTES: usize = 4 << 20;
/// About what an error takes beside its message and its trace.
const ERROR_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct ErrorLog {
    errors: Vec<Error>,
    bytes: usize,
    omitted: usize,
}

impl Machine {
    /// Makes a call for Rust code. If a handler or a task fails meanwhile, the call finishes and then fails with the first
    /// error, which has the others attached.
    #[inline(always)]
    pub fn reporting<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let outer = self.error_log.take();
        let result = call(self);
        match std::mem::replace(&mut self.error_log, outer) {
            None => result,
            Some(log) => Err(log.into_error(result.err())),
        }
    }

    /// Takes the errors of the handlers and tasks that have failed outside [`Machine::reporting`].
    pub fn take_errors(&mut self) -> Vec<Error> {
        self.error_log.take().map_or_else(Vec::new, |log| log.into_errors())
    }

    /// Logs the error of a handler or a task for the host. A fatal one is given back instead, to end the caller too.
    #[cold]
    pub(crate) fn contain(&mut self, error: Error) -> Result<(), Error> {
        if error.is_fatal() {
            return Err(error);
        }
        let log = self.error_log.get_or_insert_default();
        for error in error.flatten() {
            if log.bytes < MOST_BYTES {
                log.bytes += ERROR_BYTES + error.message.len() + error.trace.len() * size_of::<TraceFrame>();
                log.errors.push(error);
            } else {
                log.omitted += 1;
            }
        }
        Ok(())
    }

    /// How many errors are kept for the present call from Rust.
    #[inline]
    pub(crate) fn logged(&self) -> usize {
        self.error_log.as_ref().map_or(0, |log| log.errors.len())
    }

    /// Adds calls to the traces of the errors from a position on, for as long as there is room.
    #[cold]
    pub(crate) fn extend_traces(&mut self, from: usize, extend: impl Fn(&Self, &mut Error)) {
        let Some(mut log) = self.error_log.take() else { return };
        for error in &mut log.errors[from..] {
            if log.bytes < MOST_BYTES {
                let before = error.trace.len();
                extend(self, error);
                log.bytes += (error.trace.len() - before) * size_of::<TraceFrame>();
            }
        }
        self.error_log = Some(log);
    }

    /// Logs an error whatever the size of the log, so the caller must have a bound on how many there are.
    pub(crate) fn log_error(&mut self, error: Error) {
        self.error_log.get_or_insert_default().errors.extend(error.flatten());
    }
}

impl ErrorLog {
    #[cold]
    fn into_error(self, own: Option<Error>) -> Error {
        let mut errors = self.into_errors();
        errors.iter_mut().for_each(|error| error.is_contained = true);
        errors.extend(own);
        Error::join(errors).expect_err("a log has an error")
    }

    fn into_errors(self) -> Vec<Error> {
        let Self { mut errors, omitted, .. } = self;
        if omitted > 0 {
            errors.push(Error::script(format_args!("too many handlers and tasks failed to list: {omitted} more did")));
        }
        errors
    }
}

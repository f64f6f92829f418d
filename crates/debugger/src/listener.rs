//! Waits for clients on a loopback port. Each is greeted on a thread of its own, so one without the token never reaches the game.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::Client;

/// How long a client has to give its token, and how many may be at that stage at once.
const GREETING_TIME: Duration = Duration::from_secs(10);
const MOST_GREETINGS: usize = 16;
/// How long the game waits for a client that reads nothing, before it drops that.
const WRITE_TIME: Duration = Duration::from_secs(2);
const ACCEPT_INTERVAL: Duration = Duration::from_millis(25);

pub(crate) struct Listener {
    pub address: SocketAddr,
    /// The clients that have been admitted.
    pub arrivals: mpsc::Receiver<Client>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    token: String,
    /// Whether a client has been admitted and has not left.
    is_taken: AtomicBool,
    is_closed: AtomicBool,
    greetings: AtomicUsize,
}

/// Closes the connection when it is dropped, which also ends the thread that reads from it.
struct Connection(TcpStream);

/// 128 bits from the system's generator, as hexadecimal digits.
pub fn random_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

impl Listener {
    pub fn new(port: u16, token: String) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // A thread that was blocked in `accept` could not be told to give up the port.
        socket.set_nonblocking(true)?;
        let (is_taken, is_closed, greetings) = Default::default();
        let shared = Arc::new(Shared { token, is_taken, is_closed, greetings });
        let (address, (admit, arrivals), own) = (socket.local_addr()?, mpsc::channel(), shared.clone());
        let thread = thread::spawn(move || accept_all(&socket, &own, &admit));
        Ok(Self { address, arrivals, shared, thread: Some(thread) })
    }

    /// Lets another client in.
    pub fn note_departure(&self) {
        self.shared.is_taken.store(false, Ordering::Release);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

fn accept_all(socket: &TcpListener, shared: &Arc<Shared>, admit: &mpsc::Sender<Client>) {
    while !shared.is_closed.load(Ordering::Relaxed) {
        let Ok((stream, _)) = socket.accept() else {
            thread::park_timeout(ACCEPT_INTERVAL);
            continue;
        };
        if shared.greetings.load(Ordering::Relaxed) < MOST_GREETINGS {
            shared.greetings.fetch_add(1, Ordering::Relaxed);
            let (shared, admit) = (shared.clone(), admit.clone());
            thread::spawn(move || {
                if let Some(client) = greet(stream, &shared) {
                    _ = admit.send(client);
                }
                shared.greetings.fetch_sub(1, Ordering::Relaxed);
            });
        }
    }
}

fn greet(stream: TcpStream, shared: &Shared) -> Option<Client> {
    stream.set_nonblocking(false).and(stream.set_nodelay(true)).and(stream.set_write_timeout(Some(WRITE_TIME))).ok()?;
    let client = Client::greet(stream.try_clone().ok()?, Connection(stream), Some(Instant::now() + GREETING_TIME))?;
    let token = client.arguments()["token"].as_str().unwrap_or_default();
    let refusal = if !client.wants_to_attach() {
        "the game is running already: use `attach`"
    } else if !constant_time_eq::constant_time_eq(token.as_bytes(), shared.token.as_bytes()) {
        "the token is wrong"
    } else if !wait_for_vacancy(shared) {
        "another debugger is attached to this game"
    } else {
        return Some(client);
    };
    client.refuse(refusal);
    None
}

/// A client that restarts comes back before the game has had a frame in which to notice that it left.
fn wait_for_vacancy(shared: &Shared) -> bool {
    const TRIES: usize = 20;
    for _ in 0..TRIES {
        if !shared.is_taken.swap(true, Ordering::AcqRel) {
            return true;
        }
        thread::sleep(ACCEPT_INTERVAL);
    }
    false
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (began, written) = (Instant::now(), self.0.write(bytes)?);
        // A write that runs out of time says how much it had sent by then, and the rest would be tried again.
        if written < bytes.len() && began.elapsed() >= WRITE_TIME {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            Ok(written)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}

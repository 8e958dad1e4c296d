//! Embedding: what a Rust program needs to run Groat code, in the [interpreter](crate::interp) or the JIT alike.
//!
//! A [`Host`] supplies externs, arguments and streams. An executor turns it and a module into a [`Guest`], whose
//! exports the host calls. Whatever goes wrong in there comes back as a [`Failure`].
//!
//! ```
//! use groat_ir::host::{Export, Host};
//! use groat_ir::interp::Interpreter;
//!
//! let text = "
//!     extern pure fn @double(i64) -> i64
//!     export fn @quadruple(%n: i64) -> i64 {
//!       %twice = call @double(%n)
//!       tail call @double(%twice)
//!     }";
//! let module = groat_ir::parse("example.groat", text)?;
//! let host = Host::new().function("double", |_, (n,): (i64,)| Ok(2 * n));
//! let mut guest = Interpreter::new(&module, host)?;
//! let quadruple = Export::<(i64,), i64>::find(&guest, "quadruple")?;
//! assert_eq!(quadruple.call(&mut guest, (10,))?, 40);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod failure;
mod streams;
mod value;

use std::io::{self, BufRead, Write};
use std::marker::PhantomData;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use failure::Failure;
pub use streams::Capture;
#[doc(hidden)]
pub use streams::Streams;
pub use value::{Argument, Arguments, Handle, Kind, Returned, Signature, Value};

/// A running instance of a module, with a heap and globals of its own. It stays on the thread that made it.
///
/// Only Groat's executors implement it, so it may gain methods.
pub trait Guest: Executor {
    /// Runs `main`, flushes its output and gives its status, whether it returned or called `exit`.
    fn run_main(&mut self) -> Result<i32, Failure>;

    /// The signature of an export.
    fn signature(&self, export: &str) -> Result<Signature, Failure>;

    /// Calls an export, after checking the arguments against its signature. [`Export`] adds Rust's types.
    fn call(&mut self, export: &str, args: &[Value]) -> Result<Option<Value>, Failure>;

    /// A new `slice<i8>`.
    fn new_string(&mut self, bytes: &[u8]) -> Result<Handle, Failure>;

    /// The elements of an array or slice of scalars, as C would see their bytes.
    fn read_bytes(&self, sequence: &Handle) -> Result<Vec<u8>, Failure>;

    /// Overwrites all the elements of an array of scalars.
    fn write_bytes(&mut self, array: &Handle, bytes: &[u8]) -> Result<(), Failure>;
}

/// Seals [`Guest`], as far as a trait that two crates implement can be.
#[doc(hidden)]
pub trait Executor {}

/// An export that has been checked to take the tuple `A` and to return `R`.
#[derive(Clone, Debug)]
pub struct Export<A, R> {
    name: String,
    signature: PhantomData<fn(A) -> R>,
}

impl<A: Arguments, R: Returned> Export<A, R> {
    /// Looks an export up, and checks its signature.
    pub fn find(guest: &dyn Guest, name: &str) -> Result<Self, Failure> {
        guest.signature(name)?.expect(name, &Signature::from_rust::<A, R>())?;
        Ok(Self { name: name.into(), signature: PhantomData })
    }

    /// Calls it.
    pub fn call(&self, guest: &mut dyn Guest, args: A) -> Result<R, Failure> {
        R::from_result(guest.call(&self.name, &args.into_values())?)
            .ok_or_else(|| Failure::Misuse(format!("`@{}` has another result in this program", self.name)))
    }
}

type Callback = dyn Fn(&mut dyn Guest, &[Value]) -> Result<Option<Value>, Failure>;

/// A Rust function that serves as an extern, for an executor to call.
#[doc(hidden)]
#[derive(Clone)]
pub struct Extern {
    signature: Signature,
    callback: Rc<Callback>,
}

impl Extern {
    /// Calls it. The result fits its signature, and a failure is one that ends the guest's run.
    pub fn call(&self, guest: &mut dyn Guest, args: &[Value]) -> Result<Option<Value>, Failure> {
        let result = (self.callback)(guest, args).map_err(Failure::uncatchable)?;
        if result.as_ref().map(Value::kind) != self.signature.result() {
            return Err(Failure::trap(format!("a host function's result does not fit `{}`", self.signature)));
        }
        Ok(result)
    }
}

/// What a program sees of the world. A new one has no externs, arguments or input, and discards output.
#[derive(Default)]
pub struct Host {
    externs: FxHashMap<String, Extern>,
    args: Vec<Vec<u8>>,
    streams: Streams,
}

impl Host {
    /// A host that provides nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Provides an extern. It gets the guest, whose exports it may call if it is declared to, and a tuple of arguments.
    ///
    /// An error that it returns traps. A trap or an exit in an export that it calls goes on once it returns.
    pub fn function<A: Arguments, R: Returned>(
        self,
        name: &str,
        function: impl Fn(&mut dyn Guest, A) -> Result<R, Failure> + 'static,
    ) -> Self {
        self.untyped_function(name, Signature::from_rust::<A, R>(), move |guest, args| {
            let args = A::from_values(args).ok_or_else(|| Failure::trap("a host function got the wrong arguments"))?;
            function(guest, args).map(R::into_result)
        })
    }

    /// [`function`](Host::function), for a signature that is known only at run time.
    pub fn untyped_function(
        mut self,
        name: &str,
        signature: Signature,
        function: impl Fn(&mut dyn Guest, &[Value]) -> Result<Option<Value>, Failure> + 'static,
    ) -> Self {
        self.externs.insert(name.into(), Extern { signature, callback: Rc::new(function) });
        self
    }

    /// Sets the program's arguments, without its name.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.args = args.into_iter().map(|arg| arg.as_ref().to_vec()).collect();
        self
    }

    /// Sets standard input.
    pub fn stdin(mut self, input: impl BufRead + 'static) -> Self {
        self.streams.input = Box::new(input);
        self
    }

    /// Sets standard output. To read it afterwards, pass a clone of a [`Capture`].
    pub fn stdout(mut self, output: impl Write + 'static) -> Self {
        self.streams.output = Box::new(output);
        self
    }

    /// Sets standard error.
    pub fn stderr(mut self, errors: impl Write + 'static) -> Self {
        self.streams.errors = Box::new(errors);
        self
    }

    /// Gives the program this process's three streams.
    pub fn inherit_streams(self) -> Self {
        self.stdin(io::BufReader::new(io::stdin())).stdout(io::BufWriter::new(io::stdout())).stderr(io::stderr())
    }

    /// For an executor: the function provided for an extern, if any, checked against the signature `declared`.
    #[doc(hidden)]
    pub fn bind(&self, name: &str, declared: &Signature) -> Result<Option<Extern>, Failure> {
        self.externs.get(name).map(|found| declared.expect(name, &found.signature).map(|()| found.clone())).transpose()
    }

    /// For an executor: the program's arguments.
    #[doc(hidden)]
    pub fn arguments(&self) -> &[Vec<u8>] {
        &self.args
    }

    /// For an executor: the program's streams.
    #[doc(hidden)]
    pub fn streams(&mut self) -> &mut Streams {
        &mut self.streams
    }
}

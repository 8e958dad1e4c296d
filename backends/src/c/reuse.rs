//! The runtime as an object file, which a process compiles once for all the programs that it builds.

use std::sync::{Arc, Mutex, PoisonError};

use crate::toolchain::{self, Inputs};
use crate::{C, Collector, Error, Options, runtime_source};

/// All that the object depends on.
#[derive(PartialEq)]
struct Recipe {
    compiler: String,
    flags: Vec<&'static str>,
    collector: Collector,
}

static OBJECTS: Mutex<Vec<(Recipe, Arc<[u8]>)>> = Mutex::new(Vec::new());

pub(super) fn runtime_object(options: &Options) -> Result<Arc<[u8]>, Error> {
    let flags = [C::flags(options), vec!["-c"]].concat();
    let recipe = Recipe { compiler: toolchain::compiler(options), flags, collector: options.collector };
    // The lock is held meanwhile, as other threads are most likely waiting for the same object.
    let mut objects = OBJECTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, object)) = objects.iter().find(|(other, _)| *other == recipe) {
        return Ok(object.clone());
    }
    let mut inputs = Inputs::new()?;
    inputs.add("runtime.c", runtime_source(recipe.collector))?;
    let path = inputs.folder().join("runtime.o");
    inputs.compile(&Options { c_arguments: Vec::new(), ..options.clone() }, &recipe.flags, &path)?;
    let object = Arc::from(std::fs::read(path).map_err(Error::io("read a temporary file"))?);
    objects.push((recipe, Arc::clone(&object)));
    Ok(object)
}

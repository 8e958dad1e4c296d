//! Object files, and their linking with the runtime.

use std::path::Path;

use cranelift_object::object::write::{Symbol, SymbolScope};
use cranelift_object::{ObjectBuilder, ObjectModule};
use groat_passes::lowered::Program;

use super::compile::compile;
use super::define::define;
use super::failed;
use super::target::{Destination, Target};
use crate::toolchain::Inputs;
use crate::{Artifact, Collector, Error, Options, exports, library, runtime, toolchain};

/// A file of the runtime as `build.rs` compiled it, which saves most of the time that a build would take.
macro_rules! compiled {
    ($name:literal) => {
        ($name, &include_bytes!(concat!(env!("OUT_DIR"), "/", $name))[..])
    };
}

pub(super) fn build(program: &Program, options: &Options, artifact: Artifact, output: &Path) -> Result<(), Error> {
    if artifact == Artifact::Executable && program.main.is_none() {
        return Err(Error::NoMain);
    }
    let program = &*exports::arrange(program, options, Some(artifact))?;
    let data_symbols = ["state", "settings"].map(|name| format!("{}_{name}", library::prefix(options)));
    let object = object(program, options, &data_symbols)?;
    let mut files = vec![("program.o", &*object)];
    files.extend([compiled!("entry.o"), compiled!("signals.o"), compiled!("streams.o"), compiled!("services.o")]);

    // What depends on the options is compiled now.
    let mut source = String::new();
    if options.collector == Collector::Builtin {
        files.push(compiled!("collector.o"));
    } else {
        source += &runtime::paste(runtime::collector_files(options.collector));
    }
    if artifact == Artifact::Object {
        let [state, settings] = &data_symbols;
        source += &format!("extern char {state}[], {settings}[];\n");
        source += &library::implementation(options, state, settings);
    }
    if !source.is_empty() {
        source = concat!("#define GROAT_API ", env!("GROAT_API"), "\n").to_owned()
            + &runtime::paste(&[runtime::HEADER, runtime::SYSTEM])
            + &source;
        files.push(("support.c", source.as_bytes()));
    }

    let mut inputs = Inputs::new()?;
    files.into_iter().try_for_each(|(name, contents)| inputs.add(name, contents))?;
    let flags = match artifact {
        Artifact::Executable => toolchain::libraries(options),
        Artifact::Object => &["-fPIC", "-r", "-nostdlib"],
    };
    inputs.compile(options, &[&["-O2"], flags].concat(), output)
}

/// The program alone, as an object file. The library's own functions know its state and settings by `data_symbols`.
fn object(program: &Program, options: &Options, data_symbols: &[String; 2]) -> Result<Vec<u8>, Error> {
    let target = Target::new(options, Destination::File)?;
    let code = compile(program, &target, options)?;
    let builder = ObjectBuilder::new(target.isa, "program", cranelift_module::default_libcall_names());
    let mut module = ObjectModule::new(builder.map_err(failed)?);
    let ids = define(&mut module, Destination::File, program, code)?;
    let mut product = module.finish();
    for (data, name) in [program.state, program.settings].into_iter().zip(data_symbols) {
        let anonymous = product.object.symbol(product.data_symbol(ids.data[data]));
        product.object.add_symbol(Symbol { name: name.clone().into(), scope: SymbolScope::Linkage, ..*anonymous });
    }
    product.emit().map_err(failed)
}

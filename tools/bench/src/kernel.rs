//! The kernels, as `sizes.tsv` lists them.

use std::fs;
use std::path::{self, Path, PathBuf};

use crate::{Result, cannot};

pub(crate) struct Kernel {
    pub(crate) name: String,
    /// The folder of all the kernels.
    pub(crate) root: PathBuf,
    pub(crate) small: u64,
    pub(crate) timed: u64,
    /// The output at the small size.
    pub(crate) expected: String,
}

impl Kernel {
    /// The kernels that have these names, or all of them if there is no name.
    pub(crate) fn load(root: &Path, names: &[String]) -> Result<Vec<Self>> {
        let (list, mut kernels) = (root.join("sizes.tsv"), Vec::new());
        for (line, number) in fs::read_to_string(&list).map_err(cannot("read", &list))?.lines().zip(1..).skip(1) {
            let malformed = || format!("{}:{number}: expected a name and two sizes", list.display());
            let [name, small, timed] = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => continue,
                ref fields => <[&str; 3]>::try_from(fields).map_err(|_| malformed())?,
            };
            let (Ok(small), Ok(timed)) = (small.parse(), timed.parse()) else { return Err(malformed().into()) };
            let mut kernel =
                Self { name: name.into(), root: path::absolute(root)?, small, timed, expected: String::new() };
            kernel.expected = fs::read_to_string(kernel.file("out")).map_err(cannot("read", &kernel.file("out")))?;
            kernels.push(kernel);
        }
        let known: Vec<_> = kernels.iter().map(|kernel| &*kernel.name).collect();
        if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(format!("there is no kernel `{unknown}`; the kernels are {}", known.join(", ")).into());
        }
        kernels.retain(|kernel| names.is_empty() || names.contains(&kernel.name));
        Ok(kernels)
    }

    pub(crate) fn file(&self, extension: &str) -> PathBuf {
        self.root.join(&self.name).join(format!("{}.{extension}", self.name))
    }
}

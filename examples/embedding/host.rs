//! A host that calls compiled code, which calls back into Rust. Run it with `cargo run --bin example-host`.

use groat_backends::Jit;
use groat_ir::host::{Capture, Export, Guest, Handle, Host};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = groat_ir::parse("inventory.groat", include_str!("inventory.groat"))?;
    let receipt = Capture::new();
    let host = Host::new().stdout(receipt.clone()).function("price_of", |guest, (item,): (Handle,)| {
        Ok(match &*guest.read_bytes(&item)? {
            b"oats" => 250i64,
            b"barley" => 170,
            _ => -1,
        })
    });
    let mut jit = Jit::new(module, host)?;

    let new_basket = Export::<(), Handle>::find(&jit, "new_basket")?;
    let add = Export::<(Handle, Handle), ()>::find(&jit, "add")?;
    let share = Export::<(Handle, i64), i64>::find(&jit, "share")?;

    // The handle keeps the basket alive between calls.
    let basket = new_basket.call(&mut jit, ())?;
    for item in ["oats", "gravel", "barley"] {
        let name = jit.new_string(item.as_bytes())?;
        if let Err(failure) = add.call(&mut jit, (basket.clone(), name)) {
            println!("{item}: {failure}");
        }
    }
    print!("{}", receipt.take_text());

    // A trap ends the call, and the program can be called again.
    for people in [0, 3] {
        match share.call(&mut jit, (basket.clone(), people)) {
            Ok(each) => println!("{people} people pay {each} each"),
            Err(failure) => println!("{failure}"),
        }
    }
    Ok(())
}

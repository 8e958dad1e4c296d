//! The intrinsics and the `libm` functions.

use super::Interpreter;
use super::control::Position;
use super::heap::{Header, Object, Word};
use crate::host::Failure;
use crate::{Intrinsic, MathFn};

impl Interpreter<'_> {
    pub(super) fn intrinsic(
        &mut self,
        at: Position,
        which: Intrinsic,
        x: Word,
        y: Word,
    ) -> Result<Option<Word>, Failure> {
        let (number, precision) = (f64::from_bits(x as u64), y.clamp(0, 100) as usize);
        let streams = self.host.streams();
        let text = match which {
            Intrinsic::Print => return Ok(streams.print(&self.heap[x].bytes()).map(|()| None)?),
            Intrinsic::PrintError => return Ok(streams.print_error(&self.heap[x].bytes()).map(|()| None)?),
            Intrinsic::Flush => return Ok(streams.flush().map(|()| None)?),
            Intrinsic::ReadByte => return Ok(Some(streams.read_byte()?.map_or(-1, Word::from))),
            Intrinsic::ArgCount => return Ok(Some(self.host.arguments().len() as Word)),
            Intrinsic::Exit => return Err(Failure::Exit(x as i32)),
            Intrinsic::Clock => return Ok(Some(bits(self.started.elapsed().as_secs_f64()))),
            Intrinsic::ParseInt => return self.parse(x, |text| text.parse().ok()),
            Intrinsic::ParseFloat => return self.parse(x, |text| text.parse().ok().map(bits)),
            Intrinsic::Arg => {
                self.host.arguments().get(x as usize).ok_or_else(|| self.trap(at, "no such argument"))?.clone()
            }
            Intrinsic::FormatInt => x.to_string().into(),
            Intrinsic::FormatFixed => format_float(number, precision, fixed).into(),
            Intrinsic::FormatExponent => format_float(number, precision, exponent).into(),
            Intrinsic::FormatGeneral => format_float(number, precision, general).into(),
        };
        self.new_sequence(at, text.len(), |_| Object::string(&text).words).map(Some)
    }

    fn parse(&mut self, string: Word, parse: fn(&str) -> Option<Word>) -> Result<Option<Word>, Failure> {
        self.make_room(0)?;
        let parsed = str::from_utf8(&self.heap[string].bytes()).ok().and_then(parse);
        Ok(Some(self.heap.add(Object::new(Header::Plain, [parsed.is_some().into(), parsed.unwrap_or(0)]))))
    }
}

fn bits(number: f64) -> Word {
    number.to_bits() as Word
}

fn format_float(number: f64, precision: usize, finite: fn(f64, usize) -> String) -> String {
    if number.is_finite() { finite(number, precision) } else { number.to_string().to_lowercase() }
}

fn fixed(number: f64, precision: usize) -> String {
    format!("{number:.precision$}")
}

/// The rounded digits, with their point, and the power of ten.
fn scientific(number: f64, precision: usize) -> (String, i32) {
    let text = format!("{number:.precision$e}");
    let (digits, power) = text.split_once('e').expect("a finite number has an exponent");
    (digits.into(), power.parse().expect("an exponent is an integer"))
}

fn exponent(number: f64, precision: usize) -> String {
    let (digits, power) = scientific(number, precision);
    format!("{digits}e{power:+03}")
}

fn general(number: f64, precision: usize) -> String {
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let decimals = precision.saturating_sub(1);
    match scientific(number, decimals) {
        (_, power) if (-4..=decimals as i32).contains(&power) => {
            trim(&fixed(number, (decimals as i32 - power) as usize))
        }
        (digits, power) => format!("{}e{power:+03}", trim(&digits)),
    }
}

pub(super) fn math(function: MathFn, x: Word, y: Word) -> Word {
    let (x, y) = (f64::from_bits(x as u64), f64::from_bits(y as u64));
    bits(match function {
        MathFn::Sin => x.sin(),
        MathFn::Cos => x.cos(),
        MathFn::Tan => x.tan(),
        MathFn::Asin => x.asin(),
        MathFn::Acos => x.acos(),
        MathFn::Atan => x.atan(),
        MathFn::Sinh => x.sinh(),
        MathFn::Cosh => x.cosh(),
        MathFn::Tanh => x.tanh(),
        MathFn::Exp => x.exp(),
        MathFn::Expm1 => x.exp_m1(),
        MathFn::Log => x.ln(),
        MathFn::Log1p => x.ln_1p(),
        MathFn::Log2 => x.log2(),
        MathFn::Log10 => x.log10(),
        MathFn::Cbrt => cbrt(x),
        MathFn::Round => x.round(),
        MathFn::Atan2 => x.atan2(y),
        MathFn::Pow => x.powf(y),
        MathFn::Hypot => x.hypot(y),
        MathFn::Fmod => x % y,
    })
}

unsafe extern "C" {
    /// Rust links a `cbrt` of its own, which rounds differently. This is the C library's other name for it.
    #[cfg_attr(target_env = "gnu", link_name = "cbrtf64")]
    safe fn cbrt(x: f64) -> f64;
}

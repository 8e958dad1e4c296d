//! Arithmetic that the lowered form defines more narrowly than the IR does, and the intrinsics.

use groat_ir::{BinaryOp, CompareOp, ConvertOp, Intrinsic};

use super::Lowering;
use super::emit::{Parts, TRUE, at, bits};
use super::layout::Word;
use crate::lowered::{DataKind, Scalar, Service, Value};

impl Lowering<'_> {
    /// A division or remainder. One by -1 is set apart, as the minimum would overflow.
    pub(super) fn divide(&mut self, op: BinaryOp, [x, y]: [Value; 2], checked: bool) -> Value {
        let zero = bits(self.scalar(y), 0);
        if checked || y == zero {
            let is_defined = self.compare(CompareOp::Ne, y, zero);
            self.check(is_defined, "division by zero");
        }
        let is_ordinary = match op {
            BinaryOp::SDiv | BinaryOp::SRem => self.compare(CompareOp::Ne, y, bits(self.scalar(y), !0)),
            _ => TRUE,
        };
        let by_minus_one =
            |this: &mut Self| if op == BinaryOp::SDiv { this.binary(BinaryOp::Sub, zero, x) } else { zero };
        self.choose(is_ordinary, |this| this.binary(op, x, y), by_minus_one)
    }

    pub(super) fn convert_any(&mut self, op: ConvertOp, x: Value, to: Scalar) -> Value {
        use ConvertOp::*;
        match op {
            Bitcast => self.coerce(x, to),
            SToF | UToF if self.scalar(x).bytes() < 4 => {
                let wide = self.convert(if op == SToF { SExt } else { ZExt }, x, Scalar::I32);
                self.convert(op, wide, to)
            }
            FToS | FToU if to.bytes() < 4 => {
                let width = 8 * to.bytes();
                let (least, most) =
                    if op == FToS { (-1 << (width - 1), !(-1 << (width - 1))) } else { (0i64, !(-1 << width)) };
                let mut wide = self.convert(FToS, x, Scalar::I32);
                for (beyond, bound) in [(CompareOp::SLt, least), (CompareOp::SGt, most)] {
                    let bound = bits(Scalar::I32, bound as u64);
                    let is_beyond = self.compare(beyond, wide, bound);
                    wide = self.select(is_beyond, bound, wide);
                }
                self.convert(Trunc, wide, to)
            }
            _ => self.convert(op, x, to),
        }
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value], checked: bool) -> Parts {
        use Intrinsic::*;
        let format = |letter: u8| (Service::FormatFloat, Some(bits(Scalar::I32, letter.into())));
        #[deny(clippy::wildcard_enum_match_arm)]
        let (service, last) = match intrinsic {
            Print => (Service::Print, None),
            PrintError => (Service::PrintError, None),
            Flush => (Service::Flush, None),
            ReadByte => (Service::ReadByte, None),
            ArgCount => (Service::ArgCount, None),
            Arg => (Service::Arg, None),
            Exit => (Service::Exit, None),
            Clock => (Service::Clock, None),
            FormatInt => (Service::FormatInt, None),
            FormatFixed => format(b'f'),
            FormatExponent => format(b'e'),
            FormatGeneral => format(b'g'),
            ParseInt => return self.parse(Service::ParseInt, args[0], Scalar::I64),
            ParseFloat => return self.parse(Service::ParseFloat, args[0], Scalar::F64),
            _ => unreachable!("Groat's crates have one version"),
        };
        if intrinsic == Arg && checked {
            let count = self.service(Service::ArgCount, &[])[0];
            let exists = self.compare(CompareOp::ULt, args[0], count);
            self.check(exists, "no such argument");
        }
        let result = self.service(service, &[args, last.as_slice()].concat());
        if groat_ir::Op::Intrinsic(intrinsic).allocates(args.len()) {
            let length = self.length(result[0]);
            self.count_sequence(length, 1);
        }
        if intrinsic == Exit {
            self.body.blocks[self.block].cold = true;
            self.block = self.new_block(&[]);
        }
        result
    }

    fn parse(&mut self, service: Service, string: Value, scalar: Scalar) -> Parts {
        let parsed = Value::Data(self.shared_data("parsed", DataKind::Mutable, 8), 0);
        let is_valid = self.service(service, &[string, parsed])[0];
        [is_valid, self.load_word(at(parsed, 0), Word::Foreign(scalar))].into()
    }
}

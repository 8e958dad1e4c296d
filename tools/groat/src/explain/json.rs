//! The findings as JSON. `docs/explain.md` describes each field.

use groat_ir::Loc;
use groat_ir::interp::Allocations;
use groat_passes::{Remark, RemarkKind};
use serde_json::{Value, json};

use super::Findings;

pub(super) fn render(findings: &Findings<'_>) -> String {
    let module = findings.module;
    let location = |loc: Loc| {
        loc.file().map(|file| json!({ "file": module.text(file), "line": loc.line(), "column": loc.column() }))
    };
    let counts = |counts: Allocations| json!({ "objects": counts.objects, "bytes": counts.bytes });
    let remark = |remark: &Remark| {
        json!({
            "pass": remark.pass,
            "kind": if remark.kind == RemarkKind::Missed { "missed" } else { "done" },
            "function": remark.function,
            "location": location(remark.loc),
            "message": remark.message,
        })
    };
    let allocations = findings.allocations.iter().map(|allocation| {
        let chain =
            allocation.chain.iter().map(|step| json!({ "location": location(step.loc), "message": step.message }));
        json!({
            "function": module[allocation.func].name,
            "location": location(allocation.loc),
            "object": allocation.object,
            "in_loop": allocation.in_loop,
            "reason": allocation.reason.name(),
            "message": allocation.message,
            "chain": Value::from_iter(chain),
            "remarks": Value::from_iter(allocation.remarks.iter().map(remark)),
            "hints": allocation.hints,
            "noalloc": allocation.noalloc.map(|func| &module[func].name),
            "profile": findings.counts(allocation).map(counts),
        })
    });
    let document = json!({
        "version": 1,
        "allocations": Value::from_iter(allocations),
        "remarks": Value::from_iter(findings.report.remarks().map(remark)),
        "profile": findings.profile.as_ref().map(|profile| counts(profile.total)),
    });
    format!("{document:#}\n")
}

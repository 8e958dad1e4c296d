//! The measurements, and their Markdown tables.

use crate::measure::Run;
use crate::variant::Variant;

/// The kernel that times `malloc` against a collector rather than one compiler against another, and so flatters a mean.
pub(crate) const OUTLIER: &str = "trees";

/// The measurements of one kernel.
pub(crate) struct Table {
    pub(crate) kernel: String,
    pub(crate) baseline: Row,
    pub(crate) rows: Vec<Row>,
}

/// The measurements of one program.
pub(crate) struct Row {
    pub(crate) variant: Variant,
    /// The least and the most CPU time of a round, in seconds.
    best: f64,
    worst: f64,
    peak_bytes: u64,
    /// At the small size, and at the timed one.
    pub(crate) allocations: Option<[u64; 2]>,
}

impl Row {
    pub(crate) fn new(variant: Variant) -> Self {
        Self { variant, best: f64::INFINITY, worst: 0.0, peak_bytes: 0, allocations: None }
    }

    pub(crate) fn record(&mut self, run: &Run) {
        // A very short run can be charged no time at all.
        let seconds = run.seconds.max(1e-6);
        (self.best, self.worst) = (self.best.min(seconds), self.worst.max(seconds));
        self.peak_bytes = self.peak_bytes.max(run.peak_bytes);
    }
}

impl Table {
    /// A variant's best time over C's, if it ran.
    pub(crate) fn ratio(&self, variant: &Variant) -> Option<f64> {
        self.rows.iter().find(|row| row.variant == *variant).map(|row| row.best / self.baseline.best)
    }
}

/// The ratios of one variant, over the kernels that it ran.
pub(crate) struct Summary<'a> {
    count: usize,
    pub(crate) mean: f64,
    /// The mean without [`OUTLIER`], if anything else ran.
    pub(crate) plain_mean: Option<f64>,
    pub(crate) worst: f64,
    worst_kernel: &'a str,
}

impl<'a> Summary<'a> {
    pub(crate) fn new(tables: &'a [Table], variant: &Variant) -> Option<Self> {
        let ratios: Vec<_> = tables.iter().filter_map(|table| Some((table.ratio(variant)?, &*table.kernel))).collect();
        let &(worst, worst_kernel) = ratios.iter().max_by(|one, other| one.0.total_cmp(&other.0))?;
        let mean = geometric_mean(ratios.iter().map(|&(ratio, _)| ratio))?;
        let plain_mean =
            geometric_mean(ratios.iter().filter(|&&(_, kernel)| kernel != OUTLIER).map(|&(ratio, _)| ratio));
        Some(Self { count: ratios.len(), mean, plain_mean, worst, worst_kernel })
    }
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

pub(crate) fn markdown(tables: &[Table], variants: &[Variant]) -> String {
    let programs = tables.iter().flat_map(|table| {
        [&table.baseline].into_iter().chain(&table.rows).map(|row| {
            let [small, timed] =
                row.allocations.map(|counts| counts.map(|count| count.to_string())).unwrap_or_default();
            [
                table.kernel.clone(),
                row.variant.to_string(),
                format!("{:.3}", row.best),
                format!("{:.2}", row.best / table.baseline.best),
                format!("+{:.0}%", (row.worst / row.best - 1.0) * 100.0),
                format!("{:.1}", row.peak_bytes as f64 / 1e6),
                small,
                timed,
            ]
        })
    });
    let means = variants.iter().filter_map(|variant| {
        let summary = Summary::new(tables, variant)?;
        Some([
            variant.to_string(),
            summary.worst_kernel.into(),
            format!("{:.2}", summary.worst),
            summary.count.to_string(),
            format!("{:.2}", summary.mean),
            summary.plain_mean.map(|mean| format!("{mean:.2}")).unwrap_or_default(),
        ])
    });
    let without = format!("Without {OUTLIER}");
    let heading =
        ["Kernel", "Variant", "Seconds", "Ratio to C", "Spread", "Peak MB", "Objects, small", "Objects, timed"];
    aligned(heading, programs)
        + "\n"
        + &aligned(["Variant", "Worst kernel", "Its ratio", "Kernels", "Geometric mean", &without], means)
}

/// A table that also reads well as plain text. All but its first two columns hold numbers.
pub(crate) fn aligned<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    rows.insert(1, std::array::from_fn(|at| "-".repeat(widths[at] - 1) + if at < 2 { "-" } else { ":" }));
    let cell = |(at, (text, width)): (usize, (&String, usize))| {
        if at < 2 { format!("| {text:<width$} ") } else { format!("| {text:>width$} ") }
    };
    rows.iter().map(|row| row.iter().zip(widths).enumerate().map(cell).collect::<String>() + "|\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_geometric_over_the_kernels_that_ran() {
        let row = |variant, best| Row { best, worst: best * 1.25, ..Row::new(variant) };
        let table = |kernel: &str, c, rows| Table { kernel: kernel.into(), baseline: row(Variant::C, c), rows };
        let tables = [
            table(OUTLIER, 2.0, vec![row(Variant::Ghc, 1.0)]),
            table("<b>", 0.5, vec![row(Variant::Ghc, 4.0)]),
            table("c", 1.0, vec![]),
        ];
        let variants = [Variant::OCaml, Variant::Ghc];
        let text = markdown(&tables, &variants);
        assert!(text.contains("| trees  | ghc     |   1.000 |       0.50 |   +25% |"), "{text}");
        assert!(
            text.ends_with("| ghc     | <b>          |      8.00 |       2 |           2.00 |          8.00 |\n"),
            "{text}"
        );
        let chart = crate::chart::svg(&tables, &variants);
        assert!(
            chart.contains("&lt;b&gt;") && chart.contains("without trees") && !chart.contains("ocamlopt"),
            "{chart}"
        );
    }
}

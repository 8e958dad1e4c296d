//! Draws the ratios as groups of bars, which start at C's time on a logarithmic axis.

use crate::report::{OUTLIER, Summary, Table};
use crate::variant::Variant;

const COLOURS: [&str; 8] = ["#0b6e4f", "#58b99a", "#e08a1e", "#8064a2", "#3b7dd8", "#c8463d", "#8c6d46", "#7f7f7f"];
const WIDTH: f64 = 900.0;
const MARGIN: f64 = 50.0;
const PLOT_HEIGHT: f64 = 260.0;
const LINE: f64 = 20.0;
const LEGEND_COLUMNS: usize = 4;

pub(crate) fn svg(tables: &[Table], variants: &[Variant]) -> String {
    let (variants, summaries): (Vec<_>, Vec<_>) =
        variants.iter().filter_map(|variant| Some((variant, Summary::new(tables, variant)?))).unzip();
    let ratios = |table: &Table| variants.iter().map(|variant| table.ratio(variant)).collect();
    let mut groups: Vec<(&str, Vec<_>)> = tables.iter().map(|table| (&*table.kernel, ratios(table))).collect();
    let without = format!("without {OUTLIER}");
    groups.extend([
        ("geo. mean", summaries.iter().map(|summary| Some(summary.mean)).collect()),
        (&*without, summaries.iter().map(|summary| summary.plain_mean).collect()),
        ("worst", summaries.iter().map(|summary| Some(summary.worst)).collect()),
    ]);
    let powers = groups.iter().flat_map(|(_, ratios)| ratios).flatten().map(|ratio| ratio.log2());
    let (low, high) = (powers.clone().fold(-1.0, f64::min).floor(), powers.fold(1.0, f64::max).ceil());
    let y = |power: f64| MARGIN + PLOT_HEIGHT * (high - power) / (high - low);

    let mut shapes = text(MARGIN, MARGIN - LINE, "start", "CPU time as a ratio to hand-written C (lower is faster)");
    for power in (low as i32..=high as i32).map(f64::from) {
        let colour = if power == 0.0 { "#333" } else { "#e4e4e4" };
        shapes += &rectangle(MARGIN, y(power) - 0.5, WIDTH - 1.5 * MARGIN, 1.0, colour);
        shapes += &text(MARGIN - 6.0, y(power) + 4.0, "end", &format!("{}×", power.exp2()));
    }
    let pitch = (WIDTH - 1.5 * MARGIN) / groups.len() as f64;
    let bar = pitch / (variants.len() + 1) as f64;
    for (position, (name, ratios)) in groups.iter().enumerate() {
        let left = MARGIN + pitch * position as f64;
        let (x, base) = (left + pitch / 2.0, y(low) + LINE / 2.0);
        shapes +=
            &format!("<g transform=\"rotate(-35 {x:.1} {base:.1})\">{}</g>\n", text(x, base, "end", name).trim_end());
        for (index, ratio) in ratios.iter().enumerate().filter_map(|(index, ratio)| Some((index, (*ratio)?))) {
            let (top, bottom) = (y(ratio.log2().max(0.0)) - 1.0, y(ratio.log2().min(0.0)) + 1.0);
            shapes += &rectangle(left + bar * (index as f64 + 0.5), top, bar * 0.9, bottom - top, colour(index));
        }
    }
    let legend = |row: usize| y(low) + LINE * (row as f64 + 4.0);
    for (index, variant) in variants.iter().enumerate() {
        let left = MARGIN + (WIDTH - MARGIN) * (index % LEGEND_COLUMNS) as f64 / LEGEND_COLUMNS as f64;
        let base = legend(index / LEGEND_COLUMNS);
        shapes += &rectangle(left, base - 10.0, 11.0, 11.0, colour(index));
        shapes += &text(left + 16.0, base, "start", &variant.to_string());
    }
    let height = legend(variants.len().div_ceil(LEGEND_COLUMNS));
    let frame = format!(r#"viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11""#);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {frame}>\n{}{shapes}</svg>\n",
        rectangle(0.0, 0.0, WIDTH, height, "#fff")
    )
}

fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{colour}\"/>\n")
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{words}</text>\n")
}

//! Charts of estimates with their intervals, or with the single runs behind them, as SVG.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Scale};
use crate::statistics::{ENOUGH_RUNS, Estimate};

/// Pixels. `plotters` rounds to whole ones, so a figure is drawn at twice the size it is shown.
const WIDTH: u32 = 1200;
const CHART_HEIGHT: u32 = 740;
const LEGEND_ROW: u32 = 38;
/// Of an entry of the legend: its sample and gaps, and each letter of its label.
const LEGEND_SAMPLE: usize = 100;
const LEGEND_LETTER: usize = 14;
const LEGEND_MARGIN: usize = 60;
const FONT: (&str, u32) = ("sans-serif", 30);

/// Told apart with any kind of colour vision.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

pub struct Figure {
    /// The stem of its file.
    pub name: String,
    pub title: String,
    pub x: (String, Scale),
    /// If there are any, `x` is an index into these labels.
    pub categories: Vec<String>,
    pub y: (String, Scale),
    pub series: Vec<Series>,
}

pub struct Series {
    label: String,
    /// An index into the palette; black without one.
    colour: Option<usize>,
    stroke: Stroke,
    pub points: Vec<(f64, Estimate)>,
    /// Single runs, drawn faintly.
    pub runs: Vec<Vec<(f64, f64)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stroke {
    Solid,
    Dashed,
    Dotted,
    /// A dot for each point, with a bar for its interval.
    Dots,
}

impl Series {
    pub fn new(label: String, colour: Option<usize>, stroke: Stroke, points: Vec<(f64, Estimate)>) -> Self {
        Self { label, colour, stroke, points, runs: Vec::new() }
    }

    /// Takes the runs behind the points. Where they are too few for a band, they are drawn in its place.
    pub fn with_runs(mut self, runs: impl ExactSizeIterator<Item = Vec<(f64, f64)>>) -> Self {
        if (2..ENOUGH_RUNS).contains(&runs.len()) {
            self.points.iter_mut().for_each(|(_, y)| y.interval = None);
            self.runs = runs.collect();
        }
        self
    }

    fn rgb(&self) -> RGBColor {
        self.colour.map_or(BLACK, |index| COLOURS[index % COLOURS.len()])
    }

    fn line<P: Clone>(&self, points: Vec<P>) -> DashedLineSeries<std::vec::IntoIter<P>, u32> {
        let (dash, gap) = if self.stroke == Stroke::Dotted { (3, 7) } else { (14, 9) };
        DashedLineSeries::new(points, dash, gap, self.rgb().stroke_width(3))
    }
}

impl Figure {
    /// The points of `series` that the axes can show: a log axis has no zero.
    fn visible(&self, series: &Series) -> impl DoubleEndedIterator<Item = (f64, Estimate)> + Clone {
        series.points.iter().copied().filter(|(x, y)| self.x.1.can_show(*x) && self.y.1.can_show(y.value))
    }

    fn visible_run(&self, run: &[(f64, f64)]) -> impl Iterator<Item = (f64, f64)> + Clone {
        run.iter().copied().filter(|&(x, y)| self.x.1.can_show(x) && self.y.1.can_show(y))
    }

    /// As many as the longest label leaves room for, and the width of each.
    fn legend_columns(&self) -> (usize, usize) {
        let letters = self.series.iter().map(|series| series.label.chars().count()).max().unwrap_or(0);
        let room = WIDTH as usize - LEGEND_MARGIN;
        let count = (room / (LEGEND_SAMPLE + LEGEND_LETTER * letters)).clamp(1, 5);
        (count, room / count)
    }

    pub fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        let height =
            CHART_HEIGHT + LEGEND_ROW * (self.series.len().div_ceil(self.legend_columns().0) as u32) + 10;
        let root = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (chart, legend) = root.split_vertically(CHART_HEIGHT);
        self.draw_chart(&chart)?;
        self.draw_legend(&legend)?;
        root.present()?;
        drop((chart, legend, root));
        Ok(svg)
    }

    fn draw_chart(&self, area: &Area) -> Result<()> {
        // The axes span the estimates and the single runs. A band may be cut.
        let points = self.series.iter().flat_map(|series| {
            let runs = series.runs.iter().flat_map(|run| self.visible_run(run));
            self.visible(series).map(|(x, y)| (x, y.value)).chain(runs)
        });
        let x_axis = if self.categories.is_empty() {
            Axis::spanning(self.x.1, points.clone().map(|(x, _)| x))
        } else {
            Axis::of_categories(&self.categories)
        };
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, (FONT.0, 36))
            .margin(12)
            .margin_right(36)
            .x_label_area_size(84)
            .y_label_area_size(130)
            .build_cartesian_2d(x_axis, Axis::spanning(self.y.1, points.map(|(_, y)| y)))?;
        chart
            .configure_mesh()
            .x_desc(&self.x.0)
            .y_desc(&self.y.0)
            .label_style(FONT)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.12))
            .draw()?;
        // All the spread goes under all the estimates.
        for series in &self.series {
            let (colour, faint) = (series.rgb(), series.rgb().mix(0.4));
            let ends = self.visible(series).filter_map(|(x, y)| Some((x, y.interval?)));
            let runs = series.runs.iter().map(|run| self.visible_run(run));
            if series.stroke == Stroke::Dots {
                chart.draw_series(runs.flatten().map(|point| Circle::new(point, 4, faint.filled())))?;
                let bar = |(x, (low, high))| PathElement::new([(x, low), (x, high)], colour.stroke_width(3));
                chart.draw_series(ends.map(bar))?;
            } else {
                chart.draw_series(
                    runs.map(|run| PathElement::new(run.collect::<Vec<_>>(), faint.stroke_width(2))),
                )?;
                let band = ends
                    .clone()
                    .map(|(x, (low, _))| (x, low))
                    .chain(ends.rev().map(|(x, (_, high))| (x, high)));
                chart.draw_series([Polygon::new(band.collect::<Vec<_>>(), colour.mix(0.16))])?;
            }
        }
        for series in &self.series {
            let (colour, line) =
                (series.rgb(), self.visible(series).map(|(x, y)| (x, y.value)).collect::<Vec<_>>());
            match series.stroke {
                _ if series.stroke == Stroke::Dots || line.len() == 1 => {
                    chart.draw_series(line.into_iter().map(|point| Circle::new(point, 8, colour.filled())))?
                }
                Stroke::Solid => chart.draw_series(LineSeries::new(line, colour.stroke_width(3)))?,
                _ => chart.draw_series(series.line(line))?,
            };
        }
        Ok(())
    }

    fn draw_legend(&self, area: &Area) -> Result<()> {
        let style = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
        let (columns, width) = self.legend_columns();
        for (index, series) in self.series.iter().enumerate() {
            let x = (LEGEND_MARGIN + index % columns * width) as i32;
            let y = ((index / columns) as u32 * LEGEND_ROW + LEGEND_ROW / 2) as i32;
            let sample = vec![(x, y), (x + 60, y)];
            match series.stroke {
                Stroke::Solid => area.draw(&PathElement::new(sample, series.rgb().stroke_width(4)))?,
                Stroke::Dots => area.draw(&Circle::new((x + 48, y), 8, series.rgb().filled()))?,
                _ => series.line(sample).into_iter().try_for_each(|dashes| area.draw(&dashes))?,
            }
            area.draw_text(&series.label, &style, (x + 72, y))?;
        }
        Ok(())
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

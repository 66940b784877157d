//! Each error against the step number: over its step size, where theory says it levels off, and as it is.

use super::outcome::Outcome;
use crate::approximation::stored::{Plan, Variant};
use crate::report::{Figure, Scale, Series, Stroke};
use crate::statistics::Estimate;

/// A diverging curve is cut this far above the bounded ones, which it would otherwise flatten.
const HEADROOM: f64 = 1e3;

struct Quantity {
    name: &'static str,
    title: &'static str,
    formula: &'static str,
    /// Its column. An error of the value function is drawn beside that of the averaged iterate.
    error: &'static str,
    /// The step size that it should be of the order of.
    order: Option<Timescale>,
}

#[derive(Clone, Copy, PartialEq)]
enum Timescale {
    Slow,
    Fast,
}

const QUANTITIES: [Quantity; 5] = [
    Quantity {
        name: "theta",
        title: "Error of θ",
        formula: "E‖θ − θ*‖²",
        error: "theta_error",
        order: Some(Timescale::Slow),
    },
    Quantity {
        name: "w",
        title: "Error of w",
        formula: "E‖w − w*‖²",
        error: "w_error",
        order: Some(Timescale::Fast),
    },
    Quantity {
        name: "tracking",
        title: "Tracking error",
        formula: "E‖w − w*(θ)‖²",
        error: "tracking_error",
        order: Some(Timescale::Fast),
    },
    Quantity {
        name: "bellman",
        title: "Projected Bellman error",
        formula: "E‖Π(TΦθ − Φθ)‖²",
        error: "bellman_error",
        order: None,
    },
    Quantity {
        name: "value",
        title: "Value error",
        formula: "E‖Φθ − v‖²",
        error: "value_error",
        order: None,
    },
];

pub fn all(plan: &Plan, outcomes: &[Outcome]) -> Vec<Figure> {
    let views = QUANTITIES
        .iter()
        .flat_map(|quantity| [true, false].map(|normalised| View { plan, quantity, normalised }));
    let shown = views.filter(|view| view.quantity.order.is_some() || !view.normalised);
    shown.map(|view| view.figure(outcomes)).filter(|figure| !figure.series.is_empty()).collect()
}

struct View<'a> {
    plan: &'a Plan,
    quantity: &'a Quantity,
    normalised: bool,
}

impl View<'_> {
    fn figure(&self, outcomes: &[Outcome]) -> Figure {
        let Quantity { name, title, formula, error, order } = self.quantity;
        let points = |outcome: &Outcome, error: &str| {
            self.points(outcome.variant, outcome.curve(error).iter().copied())
        };
        let bounded =
            outcomes.iter().filter(|outcome| outcome.diverged_runs == 0).flat_map(|o| points(o, error));
        let highest = bounded.map(|(_, y)| y.value).reduce(f64::max).filter(|&value| value > 0.0);
        let mut series = Vec::new();
        for (index, outcome) in outcomes.iter().enumerate().filter(|(_, o)| !o.curve(error).is_empty()) {
            let remark = if outcome.diverged_runs > 0 { " (diverged)" } else { "" };
            let single = |(_, errors): (usize, Vec<f64>)| {
                let points = self.points(outcome.variant, errors.into_iter().map(Estimate::exact));
                points.into_iter().map(|(x, y)| (x, y.value)).collect()
            };
            let runs = outcome.rows.values_by("run", error).into_iter().map(single);
            let label = format!("{}{remark}", outcome.label);
            series
                .push(Series::new(label, Some(index), Stroke::Solid, points(outcome, error)).with_runs(runs));
            if order.is_none() {
                let (label, averaged) =
                    (format!("{}, averaged", outcome.label), points(outcome, &format!("averaged_{error}")));
                series.push(
                    Series::new(label, Some(index), Stroke::Dashed, averaged)
                        .with_runs((0..outcome.runs).map(|_| Vec::new())),
                );
            }
        }
        if *order == Some(Timescale::Slow) {
            series.extend(self.predictions(outcomes));
        }
        let is_shown = |value: f64| highest.is_none_or(|highest| value <= HEADROOM * highest);
        for each in &mut series {
            each.points.retain(|(_, y)| is_shown(y.value));
            each.runs.iter_mut().for_each(|run| run.retain(|&(_, y)| is_shown(y)));
        }
        let step = if *order == Some(Timescale::Slow) { "β" } else { "γ" };
        let [name, title, formula] = match self.normalised {
            true => [
                format!("{name}-normalised"),
                format!("{title} over its step size"),
                format!("{formula} / {step}"),
            ],
            false => [name, title, formula].map(ToString::to_string),
        };
        Figure {
            name,
            title,
            x: ("step k".into(), Scale::Log),
            categories: Vec::new(),
            y: (formula, Scale::Log),
            series,
        }
    }

    /// `Iₖ`, and `Iₖ` plus the transient. They do not depend on γ, so each algorithm has one pair.
    fn predictions(&self, outcomes: &[Outcome]) -> Vec<Series> {
        let mut series = Vec::new();
        for (problem, theory) in self.plan.problems.iter().enumerate() {
            let own = outcomes.iter().enumerate().filter(|(_, outcome)| outcome.variant.problem == problem);
            let Some((index, longest)) =
                own.rev().max_by_key(|(_, outcome)| outcome.curve("theta_error").len())
            else {
                continue;
            };
            let algorithm = theory.algorithm.as_ref().filter(|_| self.plan.problems.len() > 1);
            let prefix = algorithm.map_or(String::new(), |algorithm| format!("{algorithm}: "));
            let total = theory.leading_term.iter().zip(&theory.transient).map(|(noise, start)| noise + start);
            let lines = [
                ("I_k", Stroke::Dashed, theory.leading_term.clone()),
                ("I_k + transient", Stroke::Dotted, total.collect()),
            ];
            // Where the fixed point is free of noise, I_k is zero and has no line.
            for (name, stroke, values) in
                lines.into_iter().filter(|(.., values)| values.iter().any(|&value| value > 0.0))
            {
                let exact = values.into_iter().take(longest.curve("theta_error").len()).map(Estimate::exact);
                let points = self.points(longest.variant, exact);
                series.push(Series::new(format!("{prefix}{name}"), algorithm.map(|_| index), stroke, points));
            }
        }
        series
    }

    fn points(&self, variant: &Variant, values: impl Iterator<Item = Estimate>) -> Vec<(f64, Estimate)> {
        let sizes = if self.quantity.order == Some(Timescale::Slow) {
            Some(&variant.beta)
        } else {
            variant.gamma.as_ref()
        };
        let divisor = |i: usize| sizes.filter(|_| self.normalised).map_or(1.0, |sizes| sizes[i]);
        values.enumerate().map(|(i, value)| (self.plan.steps[i] as f64, value.over(divisor(i)))).collect()
    }
}

//! The backward pass: the derivative of the value by the centre and the deviation of every step of every asset.
//!
//! With `w = ρ⁻¹z` the scores of a step's draws `z`, and `s` its deviation:
//!
//! | | By the centre | By the deviation | By a correlation |
//! |---|---|---|---|
//! | Pathwise (Giles and Glasserman, 2006) | `λ` | `λ z` | `λᵢ sᵢ wⱼ` |
//! | Likelihood ratio | `Y w / s` | `Y (w z − 1) / s` | `Y (wᵢ wⱼ − ρ⁻¹ᵢⱼ)` |
//!
//! `λ` is the payoff's gradient, carried back to the end of the step with the stopping date held fixed. `Y` is the
//! cash less the martingale, with the step's own increment put back: only its part of the score's parity, since the
//! other adds nothing but noise. Whatever multiplies a term of mean zero is taken less its own mean.

use super::law::LEAST_DEVIATION;
use super::tape::Tape;
use super::{Plan, Sums};
use crate::simd::*;

/// Returns `λ` at the start, by asset. Where the payoff jumps there is none.
pub fn sweep(plan: &Plan, tape: &mut Tape, sums: &mut Sums) -> Vec<Column> {
    let (process, assets) = (&plan.problem.process, plan.problem.assets());
    let mut gradient = if plan.jumps { vec![] } else { tape.payoff_gradient() };
    let surprise = tape.hedged - plan.means.value;
    let [mut scores, mut factors] = [(); 2].map(|()| vec![Column::ZERO; assets]);
    for (index, step) in tape.steps[..tape.length].iter_mut().enumerate().rev() {
        let live = step.live;
        sums.live[index] += live.total();
        step.adjoints.clear();
        if !process.is_drop(index) {
            if let Some(precision) = plan.precision.filter(|_| plan.jumps || plan.by_correlation) {
                precision.scores(&step.draws, &mut scores);
            }
            let [odd, even] = step.hedge.map(|part| surprise * live + part);
            for asset in 0..assets {
                let (entry, draw, score) = (index * assets + asset, step.draws[asset], &scores[asset]);
                let deviation = || match step.laws.get(asset) {
                    Some(law) => law.deviation,
                    None => Column::splat(process.deviations(index)[asset].max(LEAST_DEVIATION)),
                };
                let adjoints = if plan.jumps {
                    factors[asset] = even * *score;
                    [odd * *score / deviation(), (factors[asset] * draw - even) / deviation()]
                } else {
                    let centred = (gradient[asset] - plan.means.by_centre[entry]) * live;
                    if plan.by_correlation {
                        factors[asset] = centred * deviation();
                    }
                    [gradient[asset] * live, centred * draw]
                };
                sums.by_centre[entry] += adjoints[0].total();
                sums.by_deviation[entry] += adjoints[1].total();
                if !step.laws.is_empty() {
                    step.adjoints.push(adjoints);
                }
            }
            if let Some(precision) = plan.precision.filter(|_| plan.by_correlation) {
                let mean_part = if plan.jumps { even.total() } else { 0.0 };
                sums.correlation.add_products(&factors, &scores);
                sums.correlation.add(|i, j| -mean_part * precision.between(i, j));
            }
        }
        for (gradient, law) in gradient.iter_mut().zip(&step.laws) {
            *gradient = *gradient * ((law.jacobian - 1.0) * live + 1.0);
        }
    }
    gradient
}

//! Derivatives by today's log spots.
//!
//! A move of a spot can be undone by shifting the draws of the steps in a *window*, in which the contract does nothing
//! to nearly any path. The likelihood ratio of that shift has the derivative `π`, a weight of Bismut's kind, and the
//! longer the window, the smaller its variance. With `λ` and `Y` as in [`adjoint`](super::adjoint), gamma is the mean
//! of `λᵢ πⱼ`, or of `Y (πᵢ πⱼ + ∂ⱼπᵢ)` where the payoff jumps.

use super::law::LEAST_DEVIATION;
use super::tape::{Step, Tape};
use super::{Plan, Sums};
use crate::simd::*;

/// One asset's terms, summed over the window so far.
#[derive(Clone, Copy)]
struct Weight {
    /// `π`
    score: Column,
    /// The derivative of the log price by today's, and the share of the move that is still to be undone.
    tangent: Column,
    left: Column,
    /// The derivative of the tangent's logarithm along the move.
    stretch: Column,
    /// What that and the skew add to `∂ᵢπᵢ`.
    curvature: Column,
}

/// `gradient` is `λ` at the start.
pub fn differentiate(plan: &Plan, tape: &Tape, gradient: &[Column], sums: &mut Sums) {
    let window = &tape.steps[..plan.window];
    let surprise =
        window.iter().fold(tape.hedged - plan.means.value, |sum, step| sum + step.hedge[0] + step.hedge[1]);
    let weights = weights(plan, window, surprise, sums);
    let scores: Vec<Column> = match plan.spread {
        Some(spread) => tape.start_draws.iter().map(|draw| *draw / spread).collect(),
        None => weights.iter().map(|weight| weight.score).collect(),
    };
    if plan.jumps {
        let deltas: Vec<Column> = scores.iter().map(|score| surprise * *score).collect();
        sums.gamma.add_products(&deltas, &scores);
        for (asset, weight) in weights.iter().enumerate() {
            sums.delta[asset] += deltas[asset].total();
            sums.gamma.add_to_diagonal(asset, (surprise * weight.curvature).total());
        }
        return;
    }
    // The assets of a basket share nearly all of their λ. For that common part the symmetry of gamma lets the noisy
    // weight of one asset give way to the weight of the direction in which they all move.
    let means = &plan.means;
    let centred: Vec<Column> = gradient.iter().zip(&means.delta).map(|(own, mean)| *own - *mean).collect();
    let (common, common_score) = (combine(&means.direction, &centred), combine(&means.direction, &scores));
    let rests: Vec<Column> =
        centred.iter().zip(&means.delta).map(|(own, mean)| *own - common * *mean).collect();
    let along: Vec<f64> = centred.iter().map(|own| (*own * common_score).total()).collect();
    sums.gamma.add_products(&rests, &scores);
    sums.gamma.add(|i, j| f64::from(means.delta[i]) * along[j]);
    for (asset, weight) in weights.iter().enumerate() {
        sums.delta[asset] += gradient[asset].total();
        sums.gamma.add_to_diagonal(asset, (gradient[asset] * weight.stretch).total());
    }
}

/// Each step undoes a share of the move in proportion to its variance. Where the payoff jumps, this also adds the part
/// of `Y ∂ⱼπᵢ` that comes from the shift of the draws.
fn weights(plan: &Plan, window: &[Step], surprise: Column, sums: &mut Sums) -> Vec<Weight> {
    let (process, assets) = (&plan.problem.process, plan.problem.assets());
    let (zero, one) = (Column::ZERO, Column::ONE);
    let mut weights =
        vec![Weight { score: zero, tangent: one, left: one, stretch: zero, curvature: zero }; assets];
    let Some(precision) = plan.precision else { return weights };
    let typical = |index: usize, asset: usize| process.deviations(index)[asset].max(LEAST_DEVIATION);
    // A share must not depend on the assets' own draws. Heston's variance does not, and is often near zero.
    let variance = |index: usize, asset: usize| match process.width() > assets {
        true => window[index].laws[asset].deviation * window[index].laws[asset].deviation,
        false => Column::splat(typical(index, asset).powi(2)),
    };
    let moving = || (0..window.len()).filter(|&index| !process.is_drop(index));
    let totals: Vec<Column> =
        (0..assets).map(|asset| moving().fold(zero, |sum, index| sum + variance(index, asset))).collect();
    let [mut scores, mut shifts] = [(); 2].map(|()| vec![zero; assets]);
    for (index, step) in window.iter().enumerate() {
        if process.is_drop(index) {
            for (weight, law) in weights.iter_mut().zip(&step.laws) {
                weight.stretch += weight.left * weight.tangent * law.bend;
                weight.tangent = weight.tangent * law.jacobian;
            }
            continue;
        }
        precision.scores(&step.draws, &mut scores);
        for (asset, weight) in weights.iter_mut().enumerate() {
            let share = variance(index, asset) / totals[asset];
            let skew = match step.laws.get(asset) {
                None => {
                    shifts[asset] = share * weight.tangent * (1.0 / typical(index, asset));
                    zero
                }
                Some(law) => {
                    let skew = weight.tangent * law.skew;
                    weight.stretch += weight.left * weight.tangent * law.bend - share * skew;
                    weight.tangent = weight.tangent * law.jacobian;
                    shifts[asset] = share * weight.tangent / law.deviation;
                    skew
                }
            };
            let score = shifts[asset] * scores[asset];
            weight.score += score - share * skew;
            if plan.jumps {
                weight.curvature += score * (weight.stretch - weight.left * skew);
            }
            weight.left = weight.left - share;
        }
        if plan.jumps {
            sums.gamma.add(|i, j| -precision.between(i, j) * (surprise * shifts[i] * shifts[j]).total());
        }
    }
    weights
}

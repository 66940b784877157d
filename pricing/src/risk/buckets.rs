//! The further Greeks of a value that was not sampled, as differences between markets.

use super::Bump;
use crate::contract::{Sensitivities, Trade, Vanilla};
use crate::market::Dynamics;
use crate::solvers::Extrapolations;
use crate::watch::Clock;
use crate::{Greek, Request, Stopped};

/// Of a bump, in natural sizes.
const SIZE: f64 = 2e-6;

/// Adds those of [`Bump::further`] to the usual Greeks. `value` must be smooth in the market.
pub fn add(
    request: &Request,
    trade: &Trade,
    value: impl Fn(Vanilla) -> Result<Extrapolations, Stopped>,
    greeks: &mut Sensitivities,
    clock: Clock,
) -> Result<(), Stopped> {
    let option = trade.vanilla().expect("only a vanilla takes a formula or a solver");
    let (today, assets) = (value(option)?, trade.market.assets.len());
    for bump in Bump::further(request) {
        let size = SIZE * bump.natural_size(&trade.market);
        let moved = bump.apply(request, trade, size);
        let slope = |market: &Dynamics| {
            clock.check()?;
            let moved = value(Vanilla { market, ..option })?;
            Ok(Greek::on_grids([0, 1].map(|k| (moved[k] - today[k]) / size)))
        };
        let of_one = |asset: usize| {
            let mut market = trade.market.clone();
            market.assets[asset] = moved.assets[asset].clone();
            slope(&market)
        };
        let slopes = if bump.is_by_asset() {
            (0..assets).map(of_one).collect()
        } else {
            slope(&moved).map(|one| vec![one])
        };
        bump.record(slopes?, greeks);
    }
    reconcile(greeks.rho_buckets.iter_mut(), greeks.rho);
    for (asset, vega) in greeks.vega.iter().enumerate() {
        reconcile(greeks.vega_buckets.iter_mut().map(|bucket| &mut bucket[asset]), *vega);
    }
    Ok(())
}

/// The parallel Greek comes from finer grids. The buckets share what they miss of it, each by its size.
fn reconcile<'a>(buckets: impl Iterator<Item = &'a mut Greek>, parallel: Greek) {
    let buckets: Vec<&mut Greek> = buckets.collect();
    let (sum, size) = buckets
        .iter()
        .fold((0.0, 0.0), |(sum, size), bucket| (sum + bucket.value, size + bucket.value.abs()));
    for bucket in buckets.into_iter().filter(|_| size > 0.0) {
        *bucket =
            bucket.plus(Greek { value: parallel.value - sum, ..parallel }.times(bucket.value.abs() / size));
    }
}

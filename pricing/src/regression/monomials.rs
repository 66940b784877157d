//! Monomials of the coordinates, up to a weighted degree.

use crate::simd::*;

/// Every monomial whose cost, the sum of its factors' costs, is within a budget. They are ordered by cost,
/// so the basis of a smaller budget is a prefix.
#[derive(Clone, Debug)]
pub struct Monomials {
    /// After the constant: each is an earlier monomial times a coordinate.
    terms: Vec<Term>,
    last_parent: usize,
}

#[derive(Clone, Copy, Debug)]
struct Term {
    parent: usize,
    coordinate: usize,
    cost: usize,
}

impl Monomials {
    pub fn new(costs: &[usize], budget: usize) -> Self {
        let mut terms = vec![Term { parent: 0, coordinate: 0, cost: 0 }];
        for cost in 1..=budget {
            for parent in 0..terms.len() {
                let Term { coordinate: last, cost: spent, .. } = terms[parent];
                let factors = (last..costs.len()).filter(|&coordinate| spent + costs[coordinate] == cost);
                terms.extend(factors.map(|coordinate| Term { parent, coordinate, cost }));
            }
        }
        Self { last_parent: terms.iter().map(|term| term.parent).max().unwrap_or(0), terms }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// How many monomials cost at most `budget`.
    pub fn within(&self, budget: usize) -> usize {
        self.terms.partition_point(|term| term.cost <= budget)
    }

    /// Fills `basis` with `factor` times the first monomials.
    pub fn expand(&self, coordinates: &[Column], factor: &Column, basis: &mut [Column]) {
        vectorized!(simd => self.expand_with(simd, coordinates, factor, basis));
    }

    /// `factor · Σ coefficientsᵢ · monomialᵢ`. `scratch` is working space.
    pub fn evaluate(
        &self,
        coefficients: &[f32],
        coordinates: &[Column],
        factor: &Column,
        scratch: &mut Vec<Column>,
    ) -> Column {
        vectorized!(simd => self.evaluate_with(simd, coefficients, coordinates, factor, room(scratch, self.len())))
    }

    #[inline(always)]
    fn evaluate_with<S: Simd>(
        &self,
        simd: S,
        coefficients: &[f32],
        coordinates: &[Column],
        factor: &Column,
        basis: &mut [Column],
    ) -> Column {
        basis[0] = *factor;
        let mut sums = [Lanes::splat(simd, 0.0); PARTS];
        for (part, sum) in sums.iter_mut().enumerate() {
            *sum = factor.load(simd, part) * coefficients.first().copied().unwrap_or(0.0);
        }
        for (index, (term, &coefficient)) in self.terms.iter().zip(coefficients).enumerate().skip(1) {
            let (earlier, rest) = basis.split_at_mut(index);
            let (parent, coordinate) = (&earlier[term.parent], &coordinates[term.coordinate]);
            // Most monomials are no other's parent, and need not be stored.
            let kept = index <= self.last_parent;
            for (part, sum) in sums.iter_mut().enumerate() {
                let monomial = parent.load(simd, part) * coordinate.load(simd, part);
                *sum = monomial.mul_add(coefficient, *sum);
                if kept {
                    rest[0].store(part, monomial);
                }
            }
        }
        Column::from_parts(sums)
    }

    #[inline(always)]
    pub fn expand_with<S: Simd>(
        &self,
        simd: S,
        coordinates: &[Column],
        factor: &Column,
        basis: &mut [Column],
    ) {
        basis[0] = *factor;
        for (index, term) in self.terms[..basis.len()].iter().enumerate().skip(1) {
            let (earlier, rest) = basis.split_at_mut(index);
            let (parent, coordinate) = (&earlier[term.parent], &coordinates[term.coordinate]);
            for part in 0..PARTS {
                rest[0].store(part, parent.load(simd, part) * coordinate.load(simd, part));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_monomial_within_the_budget_stands_once() {
        // With primes for coordinates, each monomial is a different integer.
        let monomials = Monomials::new(&[1, 2, 3], 4);
        for level in levels() {
            let mut basis = vec![Column::ZERO; monomials.len()];
            let coordinates = [2.0, 3.0, 5.0].map(Column::splat);
            dispatch!(level, simd => monomials.expand_with(simd, &coordinates, &Column::splat(1.0), &mut basis));
            let mut values: Vec<u32> = basis.iter().map(|column| column[BLOCK - 1] as u32).collect();
            values[monomials.within(2)..].sort_unstable();
            assert_eq!(values, [1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 16]);
            let sum = dispatch!(level, simd => monomials.evaluate_with(simd, &[0.5; 11], &coordinates, &Column::splat(3.0), &mut basis));
            assert_eq!(sum, Column::splat(1.5 * 76.0));
        }
    }
}

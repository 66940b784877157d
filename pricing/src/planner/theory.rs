//! Published bounds on the work to reach an error ε, in logarithms, with every unknown constant set to 1.
//!
//! The semitractability index is `Γ = limsup_d limsup_ε ln C(ε, d) / (d ln(1/ε))`, for work `C`. A method is
//! semitractable if it is zero. `docs/cost.md` states the bounds.

use crate::Method;

/// What the bounds depend on.
pub struct ProblemSize {
    /// The error allowed, below 1.
    pub epsilon: f64,
    pub assets: f64,
    /// The number of exercise dates; `None` for American exercise.
    pub dates: Option<f64>,
    pub maturity: f64,
    /// α: how fast polynomials approach the value of holding as their degree grows.
    pub smoothness: f64,
}

impl ProblemSize {
    /// `None` where it is infinite, and for the methods that take one asset only.
    pub fn index(&self, method: Method) -> Option<f64> {
        match (method, self.dates) {
            (Method::Integral | Method::Pde, _) => None,
            (Method::Wsm, Some(_)) => Some(0.0),
            (Method::Wsm, None) | (Method::Qtm, Some(_)) => Some(2.0),
            (Method::Qtm, None) => Some(6.0),
            (Method::Auto | Method::Ls | Method::Vf, dates) => dates.map(|_| 3.0 / self.smoothness),
        }
    }

    pub fn log10_work(&self, method: Method) -> f64 {
        let (d, digits) = (self.assets, -self.epsilon.log10());
        // lnᵈ⁺²(x/ε), kept from falling under 1.
        let logarithms = |x: f64| (d + 2.0) * (x / self.epsilon).ln().max(1.0).log10();
        match (method, self.dates) {
            // Nodes, quadrature points and iterations each grow like ln(1/ε).
            (Method::Integral, _) => 3.0 * (1.0 / self.epsilon).ln().max(1.0).log10(),
            // ε^(−1/2) nodes on as many steps, or on L if that is more.
            (Method::Pde, dates) => digits / 2.0 + (digits / 2.0).max(dates.map_or(0.0, f64::log10)),
            // L^(d+7) ε⁻⁴ lnᵈ⁺²(L/ε)
            (Method::Wsm, Some(dates)) => (d + 7.0) * dates.log10() + 4.0 * digits + logarithms(dates),
            // The same with L = T/h and h = ε²: T^(d+7) ε^−(2d+14) lnᵈ⁺²(T/ε)
            (Method::Wsm, None) => {
                ((d + 7.0) * self.maturity.log10() + (2.0 * d + 14.0) * digits + logarithms(self.maturity))
                    .max(0.0)
            }
            // L ε^(−2d): the square of ε⁻ᵈ cells at each date.
            (Method::Qtm, Some(dates)) => dates.log10() + 2.0 * d * digits,
            (Method::Qtm, None) => (6.0 * d + 6.0) * digits,
            // L (5^(1+L) / ε)^(2+3d/α), with L = T/ε dates for American exercise.
            (Method::Auto | Method::Ls | Method::Vf, dates) => {
                let dates = dates.unwrap_or(self.maturity / self.epsilon).max(1.0);
                dates.log10() + (2.0 + 3.0 * d / self.smoothness) * ((1.0 + dates) * 5f64.log10() + digits)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_index_is_the_limit_of_its_own_work_bound() {
        for dates in [Some(9.0), None] {
            let size = ProblemSize { epsilon: 1e-290, assets: 500.0, dates, maturity: 1.0, smoothness: 2.0 };
            for method in [Method::Ls, Method::Wsm, Method::Qtm] {
                let ratio = size.log10_work(method) / (500.0 * 290.0);
                match size.index(method) {
                    Some(index) => assert!((ratio - index).abs() < 0.05, "{method:?}: {ratio}"),
                    None => assert!(ratio > 1e100),
                }
            }
        }
    }

    #[test]
    fn bounds_match_direct_evaluation() {
        let size =
            ProblemSize { epsilon: 0.1, assets: 2.0, dates: Some(3.0), maturity: 1.0, smoothness: 3.0 };
        let mesh = 3f64.powi(9) * 1e4 * 30f64.ln().powi(4);
        assert!((size.log10_work(Method::Wsm) - mesh.log10()).abs() < 1e-12);
        assert!((size.log10_work(Method::Ls) - (3.0 * 5f64.powi(16) * 1e4).log10()).abs() < 1e-12);
    }
}

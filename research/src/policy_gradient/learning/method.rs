//! What the baseline minimises, which is all that the methods differ in.

use std::fmt;

use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::Experience;
use super::scores::Centring;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// `b = 0`
    Reinforce,
    /// `V = (1/K) Σₖ Σₜ (Gₜ − b(Sₜ))²`
    A2c,
    /// `V = (1/K) Σₖ ‖gₖ − ḡ‖²`
    Evv,
    /// `V = (1/K) Σₖ ‖gₖ‖²`
    Evm,
    /// A2C as in the code of the thesis: each episode is padded to the batch's longest with zero states whose
    /// return is 0. With `P` of those in all, `V` gains `(P/K) b(0)²`.
    #[serde(rename = "a2c-padded")]
    A2cPadded,
}

impl Method {
    pub const OF_THESIS: [Self; 4] = [Self::Reinforce, Self::A2c, Self::Evv, Self::Evm];

    /// `∂V/∂b(Sₜ)` for each transition.
    ///
    /// `gₖ` is linear in `b`, so for EVm this is `−(2/K) γᵗ ⟨gₖ, ∇log πₜ⟩`, and EVv puts `gₖ − ḡ` for `gₖ`.
    /// No gradient is differentiated again.
    pub(super) fn objective_slopes(self, experience: &Experience) -> Tensor {
        let Experience { scores, discounts, advantages, .. } = experience;
        let alignments = |centring| discounts * scores.alignments(&(discounts * advantages), centring);
        let residuals = match self {
            Self::Reinforce => advantages.zeros_like(),
            Self::A2c | Self::A2cPadded => advantages.shallow_clone(),
            Self::Evv => alignments(Centring::OnMean),
            Self::Evm => alignments(Centring::OnZero),
        };
        residuals * (-2.0 / scores.episodes() as f64)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

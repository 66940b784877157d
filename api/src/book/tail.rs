//! The tail of a book's losses over equally likely scenarios.

use crate::wire::ApiError;

pub struct Tail {
    /// The loss of the worst scenario that is not wholly within the worst `1 − confidence` of them.
    pub value_at_risk: f64,
    /// The mean loss over that worst share, in which the scenario at its edge counts in part.
    pub expected_shortfall: f64,
    /// The place of the scenario with the largest loss.
    pub worst: usize,
}

impl Tail {
    /// For changes that come from outside, in which NaN stands for a missing one.
    pub fn checked(changes: &[f64], confidence: f64) -> Result<Self, ApiError> {
        if !(0.5..1.0).contains(&confidence) {
            return Err(ApiError::invalid(
                "confidence",
                "must be a fraction from 0.5 to under 1, such as 0.99",
            ));
        }
        if changes.is_empty() {
            return Err(ApiError::invalid(
                "results",
                "has no profits and losses: revalue the book with scenarios",
            ));
        }
        if let Some(gap) = changes.iter().position(|change| !change.is_finite()) {
            let message = format!("holds a trade that has no value in scenario {}: see its `error`", gap + 1);
            return Err(ApiError::invalid("results", message));
        }
        Ok(Self::of(changes, confidence))
    }

    /// Takes the change of value in each of one or more scenarios, and a confidence under 1.
    pub(super) fn of(changes: &[f64], confidence: f64) -> Self {
        let mut order: Vec<usize> = (0..changes.len()).collect();
        order.sort_by(|&a, &b| changes[a].total_cmp(&changes[b]));
        let (loss, size) =
            (|rank: usize| 0.0 - changes[order[rank]], (1.0 - confidence) * changes.len() as f64);
        // 1 − 0.9 is a little under a tenth.
        let whole = ((size + 1e-9) as usize).min(changes.len() - 1);
        let beyond: f64 = (0..whole).map(|rank| loss(rank) - loss(whole)).sum();
        Self { value_at_risk: loss(whole), expected_shortfall: loss(whole) + beyond / size, worst: order[0] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_of_1_to_n_have_the_textbook_tail() {
        for (count, confidence, wanted) in
            [(250, 0.99, (248.0, 249.2)), (100, 0.9, (90.0, 95.5)), (3, 0.99, (3.0, 3.0))]
        {
            let tail = Tail::of(&(1..=count).map(|loss| -f64::from(loss)).collect::<Vec<_>>(), confidence);
            assert_eq!((tail.value_at_risk, tail.worst + 1), (wanted.0, count as usize));
            assert!((tail.expected_shortfall - wanted.1).abs() < 1e-9, "{}", tail.expected_shortfall);
        }
    }
}

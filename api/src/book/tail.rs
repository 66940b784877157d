//! The tail of a book's losses over equally likely scenarios.

pub struct Tail {
    /// The loss of the worst scenario that is not wholly within the worst `1 − confidence` of them.
    pub value_at_risk: f64,
    /// The mean loss over that worst share, in which the scenario at its edge counts in part.
    pub expected_shortfall: f64,
    /// The place of the scenario with the largest loss.
    pub worst: usize,
}

impl Tail {
    /// Takes the change of value in each of one or more scenarios, and a confidence under 1.
    pub fn of(changes: &[f64], confidence: f64) -> Self {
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

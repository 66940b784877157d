//! What the commands show to people.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shows only where standard error is a terminal, and clears itself when it is dropped.
pub fn progress_bar(length: usize, template: &str) -> ProgressBar {
    ProgressBar::new(length as u64)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

//! Where a model, a contract and a basis meet: the stopping problem, and the step that all its paths take.

mod allowance;
#[cfg(test)]
pub mod examples;
mod problem;
mod step;
#[cfg(test)]
mod tests;
pub mod training;

pub use problem::Problem;
pub use step::Stepper;

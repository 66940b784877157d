//! The program, as its users run it.

mod experiments;
mod growing;
mod gymnasium;
mod policy_gradient;
mod program;
mod refusals;
mod shards;
mod stopping;
mod storage;
mod sweeps;

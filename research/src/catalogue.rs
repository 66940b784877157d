//! Every kind of experiment, and every preset.

use std::path::Path;

use anyhow::{Context, Result};

use crate::approximation::Approximation;
use crate::policy_gradient::PolicyGradient;
use crate::runner::{self, Configuration, Experiment, Preset, Shard, Store};
use crate::stopping::{ExerciseDates, Tractability};

const KINDS: &[Kind] = &[
    Kind::of::<Approximation>(),
    Kind::of::<PolicyGradient>(),
    Kind::of::<ExerciseDates>(),
    Kind::of::<Tractability>(),
];

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../presets/", $name, ".toml")) }),*]
    };
}

pub const PRESETS: &[Preset] = presets![
    "sa-toy",
    "sa-garnet",
    "sa-baird",
    "cartpole-1",
    "cartpole-5",
    "cartpole-7",
    "cartpole-8",
    "cartpole-9",
    "acrobot",
    "lunar-lander",
    "go-to-door",
    "unlock",
    "pendulum",
    "bermudan-put",
    "wsm-put",
    "wsm-max-call",
    "tractability"
];

/// The runner's entry points for one [`Experiment`].
pub struct Kind {
    name: &'static str,
    pub run: fn(Configuration, &Path, Option<Shard>) -> Result<()>,
    pub report: fn(&Store) -> Result<()>,
    pub compare: fn(&[Store], &Path) -> Result<()>,
}

impl Kind {
    const fn of<E: Experiment>() -> Self {
        Self {
            name: E::NAME,
            run: runner::run::<E>,
            report: runner::report::<E>,
            compare: runner::compare::<E>,
        }
    }
}

pub fn find(name: &str) -> Result<&'static Kind> {
    KINDS.iter().find(|kind| kind.name == name).with_context(|| {
        let known: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
        format!("experiment: `{name}` is not one of: {}", known.join(", "))
    })
}

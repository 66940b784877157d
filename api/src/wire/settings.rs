//! The settings, which requests and replies share so that a reply's can be sent back.

use serde::{Deserialize, Serialize, Serializer};
use snell_pricing::{self as pricing, Basis, Mesh, Rule};
use utoipa::ToSchema;

use super::object::read_as_object;
use super::values::{optional_name, whole};

/// Fixes what Snell would otherwise choose. A setting that the method would ignore is refused.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Settings {
    /// Paths that fit the exercise rule; for `wsm`, the nodes of the mesh.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 32, maximum = 10_000_000, example = 4096)]
    training_paths: Option<usize>,
    /// Paths of the lower bound.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(format = Int64, minimum = 32, maximum = 10_000_000_000u64, example = 65536)]
    test_paths: Option<usize>,
    /// Outer paths of the upper bound.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 32, maximum = 100_000_000, example = 512)]
    outer_paths: Option<usize>,
    /// Most inner paths from one date of an outer path.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 100_000, example = 64)]
    inner_paths: Option<usize>,
    /// Even time steps that stand in for American exercise. Of more than 250 Bermudan dates, about this many are kept.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 80_000, example = 50)]
    exercise_steps: Option<usize>,
    /// For `cev`, `local_volatility` and `heston`: the least number of steps of a path until the maturity.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 5000, example = 100)]
    time_steps: Option<usize>,
    /// Degree of the basis of `ls` and `vf`. Given without `basis`, it means plain polynomials.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 8, example = 3)]
    degree: Option<usize>,
    /// Regressors of `ls` and `vf`.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    basis: Option<Basis>,
    /// Mean number of cells a date of `qtm`.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 2, maximum = 8192, example = 200)]
    grid_size: Option<usize>,
    /// Nodes that the nearest-neighbour rule of `wsm` averages; at most `training_paths`.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 4096, example = 500)]
    neighbours: Option<usize>,
    /// Radius, in price units, of the ball about today's spots outside which the plain mesh sets values to zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1e-15, example = 400)]
    truncation_radius: Option<f64>,
    /// Has the plain mesh of one asset with `cev` or `local_volatility` draw and weigh its nodes by the series for
    /// the transition density, cut after this order.
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0, maximum = 8, example = 3)]
    density_order: Option<usize>,
    /// How `wsm` decides between its nodes.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    rule: Option<Rule>,
    /// The estimator of `wsm`.
    #[serde(default, deserialize_with = "optional_name", skip_serializing_if = "Option::is_none")]
    mesh: Option<Mesh>,
    /// `false` skips the upper bound; `interval.high` is then a no-arbitrage cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = true)]
    upper_bound: Option<bool>,
    /// α, the smoothness of the continuation value that the work bound of `ls` and `vf` assumes. No unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0.01, maximum = 1000, example = 2)]
    smoothness: Option<f64>,
}

read_as_object!(Settings);

/// `remote` also turns the derived `serialize` into an inherent function.
impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Converts both ways. A field that either side gains fails to compile until it is listed.
macro_rules! convert {
    ($($field:ident),*) => {
        impl From<Settings> for pricing::Settings {
            fn from(settings: Settings) -> Self {
                Self { $($field: settings.$field),* }
            }
        }

        impl From<pricing::Settings> for Settings {
            fn from(settings: pricing::Settings) -> Self {
                Self { $($field: settings.$field),* }
            }
        }
    };
}

convert!(
    training_paths,
    test_paths,
    outer_paths,
    inner_paths,
    exercise_steps,
    time_steps,
    degree,
    basis,
    grid_size,
    neighbours,
    truncation_radius,
    density_order,
    rule,
    mesh,
    upper_bound,
    smoothness
);

//! The library as its users see it, against values found independently of it.

mod baskets;
mod chains;
mod coverage;
mod desk;
mod diffusions;
mod edge_cases;
mod exercise;
mod forecasts;
mod greeks;
mod hard_models;
mod limits;
mod markets;
mod notes;
mod oracle;
mod pde;
mod properties;
mod references;
mod reproducibility;
mod scenarios;
mod support;
mod surfaces;
mod two_factors;
mod vanilla;

//! A policy as safetensors, laid out as PyTorch's `Linear`: `layers.N.weight` is outputs × inputs.
//! The metadata says how to play it, so the file needs no other.

use anyhow::{Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::json;

use super::architecture::{Architecture, LEAST_DEVIATION, Weights};
use super::stored::Plan;

pub const EXTENSION: &str = "safetensors";

fn names(layer: usize) -> [String; 2] {
    ["weight", "bias"].map(|part| format!("layers.{layer}.{part}"))
}

/// Of a matrix that is stored by rows of `width` entries.
fn transpose(entries: &[f32], width: usize) -> Vec<f32> {
    (0..width).flat_map(|column| entries[column..].iter().step_by(width)).copied().collect()
}

/// `scripts/play_policy.py` reads it. It is one entry, since several would be written in a random order.
fn metadata(Plan { environment, step_limit, policy, .. }: &Plan) -> (String, String) {
    let description = json!({
        "gymnasium": environment.in_gymnasium(),
        "inputs": environment.kept_inputs(),
        "step_limit": step_limit,
        "activation": policy.activation,
        "dropout": policy.dropout,
        "head": policy.head,
        "least_deviation": LEAST_DEVIATION,
    });
    ("snell".into(), description.to_string())
}

pub fn encode(plan: &Plan, layers: &[Weights]) -> Result<Vec<u8>> {
    let bytes = |entries: &[f32]| entries.iter().flat_map(|entry| entry.to_le_bytes()).collect::<Vec<u8>>();
    let mut tensors = Vec::new();
    for (layer, Weights { outputs, values }) in layers.iter().enumerate() {
        let ([weight_name, bias_name], (weight, bias)) =
            (names(layer), values.split_at(values.len() - outputs));
        tensors.push((
            weight_name,
            vec![*outputs, weight.len() / outputs],
            bytes(&transpose(weight, *outputs)),
        ));
        tensors.push((bias_name, vec![*outputs], bytes(bias)));
    }
    let views = tensors
        .iter()
        .map(|(name, shape, data)| Ok((name, TensorView::new(Dtype::F32, shape.clone(), data)?)));
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, &Some([metadata(plan)].into()))?)
}

pub fn decode(bytes: &[u8], architecture: &Architecture) -> Result<Vec<Weights>> {
    let file = SafeTensors::deserialize(bytes)?;
    let read = |name: &str, shape: &[usize]| {
        let tensor = file.tensor(name)?;
        ensure!(
            tensor.dtype() == Dtype::F32 && tensor.shape() == shape,
            "{name} must be float32 of shape {shape:?}"
        );
        Ok(tensor.data().as_chunks().0.iter().map(|&entry| f32::from_le_bytes(entry)).collect::<Vec<_>>())
    };
    let layer = |(layer, (inputs, outputs))| {
        let [weight, bias] = names(layer);
        let values =
            [transpose(&read(&weight, &[outputs, inputs])?, inputs), read(&bias, &[outputs])?].concat();
        Ok(Weights { outputs, values })
    };
    architecture.layers().enumerate().map(layer).collect()
}

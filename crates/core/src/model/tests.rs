//! These tests save models, damage their files and load them again. They also check the graph and
//! the starting weights.

use std::collections::BTreeMap;

use proptest::prelude::*;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::*;
use crate::testing::{SMALL, assert_close, lively_model, seeded};

type Tensors = BTreeMap<String, (Vec<usize>, Vec<u8>)>;

fn saved(model: &Model) -> Vec<u8> {
    model.to_bytes().unwrap()
}

fn load(bytes: &[u8]) -> Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.safetensors");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path)
}

/// A small model's file, rewritten as another tool might.
fn edited(edit: impl FnOnce(&mut Tensors, &mut Value)) -> Vec<u8> {
    let bytes = saved(&lively_model(SMALL, 0));
    let (_, index) = SafeTensors::read_metadata(&bytes).unwrap();
    let mut metadata =
        serde_json::from_str(&index.metadata().as_ref().unwrap()["forelook"]).unwrap();
    let views = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
    let mut tensors: Tensors =
        views.map(|(name, view)| (name, (view.shape().to_vec(), view.data().to_vec()))).collect();
    edit(&mut tensors, &mut metadata);
    let views = tensors.iter().map(|(name, (dims, data))| {
        (name, TensorView::new(Dtype::F32, dims.clone(), data).unwrap())
    });
    safetensors::serialize(views, Some([("forelook".into(), metadata.to_string())].into())).unwrap()
}

fn overwrite(tensors: &mut Tensors, name: &str, value: f32) {
    tensors.get_mut(name).unwrap().1[..4].copy_from_slice(&value.to_le_bytes());
}

#[test]
fn a_saved_model_loads_unchanged() {
    for trs in [true, false] {
        let model = lively_model(Shape { trs, ..SMALL }, 1);
        let loaded = load(&saved(&model)).unwrap();
        assert!(loaded.weights == model.weights);
        assert_eq!((loaded.metadata, loaded.graph), (model.metadata, model.graph));
    }
}

#[test]
fn each_kind_of_damage_is_named_with_the_file() {
    let whole = saved(&lively_model(SMALL, 0));
    let renamed = |t: &mut Tensors, _: &mut Value| {
        let tensor = t.remove("blocks.1.qkv.weight").unwrap();
        t.insert("blocks.1.in_proj.weight".into(), tensor);
    };
    for (bytes, cause) in [
        (Vec::new(), "not a safetensors file"),
        (b"PK\x03\x04 a pickled checkpoint".to_vec(), "not a safetensors file"),
        (whole[..100].to_vec(), "cut short in its header"),
        (whole[..whole.len() - 1].to_vec(), "cut short in tensor `verb.weight`"),
        ([&whole[..], b"\n"].concat(), "stray bytes"),
        (edited(renamed), "tensor `blocks.1.qkv.weight` is missing"),
        (edited(|t, _| overwrite(t, "norm.bias", f32::NAN)), "tensor `norm.bias` holds NaN"),
        (edited(|t, _| overwrite(t, "graph", f32::INFINITY)), "tensor `graph` holds inf"),
        (edited(|t, _| overwrite(t, "position", 0.5)), "checksum does not match"),
        (edited(|t, _| drop(t.insert("extra".into(), (vec![1], vec![0; 4])))), "tensor `extra`"),
        (edited(|_, m| m["verbs"] = json!(["a", "b"])), "`verb.weight` is [3, 16], not [2, 16]"),
        (edited(|_, m| m["nouns"] = json!(["a", "a"])), "`nouns` repeats"),
        (edited(|_, m| m["heads"] = json!(0)), "`heads` cannot be 0"),
        (edited(|_, m| m["step_s"] = json!(0)), "`step_s`"),
        (edited(|_, m| *m = json!({"format": FORMAT + 1})), "Upgrade Forelook"),
    ] {
        let error = load(&bytes).unwrap_err();
        let is_newer = cause == "Upgrade Forelook";
        assert_eq!(
            error.kind(),
            if is_newer { ErrorKind::NewerFormat } else { ErrorKind::InvalidFile }
        );
        let message = error.to_string();
        assert!(message.contains(cause) && message.contains("m.safetensors: "), "{message}");
    }
}

#[test]
fn tensors_edited_on_purpose_load_once_the_checksum_is_removed() {
    let bytes = edited(|tensors, metadata| {
        overwrite(tensors, "position", 0.5);
        metadata.as_object_mut().unwrap().remove("tensors_crc32");
    });
    assert_eq!(load(&bytes).unwrap().weights.layers().position[0], 0.5);
}

#[test]
fn the_graph_is_smoothed_pointwise_mutual_information() {
    // Counts with one added: [[3, 1], [1, 2]], so margins of 4 and 3 out of 7.
    let graph = Graph::of(&PairCounts::new([(0, 0), (0, 0), (1, 1)], 2, 2, 1.0));
    let expected = [21.0 / 16.0, 7.0 / 12.0, 7.0 / 12.0, 14.0 / 9.0].map(f32::ln);
    assert_close(&graph.values, &expected, 1e-6);
}

#[test]
fn fresh_weights_start_as_pytorch_starts_them() {
    let weights = Weights::fresh(Shape { dim: 400, ..SMALL }, 0);
    let layers = weights.layers();
    let widest = layers.input.weight.iter().fold(0f32, |most, x| most.max(x.abs()));
    assert!((0.0499..=0.05).contains(&widest), "{widest}");
    assert_close(&[layers.blocks[0].beta[0].exp().ln_1p()], &[2.0], 1e-6);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_flipped_bit_never_changes_the_weights_unnoticed(at: prop::sample::Index, bit in 0..8) {
        let model = lively_model(SMALL, 0);
        let mut bytes = saved(&model);
        *at.get_mut(&mut bytes) ^= 1u8 << bit;
        if let Ok(loaded) = load(&bytes) {
            prop_assert!(loaded.weights.tensors() == model.weights.tensors());
        }
    }
}

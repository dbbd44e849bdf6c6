use proptest::prelude::*;

use super::*;
use crate::testing::{any_shape, assert_close, every_compute, gaussian, lively_model, seeded};

fn window(shape: Shape, mut padded: [bool; WINDOW], seed: u64) -> Window {
    padded[seed as usize % WINDOW] = false;
    let scores = gaussian(seed, "scores", WINDOW);
    let suppression = std::array::from_fn(|j| if padded[j] { 1.0 } else { scores[j].abs().tanh() });
    Window { tokens: gaussian(seed, "tokens", WINDOW * shape.width), suppression, padded }
}

#[test]
fn devices_parse_as_the_flag_spells_them() {
    let parsed =
        ["auto", "cpu", "cuda", "cuda:3", "mps"].map(|name| name.parse::<Device>().unwrap());
    assert_eq!(parsed, [Device::Auto, Device::Cpu, Device::Cuda(0), Device::Cuda(3), Device::Mps]);
    assert!("cuda:x".parse::<Device>().is_err());
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_encoder_and_kernel_agrees_alone_or_in_a_batch(
        shape in any_shape(),
        paddings: [[bool; WINDOW]; 3],
        seed: u32,
    ) {
        let model = lively_model(shape, seed.into());
        let windows: Vec<_> = (seed.into()..).zip(paddings).map(|(s, p)| window(shape, p, s)).collect();
        let mut first = None;
        for compute in every_compute() {
            let Backend { mut encoder, description, .. } = compute.backend(&model.weights).unwrap();
            let mut batched = vec![Logits::new(shape); windows.len()];
            encoder.encode(&windows, &mut batched).unwrap();
            let expected = first.get_or_insert_with(|| batched.clone());
            for (i, window) in windows.iter().enumerate() {
                let mut alone = [Logits::new(shape)];
                encoder.encode(std::slice::from_ref(window), &mut alone).unwrap();
                for logits in [&batched[i], &alone[0]] {
                    assert_close(&logits.verbs, &expected[i].verbs, 1e-4);
                    assert_close(&logits.nouns, &expected[i].nouns, 1e-4);
                }
                prop_assert!(description.encoder != "cpu" || alone[0] == batched[i]);
            }
        }
    }
}

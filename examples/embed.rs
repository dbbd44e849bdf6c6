//! Embeds the engine: `cargo run --no-default-features --example embed -- MODEL FEATURES.npy FPS`.

use std::io::{Write, stdout};

use forelook::{Device, Engine, Model, State};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, model, features, fps] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give a model, a .npy of float32 features, and their frames a second".into());
    };
    let model = Model::load(model)?;
    let mut engine = Engine::new(&model, Device::Auto)?;
    let frames: Vec<f32> = npyz::NpyFile::new(&std::fs::read(features)?[..])?.into_vec()?;

    for (index, frame) in frames.chunks(model.feature_dim()).enumerate() {
        let prediction = engine.push(index as f64 / fps.parse::<f64>()?, frame)?;
        if let Some(ready) = prediction.filter(|it| it.state == State::Ready) {
            let (t_s, next) = (ready.t_s, &ready.leading);
            writeln!(stdout(), "{t_s:.2} s: {} {} ({:.0}%)", next.verb, next.noun, 100.0 * next.p)?;
        }
    }
    Ok(())
}

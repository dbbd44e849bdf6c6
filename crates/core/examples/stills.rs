//! This example predicts the next action from a series of stills. Run it with `cargo run -p
//! forelook-core --example stills -- MODEL FPS STILL...`.

use std::io::{Write, stdout};

use forelook_core::{Engine, Model, Options, Pixels};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, model, fps, stills @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a model, the stills' frames a second, and the stills in order".into());
    };
    let mut engine = Engine::for_pictures(&Model::load(model)?, None, Options::default())?;

    for (index, path) in stills.iter().enumerate() {
        let still = image::open(path)?.into_rgb8();
        let pixels =
            Pixels::rgb(&still, still.width(), still.height(), 3 * still.width() as usize)?;
        if let Some(prediction) =
            engine.push_picture(index as f64 / fps.parse::<f64>()?, &pixels)?
        {
            let (t_s, state, next) = (prediction.t_s, prediction.state, &prediction.leading);
            writeln!(stdout(), "{t_s:.2} s, {state:?}: {} {} ({})", next.verb, next.noun, next.p)?;
        }
    }
    Ok(())
}

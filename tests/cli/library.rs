//! These tests hold the library to the command: a program that pushes the same pictures gets the
//! same predictions. They use only the public API, as such a program would.

use forelook::{
    Device, Engine, ErrorKind, Model, Options, Pixels, Precision, Prediction, YuvColour,
};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::stills::with_frames;

const STILLS: u32 = 90;
const FPS: f64 = 15.0;

/// The fields of a prediction's record that do not depend on the clock.
fn untimed(record: &Value) -> Value {
    json!(["t", "state", "actions", "leading", "reliability", "padded"].map(|key| &record[key]))
}

fn as_record(prediction: &Prediction) -> Value {
    let Prediction { t_s, state, actions, leading, reliability, padded, .. } = prediction;
    // As text, since that is how the command rounds its floats.
    let text = serde_json::to_string(&(t_s, state, actions, leading, reliability, padded)).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn still(sandbox: &Sandbox, number: u32) -> image::RgbImage {
    image::open(sandbox.path(&format!("frames/{number}.png"))).unwrap().into_rgb8()
}

#[test]
fn pushing_stills_as_rgb_or_as_padded_bgr_gives_what_run_does() {
    let sandbox = with_frames(1..=STILLS);
    let model = Model::load(sandbox.path("v")).unwrap();
    for precision in [Precision::F32, Precision::Int8] {
        let run = format!(
            "run frames --model v --fps {FPS} --speed max --device cpu --precision {precision}"
        );
        let expected: Vec<Value> = sandbox.run(&run).predictions().iter().map(untimed).collect();
        assert_eq!(expected.len(), 24);

        let mut options = Options::default();
        (options.device, options.precision) = (Device::Cpu, precision);
        let mut of_core = forelook_core::Engine::for_pictures(&model, None, options).unwrap();
        let mut of_application = Engine::for_pictures(&model, None, options).unwrap();
        let (mut from_rgb, mut from_bgr) = (Vec::new(), Vec::new());
        for number in 1..=STILLS {
            let (still, t_s) = (still(&sandbox, number), f64::from(number - 1) / FPS);
            let (width, height, row_bytes) =
                (still.width(), still.height(), 3 * still.width() as usize);
            let rgb = Pixels::rgb(&still, width, height, row_bytes).unwrap();
            from_rgb.extend(of_core.push_picture(t_s, &rgb).unwrap().map(as_record));

            let swapped = |row: &[u8]| {
                row.chunks(3)
                    .flat_map(|pixel| [pixel[2], pixel[1], pixel[0]])
                    .chain([0xee; 5])
                    .collect::<Vec<_>>()
            };
            let bytes: Vec<u8> = still.chunks(row_bytes).flat_map(swapped).collect();
            let bgr = Pixels::bgr(&bytes, width, height, row_bytes + 5).unwrap();
            from_bgr.extend(of_application.push_picture(t_s, &bgr).unwrap().map(as_record));
        }
        assert_eq!(from_rgb, expected);
        assert_eq!(from_bgr, expected);
    }
}

#[test]
fn an_engine_can_move_to_another_thread_and_its_errors_can_be_matched() {
    let sandbox = Sandbox::new();
    let mut engine = Engine::new(&Model::load(sandbox.path("m")).unwrap(), Device::Cpu).unwrap();
    let grey =
        Pixels::nv12([(&[128; 4], 2), (&[128; 2], 2)], 2, 2, YuvColour::Bt709Limited).unwrap();
    let push_both = move || {
        [
            engine.push(0.0, &[0.0; 3]).unwrap_err().kind(),
            engine.push_picture(0.0, &grey).unwrap_err().kind(),
        ]
    };
    let kinds = std::thread::scope(|scope| scope.spawn(push_both).join().unwrap());
    assert!(matches!(
        kinds,
        [ErrorKind::FeatureWidth { expected: 8, found: 3, .. }, ErrorKind::NoBackbone]
    ));
}

//! A generated kitchen, for the demo. Its features are synthetic: no camera saw them.
//!
//! A frame is the sum of random vectors for the room, the current verb and noun, a growing trace
//! of the next noun as the hand reaches for it, and noise. That is easy to learn, and says nothing
//! of real accuracy.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::{FEATURES_FOLDER, LABELS_FILE, manifest};
use crate::Result;
use crate::files::{array, atomic};
use crate::random::{Generator, gaussian, generator};

const DIM: usize = 64;
const FPS: usize = 4;
const VIDEOS: usize = 30;
const TASKS_PER_VIDEO: usize = 6;
const REACH_FRAMES: usize = 10;

const TASKS: [&[(&str, &str)]; 5] = [
    &[("take", "tomato"), ("wash", "tomato"), ("cut", "tomato"), ("put", "bowl")],
    &[("take", "bread"), ("cut", "bread"), ("spread", "butter"), ("put", "plate")],
    &[("open", "fridge"), ("take", "milk"), ("close", "fridge"), ("pour", "milk")],
    &[("take", "kettle"), ("pour", "water"), ("stir", "cup")],
    &[("take", "plate"), ("wash", "plate"), ("wash", "bowl")],
];

/// Writes a dataset folder. Returns one more recording, unlabelled and with faults, to stream.
pub fn write(folder: &Path, seed: u64) -> Result<PathBuf> {
    let features_of = |name: &str| folder.join(FEATURES_FOLDER).join(format!("{name}.npy"));
    let mut labels = String::from("video,start_s,end_s,verb,noun\n");
    for video in 0..VIDEOS {
        let name = format!("take_{video:02}");
        let recording = record(&mut generator(seed, &name), TASKS_PER_VIDEO);
        array::write(&features_of(&name), &recording.features, DIM)?;
        for (start_s, end_s, (verb, noun)) in recording.actions {
            let _ = writeln!(labels, "{name},{start_s},{end_s},{verb},{noun}");
        }
    }
    atomic::write(&folder.join(LABELS_FILE), labels.as_bytes())?;
    let manifest = format!("fps = {FPS}\nfirst_frame_s = 0\nextractor = \"synthetic\"\n");
    atomic::write(&folder.join(manifest::FILE_NAME), manifest.as_bytes())?;

    let mut features = record(&mut generator(seed, "faulty"), 2).features;
    // A blackout for TRS to notice, then frames that are lost outright.
    features[6 * FPS * DIM..][..3 * DIM].fill(0.0);
    features[12 * FPS * DIM..][..2 * DIM].fill(f32::NAN);
    let path = features_of("faulty");
    array::write(&path, &features, DIM).map(|()| path)
}

struct Recording {
    features: Vec<f32>,
    actions: Vec<(f64, f64, (&'static str, &'static str))>,
}

fn record(random: &mut Generator, tasks: usize) -> Recording {
    let script: Vec<_> =
        (0..tasks).filter_map(|_| TASKS.choose(random)).flat_map(|task| *task).collect();
    let mut recording = Recording { features: Vec::new(), actions: Vec::new() };
    let now_s = |features: &[f32]| (features.len() / DIM) as f64 / FPS as f64;
    for (index, &&(verb, noun)) in script.iter().enumerate() {
        let next_noun = script.get(index + 1).map_or(noun, |next| next.1);
        let [room, doing, holding, reaching] =
            ["kitchen", verb, noun, &format!("reach {next_noun}")]
                .map(|name| gaussian(0, name, DIM));
        let start_s = now_s(&recording.features);
        for frames_left in (0..random.random_range(10..18usize)).rev() {
            let reach = 2.0 * REACH_FRAMES.saturating_sub(frames_left) as f32 / REACH_FRAMES as f32;
            recording.features.extend((0..DIM).map(|i| {
                let noise: f32 = random.sample(StandardNormal);
                2.0 * room[i] + doing[i] + holding[i] + reach * reaching[i] + 0.7 * noise
            }));
        }
        recording.actions.push((start_s, now_s(&recording.features), (verb, noun)));
    }
    recording
}

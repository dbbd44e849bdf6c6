//! These tests cover what an engine makes of bad pictures and of foreign scenes.

use super::*;
use crate::model::{SceneFacts, Scenes, Shape};
use crate::testing::pictures::Drawn;
use crate::testing::streams::{frame, remembering};
use crate::testing::{SMALL, lively_model};
use crate::{Camera, WINDOW};

const GOOD: Evidence = Evidence {
    covered: 0.0,
    dark: 0.0,
    glare: 0.0,
    blurred: 0.0,
    frozen: 0.0,
    damaged: 0.0,
    shake_px: 1.0,
};
const COVERED: Evidence = Evidence { covered: 2.0, ..GOOD };

fn push(engine: &mut Engine, step: usize, features: &[f32], evidence: Evidence) -> Prediction {
    engine.push_frame(step as f64 / 4.0, features, Some(evidence)).unwrap().unwrap().clone()
}

#[test]
fn a_model_that_never_saw_a_picture_is_unsure_while_its_lens_is_covered() {
    let backbone = Backbone::thumbnail("2x2".parse().ok()).unwrap();
    let mut model = lively_model(Shape { dim: backbone.dim, trs: false, ..SMALL }, 0);
    model.metadata.extractor = Some(backbone.extractor.clone());
    let mut engine = Engine::for_pictures(&model, None, Options::default()).unwrap();
    let mut look = |step: usize| {
        let share = if (12..24).contains(&step) { 1.0 } else { 0.0 };
        let picture = Drawn::room(step).hidden(share, [120.0, 40.0, 30.0]);
        engine.push_picture(step as f64 / 4.0, &picture.pixels()).unwrap().unwrap().clone()
    };
    let said: Vec<_> = (0..30).map(&mut look).collect();
    let letters =
        |of: fn(&Prediction) -> &str| said.iter().map(|it| &of(it)[..1]).collect::<String>();
    assert_eq!(letters(|it| it.camera.unwrap().name()), "ooooooooooooccccccccccccoooooo");
    assert_eq!(letters(|it| it.state.name()), "wwwwwwwwwrrrruuuuuuuuuuuuuuurr");
    let covered = &said[23];
    assert_eq!((covered.reliability, covered.camera_fault), ([0.0; WINDOW], Some(Camera::Covered)));
    assert_eq!((&covered.unsure_because[..], covered.familiar), (&[Reason::Camera][..], None));
    assert!(covered.actions.iter().all(|action| action.p.is_finite()));
    assert_eq!(engine.push(10.0, &[1.0; 12]).unwrap().unwrap().camera, None);
}

#[test]
fn a_bad_spell_leaves_the_memory_as_it_was() {
    let mut engine = Engine::new(&remembering(SMALL, 0), Device::Cpu).unwrap();
    let mut after = |steps: std::ops::Range<usize>, evidence| {
        steps.for_each(|step| _ = push(&mut engine, step, &frame(step, SMALL.dim), evidence));
        engine.scorer.past().unwrap().inputs()[1].to_vec()
    };
    let before = after(0..20, GOOD);
    assert_eq!(after(20..200, COVERED), before);
    assert_ne!(after(200..201, GOOD), before);
}

#[test]
fn a_repeat_is_trusted_only_on_a_tripod() {
    let mut model = lively_model(Shape { trs: false, ..SMALL }, 0);
    model.metadata.policy.trs_context = true;
    let reliability = |model: &Model, tripod| {
        let mut engine =
            Engine::with_options(model, Options { tripod, ..Options::default() }).unwrap();
        let still = Evidence { frozen: 5.0, ..GOOD };
        [0, 1].map(|step| push(&mut engine, step, &[1.0; 12], still))[1].reliability[WINDOW - 1]
    };
    assert!(reliability(&model, false) == 0.0 && reliability(&model, true) > 0.8);
    model.metadata.ignored_checks = vec![Camera::Frozen];
    assert!(reliability(&model, false) > 0.8);
}

#[test]
fn a_foreign_scene_is_unsure_unless_it_is_allowed_and_a_bad_picture_is_not_foreign() {
    let axis = |at: usize| (0..SMALL.dim).map(|own| f32::from(own == at)).collect::<Vec<_>>();
    let mut model = lively_model(SMALL, 0);
    let facts = SceneFacts { familiar_from: 0.7 };
    model.scenes = Some(Scenes { frames: [axis(0), axis(1)].concat(), facts });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m"), model.to_bytes().unwrap()).unwrap();
    let model = Model::load(folder.path().join("m")).unwrap();

    let stream = |any_scene, frames: &[(usize, Evidence)]| {
        let options = Options { any_scene, ..Options::default() };
        let mut engine = Engine::with_options(&model, options).unwrap();
        let each = frames.iter().enumerate();
        let mut all: Vec<_> =
            each.map(|(step, (at, it))| push(&mut engine, step, &axis(*at), *it)).collect();
        all.pop().unwrap()
    };
    let [home, away, covered] = [[(1, GOOD); 8], [(5, GOOD); 8], [(5, COVERED); 8]];
    let moved = stream(false, &[home, away].concat());
    assert_eq!(
        (moved.familiar, &moved.unsure_because[..]),
        (Some(false), &[Reason::Unfamiliar][..])
    );
    assert_eq!(stream(false, &away[..1]).familiar, Some(false));
    let glimpse = stream(false, &[&home[..], &away[..1]].concat());
    assert!(glimpse.familiar == Some(true) && glimpse.reliability[WINDOW - 1] < 0.21);
    assert_eq!(stream(false, &[away, home, home].concat()).familiar, Some(true));
    assert_eq!(stream(false, &[home, covered].concat()).familiar, Some(true));
    let allowed = stream(true, &[home, away].concat());
    assert_eq!((allowed.familiar, allowed.state), (None, State::Ready));
}

//! These tests give a follower frames that plainly show one action, and check where it then believes
//! the wearer to be. The last ones run it inside an engine, with random weights.

use super::*;
use crate::model::{Calibration, KeptStep, KeptTake, Procedure, ProcedureFacts};
use crate::testing::SMALL;
use crate::testing::streams::{frame, last, remembering};
use crate::{Device, Engine, ErrorKind, Model, Options};

const STEP_S: f64 = 0.25;
const STEPS_AN_ACTION: usize = 16;
/// Two tasks share action 1, and the first does it twice.
const TASKS: [&[usize]; 2] = [&[0, 1, 2, 1, 3, 4], &[5, 1, 6, 7]];
const ACTIONS: usize = 8;

fn follower() -> Follower {
    let step = |&action: &usize| KeptStep { action, length_s: 4.0, gap_s: 0.0 };
    let take =
        |task: &&[usize]| KeptTake { opening_s: 1.0, steps: task.iter().map(step).collect() };
    let takes = TASKS.iter().cycle().take(6).map(take).collect();
    let (actions, calibration) = ((0..ACTIONS).collect(), Calibration::default());
    let facts = ProcedureFacts { pace_s: 4.0, actions, takes, calibration };
    Follower::new(Arc::new(TaskGraph::new(&facts, STEP_S)))
}

fn watch(follower: &mut Follower, actions: &[usize]) {
    for action in actions.iter().flat_map(|action| [*action; STEPS_AN_ACTION]) {
        let of_class = |class: usize| if class / PHASES == action { 0.0 } else { -8.0 };
        follower.observe(&mut (0..=PHASES * ACTIONS).map(of_class).collect::<Vec<_>>(), 1.0);
    }
}

/// The action under way, and the next one by the graph alone.
fn place(follower: &Follower) -> [usize; 2] {
    let mut clues = Clues::new(&follower.graph);
    clues.draw(follower, std::iter::repeat(0.0), &[0.0; PHASES * ACTIONS + 1]);
    let next = clues.rows[..ACTIONS].iter().map(|row| row[clues::AHEAD.start]);
    [likeliest(follower.under_way()).0, likeliest(next).0]
}

#[test]
fn it_keeps_its_place_through_repeats_skips_swaps_and_a_late_start() {
    for (watched, next) in [
        (&[0, 1][..], 2),
        (&[0, 1, 2, 1], 3),
        (&[5, 1], 6),
        (&[0, 1, 2, 3], 4),
        (&[0, 2, 1], 3),
        (&[0, 0, 1], 2),
        (&[0, 1, 3, 2], 1),
        (&[2, 1], 3),
        (&[6], 7),
    ] {
        let mut follower = follower();
        watch(&mut follower, watched);
        assert_eq!(place(&follower), [watched[watched.len() - 1], next], "after {watched:?}");
    }
}

#[test]
fn it_sees_the_task_start_again_and_drops_what_it_had_watched() {
    for first in [TASKS[0], &TASKS[0][..3]] {
        let mut follower = follower();
        watch(&mut follower, first);
        assert!(follower.attempt == 0 && follower.watched[2][0] > 0.5);
        watch(&mut follower, &[5, 1]);
        assert_eq!((follower.attempt, place(&follower)), (1, [1, 6]));
        assert!(follower.watched[2][0] < 0.1 && follower.watched[5][0] > 0.5);
    }
}

#[test]
fn with_no_frames_it_moves_by_time_and_a_gap_of_any_length_leaves_it_sound() {
    let mut follower = follower();
    watch(&mut follower, &[5, 1, 6]);
    follower.wait(STEPS_AN_ACTION as u64 * 3 / 4);
    assert_eq!(place(&follower)[0], 7);
    follower.wait(u64::MAX);
    let total = follower.belief.idle() + follower.phases.as_flattened().iter().sum::<f32>();
    assert!((total - 1.0).abs() < 1e-4, "{total}");
    watch(&mut follower, &[0, 1]);
    assert_eq!(place(&follower), [1, 2]);
}

fn following() -> Model {
    let mut model = remembering(crate::model::Shape { verbs: 7, nouns: 8, ..SMALL }, 0);
    model.procedure = model.memory.as_ref().map(Procedure::untrained);
    model.metadata.policy.trs_context = true;
    model
}

fn run(steps: std::ops::Range<usize>) -> impl Iterator<Item = (usize, Vec<f32>)> {
    steps.map(|step| (step, frame(step, SMALL.dim)))
}

#[test]
fn a_distrusted_frame_moves_it_as_a_lost_one_does() {
    let believed_after = |meanwhile: Vec<f32>| {
        let mut encoder =
            crate::engine::ClipEncoder::new(&following(), &Default::default(), 1).unwrap();
        for frame in run(0..30).map(|(_, frame)| frame).chain(vec![meanwhile; 12]) {
            encoder.push(&[frame], &[false], &[None]).unwrap();
        }
        encoder.scorer().past().unwrap().follower().unwrap().phases.clone()
    };
    let lost = believed_after(vec![f32::NAN; SMALL.dim]);
    assert_eq!(believed_after(vec![0.0; SMALL.dim]), lost);
    assert_eq!(believed_after(frame(29, SMALL.dim)), lost);
    assert_ne!(believed_after(frame(99, SMALL.dim)), lost);
}

#[test]
fn following_allocates_nothing_and_forgetting_leaves_nothing() {
    let (model, frames) = (following(), run(0..60).collect::<Vec<_>>());
    let mut engine = Engine::new(&model, Device::Cpu).unwrap();
    let push_all =
        || frames.iter().for_each(|(step, frame)| _ = engine.push(0.25 * *step as f64, frame));
    assert_eq!(allocation_counter::measure(push_all).count_total, 0);
    engine.reset();
    let fresh = last(&mut Engine::new(&model, Device::Cpu).unwrap(), run(60..80));
    assert_eq!(last(&mut engine, run(60..80)), fresh);
    assert!(
        fresh.starts_in_s.is_some() && engine.scores().iter().map(|it| it.exp()).sum::<f32>() < 1.0
    );
}

#[test]
fn a_procedure_is_saved_whole_and_a_damaged_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let reloaded = |change: fn(&mut ProcedureFacts)| {
        let (mut model, path) = (following(), folder.path().join("model"));
        change(&mut model.procedure.as_mut().unwrap().facts);
        std::fs::write(&path, model.to_bytes().unwrap()).unwrap();
        Model::load(&path)
    };
    let said = |model: &Model| last(&mut Engine::new(model, Device::Cpu).unwrap(), run(0..30));
    assert_eq!(said(&reloaded(|_| {}).unwrap()), said(&following()));
    let changes: [fn(&mut ProcedureFacts); 5] = [
        |facts| facts.takes[0].steps[0].action = 99,
        |facts| facts.takes.clear(),
        |facts| facts.actions[0] = 99,
        |facts| facts.pace_s = 0.0,
        |facts| facts.calibration.unknown_share = 1.0,
    ];
    for change in changes {
        assert!(reloaded(change).unwrap_err().to_string().contains("`follower"));
    }
}

#[test]
fn an_engine_that_cannot_announce_as_asked_is_refused() {
    for model in [following(), remembering(SMALL, 0)] {
        let options = Options { announce: Some(0.8), ..Options::default() };
        let error = Engine::with_options(&model, options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::CannotAnnounce);
    }
}

//! These tests show the checks synthetic pictures, with faults and with changes that are none.

use std::ops::Range;

use super::*;
use crate::Pixels;
use crate::testing::pictures::{Drawn, scatter};

const FINGER: [f32; 3] = [120.0, 40.0, 30.0];
const WALL: [f32; 3] = [205.0, 200.0, 190.0];
const SPELL: Range<usize> = 8..16;

type Change = fn(Drawn, usize) -> Drawn;

fn evidence(steps: usize, draw: impl Fn(usize) -> Drawn) -> Vec<Evidence> {
    let mut inspector = Inspector::default();
    let inspect = |step| inspector.inspect(step as f64 / 4.0, &draw(step).pixels()).unwrap();
    (0..steps).filter_map(inspect).collect()
}

fn cameras(steps: usize, draw: impl Fn(usize) -> Drawn) -> Vec<Camera> {
    evidence(steps, draw).iter().map(|it| Judge::default().verdict(it).camera).collect()
}

fn during(spell: Range<usize>, change: Change) -> impl Fn(usize) -> Drawn {
    move |step| {
        if spell.contains(&step) { change(Drawn::room(step), step) } else { Drawn::room(step) }
    }
}

fn defocused(room: Drawn, _: usize) -> Drawn {
    room.streaked(9, [1, 0]).streaked(9, [0, 1])
}

fn in_a_fisheye(picture: Drawn) -> Drawn {
    let is_inside = |x: usize, y: usize| x.abs_diff(128).pow(2) + y.abs_diff(72).pow(2) < 85 * 85;
    Drawn::new(|x, y| if is_inside(x, y) { picture.at(x, y) } else { [0.0; 3] })
}

#[test]
fn each_fault_is_named_within_half_a_second_and_ends_with_its_spell() {
    let faults: [(Camera, Change); 13] = [
        (Camera::Covered, |room, _| room.hidden(1.0, FINGER)),
        (Camera::Covered, |room, _| room.hidden(1.0, [22.0, 6.0, 5.0])),
        (Camera::Covered, |room, _| room.hidden(0.65, FINGER)),
        (Camera::Covered, |room, step| room.hidden(1.0, WALL).noisy(6.0, step)),
        (Camera::Dark, |room, step| room.map(|it| 8.0 + it / 20.0).noisy(16.0, step)),
        (Camera::Glare, |room, _| room.map(|it| 3.0 * it)),
        (Camera::Blurred, defocused),
        (Camera::Blurred, |room, _| room.streaked(20, [1, 0])),
        (Camera::Blurred, |room, _| room.map(|it| 160.0 + 0.2 * it)),
        (Camera::Frozen, |_, step| Drawn::room(7).noisy(8.0, step)),
        (Camera::Damaged, |room, _| Drawn::new(|x, y| room.at(x, y.min(40)))),
        (Camera::Damaged, |_, step| Drawn::new(|x, y| [255.0 * scatter(x, y, step); 3])),
        (Camera::Damaged, |_, _| {
            let is_text = |x, y| (70..190).contains(&x) && (60..84).contains(&y);
            let is_stroke = |x, y| is_text(x, y) && scatter(x / 2, y / 4, 0) > 0.5;
            Drawn::new(|x, y| if is_stroke(x, y) { [255.0; 3] } else { [20.0, 30.0, 190.0] })
        }),
    ];
    for (index, (fault, change)) in faults.into_iter().enumerate() {
        let said = cameras(20, during(SPELL, change));
        let is_right = |(step, camera): (usize, &Camera)| match SPELL.contains(&step) {
            true => step < SPELL.start + 2 || *camera == fault,
            false => *camera == Camera::Ok,
        };
        assert!(said.iter().enumerate().all(is_right), "fault {index}: {said:?}");
    }
}

#[test]
fn a_change_of_light_a_turn_a_hand_and_a_wall_are_no_faults() {
    let changes: [(Range<usize>, Change); 6] = [
        (8..30, |room, step| room.map(|it| 0.3 * it).noisy(4.0, step)),
        (8..30, |room, _| room.map(|it| 1.3 * it)),
        (8..10, |_, step| Drawn::room(20 * step).streaked(20, [1, 0])),
        (8..30, |room, _| room.hidden(0.3, [190.0, 130.0, 105.0])),
        (8..30, |room, step| room.hidden((step - 7) as f32 / 4.0, WALL).noisy(4.0, step)),
        (0..30, |room, step| room.hidden(1.0, WALL).noisy(4.0, step)),
    ];
    for (index, (spell, change)) in changes.into_iter().enumerate() {
        assert_eq!(cameras(30, during(spell, change)), [Camera::Ok; 30], "change {index}");
    }
}

#[test]
fn a_fisheyes_corners_are_no_fault_and_hide_none() {
    let said = cameras(16, |step| in_a_fisheye(during(SPELL, defocused)(step)));
    assert_eq!((&said[..8], &said[10..]), (&[Camera::Ok; 8][..], &[Camera::Blurred; 6][..]));
}

#[test]
fn a_fault_that_a_stream_begins_with_is_caught_and_is_not_taken_for_usual() {
    let faults: [Change; 3] = [
        |room, _| room.hidden(1.0, FINGER),
        |room, _| room.map(|_| 0.0),
        |room, _| defocused(defocused(room, 0), 0),
    ];
    for change in faults {
        let said = cameras(12, during(0..8, change));
        assert!(!said[2..8].contains(&Camera::Ok) && said[8..] == [Camera::Ok; 4], "{said:?}");
    }
}

#[test]
fn a_finger_stays_a_fault_and_a_sudden_wall_does_not() {
    let last = |change: Change| cameras(60, during(8..60, change))[59];
    assert_eq!(last(|room, _| room.hidden(0.65, FINGER)), Camera::Covered);
    assert_eq!(last(|room, step| room.hidden(1.0, WALL).noisy(4.0, step)), Camera::Ok);
}

#[test]
fn training_videos_say_whether_a_still_picture_is_frozen() {
    let hand = |step: usize| Drawn::room(0).hidden(0.05 * (step % 4) as f32, FINGER);
    let [worn, on_tripod] = [evidence(12, Drawn::room), evidence(12, hand)];
    let still = evidence(6, |step| Drawn::room(0).noisy(6.0, step))[5];
    let camera = |training: &[Evidence]| Judge::of_training(training).verdict(&still).camera;
    assert_eq!([camera(&worn), camera(&[])], [Camera::Frozen; 2]);
    assert_eq!(camera(&on_tripod), Camera::Ok);
}

#[test]
fn a_check_that_most_training_pictures_fail_is_left_out() {
    let dark = |share: usize| {
        let frame =
            |at| Evidence { dark: f32::from(at < share), shake_px: 1.0, ..Evidence::default() };
        Judge::of_training(&(0..100).map(frame).collect::<Vec<_>>()).ignored
    };
    assert_eq!([dark(30), dark(70)], [vec![], vec![Camera::Dark]]);
}

#[test]
fn any_size_gives_finite_evidence_or_is_too_small_to_judge() {
    for (width, height) in [(127, 400), (400, 71), (128, 72), (129, 3001), (4001, 73)] {
        let bytes: Vec<u8> = (0..3 * width * height).map(|at| (at % 251) as u8).collect();
        let pixels = Pixels::rgb(&bytes, width, height, 3 * width as usize).unwrap();
        let mut inspector = Inspector::default();
        for t_s in [0.0, 1e9] {
            let found = inspector.inspect(t_s, &pixels).unwrap();
            let stored = found.and_then(|evidence| Evidence::of_row(&evidence.values()));
            assert_eq!(stored.is_some(), width >= 128 && height >= 72);
        }
    }
}

#[test]
fn an_alarm_does_not_flicker() {
    let (mut alarm, [o, c, d]) = (Alarm::default(), [Camera::Ok, Camera::Covered, Camera::Dark]);
    let pictures = [c, o, d, c, d, o, o, c, d, d, d, d, d, d, d, d, o, o, o];
    let letter = |camera| {
        alarm.note(camera);
        alarm.fault().map_or("-", |fault| &fault.name()[..1])
    };
    assert_eq!(pictures.map(letter).concat(), "---ccccccccccccddd-");
}

//! These functions draw the room, the things on the table and the hand with its tool. Each is drawn
//! about its own origin, and the painter decides where it goes.

use super::brush::{Brush, Colour};
use super::{Thing, Tool};

const SHADOW: Colour = 0x2a18_0c38;
const SKIN: Colour = 0xe3ac_8aff;
const SKIN_SHADE: Colour = 0xc98d_6cff;
const CHINA: Colour = 0xf5f2_ecff;
const CHINA_SHADE: Colour = 0xd9d4_cbff;

pub const WOOD: [u8; 3] = [0xb9, 0x85, 0x55];

/// The room reaches past the picture's edges, since the head moves.
pub fn room(brush: &mut Brush) {
    for plank in -6..=6 {
        let edge = |plank: i8| {
            [(480.0 + 105.0 * f32::from(plank), 80.0), (480.0 + 175.0 * f32::from(plank), 620.0)]
        };
        brush.line(&edge(plank), 2.0, 0x8a5c_36ff);
        let [far, near] = edge(plank);
        brush.line(&[(far.0 + 40.0, far.1), (near.0 + 75.0, near.1)], 9.0, 0xc391_60ff);
    }
    brush.polygon(&[(-90.0, -90.0), (1050.0, -90.0), (1050.0, 84.0), (-90.0, 84.0)], 0xcfdf_ddff);
    for tile in -1..14i8 {
        let x = 78.0 * f32::from(tile);
        brush.line(&[(x, -90.0), (x, 82.0)], 2.0, 0xb0c4_c2ff);
    }
    brush.line(&[(-90.0, 26.0), (1050.0, 26.0)], 2.0, 0xb0c4_c2ff);
    brush.line(&[(-90.0, 86.0), (1050.0, 86.0)], 7.0, 0x7a51_30ff);
}

pub fn thing(brush: &mut Brush, thing: Thing) {
    match thing {
        Thing::Bread => {
            brush.line(&[(-36.0, 20.0), (48.0, 8.0)], 78.0, SHADOW);
            brush.line(&[(-42.0, 8.0), (42.0, -6.0)], 76.0, 0x8c4a_1cff);
            brush.line(&[(-42.0, 0.0), (42.0, -14.0)], 60.0, 0xd992_3cff);
            for x in [-38.0, -2.0, 34.0] {
                brush.line(
                    &[(x - 9.0, 12.0 - x / 6.0 - 7.0), (x + 9.0, -20.0 - x / 6.0 - 2.0)],
                    9.0,
                    0xf6dd_a8ff,
                );
            }
        }
        Thing::Tomato => {
            brush.oval((8.0, 26.0), (48.0, 28.0), SHADOW);
            brush.oval((0.0, 0.0), (46.0, 41.0), 0xb821_1bff);
            brush.oval((-3.0, -4.0), (41.0, 35.0), 0xe337_2aff);
            brush.oval((-20.0, -12.0), (9.0, 6.0), 0xffff_ff70);
            for leaf in [(-17.0, -27.0), (-9.0, -14.0), (11.0, -14.0), (18.0, -27.0), (2.0, -42.0)]
            {
                brush.line(&[(0.0, -26.0), leaf], 6.0, 0x3c7d_2fff);
            }
        }
        Thing::Bowl => {
            brush.oval((10.0, 36.0), (74.0, 34.0), SHADOW);
            brush.oval((0.0, 10.0), (72.0, 50.0), 0x2a2f_3bff);
            brush.oval((0.0, -8.0), (76.0, 42.0), 0x4a52_63ff);
            brush.oval((0.0, -5.0), (64.0, 32.0), 0xf0c8_6aff);
            brush.oval((-14.0, -9.0), (26.0, 10.0), 0xf9e0_9cff);
        }
        Thing::Cup => {
            brush.oval((10.0, 44.0), (46.0, 20.0), SHADOW);
            brush.line(
                &[(36.0, -8.0), (58.0, -2.0), (58.0, 20.0), (34.0, 28.0)],
                11.0,
                CHINA_SHADE,
            );
            brush.polygon(&[(-41.0, -22.0), (41.0, -22.0), (34.0, 36.0), (-34.0, 36.0)], CHINA);
            brush.oval((0.0, 36.0), (34.0, 16.0), CHINA);
            brush.oval((0.0, -22.0), (41.0, 23.0), CHINA_SHADE);
            brush.oval((0.0, -20.0), (33.0, 17.0), 0x4b2a_17ff);
        }
        Thing::Plate => {
            brush.oval((7.0, 12.0), (86.0, 56.0), SHADOW);
            brush.oval((0.0, 0.0), (86.0, 57.0), CHINA);
            brush.oval((0.0, 0.0), (76.0, 49.0), 0x7fa8_c9ff);
            brush.oval((0.0, 0.0), (73.0, 46.0), CHINA);
            brush.oval((0.0, 3.0), (52.0, 31.0), CHINA_SHADE);
        }
    }
}

/// The working tip is at the origin, and the arm runs down the y axis.
pub fn hand(brush: &mut Brush, tool: Tool) {
    let grip = match tool {
        Tool::None => 46.0,
        Tool::Sponge => 52.0,
        _ => 128.0,
    };
    brush.line(&[(18.0, grip + 22.0), (34.0, grip + 620.0)], 88.0, SHADOW);
    held(brush, tool);

    let mut hand = brush.at((0.0, grip), 0.0, 1.0);
    hand.polygon(&[(-27.0, 20.0), (31.0, 20.0), (50.0, 170.0), (-36.0, 170.0)], SKIN);
    let reach = if tool == Tool::None { 1.0 } else { 0.55 };
    for (x, length) in [(-24.0, 62.0), (-7.0, 72.0), (10.0, 68.0), (26.0, 54.0)] {
        let finger = [(x, -10.0), (x * (0.6 + 0.8 * reach), -14.0 - length * reach)];
        hand.line(&finger, 19.0, SKIN_SHADE);
        hand.line(&finger, 15.0, SKIN);
    }
    let thumb = [(-24.0, 24.0), (-46.0, 2.0), (-28.0 - 32.0 * reach, -24.0)];
    hand.line(&thumb, 22.0, SKIN_SHADE);
    hand.line(&thumb, 18.0, SKIN);
    hand.oval((1.0, 8.0), (37.0, 42.0), SKIN);
    hand.polygon(&[(-44.0, 118.0), (54.0, 118.0), (110.0, 700.0), (-80.0, 700.0)], 0x2b47_66ff);
    hand.line(&[(-34.0, 120.0), (44.0, 120.0)], 24.0, 0x3c5f_85ff);
}

fn held(brush: &mut Brush, tool: Tool) {
    match tool {
        Tool::None => {}
        Tool::Knife => {
            let blade = [(8.0, -44.0), (10.0, 72.0), (-30.0, 72.0), (-27.0, 10.0), (-14.0, -22.0)];
            brush.polygon(&blade, 0xe4ea_f0ff);
            brush.line(&[(8.0, -40.0), (9.0, 70.0)], 5.0, 0x9aa5_b1ff);
            brush.line(&[(0.0, 78.0), (0.0, 140.0)], 22.0, 0x1d1f_24ff);
        }
        Tool::Spoon => {
            brush.line(&[(0.0, 20.0), (0.0, 140.0)], 17.0, 0x1f9a_57ff);
            brush.oval((0.0, 0.0), (29.0, 40.0), 0x1f9a_57ff);
            brush.oval((0.0, -2.0), (20.0, 30.0), 0x3cc2_78ff);
        }
        Tool::Jug => {
            brush.line(&[(0.0, 70.0), (0.0, 120.0)], 22.0, 0x1c5f_c4ff);
            brush.polygon(&[(-26.0, 10.0), (0.0, -26.0), (26.0, 10.0)], 0x2a78_e4ff);
            brush.oval((0.0, 40.0), (50.0, 48.0), 0x2a78_e4ff);
            brush.oval((0.0, 34.0), (36.0, 32.0), 0x9cd0_f7ff);
        }
        Tool::Sponge => {
            brush.line(&[(-26.0, -2.0), (26.0, -2.0)], 70.0, 0xc9a4_0eff);
            brush.line(&[(-26.0, -8.0), (26.0, -8.0)], 64.0, 0xfbdd_2eff);
        }
    }
}

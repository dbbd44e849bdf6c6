//! Tests of the page of `forelook review` in a real browser.

use serde_json::{Value, json};

use crate::compatibility::stored_by;
use crate::media::ball;
use crate::review::{MODELS, Review, record_eventful};
use crate::sandbox::Sandbox;
use crate::webdriver::{Browser, DOWN, END, HOME, LEFT, RIGHT, SCREENS, SHIFT};

fn leading(prediction: &Value) -> String {
    let Value::Object(action) = &prediction["leading"] else { panic!("{prediction}") };
    let [verb, noun] = ["verb", "noun"].map(|part| action[part].as_str().unwrap());
    format!("{verb} {noun} {:.0}%", 100.0 * action["p"].as_f64().unwrap())
}

#[test]
#[ignore = "needs Chromium"]
fn the_player_plays_steps_and_seeks_and_a_link_returns_to_the_moment() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.film("ball.mkv", &ball(12, (10, 1)));
    sandbox.write("l.csv", "video,start_s,end_s,verb,noun\nball,4,6,cut,<script>\n");
    let run = "run ball.mkv --model v --speed max --record r.mcap --keep-video --corrupt mask@8-9";
    let played = sandbox.run(run).predictions();
    let review = Review::start(&sandbox, "r.mcap --model v --labels l.csv");
    browser.resize(1280, 720);
    browser.open(&review.url);
    let is_at = |time: &str, step: usize| {
        browser.wait_for_text("#time", &format!("{time} /"));
        browser
            .wait_for(&format!("$('.leading')?.textContent === {}", json!(leading(&played[step]))));
    };
    is_at("0:00.00", 0);
    browser.press(&format!("{RIGHT}{RIGHT}{RIGHT}{LEFT}"));
    is_at("0:00.50", 2);
    browser.chord(SHIFT, RIGHT);
    is_at("0:05.50", 22);
    browser.wait_for_text("#truth", "True now: cut <script>");
    browser.wait_for(
        "$('#frame').width === 96 && $$('#window canvas').filter((it) => !it.hidden).length === 10",
    );
    browser.click("#back");
    is_at("0:05.25", 21);

    browser.wait_for("location.hash === '#video=ball&t=5.25'");
    browser.reload();
    is_at("0:05.25", 21);
    browser.open(&format!("{}#video=ball&t=2", review.url));
    is_at("0:02.00", 8);
    browser.drag("#track", [0.2, 0.76]);
    browser.wait_for_text("#time", "0:09.");
    browser.wait_for_text(".leading", &leading(&played[36]));

    let tick_gap = "$$('.ticks span').slice(0, 2).map((it) => it.textContent).join(' ')";
    let whole = browser.value(tick_gap);
    browser.press("++");
    browser.wait_for(&format!("{tick_gap} !== {whole} && !$('.pan').disabled"));
    browser.press("f");
    browser.wait_for(&format!("{tick_gap} === {whole}"));

    browser.press(&format!("{HOME}]]] "));
    is_at("0:11.75", 47);
    browser.wait_for("$('#play').textContent === 'Play' && $('#speed').value === '8'");
    browser.press("[[[[[ ");
    browser.wait_for_text("#time", "0:00.");
    browser.click("#play");
    browser.wait_for_text("#play", "Play");
    browser.press(&END.to_string());
    is_at("0:11.75", 47);
    assert_eq!(browser.console(), json!([]));

    review.run.signal("STOP");
    browser.wait_for_text("#notice", "Disconnected");
    assert_eq!(browser.value("$('#play').disabled"), true);
    review.run.signal("CONT");
    browser.wait_for("$('#notice').hidden && !$('#play').disabled");
}

#[test]
#[ignore = "needs Chromium"]
fn two_models_stand_side_by_side() {
    let (sandbox, browser) = (stored_by("2"), Browser::start());
    record_eventful(&sandbox);
    let review = Review::start(&sandbox, &format!("r.mcap --labels r.csv {MODELS}"));
    browser.resize(1366, 650);
    browser.open(&review.url);
    browser.wait_for_text("#no-frame", "without --keep-video");
    let lanes =
        "truth,A now,A next,B next,A reliability,B reliability,camera,injected,gaps,latency";
    assert_eq!(browser.value("$$('#lane-names li').map((it) => it.textContent).join()"), lanes);
    let parts = "$$('#models article').map((card) => [...card.querySelectorAll('tr')].filter((row) => \
        /\\d%$/.test(row.cells[1].textContent)).map((row) => row.cells[0].textContent).join())";
    let expected = json!(["Together,Memory,Follower,Encoder,RVG", "Together,Memory,Encoder,RVG"]);
    assert_eq!(browser.value(parts), expected);

    browser.open(&format!("{}#t=5.5", review.url));
    browser.wait_for_text(".state", "No prediction at this step");

    browser.click("aside [value=scores]");
    let eval = "eval --data r.mcap --labels r.csv --model follower.safetensors --clean-only";
    let top1 = sandbox.run(eval).result()["conditions"]["clean"]["top1"].as_f64().unwrap();
    browser.wait_for_text("#scores .top1 td", &format!("{top1:.1}%"));
    browser.open(&format!("{}#t=15", review.url));
    for (width, height) in SCREENS {
        browser.resize(width, height);
        browser.assert_readable("#screen, #models, #models article, #window li");
    }
    assert_eq!(browser.console(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_mistake_or_a_disagreement_leads_to_its_moment() {
    let (sandbox, browser) = (Sandbox::with_task(), Browser::start());
    sandbox.run("train --data data --config fit --out fitted").result();
    let review = Review::start(&sandbox, "data --model fitted --model m");
    let overview = review.get("videos/0/overview");
    browser.resize(1366, 650);
    browser.open(&format!("{}#video=v0&t=0", review.url));
    browser.wait_for("$$('#models article').length === 2");
    for list in ["mistakes", "disagreements"] {
        browser.click(&format!("aside [value={list}]"));
        browser.wait_for("!!$('#findings button')");
        browser.click("#findings button");
        let first = &overview[list]["listed"][0];
        browser.wait_for(&format!("location.hash.endsWith('t=' + {})", first["t_s"]));
        let said = json!(leading(&json!({"leading": first["said"][0][1]})));
        let card = format!("$$('#models article')[{}]", first["said"][0][0]);
        browser.wait_for(&format!("{card}.textContent.includes({said})"));
    }
    browser.press(&DOWN.to_string());
    let second_s = &overview["disagreements"]["listed"][1]["t_s"];
    browser.wait_for(&format!("location.hash.endsWith('t=' + {second_s})"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_dataset_opens_on_a_video_that_was_held_out_and_names_those_that_were_not() {
    let (sandbox, browser) = (stored_by("2"), Browser::start());
    let review = Review::start(&sandbox, "data --model model.safetensors");
    browser.open(&review.url);
    browser.wait_for_text("#time", "0:00.00");
    assert!(!browser.text("#videos :checked").contains("train"));
    browser.click("#videos option");
    browser.wait_for_text("#caveat", "learnt from this video");
    browser.wait_for("location.hash === '#video=a&t=0'");
    browser.open(&format!("{}#video=gone&t=3", review.url));
    browser.wait_for_text("#notice", "not open here");
}

//! Tests that the page of `forelook teach` loses no edit and hides no failure, in a real browser.

use serde_json::json;

use crate::media::ball;
use crate::running::eventually;
use crate::sandbox::Sandbox;
use crate::teaching::{QUICK, TeachServer};
use crate::webdriver::{
    Browser, CONTROL, DELETE, DOWN, END, ENTER, ESCAPE, HOME, RIGHT, SCREENS, SHIFT,
};

pub const HEADER: &str = "video,start_s,end_s,verb,noun\n";
const TWO_TAKES: &str = "a,2,3,throw,ball\na,5,6,catch,ball\nb,2,3,throw,ball\nb,5,6,catch,ball\n";

/// The page, open on a folder with the takes `a`, `b` and `c`, each eight seconds long.
pub struct Page {
    pub browser: Browser,
    pub server: TeachServer,
    pub sandbox: Sandbox,
}

impl Page {
    pub fn with_labels(rows: &str, source_and_flags: &str) -> Self {
        let (sandbox, browser) = (Sandbox::new(), Browser::start());
        sandbox.film("data/videos/a.mkv", &ball(8, (10, 1)));
        for name in ["b", "c"] {
            sandbox.write(&format!("data/videos/{name}.mkv"), sandbox.read("data/videos/a.mkv"));
        }
        sandbox.write("data/labels.csv", format!("{HEADER}{rows}"));
        sandbox.write("data/hotkeys.csv", "key,verb,noun\n1,throw,ball\n2,catch,ball\n");
        let server =
            TeachServer::start(&mut sandbox.command(&format!("teach {source_and_flags} {QUICK}")));
        server.await_features(3);
        browser.resize(1280, 900);
        browser.open(&format!("{}#label", server.url));
        browser.wait_for_text("#time", "/ 8.0 s");
        Self { browser, server, sandbox }
    }

    fn new(rows: &str) -> Self {
        Self::with_labels(rows, "browser:")
    }

    pub fn open_take(&self, name: &str) {
        self.browser.wait_for(&format!("!!$('#takes .open[title={name}]')"));
        self.browser.click(&format!("#takes .open[title={name}]"));
        self.browser.wait_for(&format!(
            "$('#takes [aria-current] .open')?.title === '{name}' && $('#frame').width > 0"
        ));
    }

    /// Gives the rows of `labels.csv` in order of their text, with whole seconds written plainly.
    pub fn rows(&self) -> Vec<String> {
        let text = self.sandbox.text("data/labels.csv").replace(".00", "");
        let mut rows: Vec<_> = text.lines().skip(1).map(str::to_owned).collect();
        rows.sort();
        rows
    }

    #[track_caller]
    fn comes_to(&self, rows: &str) {
        let mut expected: Vec<_> = rows.lines().collect();
        expected.sort();
        eventually(&format!("the rows are {expected:?}"), || self.rows() == expected);
    }

    pub fn rename(&self, from: &str, [verb, noun]: [&str; 2]) {
        let is_its =
            format!("(it) => it.querySelector('.take-name').textContent === {}", json!(from));
        self.browser.wait_for(&format!("$$('#labelled-actions li').some({is_its})"));
        let at = self.browser.value(&format!("1 + $$('#labelled-actions li').findIndex({is_its})"));
        self.browser.click(&format!("#labelled-actions li:nth-child({at}) button"));
        self.browser.press(&format!("{verb}\t{noun}{ENTER}"));
    }

    fn go_to(&self, view: &str) {
        self.browser.click(&format!("nav [href='#{view}']"));
        self.browser.wait_for(&format!("!$('#view-{view}').hidden"));
    }

    fn train(&self) {
        self.go_to("train");
        self.browser.click("#train");
        self.browser.wait_for("!$('#to-live').hidden && !$('#verdict').hidden");
    }

    fn add(&self, name: &str, rows: &str, news: &str) {
        self.sandbox.write(name, format!("{HEADER}{rows}"));
        self.browser.choose_file("#files", &self.sandbox.path(name));
        self.browser.wait_for_text("#notice", news);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn labels_with_no_video_are_shown_skipped_and_removable_and_the_page_makes_none() {
    let rows = format!("{TWO_TAKES}gone,1,2,drop,ball\n");
    let page = Page::new(&rows);
    let browser = &page.browser;
    browser.wait_for_text("#absent", "goneno video · 1 label skipped");
    page.add("more.csv", "lost,1,2,drop,ball\nc,9,10,drop,ball\n", "Left out those of lost");
    browser.wait_for_text("#notice", "1 that starts after the video's end");
    page.train();
    browser.wait_for_text("#train-hint", "Skipped for having no video: 1 label");

    page.go_to("capture");
    browser.wait_for_text("#outage", "No video");
    browser.press("r");
    browser.wait_for_text("#notice", "The camera gives no picture");
    browser.press("1");
    page.comes_to(&rows);
    browser.click("#absent button");
    page.comes_to(TWO_TAKES);
    browser.chord(CONTROL, 'z');
    page.comes_to(&rows);

    // Another tab discards a take whose label this one could still bring back.
    page.open_take("a");
    browser.press(&format!("{DOWN}{DELETE}"));
    page.comes_to(&rows.replace("a,2,3,throw,ball\n", ""));
    page.server.post("discard", &json!("a"));
    browser.chord(CONTROL, 'z');
    browser.wait_for_text("#notice", "cannot be undone: there is no take `a`");
    assert!(page.rows().iter().all(|row| !row.starts_with("a,")));
    browser.assert_no_script_error();
}

#[test]
#[ignore = "needs Chromium"]
fn an_action_is_merged_everywhere_and_a_take_restored_each_as_one_step() {
    let misspelt = TWO_TAKES.replace("catch", "cacth") + "c,1,2,catch,ball\n";
    let page = Page::new(&misspelt);
    let browser = &page.browser;
    browser.double_click("[aria-label='Discard a']");
    browser.wait_for("$('#discarded').textContent === 'aRestore' && $$('#takes li').length === 2");
    page.rename("cacth ball", ["catch", "ball"]);
    browser.wait_for_text("#notice", "Merged");
    browser.click("[aria-label='Restore a']");
    page.comes_to(&misspelt.replace("cacth", "catch"));
    browser.wait_for("!!$(`[aria-label='Discard a']`)");
    browser.click("[aria-label='Discard a']");
    browser.wait_for_text("#notice", "Discarded a");
    (0..4).for_each(|_| browser.chord(CONTROL, 'z'));
    browser.wait_for("$('#undo').disabled && $$('#takes li').length === 3");
    page.comes_to(&misspelt);
    assert_eq!(page.sandbox.path("data/discarded").read_dir().unwrap().count(), 0);

    page.rename("throw ball", ["toss", "it"]);
    browser.wait_for("$('#hotkeys input').value === 'toss'");
    browser.click("#undo");
    browser.wait_for("$('#hotkeys input').value === 'throw'");
    page.comes_to(&misspelt);
    for (width, height) in SCREENS {
        browser.resize(width, height);
        browser.assert_readable(".controls, .card");
    }
    assert_eq!(browser.console(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn adding_a_file_again_keeps_corrections() {
    let page = Page::new("");
    page.add("l.csv", TWO_TAKES, "Added 4 labels");
    page.open_take("a");
    page.browser.press(&format!("{DOWN}{DELETE}{DOWN}1"));
    let corrected = "a,5,6,throw,ball\nb,2,3,throw,ball\nb,5,6,catch,ball\n";
    page.comes_to(corrected);
    page.add(
        "l.csv",
        &format!("{TWO_TAKES}c,1,2,throw,ball\n"),
        "Left out 2 that you have corrected",
    );
    page.comes_to(&format!("{corrected}c,1,2,throw,ball\n"));
    page.browser.chord(CONTROL, 'z');
    page.comes_to(corrected);
}

#[test]
#[ignore = "needs Chromium"]
fn keys_and_clicks_make_only_the_labels_that_were_meant() {
    let page = Page::new("c,1,2,throw,ball\n");
    let browser = &page.browser;
    page.open_take("a");
    browser.press(&ENTER.to_string());
    browser.wait_for("document.activeElement.id === 'verb'");
    browser.press(&format!("mix oil{ENTER}{ENTER}"));
    browser.wait_for_text("#notice", "Mark the action's start first");
    assert_eq!(
        browser.value("[$$('.segment').length, $('#play').textContent]"),
        json!([0, "Play"])
    );

    browser.chord(SHIFT, RIGHT);
    browser.press("i1");
    browser.wait_for_text("#notice", "A label needs a length");
    browser.drag("#track", [0.505, 0.505]);
    browser.wait_for_text("#time", "4.00 /");
    browser.press("o");
    browser.wait_for_text("#label-hint", "Press its number");
    browser.click("#verb");
    browser.press("2");
    page.comes_to("a,1,4,catch,ball\nc,1,2,throw,ball\n");

    browser.press(&format!("{HOME}{DOWN}"));
    browser.wait_for("!!$('.selected')");
    browser.click("#hotkeys li:nth-child(3) input");
    browser.press("1");
    page.comes_to("a,1,4,throw,ball\nc,1,2,throw,ball\n");
    assert_eq!(browser.value("$('#hotkeys li:nth-child(3) input').value"), "");
    browser.press(&format!("{ENTER}fit{ENTER}m8 bolt{ENTER}{END}m{ESCAPE}"));
    page.comes_to("a,7.90,8,fit,m8 bolt\nc,1,2,throw,ball\n");

    browser.press(&format!("{ENTER}poke"));
    page.open_take("b");
    browser.wait_for_text("#notice", "was not saved");
    // A phone has no keys.
    browser.resize(390, 844);
    browser.click("#set-start");
    browser.wait_for("!!$('.draft')");
    browser.drag("#track", [0.505, 0.505]);
    browser.wait_for_text("#time", "4.00 /");
    browser.click("#set-end");
    browser.click("#verb");
    browser.press("poke");
    browser.click("#save");
    page.comes_to("a,7.90,8,fit,m8 bolt\nb,0,4,poke,\nc,1,2,throw,ball\n");
    browser.assert_no_script_error();
}

#[test]
#[ignore = "needs Chromium"]
fn each_action_happens_once_and_undo_undoes_the_last() {
    let actions = ["0,2,throw", "2,4,catch", "4,6,drop", "6,8,lift"];
    let rows = ["a", "b"].map(|take| actions.map(|it| format!("{take},{it},ball\n")).concat());
    let mut page = Page::with_labels(&rows.concat(), "scene:1");
    page.open_take("c");
    let browser = &page.browser;
    browser.click("#suggest");
    browser.wait_for("$$('.suggestion').length > 2");
    let suggested = browser.value("$$('.suggestion').length").as_u64().unwrap() as usize;
    browser.press(&format!("a{DELETE}"));
    browser.wait_for(&format!("$$('.suggestion').length === {}", suggested - 2));
    browser.chord(CONTROL, 'z');
    browser.wait_for(&format!("$$('.suggestion').length === {}", suggested - 1));
    assert_eq!(page.rows().len(), 9);
    browser.double_click("#accept-all");
    browser.wait_for("$$('.suggestion').length === 0");
    assert_eq!(page.rows().len(), 8 + suggested);

    page.go_to("capture");
    browser.double_click("#record");
    browser.wait_for_text("#badge", "take_01 0:01");
    browser.press("r");
    browser.wait_for("$('#record').textContent === 'Record' && $$('#takes li').length === 4");
    assert_eq!(browser.console(), json!([]));

    let port = page.server.url.trim_end_matches('/').rsplit(':').next().unwrap().to_owned();
    page.server.run.signal("KILL");
    page.server.run.exit_code();
    browser.wait_for_text("#notice", "not answering");
    browser.chord(CONTROL, 'z');
    let again =
        format!("teach scene:1 {}", QUICK.replace("--listen 0", &format!("--listen {port}")));
    page.server = TeachServer::start(&mut page.sandbox.command(&again));
    browser.wait_for("$('#notice').hidden");
    browser.chord(CONTROL, 'z');
    browser.wait_for_text("#notice", "Undone: accept");
    assert_eq!(page.rows().len(), 9);
    browser.assert_no_script_error();
}

#[test]
#[ignore = "needs Chromium"]
fn a_cancel_is_said_and_go_live_follows_the_newest_model_while_any_tab_shows_it() {
    let page = Page::with_labels(TWO_TAKES, "scene:1 --set min_epochs=60 --set max_epochs=60");
    let browser = &page.browser;
    page.train();
    let first_model = page.sandbox.read("data/model.safetensors");
    browser.wait_for("!$('#train').ariaDisabled");
    let twice =
        "$('#train').click(), $('#train').click(), getComputedStyle($('#train')).opacity < 0.5";
    assert_eq!(browser.value(twice), true);
    browser.wait_for_text("#train", "Cancel");
    page.server.post("train", &json!(false));
    browser.wait_for_text("#train-outcome", "Training was cancelled. The earlier model is kept");
    assert!(page.sandbox.read("data/model.safetensors") == first_model);

    page.server.post("rename", &json!([["throw", "ball"], ["toss", "ball"]]));
    let says = |verb: &str| {
        browser.wait_for(&format!("!!$('#dashboard').contentDocument?.querySelector('#actions')?.textContent.includes('{verb}')"));
    };
    browser.wait_for("$('#job').textContent === '' && !$('#train').ariaDisabled");
    browser.double_click("#train");
    browser.wait_for_text("#train", "Cancel");
    page.go_to("live");
    says("toss");
    page.server.post("rename", &json!([["toss", "ball"], ["lob", "ball"]]));
    page.server.post("train", &json!(true));
    says("lob");

    let started = || page.server.get("live/streams/0/state")["start"]["wall_time_s"].take();
    let (before, first_tab) = (started(), browser.open_tab(&format!("{}#live", page.server.url)));
    says("lob");
    page.go_to("train");
    browser.wait_for("performance.getEntriesByType('resource').filter((it) => it.name.includes('go-live')).length === 2");
    assert!(page.server.get("state")["is_live"] == true && started() == before);
    browser.show_tab(&first_tab);
    page.go_to("train");
    eventually("the model stops", || page.server.get("state")["is_live"] == false);
}

#[test]
#[ignore = "needs Chromium"]
fn an_action_of_one_take_alone_is_learnt_whichever_take_validates() {
    for recipe in ["stream", "paper-small"] {
        let rows = format!("{TWO_TAKES}a,7,8,drop,bat\nb,7,8,kick,net\n");
        let page = Page::with_labels(&rows, &format!("browser: --config {recipe}"));
        page.train();
        let table = page.browser.text("#actions");
        assert!(table.contains("drop bat") && !table.contains("not learnt"), "{recipe}: {table}");
    }
}

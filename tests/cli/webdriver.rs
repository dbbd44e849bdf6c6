//! A small WebDriver client for the tests of the pages. It drives headless Chromium through the
//! `chromedriver` that is on the path.
#![cfg_attr(not(all(feature = "torch", feature = "video")), allow(dead_code))]

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::dashboard::request;
use crate::running::{Running, comes_true};

/// These are WebDriver's codes for keys that print nothing.
pub const ENTER: char = '\u{e006}';
pub const SHIFT: char = '\u{e008}';
pub const CONTROL: char = '\u{e009}';
pub const ESCAPE: char = '\u{e00c}';
pub const END: char = '\u{e010}';
pub const HOME: char = '\u{e011}';
pub const LEFT: char = '\u{e012}';
pub const RIGHT: char = '\u{e014}';
pub const DOWN: char = '\u{e015}';
pub const DELETE: char = '\u{e017}';

/// These are a projector, a small laptop, and a phone both ways.
pub const SCREENS: [(u32, u32); 4] = [(1920, 1080), (1366, 650), (390, 844), (844, 390)];

pub struct Browser {
    session_url: String,
    _driver: Running,
}

impl Browser {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(more: &[&str]) -> Self {
        let mut driver =
            Running::start(Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()));
        let port = driver.printed("started successfully on port ");
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
        ];
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(more);
        // Chromium will not start as root with its sandbox on.
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            flags.push("--no-sandbox");
        }
        let wanted = json!({
            // The driver would otherwise keep hidden tabs at full speed.
            "goog:chromeOptions": {"args": flags, "excludeSwitches": [
                "disable-background-timer-throttling", "disable-backgrounding-occluded-windows",
            ]},
            "goog:loggingPrefs": {"browser": "ALL"},
            "acceptInsecureCerts": true,
        });
        let url = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let session = post(&url, &json!({"capabilities": {"alwaysMatch": wanted}}));
        Self {
            session_url: format!("{url}/{}", session["sessionId"].as_str().unwrap()),
            _driver: driver,
        }
    }

    fn command(&self, name: &str, body: &Value) -> Value {
        post(&format!("{}/{name}", self.session_url), body)
    }

    pub fn open(&self, url: &str) {
        self.command("url", &json!({"url": url}));
    }

    /// Opens `url` in a new tab, and gives the tab that was in front.
    pub fn open_tab(&self, url: &str) -> Value {
        let before = self.show_tab(&self.command("window/new", &json!({"type": "tab"}))["handle"]);
        self.open(url);
        before
    }

    /// Brings a tab to the front, and gives the one that was there.
    pub fn show_tab(&self, tab: &Value) -> Value {
        let (_, before) = request(&format!("{}/window", self.session_url), &[], None);
        self.command("window", &json!({"handle": tab}));
        serde_json::from_str::<Value>(&before).unwrap()["value"].take()
    }

    pub fn resize(&self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.command(
            "goog/cdp/execute",
            &json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}),
        );
    }

    /// Evaluates JavaScript on the page. In it, `$` finds one element and `$$` finds all that match.
    pub fn value(&self, expression: &str) -> Value {
        let helpers = "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];";
        self.command(
            "execute/sync",
            &json!({"script": format!("{helpers} return {expression}"), "args": []}),
        )
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        self.eventually(condition, || self.value(condition) == true);
    }

    /// Waits until something is so. A failure quotes the page.
    #[track_caller]
    pub fn eventually(&self, what: &str, is_so: impl FnMut() -> bool) {
        let page = || self.value("document.body.innerText");
        assert!(comes_true(is_so), "it never came true that {what}, on the page {}", page());
    }

    /// Clicks with the mouse, so an element that is covered or off the page fails.
    pub fn click(&self, selector: &str) {
        self.command(&format!("element/{}/click", self.find(selector)), &json!({}));
    }

    fn find(&self, selector: &str) -> String {
        let found = self.command("element", &json!({"using": "css selector", "value": selector}));
        found.as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
    }

    /// Both clicks land on one point of the screen, whatever the first does to the page. They are
    /// numbered here, since on a busy machine the driver would take them for two single clicks.
    pub fn double_click(&self, selector: &str) {
        let place = self.move_to(selector, 0.5);
        for count in [1, 2] {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({
                    "type": kind, "x": place["x"], "y": place["y"], "button": "left", "clickCount": count,
                });
                let command = json!({"cmd": "Input.dispatchMouseEvent", "params": event});
                self.command("goog/cdp/execute", &command);
            }
            std::thread::sleep(Duration::from_millis(120));
        }
    }

    /// Presses and lets go at two shares of the element's width, near its top.
    pub fn drag(&self, selector: &str, [from, to]: [f64; 2]) {
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        self.point(&[self.move_to(selector, from), down, self.move_to(selector, to), up]);
    }

    fn move_to(&self, selector: &str, share: f64) -> Value {
        let element = format!("$({})", json!(selector));
        self.value(&format!("{element}.scrollIntoView({{block: 'nearest'}})"));
        let place = self.value(&format!("{element}.getBoundingClientRect()"));
        let [x, y, width] = ["x", "y", "width"].map(|key| place[key].as_f64().unwrap());
        json!({"type": "pointerMove", "x": (x + share * width) as i64, "y": y as i64 + 10})
    }

    fn point(&self, actions: &[Value]) {
        let mouse = json!({"type": "pointer", "id": "mouse", "actions": actions});
        self.command("actions", &json!({"actions": [mouse]}));
    }

    pub fn choose_file(&self, selector: &str, path: &Path) {
        self.command(&format!("element/{}/value", self.find(selector)), &json!({"text": path}));
    }

    pub fn reload(&self) {
        self.command("refresh", &json!({}));
    }

    pub fn text(&self, selector: &str) -> String {
        let text = self.value(&format!("$({}).textContent", json!(selector)));
        text.as_str().unwrap().to_owned()
    }

    /// Waits until the element is on show, with `part` in its text.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, part: &str) {
        let (element, part) = (format!("$({})", json!(selector)), json!(part));
        self.wait_for(&format!(
            "!!{element}?.checkVisibility() && {element}.textContent.includes({part})"
        ));
    }

    /// Checks that nothing sticks out of the page's side, and that each of the elements holds its text.
    #[track_caller]
    pub fn assert_readable(&self, selectors: &str) {
        let is_cut = "it.scrollWidth > it.clientWidth + 1 || it.scrollHeight > it.clientHeight + 1";
        let cut = format!("$$('{selectors}').filter((it) => {is_cut}).map((it) => it.outerHTML)");
        assert_eq!(self.value(&cut), json!([]), "at {}", self.value("[innerWidth, innerHeight]"));
        assert_eq!(self.value("document.documentElement.scrollWidth <= innerWidth"), true);
    }

    /// Presses one key after another, with no pause.
    pub fn press(&self, keys: &str) {
        self.send_keys(keys.chars().flat_map(|key| [("keyDown", key), ("keyUp", key)]));
    }

    pub fn chord(&self, held: char, key: char) {
        self.send_keys(
            [("keyDown", held), ("keyDown", key), ("keyUp", key), ("keyUp", held)].into_iter(),
        );
    }

    fn send_keys(&self, strokes: impl Iterator<Item = (&'static str, char)>) {
        let actions: Vec<_> =
            strokes.map(|(kind, key)| json!({"type": kind, "value": key})).collect();
        self.command(
            "actions",
            &json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        );
    }

    /// Gives what the console logged: errors in scripts, refused resources and failed requests.
    pub fn console(&self) -> Value {
        self.command("se/log", &json!({"type": "browser"}))
    }

    /// Checks that no script has failed. A request that was refused is no failure of a script.
    #[track_caller]
    pub fn assert_no_script_error(&self) {
        let log = self.console();
        assert!(log.as_array().unwrap().iter().all(|entry| entry["source"] == "network"), "{log}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::Agent::config_builder()
            .proxy(None)
            .build()
            .new_agent()
            .delete(&self.session_url)
            .call();
    }
}

fn post(url: &str, body: &Value) -> Value {
    let (status, answer) = request(url, &[], Some(&body.to_string()));
    assert_eq!(status, 200, "{answer}");
    serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
}

//! Drives headless Chromium through its DevTools protocol, over pipes.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tempfile::TempDir;

/// Only so that a broken page cannot hang the tests.
const PATIENCE: Duration = Duration::from_secs(180);
const FLAGS: &str = "--headless --remote-debugging-pipe --window-size=1280,800 --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync";
/// Long enough for a chart that has come into sight to be drawn and painted.
const SETTLED: &str = "for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame)";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Screen {
    /// With a mouse.
    Desktop,
    /// With a finger.
    Phone,
}

impl Screen {
    pub const BOTH: [Screen; 2] = [Screen::Desktop, Screen::Phone];

    pub fn width(self) -> f64 {
        if self == Screen::Phone { 390.0 } else { 1280.0 }
    }
}

pub struct Chromium {
    screen: Screen,
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    events: Vec<Value>,
    profile: TempDir,
}

impl Chromium {
    /// The program is `CHROMIUM`, or `chromium` on the PATH.
    pub fn start() -> Chromium {
        let profile = TempDir::new().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"])
            .args(FLAGS.split(' '))
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut texts = output.split(0).map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).unwrap_or_default()).ok())
        });
        let mut browser =
            Chromium { screen: Screen::Desktop, process, messages, session: None, last_id: 0, events: vec![], profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Loads a page afresh. `address` is its path, with any `#`.
    pub fn open(&mut self, address: &Path, screen: Screen) -> &mut Chromium {
        let (is_phone, width) = (screen == Screen::Phone, screen.width());
        self.screen = screen;
        let metrics = json!({"width": width as u32, "height": 800, "deviceScaleFactor": 1, "mobile": is_phone});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": is_phone}));
        for url in ["about:blank".into(), format!("file://{}", address.display())] {
            self.events.clear();
            self.call("Page.navigate", json!({"url": url}));
            while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
                let event = self.receive();
                self.events.push(event);
            }
        }
        self
    }

    fn receive(&self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("Chromium is installed, and answers");
        assert_ne!(message["method"], "Page.javascriptDialogOpening", "a name was run: {message}");
        message
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        write!(self.process.stdin.as_mut().unwrap(), "{request}\0").expect("Chromium is installed, and listens");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression, once the page has settled.
    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Value {
        let expression = format!("(async () => {{ {SETTLED}; return {expression}; }})()");
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// Brings an element into sight, and returns the places in it that are given as fractions of its width and height.
    fn places(&mut self, element: &str, path: &[[f64; 2]]) -> Vec<[f64; 2]> {
        let scroll = "scrollIntoView({block: 'center', inline: 'center'})";
        let bounds = self.value(&format!(
            "({element}.{scroll}, await (async () => {{ {SETTLED} }})(), {element}.getClientRects()[0].toJSON())"
        ));
        let [left, top, width, height] = ["x", "y", "width", "height"].map(|key| bounds[key].as_f64().unwrap());
        path.iter().map(|[across, down]| [left + across * width, top + down * height]).collect()
    }

    fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], button: &str) {
        self.call("Input.dispatchMouseEvent", json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1}));
    }

    /// Presses the mouse or a finger, moves it through the places, and lets go.
    pub fn drag(&mut self, element: &str, path: &[[f64; 2]]) {
        let path = self.places(element, path);
        if self.screen == Screen::Phone {
            for (step, [x, y]) in path.iter().enumerate() {
                let kind = if step == 0 { "touchStart" } else { "touchMove" };
                self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": [{"x": x, "y": y}]}));
            }
            self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
        } else {
            self.mouse("mouseMoved", path[0], "none");
            self.mouse("mousePressed", path[0], "left");
            path[1..].iter().for_each(|&place| self.mouse("mouseMoved", place, "left"));
            self.mouse("mouseReleased", path[path.len() - 1], "left");
        }
    }

    /// Hovers with the mouse, or taps with a finger.
    pub fn point(&mut self, element: &str, place: [f64; 2]) {
        if self.screen == Screen::Phone {
            return self.drag(element, &[place]);
        }
        let place = self.places(element, &[place])[0];
        self.mouse("mouseMoved", place, "none");
    }

    pub fn click(&mut self, element: &str) {
        self.drag(element, &[[0.5, 0.5]]);
    }

    pub fn press(&mut self, key: &str, code: u32) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Clicks an element, and returns the name and the bytes of the file that the page then saves.
    pub fn download(&mut self, element: &str) -> (String, Vec<u8>) {
        let folder = self.profile.path().join("saved");
        let behaviour = json!({"behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true});
        self.call("Browser.setDownloadBehavior", behaviour);
        let earlier = self.events.len();
        self.click(element);
        while !self.events[earlier..].iter().any(|event| event["params"]["state"] == "completed") {
            let event = self.receive();
            self.events.push(event);
        }
        let start = self.events[earlier..].iter().find(|event| event["method"] == "Browser.downloadWillBegin").unwrap();
        let [name, file] = ["suggestedFilename", "guid"].map(|key| start["params"][key].as_str().unwrap());
        (name.into(), std::fs::read(folder.join(file)).unwrap())
    }

    /// Anything on the console, and any request but for the page itself.
    pub fn disturbances(&mut self) -> Vec<&Value> {
        self.value("0");
        let is_disturbance = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                let is_own = ["data:", "blob:"].iter().any(|scheme| url.starts_with(scheme));
                !(is_own || url.starts_with("file:") && url.ends_with("/report.html"))
            }
            _ => false,
        };
        self.events.iter().filter(is_disturbance).collect()
    }
}

impl Drop for Chromium {
    /// It exits when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = (self.process.kill(), self.process.wait());
    }
}

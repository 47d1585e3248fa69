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

pub struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Chromium {
    /// The program is `CHROMIUM`, or `chromium` on the PATH.
    pub fn open(page: &Path) -> Chromium {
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
        let mut browser = Chromium { process, messages, session: None, last_id: 0, events: vec![], _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.events.clear();
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while !browser.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = browser.receive();
            browser.events.push(event);
        }
        browser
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

    /// Moves the mouse through places in an element, given as fractions of its width and height.
    pub fn point(&mut self, element: &str, path: &[[f64; 2]], is_pressed: bool) {
        self.value(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let bounds = self.value(&format!("{element}.getBoundingClientRect().toJSON()"));
        let [left, top, width, height] = ["x", "y", "width", "height"].map(|key| bounds[key].as_f64().unwrap());
        let mut send = |kind: &str, [across, down]: [f64; 2], button: &str| {
            let (x, y) = (left + across * width, top + down * height);
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1}),
            );
        };
        send("mouseMoved", path[0], "none");
        if is_pressed {
            send("mousePressed", path[0], "left");
            path[1..].iter().for_each(|&place| send("mouseMoved", place, "left"));
            send("mouseReleased", path[path.len() - 1], "left");
        }
    }

    pub fn click(&mut self, element: &str) {
        self.point(element, &[[0.5, 0.5]], true);
    }

    /// Anything on the console, and any request but for the page itself.
    pub fn disturbances(&mut self) -> Vec<&Value> {
        self.value("0");
        let is_disturbance = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !(url.starts_with("data:") || url.starts_with("file:") && url.ends_with("/report.html"))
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

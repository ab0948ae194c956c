#!/usr/bin/env python3
"""browse.py PAGE STEP...: opens a file in headless Chromium, and uses it as a person would.

    size WIDTH HEIGHT       theme light|dark        open
    click SELECTOR          hover SELECTOR          type SELECTOR TEXT
    drag SELECTOR FROM TO   across it, in shares of its width
    choose SELECTOR first|last                      in a list
    focus SELECTOR          press KEY[,KEY...]      Paste is a key too
    note NAME EXPRESSION    keeps its value, for a later expression
    print EXPRESSION        picture FILE.png        of the window

The page opens at `open`, or before the first step that needs it. An expression may use
all(SELECTOR), and texts(SELECTOR). It fails on any console message, exception, dialog or request.
"""
import base64
import inspect
import json
import os
import pathlib
import subprocess
import sys
import tempfile

HELPERS = """const all = selector => [...document.querySelectorAll(selector)];
             const texts = selector => all(selector).map(element => element.textContent);"""
KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowUp": 38, "ArrowDown": 40}
# The page learns of a new width in the first frame, and draws at the end of the second.
SETTLED = "(async () => { for (const frame of [1, 2, 3]) await new Promise(requestAnimationFrame); })()"


class Chromium:
    """Speaks the DevTools protocol over the browser's descriptors 3 and 4."""

    def __init__(self, profile):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" about:blank 3<&0 4>&1 </dev/null >&2', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.unread = b""
        self.sent = 0
        self.session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            if not more:
                sys.exit("browse: chromium ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        if message.get("method") == "Page.javascriptDialogOpening":
            sys.exit(f"browse: the page opened a dialog: {message}")
        return message

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.sent:
            continue
        if "error" in message:
            sys.exit(f"browse: {method}: {message['error']}")
        return message["result"]

    def close(self):
        self.process.stdin.close()  # at which it ends, with its children
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()


class Reader:
    """Each step_* method is a step."""

    def __init__(self, browser, page):
        self.browser = browser
        self.url = pathlib.Path(page).resolve().as_uri()
        self.is_open = False
        for domain in "Page", "Runtime", "Log", "Network":
            browser.call(f"{domain}.enable")
        self.step_size(1280, 900)
        self.step_theme("light")

    def evaluate(self, expression):
        if not self.is_open:
            self.step_open()
        source = f"(async () => {{ {HELPERS} await {SETTLED}; return ({expression}); }})()"
        answer = self.browser.call("Runtime.evaluate", expression=source, awaitPromise=True,
                                   returnByValue=True)
        if "exceptionDetails" in answer:
            sys.exit(f"browse: {expression}: {answer['result']} {self.complaints()}")
        return answer["result"].get("value")

    def point_in(self, selector, share=0.5):
        element = f"all({json.dumps(selector)})[0]"
        self.evaluate(f"{element}.scrollIntoView({{block: 'center', inline: 'nearest'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + box["width"] * float(share), "y": box["y"] + box["height"] / 2}

    def mouse(self, kind, point, button="left"):
        self.browser.call("Input.dispatchMouseEvent", type=kind, button=button, clickCount=1,
                          **point)

    def step_size(self, width, height):
        self.browser.call("Emulation.setDeviceMetricsOverride", width=int(width),
                          height=int(height), deviceScaleFactor=1, mobile=False)

    def step_theme(self, name):
        self.browser.call("Emulation.setEmulatedMedia",
                          features=[{"name": "prefers-color-scheme", "value": name}])

    def step_open(self):
        self.is_open = True
        self.browser.events.clear()
        self.browser.call("Page.navigate", url=self.url)
        while not any(event["method"] == "Page.loadEventFired" for event in self.browser.events):
            self.browser.receive()
        self.evaluate("0")

    def step_hover(self, selector):
        self.mouse("mouseMoved", self.point_in(selector), "none")

    def step_click(self, selector):
        point = self.point_in(selector)
        self.mouse("mousePressed", point)
        self.mouse("mouseReleased", point)

    def step_drag(self, selector, start, end):
        first, last = self.point_in(selector, start), self.point_in(selector, end)
        self.mouse("mousePressed", first)
        self.mouse("mouseMoved", last)
        self.mouse("mouseReleased", last)

    def step_type(self, selector, text):
        self.step_click(selector)
        self.evaluate("document.activeElement.select()")
        self.browser.call("Input.insertText", text=text)

    def step_focus(self, selector: str) -> None:
        self.evaluate(f"all({json.dumps(selector)})[0].focus()")

    def step_press(self, keys: str) -> None:
        for key in keys.split(","):
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", **event,
                              text="\r" if key == "Enter" else "",
                              commands=["paste"] if key == "Paste" else [])
            self.browser.call("Input.dispatchKeyEvent", type="keyUp", **event)
            self.evaluate("0")

    def step_choose(self, selector, position):
        self.step_focus(selector)
        self.step_press({"first": "Home", "last": "End"}[position])

    def step_note(self, name, expression):
        self.evaluate(f"window.{name} = {expression}")

    def step_print(self, expression):
        value = self.evaluate(expression)
        print(value if isinstance(value, str) else
              json.dumps(value, ensure_ascii=False, separators=(",", ":")))

    def step_picture(self, path):
        self.evaluate("0")
        picture = self.browser.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(picture))

    def complaints(self):
        noise = "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"
        return [event for event in self.browser.events if event["method"] in noise or
                event["method"] == "Network.requestWillBeSent" and
                event["params"]["request"]["url"] not in (self.url, "data:,")]


def main(page, *words):
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Chromium(profile)
        try:
            reader = Reader(browser, page)
            while words:
                step = getattr(reader, f"step_{words[0]}")
                end = 1 + len(inspect.signature(step).parameters)
                step(*words[1:end])
                words = words[end:]
            reader.evaluate("0")
            if reader.complaints():
                sys.exit(f"browse: the page complained: {reader.complaints()}")
        finally:
            browser.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

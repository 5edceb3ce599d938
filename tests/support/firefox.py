"""Headless Firefox, through WebDriver BiDi. Playwright sends commands that Debian's release does not know."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support.broker import free_ports, need, wait_until


@contextmanager
def firefox(folder):
    """Give a tab that fails its test on any error of the page's own."""
    (program,), (closed_port,) = need("Firefox", "firefox-esr"), free_ports(1)
    # All but this machine lies behind a proxy that is not there.
    proxies = {f"network.proxy.{kind}": "127.0.0.1" for kind in ("http", "ssl")}
    preferences = proxies | {f"{name}_port": closed_port for name in proxies} | {"network.proxy.type": 1}
    preferences |= {"network.proxy.failover_direct": False, "fission.autostart": False, "geo.prompt.testing": True}
    preferences |= {"geo.prompt.testing.allow": True, "dom.ipc.processPrelaunch.enabled": False}
    (folder / "user.js").write_text("".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in preferences.items()))
    command = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = folder / "WebDriverBiDiServer.json"
            wait_until(lambda: announced.exists() and announced.read_text().endswith("}"), "Firefox to start")
            port = json.loads(announced.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None, open_timeout=120) as socket:
                yield (tab := Tab(socket))
                assert not tab.errors
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": (number := next(self.numbers)), "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv(timeout=120))).get("id") != number:
            self.errors += [message["params"]["text"]] * (message["params"].get("level") == "error")
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url, width=None):
        if width:
            self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": 720})
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, script):
        target, expression = {"context": self.context}, f"JSON.stringify(({script}) ?? null)"
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def shows(self, text):
        wait_until(lambda: text in self.evaluate("document.body.innerText"), f"the page to show {text}", 120)

    def press(self, text):
        """Click the last control whose words start so, once nothing lies over it."""
        middle = f"""(() => {{
            const controls = [...document.querySelectorAll("button:enabled, a, summary, label")];
            const own = controls.filter((each) => each.checkVisibility())
                .findLast((each) => each.innerText.startsWith({json.dumps(text)}));
            own?.scrollIntoView({{block: "center"}});
            const box = own?.getBoundingClientRect();
            const place = box && [box.x + box.width / 2, box.y + box.height / 2];
            return place && own.contains(document.elementFromPoint(...place)) && place;
        }})()"""
        wait_until(lambda: self.evaluate(middle), f"a control called {text}", 120)
        self.click(*self.evaluate(middle))

    def click(self, x, y):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        self._act("pointer", [*steps, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))])

    def type(self, label, text):
        self.press(label)
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self.send("input.performActions", context=self.context, actions=sources)

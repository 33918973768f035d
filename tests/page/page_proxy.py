"""A reverse proxy on loopback that strips a prefix."""

import http.server
import json
import threading

from harness import fetch

PREFIX = "/nodes/a/proxy"


class Proxy(http.server.ThreadingHTTPServer):
    """`edit` may change each reading in place, to show what this machine's counters never do."""

    def __init__(self, target, edit=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = target
        self.edit = edit
        self.paths = []
        self.more_findings = []
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if not self.path.startswith(PREFIX + "/"):
            self.send_error(404)
            return
        response = fetch(self.server.target + self.path.removeprefix(PREFIX))
        body = response.body
        if self.server.edit and "/live.json" in self.path:
            live = json.loads(body)
            self.server.edit(live)
            body = json.dumps(live).encode()
        if self.path.endswith("/status.json"):
            body = json.dumps(json.loads(body) + self.server.more_findings).encode()
        self.send_response(response.status)
        for name in ("Content-Type", "Content-Security-Policy", "Cache-Control"):
            self.send_header(name, response.headers.get(name, ""))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

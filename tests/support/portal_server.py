"""An HTTP server on loopback that serves one table in any portal's dialect, and fails on request."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: dict


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


class Server:
    """`answer(request)` gives a Reply, or a body to send as JSON. `fault(request, reply)` may swap it."""

    def __init__(self, answer):
        self.answer, self.fault, self.requests, self.bytes_sent = answer, None, [], 0
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server._serve(self)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _serve(self, handler):
        address = urlsplit(handler.path)
        form = handler.rfile.read(int(handler.headers.get("Content-Length", 0))).decode()
        request = Request(address.path, dict(parse_qsl(f"{address.query}&{form}")), dict(handler.headers))
        self.requests.append(request)
        reply = self.answer(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        reply = (self.fault and self.fault(request, reply)) or reply
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.bytes_sent += len(content)
        try:
            handler.send_response(reply.status)
            for name, value in ({"Content-Length": len(content)} | reply.headers).items():
                handler.send_header(name, str(value))
            handler.end_headers()
            handler.wfile.write(content[: len(content) // 2] if reply.cut_short else content)
        except ConnectionError:
            pass  # a client may hang up once it has seen the headers

"""A server on loopback that gives one file under every name, or fails in a chosen way."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server = self.server
        server.requests.append(self.path)
        if server.stalls == "at once":
            server.ended.wait()
            return
        self.send_response(server.status)
        self.send_header("Content-Length", len(server.content))
        self.send_header("ETag", '"weights"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        content, half = self.server.content, len(self.server.content) // 2
        with suppress(OSError):  # The client has left.
            self.wfile.write(content[:half])
            if self.server.stalls == "halfway":
                self.server.ended.wait()
            self.wfile.write(content[half:])

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.content, server.status, server.stalls = bytes(2**20), 200, None
        server.requests, server.ended = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.ended.set()
            # An abandoned download must end while this is still the server that it knows.
            for thread in threading.enumerate():
                if thread.name == "download":
                    thread.join()
            server.shutdown()

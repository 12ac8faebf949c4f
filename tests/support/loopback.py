import threading
from http.server import HTTPServer


class LoopbackServer:
    """Serves on a free port inside a `with` block. A handler finds it as `self.server.owner`."""

    def listen(self, handler, server_class=HTTPServer):
        self._server = server_class(("127.0.0.1", 0), handler)
        self._server.owner = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

"""The network between the workers and one server, which can be cut."""

import socket
import threading
from contextlib import suppress


class Link:
    """A relay on loopback. While it is cut, nothing passes and nobody is told, as when packets are dropped."""

    def __init__(self, port, server_port):
        self.listener, self.server = socket.create_server(("127.0.0.1", port)), ("127.0.0.1", server_port)
        self.whole, self.sockets = threading.Event(), set()
        self.whole.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.whole.clear()

    def mend(self, reset):
        """With `reset`, the connections that were open have been given up meanwhile."""
        for each in list(self.sockets) if reset else ():
            self._end(each)
        self.whole.set()

    def close(self):
        self._end(self.listener)
        self.mend(reset=True)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=(self.listener.accept()[0],), daemon=True).start()

    def _join(self, client):
        self.whole.wait()
        with client, suppress(OSError), socket.create_connection(self.server) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.sockets |= {client, server}
            back = threading.Thread(target=self._pass, args=(server, client), daemon=True)
            back.start()
            self._pass(client, server)
            back.join()

    def _pass(self, source, target):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and self.whole.wait():
                target.sendall(data)
        self.whole.wait()
        self._end(target)

    def _end(self, connection):
        self.sockets.discard(connection)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

"""A small HTTP client that ignores proxy variables and returns error statuses."""

import socket
import urllib.error
import urllib.request
from dataclasses import dataclass
from email.message import Message


@dataclass
class Response:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()


def fetch(url, headers=None, method="GET", tls=None, timeout=60, body=None):
    """One request. `tls` is an ssl.SSLContext. Raises OSError if there is no answer."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    request = urllib.request.Request(url, body, headers=headers or {}, method=method)
    try:
        reply = opener.open(request, timeout=timeout)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return Response(reply.status, reply.headers, reply.read())


def free_port():
    """A loopback port that was free a moment ago, for programs that can't listen on port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

"""A small JSON client for the Kubernetes API. Paths are given in full, such as /api/v1/nodes."""

import http.client
import json
import select
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

Json = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"


class ApiError(Exception):
    """The server answered with a failure."""

    def __init__(self, request: str, status: int, message: str) -> None:
        super().__init__(f"{request}: {status} {message}")
        self.status = status


# Everything that a request raises when the server refuses it or is away.
REQUEST_ERRORS = (ApiError, OSError, http.client.HTTPException)


def _checked_body(request: str, response: http.client.HTTPResponse) -> bytes:
    body = response.read()
    if response.status < HTTPStatus.MULTIPLE_CHOICES:
        return body
    try:
        message = json.loads(body)["message"]
    except (ValueError, KeyError):
        message = body.decode(errors="replace")
    raise ApiError(request, response.status, message)


class Client:
    """Threads may share a client: each gets its own kept-alive connection."""

    def __init__(self, server: str, ca_file: str, token: str, timeout: float = 60) -> None:
        self._address = urlsplit(server).netloc
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "localcluster"}
        self._timeout = timeout
        self._connections: dict[int, http.client.HTTPSConnection] = {}

    def raw(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> bytes:
        connection = self._kept_connection()
        payload = None if body is None else json.dumps(body).encode()
        try:
            connection.request(method, path, payload, {**self._headers, "Content-Type": content_type})
            return _checked_body(f"{method} {path}", connection.getresponse())
        except ApiError:
            raise
        except BaseException:
            connection.close()
            raise

    def request(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Json:
        reply: Json = json.loads(self.raw(method, path, body, content_type))
        return reply

    def get(self, path: str) -> Json:
        return self.request("GET", path)

    def find(self, path: str) -> Json | None:
        """Like get, but None when there is no such object."""
        try:
            return self.get(path)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, path: str, body: Json) -> Json:
        return self.request("POST", path, body)

    def patch(self, path: str, body: object, content_type: str = MERGE_PATCH) -> Json:
        return self.request("PATCH", path, body, content_type)

    def delete(self, path: str, **options: object) -> Json:
        """The keywords are fields of DeleteOptions, such as gracePeriodSeconds."""
        return self.request("DELETE", path, options or None)

    def watch(self, path: str, resource_version: str = "", seconds: int = 300) -> Iterator[tuple[str, Json]]:
        """Yields (event type, object) for `seconds`. With no version, existing objects come first, as ADDED."""
        query = urlencode({"watch": "true", "resourceVersion": resource_version, "timeoutSeconds": seconds})
        with closing(self._connect(seconds + self._timeout)) as connection:
            connection.request("GET", f"{path}{'&' if '?' in path else '?'}{query}", headers=self._headers)
            response = connection.getresponse()
            if response.status != HTTPStatus.OK:
                _checked_body(f"watch {path}", response)
            for line in response:
                if not line.endswith(b"\n"):
                    raise ConnectionError(f"watch {path}: cut in the middle of an event")
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(f"watch {path}", event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connect(self, timeout: float) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, timeout=timeout, context=self._tls)

    def _kept_connection(self) -> http.client.HTTPSConnection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._connect(self._timeout)
        connection = self._connections[thread]
        # An idle socket is readable only when the server has hung up. A closed connection reopens itself.
        if connection.sock is not None and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection

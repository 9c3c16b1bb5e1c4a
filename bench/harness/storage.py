"""Loads encoded objects straight into the cluster's etcd, from where the API server serves them as any other."""

import http.client
import json
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from typing import Self, TypeVar
from urllib.parse import urlsplit

from localcluster import Cluster, Json, wait_for

from .program import PATIENCE
from .report import progress, require

T = TypeVar("T")


class Kind(Enum):
    """In the order of loading. The value is the path of the list."""

    StorageClass = "/apis/storage.k8s.io/v1/storageclasses"
    Namespace = "/api/v1/namespaces"
    StatefulSet = "/apis/apps/v1/statefulsets"
    PersistentVolume = "/api/v1/persistentvolumes"
    PersistentVolumeClaim = "/api/v1/persistentvolumeclaims"
    Pod = "/api/v1/pods"


@dataclass(frozen=True)
class Address:
    kind: Kind
    namespace: str
    name: str

    def key(self) -> bytes:
        plural = self.kind.value.rpartition("/")[2]
        return "/".join(filter(None, ["/registry", plural, self.namespace, self.name])).encode()

    def path(self) -> str:
        group, _, plural = self.kind.value.rpartition("/")
        return "/".join(filter(None, [group, self.namespace and f"namespaces/{self.namespace}", plural, self.name]))


@dataclass(frozen=True)
class Stored:
    address: Address
    encoded: bytes


def in_parallel(what: str, action: Callable[[T], object], items: Sequence[T], threads: int = 8) -> None:
    pool = ThreadPoolExecutor(threads)
    try:
        for done, _ in enumerate(pool.map(action, items), 1):
            if done % 2500 == 0:
                progress(f"loading {what}: {done:,} of {len(items):,}")
    finally:
        pool.shutdown(cancel_futures=True)


class Storage:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._address = urlsplit(cluster.info["etcd"]).netloc
        self._connections: dict[int, http.client.HTTPConnection] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections.values():
            connection.close()

    def get(self, address: Address) -> Stored:
        return Stored(address, b64decode(self._call("range", key=address.key())["kvs"][0]["value"]))

    def put(self, stored: Stored) -> None:
        # One at a time: objects put in one transaction would share a resourceVersion, as real ones never do.
        self._call("put", key=stored.address.key(), value=stored.encoded)

    def remove(self, address: Address) -> None:
        require("deleted" in self._call("deleterange", key=address.key()), f"{address.path()} was not there")

    def take(self, address: Address) -> Stored:
        stored = self.get(address)
        self.remove(address)
        return stored

    def load(self, objects: Iterable[Stored]) -> None:
        """Returns once the server's cache has them all."""
        everything = list(objects)
        for kind in Kind:
            if batch := [each for each in everything if each.address.kind is kind]:
                in_parallel(f"{kind.name} objects", self.put, batch[:-1])
                self.put(batch[-1])
                cached = f"{batch[-1].address.path()}?resourceVersion=0"
                wait_for("the server's cache", lambda: self._cluster.api.find(cached), PATIENCE)

    def _call(self, method: str, **fields: bytes) -> Json:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = http.client.HTTPConnection(self._address, timeout=60)
        connection = self._connections[thread]
        body = json.dumps({name: b64encode(value).decode() for name, value in fields.items()})
        connection.request("POST", f"/v3/kv/{method}", body.encode())
        reply: Json = json.loads(connection.getresponse().read())
        require("header" in reply, f"etcd refused a {method}: {reply}")
        return reply

"""Where etcd keeps its data, and the few requests made to it directly."""

import http.client
import json
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from .api import Json
from .errors import ClusterError

_MEMORY = Path("/dev/shm")
# Containers often get a /dev/shm of 64 MiB, less than etcd's first log file.
_ROOM_NEEDED = 2 << 30


def create_data_folder(path: Path) -> None:
    if os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free >= _ROOM_NEEDED:
        path.symlink_to(tempfile.mkdtemp(prefix="claimkeeper-etcd-", dir=_MEMORY))
    else:
        path.mkdir(mode=0o700)


def _post(url: str, path: str, body: Json) -> Json:
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST", path, json.dumps(body).encode())
        reply: Json = json.loads(connection.getresponse().read())
        return reply


def revision(url: str) -> int:
    return int(_post(url, "/v3/kv/range", {"key": "AA=="})["header"]["revision"])


def compact(url: str) -> int:
    current = revision(url)
    reply = _post(url, "/v3/kv/compaction", {"revision": current, "physical": True})
    if "header" not in reply and "has been compacted" not in reply.get("message", ""):
        raise ClusterError(f"etcd refused to compact: {reply}")
    return current

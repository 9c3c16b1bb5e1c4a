"""Free loopback ports."""

import random
import socket

from .errors import ClusterError

# Below the kernel's ephemeral range, so that no outgoing connection takes the port of a stopped API server.
_CANDIDATES = range(10300, 32768)


def free_ports(count: int) -> list[int]:
    ports = []
    for port in random.SystemRandom().sample(_CANDIDATES, 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            return ports
    raise ClusterError("found no free port on 127.0.0.1")

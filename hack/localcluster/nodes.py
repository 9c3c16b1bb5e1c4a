"""Nodes that have no kubelet behind them."""

from datetime import datetime, timezone
from ipaddress import IPv4Address

from .api import Json

HOSTNAME_LABEL = "kubernetes.io/hostname"


def timestamp() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def ready_node(number: int) -> Json:
    name = f"node-{number}"
    resources = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "10000"}
    return {
        "metadata": {"name": name, "labels": {HOSTNAME_LABEL: name, "kubernetes.io/os": "linux"}},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            # On loopback, because the API server dials a node's address for `kubectl logs`.
            "addresses": [{"type": "InternalIP", "address": str(IPv4Address("127.0.1.0") + number)}],
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": timestamp()}],
        },
    }

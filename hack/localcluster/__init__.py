"""A real Kubernetes control plane on loopback, for tests, benchmarks and the demo."""

from .api import ApiError, Client, Json
from .cluster import Cluster
from .components import Options
from .errors import ClusterError
from .tools import tool
from .waiting import wait_for

__all__ = ["ApiError", "Client", "Cluster", "ClusterError", "Json", "Options", "tool", "wait_for"]

"""What a test works in: a namespace, a class and the chart's service account, in its file's cluster."""

import base64
import contextlib
import functools
import itertools
import json
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from product import PATIENCE, Process
from relay import Relay, Request

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "hack"))

from localcluster import ApiError, Cluster, Options, tool, wait_for

CLAIMS = "persistentvolumeclaims"
VOLUMES = "persistentvolumes"
_GROUPS = {"statefulsets": "apis/apps/v1", "leases": "apis/coordination.k8s.io/v1"}
_PLACEHOLDER = "claimkeeper-scene"
_numbers = itertools.count()


@functools.cache
def _chart_rbac():
    chart = [_PLACEHOLDER, ROOT / "helm" / "claimkeeper", "--show-only=templates/rbac.yaml"]
    flags = [f"--namespace={_PLACEHOLDER}", f"--set=namespaces={{{_PLACEHOLDER}}}", "--kube-version=1.29.0"]
    return subprocess.check_output([tool("helm"), "template", *chart, *flags], text=True)


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def kubeconfig(cluster, user):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "here",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "me", "user": user}],
        "contexts": [{"name": "here", "context": {"cluster": "local", "user": "me"}}],
    }


def lease_timings(duration, renew_deadline, retry_period):
    return (
        "--leader-election=true",
        f"--leader-election-lease-duration={duration}",
        f"--leader-election-renew-deadline={renew_deadline}",
        f"--leader-election-retry-period={retry_period}",
    )


class Scene(contextlib.ExitStack):
    """The namespace, the class, the service account and the Lease all have the scene's name."""

    def __init__(self, cluster, annotations=None, reclaim_policy="Delete"):
        super().__init__()
        self.cluster = cluster
        self.api = cluster.api
        self.server_port = urlsplit(cluster.info["server"]).port
        self.name = f"{_PLACEHOLDER}{next(_numbers)}"
        self.user = f"system:serviceaccount:{self.name}:{self.name}"
        self.folder = cluster.files.root / self.name
        self.folder.mkdir()
        self.processes = []
        self.api.create("/api/v1/namespaces", {"metadata": {"name": self.name}})
        metadata = {"name": self.name, "annotations": {"openebs.io/delete-dangling-pvc": "true", **(annotations or {})}}
        self.api.create(
            "/apis/storage.k8s.io/v1/storageclasses",
            {"metadata": metadata, "provisioner": "openebs.io/local", "reclaimPolicy": reclaim_policy},
        )
        self._install_rbac()
        self.token = self.new_token()
        self.wait("the roles to take effect", self._authorized)

    def _install_rbac(self):
        for item in filter(None, yaml.load_all(_chart_rbac().replace(_PLACEHOLDER, self.name), yaml.CSafeLoader)):
            group = "api/v1" if item["apiVersion"] == "v1" else f"apis/{item['apiVersion']}"
            scope = "" if item["kind"].startswith("Cluster") else f"/namespaces/{self.name}"
            self.api.create(f"/{group}{scope}/{item['kind'].lower()}s", item)

    def _authorized(self):
        with contextlib.closing(self.cluster.client(self.token)) as client, contextlib.suppress(ApiError):
            for path in (self.path(CLAIMS, "none"), f"/api/v1/{VOLUMES}/none", self.path("leases", self.name)):
                client.find(path)
            return True

    def new_token(self):
        return self.api.create(f"{self.path('serviceaccounts', self.name)}/token", {"spec": {}})["status"]["token"]

    def wait(self, what, probe, timeout=PATIENCE, interval=0.05):
        try:
            return wait_for(what, probe, timeout, interval)
        except TimeoutError as error:
            logs = "\n".join(process.log[-3000:] for process in self.processes[-3:])
            raise AssertionError(f"{error}\n{logs}") from None

    # Objects

    def path(self, resource, name=""):
        return f"/{_GROUPS.get(resource, 'api/v1')}/namespaces/{self.name}/{resource}/{name}".rstrip("/")

    def claim_spec(self):
        return {
            "storageClassName": self.name,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        }

    def claim(self, name, labels):
        self.api.create(self.path(CLAIMS), {"metadata": {"name": name, "labels": labels}, "spec": self.claim_spec()})
        return name

    def leftover(self, name=None):
        """A claim that is due at once unless a pod names it, and needs no other controller to become so."""
        return self.claim(name or f"data-gone{next(_numbers)}-0", {"claimkeeper.io/when-deleted": "delete"})

    def pod(self, name, claim, **container):
        spec = {
            "containers": [{"name": "main", "image": "none", **container}],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
        }
        self.api.create(self.path("pods"), {"metadata": {"name": name}, "spec": spec})

    def stateful_set(self, name, replicas, claim_labels=None):
        labels = {"app": name}
        claim = {"metadata": {"name": "data", "labels": claim_labels}, "spec": self.claim_spec()}
        spec = {
            "replicas": replicas,
            "serviceName": name,
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "none"}]}},
            "volumeClaimTemplates": [claim],
        }
        self.api.create(self.path("statefulsets"), {"metadata": {"name": name}, "spec": spec})

    def scale(self, name, replicas):
        self.api.patch(self.path("statefulsets", name), {"spec": {"replicas": replicas}})

    def alive(self, claim):
        found = self.api.find(self.path(CLAIMS, claim))
        return found is not None and "deletionTimestamp" not in found["metadata"]

    def await_deletion(self, claim, timeout=PATIENCE):
        self.wait(f"{claim} to be deleted", lambda: not self.alive(claim), timeout)

    def prove_deleting(self):
        self.await_deletion(self.leftover())

    def lease(self):
        return (self.api.find(self.path("leases", self.name)) or {}).get("spec", {})

    def audited(self, user, verb, path):
        """Whether the API server has had such a request."""
        entries = map(json.loads, self.cluster.files.audit_log.read_text().split("\n")[:-1])
        return (user, verb, path) in (
            (entry["user"].get("username"), entry["verb"], urlsplit(entry["requestURI"]).path) for entry in entries
        )

    # The product

    def relay(self, handle=Request.forward):
        return self.enter_context(Relay(self.cluster, handle))

    def cluster_entry(self, port=None):
        server = f"https://127.0.0.1:{port or self.server_port}"
        return {"server": server, "certificate-authority-data": encoded(self.cluster.files.ca)}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # In one step, since a running process may read it.
        draft = path.with_name("draft")
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        draft.replace(path)
        return path

    def config_flag(self, via=None, user=None):
        content = kubeconfig(self.cluster_entry(via and via.port), user or {"token": self.token})
        return f"--kubeconfig={self.write(f'config{next(_numbers)}', yaml.safe_dump(content))}"

    def spawn(self, *arguments, **environment):
        process = Process(arguments, self.folder, environment)
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def start(self, command, *flags, via=None, user=None):
        """Starts `run` or `sweep`, without election unless a flag asks for it. A flag replaces its default."""
        defaults = [
            f"--namespaces={self.name}",
            "--grace-period=0",
            "--leader-election=false",
            f"--leader-election-id={self.name}",
            f"--leader-election-namespace={self.name}",
            *(["--http-endpoint=127.0.0.1:0"] if command == "run" else []),
        ]
        chosen = {flag.split("=")[0]: flag for flag in (*defaults, *flags)}
        return self.spawn(command, self.config_flag(via, user), *chosen.values())

    def controller(self, *flags, **connection):
        process = self.start("run", *flags, **connection)
        self.wait("the controller to be ready", process.ready)
        return process


class ClusterTest(unittest.TestCase):
    """The tests of a class share a cluster. By default it has only the API server, so nothing else moves."""

    options = Options(controller_manager=False, stand_in=False, nodes=0)

    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="claimkeeper-system-"))
        cls.cluster = cls.enterClassContext(Cluster.up(folder, cls.options))

    @functools.cached_property
    def scene(self):
        return self.enterContext(Scene(self.cluster))

    def side_by_side(self, check, cases):
        """Calls `check(value)` for all the named cases at once, each as a subtest."""
        with ThreadPoolExecutor(len(cases)) as pool:
            results = {name: pool.submit(check, value) for name, value in cases.items()}
        for name, result in results.items():
            with self.subTest(name):
                result.result()

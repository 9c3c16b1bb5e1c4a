"""A scene with the chart's PersistentDisk API. The binary runs as the release's service account."""

import contextlib
import functools
import json
import subprocess
import sys
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

from scene import CLAIMS, ROOT, VOLUMES, ApiError, ClusterTest, Options, Scene, tool

CHART = ROOT / "helm" / "claimkeeper"
RELEASE = "claimkeeper"
HOME = "kube-system"
ACCOUNT = f"system:serviceaccount:{HOME}:{RELEASE}"
DISKS = "persistentdisks"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
DEFINITION = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{DISKS}.claimkeeper.io"
KEEP = {"claimkeeper.io/keep": "true"}
CONTAINERS = [{"name": "main", "image": "none"}]


def run(program, *arguments):
    done = subprocess.run([tool(program), *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{program} failed: {done.stderr}")
    return done.stdout


def helm(cluster, *arguments):
    run("helm", *arguments, f"--kubeconfig={cluster.files.kubeconfig}", f"--namespace={HOME}")


def install(cluster):
    """With the claims controller off, so that its rights cannot make up for one that disks lack."""
    helm(cluster, "upgrade", "--install", RELEASE, CHART, "--set=disks.enabled=true,claims.enabled=false,replicas=0")


@functools.cache
def _rendered(template, values):
    flags = [f"--show-only=templates/{template}", f"--set=disks.enabled=true,{values}", "--kube-version=1.29.0"]
    return run("helm", "template", RELEASE, CHART, *flags)


def rendered(template, values):
    return list(filter(None, yaml.safe_load_all(_rendered(template, values))))


def condition(disk, kind="Ready"):
    return next((each for each in disk.get("status", {}).get("conditions", []) if each["type"] == kind), {})


class DiskScene(Scene):
    def __init__(self, cluster):
        super().__init__(cluster)
        self._classes = self.enter_context(contextlib.ExitStack())
        self.use_provider("aws")
        self.wait("the namespace's service account", lambda: self.api.find(self.path("serviceaccounts", "default")))

    def path(self, resource, name=""):
        if resource == DISKS:
            return f"/apis/claimkeeper.io/v1alpha1/namespaces/{self.name}/{DISKS}/{name}".rstrip("/")
        return super().path(resource, name)

    def get(self, resource, name):
        return self.api.get(self.path(resource, name))

    def annotate(self, resource, name, annotations):
        self.api.patch(self.path(resource, name), {"metadata": {"annotations": annotations}})

    def await_gone(self, resource, name, **waiting):
        self.wait(f"{resource}/{name} to go", lambda: not self.api.find(self.path(resource, name)), **waiting)

    def remove(self, resource, name):
        self.api.delete(self.path(resource, name))
        self.await_gone(resource, name)

    def kubectl(self, *arguments):
        files = [f"--kubeconfig={self.cluster.files.kubeconfig}", f"--cache-dir={self.cluster.files.root / 'cache'}"]
        return run("kubectl", *files, *arguments)

    # Classes

    def use_provider(self, provider, **fields):
        """Puts the chart's classes for a provider, or none, in place of the present ones."""
        self._classes.close()
        for item in rendered("storageclasses.yaml", f"disks.provider={provider}") if provider else []:
            self.add_class({**item, **fields})

    def add_class(self, item):
        self.api.create(CLASSES, item)
        self._classes.callback(self.api.delete, f"{CLASSES}/{item['metadata']['name']}")

    def use_pool(self, **fields):
        self.use_provider("nfs", **fields)
        self.callback(self._retire_shares)

    def _retire_shares(self):
        for volume in self.api.items(f"/api/v1/{VOLUMES}"):
            if volume["spec"].get("storageClassName") == "claimkeeper-pool":
                path = f"/api/v1/{VOLUMES}/{volume['metadata']['name']}"
                self.api.patch(path, {"spec": {"storageClassName": "retired"}})

    # Disks

    def disk(self, name, metadata=None, **spec):
        kind = {"apiVersion": "claimkeeper.io/v1alpha1", "kind": "PersistentDisk"}
        body = {**kind, "metadata": {"name": name, **(metadata or {})}, "spec": {"size": "1Gi", **spec}}
        self.api.create(self.path(DISKS), body)

    def resize(self, name, size):
        self.api.patch(self.path(DISKS, name), {"spec": {"size": size}})

    def await_disk(self, name, what, accepts, **waiting):
        """Returns the disk."""
        try:
            return self.wait(f"{name}: {what}", lambda: accepts(disk := self.get(DISKS, name)) and disk, **waiting)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{json.dumps(self.get(DISKS, name).get('status'))}") from None

    def await_reason(self, name, phase, reason, kind="Ready", **waiting):
        """Returns the condition's message."""

        def shows(disk):
            found = condition(disk, kind)
            current = found.get("observedGeneration") == disk["metadata"]["generation"]
            return current and (disk["status"]["phase"], found["reason"]) == (phase, reason)

        return condition(self.await_disk(name, f"{phase}, {reason}", shows, **waiting), kind)["message"]

    def await_created(self, name):
        self.await_reason(name, "Created", "Bound")
        return self.get(DISKS, name)["status"]

    def created_disk(self, name, metadata=None, host="node-1", **spec):
        """Tells the provisioner where to make it, as a scheduler does for a first pod. Returns its volume's path."""
        self.disk(name, metadata, **spec)
        self.await_reason(name, "Pending", "WaitingForPod")
        self.annotate(CLAIMS, name, {"volume.kubernetes.io/selected-node": host})
        self.await_created(name)
        return self.volume_of(name)

    def volume_of(self, claim):
        return f"/api/v1/{VOLUMES}/{self.get(CLAIMS, claim)['spec']['volumeName']}"

    def has_data(self, volume):
        return (self.cluster.files.volumes / Path(volume).name).is_dir()

    def prove_deleting_disks(self):
        self.disk("canary")
        self.wait("the canary's claim", lambda: self.alive("canary"))
        self.remove(DISKS, "canary")
        self.await_gone(CLAIMS, "canary")

    def pod_on(self, name, claim, node, annotations=None):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        spec = {"nodeName": node, "containers": CONTAINERS, "volumes": volumes}
        self.api.create(self.path("pods"), {"metadata": {"name": name, "annotations": annotations}, "spec": spec})

    def await_mounts(self, name, *expected):
        """Each is (pod, host, condition, whether it has ended). Returns the entries."""

        def summary(disk):
            mounts = disk.get("status", {}).get("mounts", [])
            return [(each["pod"], each.get("host"), each["condition"], "unmountedDate" in each) for each in mounts]

        disk = self.await_disk(name, f"mounts {expected}", lambda disk: summary(disk) == list(expected))
        return disk["status"].get("mounts", [])

    # The product

    def disk_controller(self, *flags, via=None):
        account = f"/api/v1/namespaces/{HOME}/serviceaccounts/{RELEASE}"
        token = self.api.create(f"{account}/token", {"spec": {}})["status"]["token"]
        own = ["--controllers=disks", f"--leader-election-id={RELEASE}", f"--leader-election-namespace={HOME}"]
        return self.controller(*own, *flags, via=via, user={"token": token})

    def pool(self, *arguments, status=0):
        return self.spawn("pool", *arguments, f"--kubeconfig={self.cluster.files.kubeconfig}").expect_exit(status)

    def requests_of(self, user):
        """The verb and the object of each request in the audit log."""
        entries = map(json.loads, self.cluster.files.audit_log.read_text().split("\n")[:-1])
        return [(each["verb"], each.get("objectRef", {})) for each in entries if each["user"].get("username") == user]

    def writes(self):
        """What the release's account tried to write in this namespace, Events aside."""
        return [
            (verb, target["resource"], target.get("name"))
            for verb, target in self.requests_of(ACCOUNT)
            if verb not in ("get", "list", "watch")
            and target.get("namespace") == self.name
            and target["resource"] != "events"
        ]


class DiskTest(ClusterTest):
    options = Options()

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        install(cls.cluster)

    @functools.cached_property
    def scene(self):
        return self.enterContext(DiskScene(self.cluster))

"""StatefulSets with data in their volumes, for an installed claimkeeper to clean up after."""

import itertools

from localcluster import wait_for

CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
SETS = "/apis/apps/v1/namespaces/default/statefulsets"
_numbers = itertools.count()


class Database:
    """A set of two replicas, in a class of its own that is opted in with no grace period unless `policy` differs."""

    def __init__(self, cluster, policy=None):
        self._cluster = cluster
        self.name = f"db{next(_numbers)}"
        self.first, self.second = (f"data-{self.name}-{ordinal}" for ordinal in range(2))
        policy = {"when-scaled": "delete", "grace-period": "0", **(policy or {})}
        annotations = {f"claimkeeper.io/{key}": value for key, value in policy.items()}
        cluster.api.create(
            "/apis/storage.k8s.io/v1/storageclasses",
            {"metadata": {"name": self.name, "annotations": annotations}, "provisioner": "zfs.csi.openebs.io"},
        )
        cluster.api.create(SETS, self._set())
        wait_for(f"{self.name} to run", lambda: self._status().get("readyReplicas") == 2)
        self._files = {
            claim: cluster.files.volumes / self.claim(claim)["spec"]["volumeName"] / "rows"
            for claim in (self.first, self.second)
        }
        for file in self._files.values():
            file.write_text("precious")

    def claim(self, name):
        return self._cluster.api.find(f"{CLAIMS}/{name}")

    def claims_left(self):
        return [name for name in self._files if (it := self.claim(name)) and "deletionTimestamp" not in it["metadata"]]

    def data_left(self):
        return [name for name, file in self._files.items() if file.exists()]

    def scale_down(self):
        self._cluster.api.patch(f"{SETS}/{self.name}", {"spec": {"replicas": 1}})
        wait_for(f"{self.name} to shrink", lambda: self._status()["replicas"] == 1)

    def await_clean_up(self):
        """Until the second claim and its data are gone, while the first and its data are there."""
        left = [self.first]
        wait_for(f"only {self.first} to be left", lambda: self.claims_left() == left and self.data_left() == left)

    def _status(self):
        return self._cluster.api.get(f"{SETS}/{self.name}")["status"]

    def _set(self):
        labels = {"app": self.name}
        claim = {
            "storageClassName": self.name,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        }
        spec = {
            "replicas": 2,
            "serviceName": self.name,
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "db", "image": "db"}]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }
        return {"metadata": {"name": self.name}, "spec": spec}

"""Makes, grows and deletes volumes, as an external provisioner would. Each volume is a folder."""

import shutil
from decimal import Decimal
from pathlib import Path

from ..api import Client, Json
from ..nodes import HOSTNAME_LABEL
from .cache import Cache
from .objects import (
    IGNORE,
    SELECTED_NODE,
    Kind,
    annotations,
    is_node_local,
    is_terminating,
    phase,
    unchanged,
    waits_for_consumer,
)

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_HANDED_OVER = "volume.kubernetes.io/storage-provisioner"
_SUFFIXES = {
    "m": Decimal("0.001"),
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}


def _bytes(quantity: str) -> Decimal:
    for suffix, factor in _SUFFIXES.items():
        if quantity.endswith(suffix):
            return Decimal(quantity.removesuffix(suffix)) * factor
    return Decimal(quantity)


def _request(claim: Json) -> str:
    return str(claim["spec"]["resources"]["requests"]["storage"])


def _volume(claim: Json, storage_class: Json, host: str) -> Json:
    name = f"pvc-{claim['metadata']['uid']}"
    reference = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    spec = {
        "capacity": {"storage": _request(claim)},
        "accessModes": claim["spec"]["accessModes"],
        "volumeMode": claim["spec"]["volumeMode"],
        "storageClassName": storage_class["metadata"]["name"],
        "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
        "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **reference},
        # The controller manager leaves the reclaiming of a CSI volume to its driver.
        "csi": {"driver": "stand-in.test", "volumeHandle": name},
    }
    if is_node_local(storage_class):
        on_host = {"key": HOSTNAME_LABEL, "operator": "In", "values": [host]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_host]}]}}
    return {"metadata": {"name": name, "annotations": {_PROVISIONED_BY: storage_class["provisioner"]}}, "spec": spec}


class Provisioner:
    def __init__(self, api: Client, cache: Cache, folders: Path) -> None:
        self._api = api
        self._cache = cache
        self._folders = folders

    def reconcile_claim(self, claim: Json) -> None:
        storage_class = self._cache.class_of(claim)
        if storage_class is None or IGNORE in annotations(storage_class) or is_terminating(claim):
            return
        if storage_class["provisioner"] == "kubernetes.io/no-provisioner":
            return
        if phase(claim) == "Bound":
            self._grow(claim)
        elif claim["spec"].get("volumeName"):
            return
        elif waits_for_consumer(storage_class) and SELECTED_NODE not in annotations(claim):
            self._select_node(claim)
        # The binder hands a claim over once no existing volume fits it, but not to a built-in provisioner's name.
        elif _HANDED_OVER in annotations(claim) or storage_class["provisioner"].startswith("kubernetes.io/"):
            self._provision(claim, storage_class)

    def reconcile_volume(self, volume: Json) -> None:
        policy = volume["spec"]["persistentVolumeReclaimPolicy"]
        if phase(volume) != "Released" or policy != "Delete" or _PROVISIONED_BY not in annotations(volume):
            return
        if not is_terminating(volume):
            self._api.delete(Kind.VOLUME.path(volume), preconditions=unchanged(volume))
        shutil.rmtree(self._folders / volume["metadata"]["name"], ignore_errors=True)

    def _consumer_node(self, claim: Json) -> str | None:
        pods = self._cache.pods_naming(claim)
        return next((pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"]), None)

    def _select_node(self, claim: Json) -> None:
        if node := self._consumer_node(claim):
            metadata = {**unchanged(claim), "annotations": {SELECTED_NODE: node}}
            self._api.patch(Kind.CLAIM.path(claim), {"metadata": metadata})

    def _provision(self, claim: Json, storage_class: Json) -> None:
        host = annotations(claim).get(SELECTED_NODE) or self._consumer_node(claim) or "node-1"
        volume = _volume(claim, storage_class, host)
        name = volume["metadata"]["name"]
        if self._cache.named(Kind.VOLUME, name) is None:
            (self._folders / name).mkdir(exist_ok=True)
            self._api.create(Kind.VOLUME.collection, volume)

    def _grow(self, claim: Json) -> None:
        current = claim["status"].get("capacity", {}).get("storage")
        if current is None or _bytes(_request(claim)) <= _bytes(current):
            return
        grown = {"capacity": {"storage": _request(claim)}}
        self._api.patch(f"{Kind.VOLUME.collection}/{claim['spec']['volumeName']}", {"spec": grown})
        self._api.patch(f"{Kind.CLAIM.path(claim)}/status", {"metadata": unchanged(claim), "status": grown})

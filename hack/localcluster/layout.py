"""The files in a cluster's folder."""

import shutil
from pathlib import Path

from .errors import ClusterError


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.kubeconfig = root / "kubeconfig"
        self.description = root / "cluster.json"
        self.ca = root / "ca.crt"
        self.client_ca = root / "client-ca.crt"
        self.client_ca_key = root / "client-ca.key"
        self.volumes = root / "volumes"
        self.logs = root / "logs"
        self.audit_log = root / "audit.log"
        self.private = root / "private"
        self.etcd_data = self.private / "etcd"
        self.serving_certificate = self.private / "serving.crt"
        self.serving_key = self.private / "serving.key"
        self.service_account_key = self.private / "service-account.key"
        self.tokens = self.private / "tokens.csv"
        self.audit_policy = self.private / "audit-policy.json"
        # Nothing is ever removed from a folder without this file: the names might be someone else's.
        self._marker = root / ".localcluster"

    def create(self) -> None:
        self.remove_data()
        for path in [*self._data(), self.logs, self.audit_log]:
            if path.exists() and not self._marker.exists():
                raise ClusterError(f"{path} exists and is not from a local cluster; choose another folder")
            _remove(path)
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._marker.touch()
        self.private.mkdir(mode=0o700)
        self.logs.mkdir()
        self.volumes.mkdir()

    def remove_data(self) -> None:
        """Leaves the logs, which explain a failed test."""
        if not self._marker.exists():
            return
        if self.etcd_data.is_symlink():
            _remove(self.etcd_data.readlink())
        for path in self._data():
            _remove(path)

    def _data(self) -> list[Path]:
        return [
            self.kubeconfig,
            self.description,
            self.ca,
            self.client_ca,
            self.client_ca_key,
            self.volumes,
            self.private,
        ]


def write_secret(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)

"""Runs Helm on the chart."""

import functools
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "hack"))

from localcluster import tool

CHART = ROOT / "helm" / "claimkeeper"
MANIFESTS = ROOT / "manifests"
DISKS = "disks.enabled=true"
WEBHOOK = f"{DISKS},disks.webhook.enabled=true"
CERT_MANAGER = f"{WEBHOOK},disks.webhook.certManager.enabled=true"
MONITORING = "metrics.serviceMonitor.enabled=true,metrics.prometheusRule.enabled=true,metrics.dashboard.enabled=true"


class Refused(Exception):
    """A program failed; the text is what it printed."""


def run(program, *arguments, stdin=""):
    done = subprocess.run([tool(program), *arguments], input=stdin, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


@functools.cache
def render(*settings, helm="helm", release="claimkeeper", values=""):
    """The objects for `--set` settings and the YAML text of a values file."""
    flags = ["--namespace=storage", "--kube-version=1.29.0", "--values=-", *(f"--set={s}" for s in settings)]
    return documents(run(helm, "template", release, CHART, *flags, stdin=values))


def of_kind(objects, kind):
    return [candidate for candidate in objects if candidate["kind"] == kind]


def only(objects, kind):
    (found,) = of_kind(objects, kind)
    return found

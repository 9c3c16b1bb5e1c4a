# shellcheck shell=bash
# The objects that hack/demo applies.

# storage_class NAME [ANNOTATION...]
storage_class() {
  local name=$1 IFS=,
  shift
  local annotations="$*"
  cat <<YAML
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: $name
  annotations: {$annotations}
provisioner: openebs.io/local
volumeBindingMode: WaitForFirstConsumer
YAML
}

# stateful_set NAME REPLICAS CLASS
stateful_set() {
  cat <<YAML
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: $1}
spec:
  replicas: $2
  serviceName: $1
  selector:
    matchLabels: {app: $1}
  template:
    metadata:
      labels: {app: $1}
    spec:
      containers:
      - name: main
        image: busybox
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      storageClassName: $3
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
YAML
}

# Claims go a minute after a scale-down, and their data can be brought back for a week. Needs OpenEBS.
#
#   kubectl scale statefulset ledger --replicas=2
#   claimkeeper restore default/data-ledger-2      # once the claim has gone
#   kubectl scale statefulset ledger --replicas=3
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: undoable
  annotations:
    claimkeeper.io/when-scaled: delete
    claimkeeper.io/grace-period: 1m
    claimkeeper.io/undo-window: 7d
    openebs.io/cas-type: local
    cas.openebs.io/config: |
      - name: StorageType
        value: hostpath
provisioner: openebs.io/local
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  replicas: 3
  serviceName: ledger
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, "date >> /data/starts && sleep infinity"]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: undoable
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}

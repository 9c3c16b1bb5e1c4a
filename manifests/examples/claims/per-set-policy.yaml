# The class says nothing, and one set opts in by itself: its claims go an hour after a scale-down, and stay when the
# set is deleted. Needs OpenEBS.
#
#   kubectl scale statefulset queue --replicas=2
#   claimkeeper explain default/data-queue-2
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: plain
  annotations:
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
  name: queue
  annotations:
    claimkeeper.io/when-scaled: delete
    claimkeeper.io/when-deleted: retain
    claimkeeper.io/grace-period: 1h
spec:
  replicas: 3
  serviceName: queue
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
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
        storageClassName: plain
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}

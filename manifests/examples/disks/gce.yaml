# A pd-ssd disk. Needs the Compute Engine CSI driver, and disks.provider=gce or manifests/classes-gce.yaml.
# The disk is Pending until its first pod is scheduled, which picks the zone.
apiVersion: claimkeeper.io/v1alpha1
kind: PersistentDisk
metadata:
  name: search
spec:
  size: 10Gi
  type: fastest
---
apiVersion: v1
kind: Pod
metadata:
  name: search
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox:1.36
      command: [sh, -c, "date >> /data/starts && sleep infinity"]
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: search}

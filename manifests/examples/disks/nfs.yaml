# A share from the pool, which pods on any node can mount at once. Needs disks.provider=nfs or
# manifests/classes-nfs.yaml, and a free share that is large enough:
#
#   claimkeeper pool add nfs.example.com:/exports/1 --size 100Gi
apiVersion: claimkeeper.io/v1alpha1
kind: PersistentDisk
metadata:
  name: uploads
spec:
  size: 20Gi
  type: fast
---
apiVersion: v1
kind: Pod
metadata:
  name: uploads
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
      persistentVolumeClaim: {claimName: uploads}

# A folder on the node of its first pod; later pods run there too. Needs OpenEBS Local PV Hostpath, and
# disks.provider=nfs or manifests/classes-nfs.yaml. Only a file-system quota keeps it to its size.
apiVersion: claimkeeper.io/v1alpha1
kind: PersistentDisk
metadata:
  name: journal
spec:
  size: 5Gi
  type: fastest
---
apiVersion: v1
kind: Pod
metadata:
  name: journal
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
      persistentVolumeClaim: {claimName: journal}

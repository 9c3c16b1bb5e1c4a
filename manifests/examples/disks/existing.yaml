# An administrator brings in an EBS volume that already holds data, by reserving it for a disk. Create the volume
# before the disk, or the disk gets a new and empty one. Put in your volume's ID, size and zone.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: archive
spec:
  claimRef: {namespace: default, name: archive} # the disk, and no uid
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: claimkeeper-faster
  csi:
    driver: ebs.csi.aws.com
    volumeHandle: vol-0123456789abcdef0
    fsType: ext4
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}
---
apiVersion: claimkeeper.io/v1alpha1
kind: PersistentDisk
metadata:
  name: archive
  namespace: default
spec:
  size: 100Gi
  type: faster
---
apiVersion: v1
kind: Pod
metadata:
  name: archive
  namespace: default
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
      persistentVolumeClaim: {claimName: archive}

# The PersistentDisk API. Deleting it deletes every PersistentDisk object.
# Generated from helm/claimkeeper by hack/manifests. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: "persistentdisks.claimkeeper.io"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: claimkeeper.io
  scope: Namespaced
  names:
    kind: PersistentDisk
    listKind: PersistentDiskList
    plural: persistentdisks
    singular: persistentdisk
    shortNames: [pdisk]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Size, type: string, jsonPath: .spec.size}
        - {name: Type, type: string, jsonPath: .spec.type}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Class, type: string, jsonPath: .status.storageClass}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Capacity, type: string, priority: 1, jsonPath: .status.capacity}
        - {name: Host, type: string, priority: 1, jsonPath: .status.host}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: Storage asked for by size and speed. Pods of its namespace use it through the claim of the same name.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: a disk's name may have at most 63 characters, because its claim carries it in a label
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The disk that is wanted.
              type: object
              required: [size]
              x-kubernetes-validations:
                - rule: has(self.accessMode) == has(oldSelf.accessMode)
                  fieldPath: .accessMode
                  message: accessMode cannot be added or removed once the disk exists
              properties:
                size:
                  description: The capacity, such as 3Gi. It may grow, and never shrink.
                  x-kubernetes-int-or-string: true
                  x-kubernetes-validations:
                    - rule: >-
                        (type(self) == int || self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kMGTPE]|e[0-9]{1,2})?$')) &&
                        (type(self) == int ? quantity('0').add(int(self)) : quantity(self)).isGreaterThan(quantity('0'))
                      message: size must be a positive amount of storage, such as 500Mi or 3Gi
                    - rule: >-
                        !(type(self) == int || self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kMGTPE]|e[0-9]{1,2})?$')) ||
                        !(type(self) == int ? quantity('0').add(int(self)) : quantity(self)).isLessThan((type(oldSelf) == int ? quantity('0').add(int(oldSelf)) : quantity(oldSelf)))
                      message: size may grow but never shrink
                type:
                  description: The speed, which picks the StorageClass. It cannot be changed.
                  type: string
                  enum: [fast, faster, fastest]
                  default: fast
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: type cannot be changed; make a new disk and copy the data
                accessMode:
                  description: >-
                    How pods may share the disk. Left out, it is ReadWriteMany for a share from the pool and otherwise
                    ReadWriteOnce. It cannot be changed, added or removed.
                  type: string
                  enum: [ReadWriteOnce, ReadWriteOncePod, ReadWriteMany, ReadOnlyMany]
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: accessMode cannot be changed; make a new disk and copy the data
            status:
              description: What the controller last saw.
              type: object
              properties:
                phase:
                  description: Created once the claim is Bound. The conditions say why a disk is Pending or Failed.
                  type: string
                  enum: [Pending, Created, Failed]
                claimName: {type: string, description: The PersistentVolumeClaim that pods name.}
                storageClass: {type: string, description: The class of that claim.}
                capacity: {type: string, description: The size of the bound volume.}
                host: {type: string, description: The node that holds a node-local disk.}
                observedGeneration: {type: integer, format: int64, description: The generation that this status describes.}
                conditions:
                  description: Ready and Resizing.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, minLength: 1, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
                mounts:
                  description: One entry for each pod's use of the disk, present or recent.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    properties:
                      host: {type: string, description: The pod's node.}
                      hostIP: {type: string, description: That node's address.}
                      pod: {type: string, description: The pod's name.}
                      podUID: {type: string, description: Tells apart pods of the same name.}
                      condition:
                        description: Attached follows the VolumeAttachment; Mounted means that the pod runs.
                        type: string
                        enum: [Pending, Attached, Mounted, Failed]
                      mountedDate: {type: string, format: date-time, description: When the use began.}
                      unmountedDate: {type: string, format: date-time, description: When it ended.}

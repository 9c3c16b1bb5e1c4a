# A sweep of claims on a schedule.
# Generated from helm/claimkeeper by hack/manifests. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: claimkeeper
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "claimkeeper"
  namespace: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, patch, delete]
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: ["apps"]
    resources: [deployments, daemonsets]
    verbs: [list]
  - apiGroups: ["batch"]
    resources: [jobs, cronjobs]
    verbs: [list]
  - apiGroups: ["snapshot.storage.k8s.io"]
    resources: [volumesnapshots]
    verbs: [list]
  - apiGroups: ["events.k8s.io"]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: claimkeeper
subjects:
  - kind: ServiceAccount
    name: "claimkeeper"
    namespace: "claimkeeper"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "claimkeeper-lease"
  namespace: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: ["claimkeeper"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "claimkeeper-lease"
  namespace: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: claimkeeper-lease
subjects:
  - kind: ServiceAccount
    name: "claimkeeper"
    namespace: "claimkeeper"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: "claimkeeper"
  namespace: "claimkeeper"
  labels:
    app.kubernetes.io/instance: claimkeeper
    app.kubernetes.io/name: claimkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  schedule: "*/15 * * * *"
  suspend: false
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            app.kubernetes.io/instance: claimkeeper
            app.kubernetes.io/name: claimkeeper
            app.kubernetes.io/version: 0.1.0
        spec:
          serviceAccountName: "claimkeeper"
          automountServiceAccountToken: true
          enableServiceLinks: false
          terminationGracePeriodSeconds: 10
          restartPolicy: Never
          securityContext:
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          tolerations:
          - effect: NoExecute
            key: node.kubernetes.io/not-ready
            operator: Exists
            tolerationSeconds: 10
          - effect: NoExecute
            key: node.kubernetes.io/unreachable
            operator: Exists
            tolerationSeconds: 10
          containers:
            - name: claimkeeper
              image: "claimkeeper:0.1.0"
              imagePullPolicy: IfNotPresent
              args:
                - sweep
                - --controllers=claims
                - --grace-period=10m
                - --undo-window=0
                - --max-deletions-per-hour=0
                - --leader-election=true
                - --leader-election-id=claimkeeper
                - --kube-api-qps=50
                - --kube-api-burst=100
                - --log-level=info
                - --log-format=text
              env:
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                limits:
                  memory: 384Mi
                requests:
                  cpu: 10m
                  memory: 48Mi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop:
                  - ALL
                readOnlyRootFilesystem: true

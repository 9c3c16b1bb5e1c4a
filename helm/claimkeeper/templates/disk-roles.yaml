{{- if and .Values.disks.enabled .Values.disks.aggregateRoles .Values.rbac.create }}
{{- /* Kubernetes passes view's rules on to edit, and edit's to admin. Nobody but the controller writes a status. */}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
{{- $labels := dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "claimkeeper.metadata" (dict "root" $ "clusterScoped" true "suffix" (print "-disks-" $role) "labels" $labels) }}
rules:
  - apiGroups: [claimkeeper.io]
    resources: [persistentdisks]
    verbs: [{{ $verbs }}]
{{- end }}
{{- end }}

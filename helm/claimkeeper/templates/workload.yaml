{{- if include "claimkeeper.longRunning" . }}
apiVersion: apps/v1
kind: {{ .Values.workload.kind }}
{{ include "claimkeeper.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if eq .Values.workload.kind "StatefulSet" }}
  serviceName: {{ include "claimkeeper.fullname" . }}
  podManagementPolicy: Parallel
  {{- else if .Values.leaderElection.enabled }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      {{- /* An old pod must be free to go first, or anti-affinity leaves its successor no node. 50% of one is none. */}}
      maxUnavailable: {{ if gt (int .Values.replicas) 1 }}50%{{ else }}1{{ end }}
  {{- else }}
  {{- /* With no lease, only this keeps the old and the new pod from writing at once. */}}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "claimkeeper.selectorLabels" . | nindent 6 }}
  template:
    {{- include "claimkeeper.podTemplate" . | nindent 4 }}
{{- else }}
apiVersion: batch/v1
kind: CronJob
{{ include "claimkeeper.metadata" (dict "root" .) }}
spec:
  schedule: {{ quote .Values.schedule }}
  suspend: {{ .Values.cronJob.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- /* The next sweep is the retry. */}}
      backoffLimit: 0
      activeDeadlineSeconds: {{ int64 .Values.cronJob.activeDeadlineSeconds }}
      template:
        {{- include "claimkeeper.podTemplate" . | nindent 8 }}
{{- end }}

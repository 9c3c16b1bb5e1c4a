{{- $dashboard := .Values.metrics.dashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "claimkeeper.metadata" (dict "root" . "suffix" "-dashboard" "labels" $dashboard.labels "annotations" $dashboard.annotations) }}
data:
  claimkeeper.json: |
    {{- .Files.Get "dashboards/claimkeeper.json" | trim | nindent 4 }}
{{- end }}

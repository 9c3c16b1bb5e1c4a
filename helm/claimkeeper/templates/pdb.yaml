{{- $budget := .Values.podDisruptionBudget }}
{{- if and $budget.enabled (include "claimkeeper.longRunning" .) (gt (int .Values.replicas) 1) }}
{{- $min := toString $budget.minAvailable }}
{{- $max := toString $budget.maxUnavailable }}
{{- if and $min $max }}
{{- fail "podDisruptionBudget takes minAvailable or maxUnavailable, not both" }}
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "claimkeeper.metadata" (dict "root" .) }}
spec:
  {{- if $min }}
  minAvailable: {{ $min }}
  {{- else }}
  maxUnavailable: {{ $max | default 1 }}
  {{- end }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "claimkeeper.selectorLabels" . | nindent 6 }}
{{- end }}

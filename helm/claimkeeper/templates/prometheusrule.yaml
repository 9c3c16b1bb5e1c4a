{{- $settings := .Values.metrics.prometheusRule }}
{{- if $settings.enabled }}
{{- $rules := list }}
{{- range include "claimkeeper.alerts" . | fromYamlArray }}
{{- if not (has .alert $settings.disabled) }}
{{- $_ := mergeOverwrite .labels $settings.alertLabels }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "claimkeeper.metadata" (dict "root" . "labels" $settings.labels) }}
spec:
  groups:
    - name: claimkeeper
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}

{{- if include "claimkeeper.longRunning" . }}
apiVersion: v1
kind: Service
{{ include "claimkeeper.metadata" (dict "root" . "labels" (dict "app.kubernetes.io/component" "metrics") "annotations" .Values.metrics.service.annotations) }}
spec:
  selector:
    {{- include "claimkeeper.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.metrics.port }}
      targetPort: http
{{- end }}

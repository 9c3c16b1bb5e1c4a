{{- if and .Values.disks.webhook.enabled .Values.disks.webhook.certManager.enabled }}
{{- $name := include "claimkeeper.webhook.name" . }}
{{- $issuer := .Values.disks.webhook.certManager.issuerRef }}
{{- if not $issuer }}
{{- /* A long-lived CA in between, so that renewing the serving certificate leaves the API server's trust as it is. */}}
{{- $ca := print $name "-ca" }}
{{- $issuer = dict "kind" "Issuer" "name" $ca }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "claimkeeper.metadata" (dict "root" . "name" (print $name "-root")) }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "claimkeeper.metadata" (dict "root" . "name" $ca) }}
spec:
  isCA: true
  commonName: claimkeeper-webhook-ca
  duration: 87600h
  secretName: {{ $ca }}
  privateKey:
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "claimkeeper.metadata" (dict "root" . "name" $ca) }}
spec:
  ca:
    secretName: {{ $ca }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "claimkeeper.metadata" (dict "root" . "name" $name) }}
spec:
  secretName: {{ include "claimkeeper.webhook.secretName" . }}
  dnsNames:
    - {{ include "claimkeeper.webhook.host" . }}
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}

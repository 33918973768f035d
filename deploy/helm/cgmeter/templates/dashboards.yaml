{{- $dashboards := .Values.dashboards | default dict }}
{{- if $dashboards.enabled }}
{{- range list "containers" "counters" "slowness" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard-%s" (include "cgmeter.name" $) . | quote }}
  namespace: {{ $dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labelsWith" (list $ (dig "labels" (dict "grafana_dashboard" "1") $dashboards)) | nindent 4 }}
  {{- with $dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  cgmeter-{{ . }}.json: |
    {{- include "cgmeter.file" (list $ (printf "grafana/%s.json" .)) | nindent 4 }}
{{- end }}
{{- end }}

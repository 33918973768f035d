{{- $rule := .Values.prometheusRule | default dict }}
{{- if $rule.enabled }}
{{- $groups := list }}
{{- range list "rules.yml" "alerts.yml" }}
{{- $groups = concat $groups (include "cgmeter.file" (list $ (print "prometheus/" .)) | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "cgmeter.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labelsWith" (list . $rule.labels) | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cgmeter.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labels" . | nindent 4 }}
data:
  config.json: |
    {{- include "cgmeter.config" . | nindent 4 }}

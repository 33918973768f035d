{{- if and .Values.podMonitor.asKubelet (not (and .Values.podMonitor.enabled .Values.replaceCadvisor)) }}
{{- fail "podMonitor.asKubelet needs podMonitor.enabled=true and replaceCadvisor=true" }}
{{- end }}
{{- if .Values.podMonitor.enabled }}
{{- $endpoint := .Values.podMonitor.endpoint | default dict }}
{{- $defaults := dict "port" "metrics" "honorLabels" true }}
{{- if .Values.webConfig.tls }}
{{- $_ := set $defaults "scheme" "https" }}
{{- end }}
{{- if .Values.podMonitor.asKubelet }}
{{- $rules := include "cgmeter.file" (list . "as-kubelet.yaml") | fromYamlArray }}
{{- range $rules }}
{{- if eq (.targetLabel | default "") "job" }}
{{- $_ := set . "replacement" ($.Values.podMonitor.kubeletJob | default .replacement) }}
{{- end }}
{{- end }}
{{- $_ := set $defaults "metricRelabelings" (concat $rules ($endpoint.metricRelabelings | default list)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cgmeter.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "cgmeter.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {{ merge $defaults (omit $endpoint "relabelings") | toYaml | indent 6 | trim }}
      relabelings:
        # Otherwise series that lack these labels, such as a pod's total, would get the values of
        # cgmeter's own pod.
        - action: labeldrop
          regex: container|namespace|pod
        - targetLabel: job
          replacement: cgmeter
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        {{- with $endpoint.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}

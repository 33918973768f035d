{{- $policy := .Values.networkPolicy | default dict }}
{{- if dig "enabled" true $policy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "cgmeter.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cgmeter.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: metrics
      from:
        - podSelector: {}
        {{- with include "cgmeter.admittedNamespaces" . | fromYamlArray }}
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ toJson . }}
        {{- end }}
        {{- with $policy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}

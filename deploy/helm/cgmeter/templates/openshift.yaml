{{- if .Values.openshift }}
{{- $name := include "cgmeter.name" . }}
{{- $constraints := printf "%s-%s" .Release.Namespace $name }}
{{- $context := include "cgmeter.containerSecurityContext" . | fromYaml }}
{{- $volumes := list "configMap" "hostPath" "secret" }}
{{- range .Values.extraVolumes }}
{{- $volumes = concat $volumes (keys (omit . "name")) }}
{{- end }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $constraints | quote }}
  labels:
    {{- include "cgmeter.labels" . | nindent 4 }}
priority: 0
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostPID: false
allowHostNetwork: {{ .Values.hostNetwork | default false }}
allowHostPorts: {{ .Values.hostNetwork | default false }}
allowPrivilegedContainer: {{ $context.privileged | default false }}
allowPrivilegeEscalation: {{ dig "allowPrivilegeEscalation" true $context }}
allowedCapabilities: {{ toJson $context.capabilities.add }}
defaultAddCapabilities: []
requiredDropCapabilities: []
readOnlyRootFilesystem: {{ $context.readOnlyRootFilesystem }}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [{{ eq (dig "seccompProfile" "type" "" $context) "RuntimeDefault" | ternary "runtime/default" "*" | quote }}]
volumes: {{ $volumes | uniq | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labels" . | nindent 4 }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [{{ $constraints | quote }}]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cgmeter.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "cgmeter.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

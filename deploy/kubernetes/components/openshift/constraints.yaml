apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: cgmeter-cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
priority: 0
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostPID: false
allowHostNetwork: false
allowHostPorts: false
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowedCapabilities: [PERFMON, BPF, DAC_OVERRIDE, SYS_ADMIN]
defaultAddCapabilities: []
requiredDropCapabilities: []
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, hostPath, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cgmeter
  namespace: cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [cgmeter-cgmeter]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cgmeter
  namespace: cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cgmeter
subjects:
  - kind: ServiceAccount
    name: cgmeter
    namespace: cgmeter

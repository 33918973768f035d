# For nodes where SELinux enforces: container_t may not count or read containers' names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: cgmeter
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/securityContext/seLinuxOptions
        value: {type: spc_t}

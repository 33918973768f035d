# The bpf backend, for nodes with too many CPUs and cgroups for the cgroup backend's file
# descriptor budget.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: cgmeter
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --perf.backend=bpf

# For nodes where CAP_PERFMON is not enough: kernel.perf_event_paranoid is 3 or more, as on Debian
# and Ubuntu, or the runtime's seccomp profile requires CAP_SYS_ADMIN for perf_event_open.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: cgmeter
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/securityContext/capabilities/add/-
        value: SYS_ADMIN

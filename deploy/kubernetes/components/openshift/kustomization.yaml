# CRI-O's seccomp profiles from before November 2025 allow perf_event_open only with SYS_ADMIN.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../selinux
  - ../sys-admin
resources:
  - constraints.yaml

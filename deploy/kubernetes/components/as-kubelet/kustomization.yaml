# For kube-prometheus-stack's dashboards and rules. List it after replace-cadvisor and pod-monitor.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: PodMonitor
      name: cgmeter
    path: relabelings.yaml

apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cgmeter
  namespace: cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgmeter
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true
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

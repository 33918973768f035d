# The metrics name every tenant's pods, so only this namespace and the usual ones of scrapers may
# connect. docs/reference/deployment.md shows how to add yours.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cgmeter
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: metrics
      from:
        - podSelector: {}
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values:
                  - monitoring
                  - observability
                  - prometheus
                  - kube-system
                  - cattle-monitoring-system
                  - gke-gmp-system
                  - gmp-system
                  - kubesphere-monitoring-system
                  - openshift-monitoring
                  - openshift-user-workload-monitoring
                  - opentelemetry-operator-system

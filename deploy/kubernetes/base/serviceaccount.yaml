apiVersion: v1
kind: ServiceAccount
metadata:
  name: cgmeter
  labels:
    app.kubernetes.io/name: cgmeter
automountServiceAccountToken: false

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cgmeter
resources:
  - namespace.yaml
  - serviceaccount.yaml
  - networkpolicy.yaml
  - daemonset.yaml
images:
  - name: cgmeter
    newName: cgmeter  # where you pushed the image: REGISTRY/cgmeter
    newTag: 0.1.0
# The ConfigMap's name ends in a hash of its content, so applying a change restarts the pods. It is
# immutable because an edit in the cluster would not restart them.
configMapGenerator:
  - name: cgmeter
    files:
      - config.json
    options:
      immutable: true
      labels:
        app.kubernetes.io/name: cgmeter

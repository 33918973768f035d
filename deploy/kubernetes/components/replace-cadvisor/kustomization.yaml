# Exports the families of the kubelet's cAdvisor too. Stop scraping those from the kubelet.
# DAC_OVERRIDE is for counting the file descriptors of other users' processes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: cgmeter
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/env/0/value
        value: "true"
      - op: add
        path: /spec/template/spec/containers/0/securityContext/capabilities/add/-
        value: DAC_OVERRIDE

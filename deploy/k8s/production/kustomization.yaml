# The base, with TLS to the stores and a PodMonitor. docs/deployment.md says which Secrets it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: belay
resources:
  - ../base
components:
  - ../components/tls
  - ../components/pod-monitor

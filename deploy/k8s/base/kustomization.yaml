apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: belay
labels:
  - pairs:
      app.kubernetes.io/part-of: belay
    includeSelectors: false
    includeTemplates: true
# The Secret named belay is not made here; docs/deployment.md lists its keys.
resources:
  - namespace.yaml
  - nats.yaml
  - redis.yaml
  - scheduler.yaml
  - worker.yaml
  - error-worker.yaml
  - network-policies.yaml
configMapGenerator:
  - name: belay
    envs: [belay.env]
  - name: nats
    files: [nats.conf, tls.conf=no-tls.conf]
  - name: redis
    files: [redis.conf, tls.conf=no-tls.conf]

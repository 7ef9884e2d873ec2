apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: belay
resources:
  - ../base
  - scaled-object.yaml
patches:
  # KEDA owns the count, which each apply would otherwise reset.
  - target: {kind: Deployment, name: worker}
    patch: |
      - {op: remove, path: /spec/replicas}

# TLS from Belay to both stores, and between the NATS nodes, with the certificate in the Secret belay-stores-tls.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: belay
    behavior: merge
    literals:
      # With an authority, Belay insists on TLS to NATS whatever the URL's scheme.
      - BELAY_NATS_CA=/etc/tls/ca.crt
      - BELAY_REDIS_CA=/etc/tls/ca.crt
  - name: nats
    behavior: merge
    files: [tls.conf=nats.conf]
  - name: redis
    behavior: merge
    files: [tls.conf=redis.conf]
patches:
  - path: stores.yaml
  - path: belay.yaml

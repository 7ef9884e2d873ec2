# For the Prometheus Operator. The network policies let Prometheus in once its namespace is labelled belay-admin=true.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: belay
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [scheduler, worker, error-worker]}
  # A scheduler has the first of these ports, and a worker the second.
  podMetricsEndpoints:
    - port: admin
    - port: metrics

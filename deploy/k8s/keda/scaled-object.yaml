# A NATS message is a bundle of tasks, so KEDA's JetStream scaler would count too few. Belay's own gauge counts tasks.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 300
          policies:
            - {type: Pods, value: 1, periodSeconds: 90}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # Every scheduler reports the whole queue, hence max and not sum.
        query: max(belay_queue_depth{namespace="belay", queue="default"})
        # Queued and running tasks for each worker.
        threshold: "1000"
        # A missing gauge is a fault, and must not read as an empty queue.
        ignoreNullValues: "false"

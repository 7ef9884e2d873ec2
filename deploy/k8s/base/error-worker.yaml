# Runs error workflows and writes dead letters, so alerts get out when the other workers are jammed.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: error-worker
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: error-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: error-worker
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "5679"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: error-worker
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: error-worker
      containers:
        - name: error-worker
          image: belay
          command: [worker]
          args: [--listen, "0.0.0.0:5679", --role, errors]
          envFrom:
            - configMapRef: {name: belay}
          env:
            - name: BELAY_ENCRYPTION_KEY
              valueFrom:
                secretKeyRef: {name: belay, key: encryption-key}
            - name: BELAY_ENCRYPTION_KEY_PREVIOUS
              valueFrom:
                secretKeyRef: {name: belay, key: encryption-key-previous, optional: true}
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: belay, key: nats-password}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: belay, key: redis-password}
            - name: BELAY_NATS_URL
              value: nats://belay:$(NATS_PASSWORD)@nats-0.nats:4222,nats://belay:$(NATS_PASSWORD)@nats-1.nats:4222,nats://belay:$(NATS_PASSWORD)@nats-2.nats:4222
            - name: BELAY_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
          ports:
            - {name: metrics, containerPort: 5679}
          # It answers nothing until it has reached its stores.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz/readiness, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: error-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: error-worker

apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scheduler
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "5680"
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
              app.kubernetes.io/name: scheduler
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: scheduler
      containers:
        - name: scheduler
          image: belay
          command: [scheduler]
          args: [--listen, "0.0.0.0:5678", --admin-listen, "0.0.0.0:5680"]
          envFrom:
            - configMapRef: {name: belay}
          env:
            - name: BELAY_API_KEY
              valueFrom:
                secretKeyRef: {name: belay, key: api-key}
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
            - name: TMPDIR
              value: /scratch
          ports:
            - {name: webhooks, containerPort: 5678}
            - {name: admin, containerPort: 5680}
          # It answers nothing until it has reached its stores.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz/readiness, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
      volumes:
        # Holds the index of executions, which is rebuilt at each start.
        - name: scratch
          emptyDir: {sizeLimit: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scheduler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: scheduler
---
# The only port to put on the internet.
apiVersion: v1
kind: Service
metadata:
  name: webhooks
spec:
  selector:
    app.kubernetes.io/name: scheduler
  ports:
    - {name: webhooks, port: 5678, targetPort: webhooks}
---
# The API, the console and metrics.
apiVersion: v1
kind: Service
metadata:
  name: admin
spec:
  selector:
    app.kubernetes.io/name: scheduler
  ports:
    - {name: admin, port: 5680, targetPort: admin}

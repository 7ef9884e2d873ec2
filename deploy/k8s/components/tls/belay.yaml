# Belay's pods see only the authority's certificate, not the stores' key.
# Patched variables move to the front, so the password is named to keep it before the URL that uses it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  template:
    spec:
      containers:
        - name: scheduler
          env:
            - name: REDIS_PASSWORD
            - {name: BELAY_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@redis:6379"}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: belay-stores-tls, items: [{key: ca.crt, path: ca.crt}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  template:
    spec:
      containers:
        - name: worker
          env:
            - name: REDIS_PASSWORD
            - {name: BELAY_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@redis:6379"}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: belay-stores-tls, items: [{key: ca.crt, path: ca.crt}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: error-worker
spec:
  template:
    spec:
      containers:
        - name: error-worker
          env:
            - name: REDIS_PASSWORD
            - {name: BELAY_REDIS_URL, value: "rediss://:$(REDIS_PASSWORD)@redis:6379"}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: belay-stores-tls, items: [{key: ca.crt, path: ca.crt}]}

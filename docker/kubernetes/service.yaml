apiVersion: v1
kind: Service
metadata:
  name: snell
spec:
  selector: {app: snell}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: snell
spec:
  replicas: 2
  selector:
    matchLabels: {app: snell}
  template:
    metadata:
      labels: {app: snell}
    spec:
      automountServiceAccountToken: false
      # The links would be variables named SNELL_*.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      # The pause before the stop, the drain of 20 s, and 5 s for the last replies.
      terminationGracePeriodSeconds: 35
      containers:
        - name: snell
          image: snell
          args: [serve, --no-worker, --threads=2, --memory-mb=2048]
          env:
            - name: SNELL_API_KEYS
              valueFrom:
                secretKeyRef: {name: snell, key: api-keys}
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: snell, key: nats-password}
            - {name: SNELL_NATS, value: "nats://snell:$(NATS_PASSWORD)@snell-nats:4222"}
          ports:
            - {name: http, containerPort: 8080}
          # Not /ready: all instances share NATS, so its outage would take synchronous calls down too.
          readinessProbe:
            httpGet: {path: /health, port: http}
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 3
          # Calls keep coming until every node has learnt that the pod is going, and a draining service refuses them.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "2", memory: 2560Mi}
            limits: {memory: 2560Mi}
          securityContext:
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: snell-worker
spec:
  replicas: 4
  selector:
    matchLabels: {app: snell-worker}
  template:
    metadata:
      labels: {app: snell-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: snell
          # The service's memory budget, so that an item gets the plan that a call would.
          args: [worker, --threads=2, --memory-mb=2048, "--metrics-bind=0.0.0.0:8080"]
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: snell, key: nats-password}
            - {name: SNELL_NATS, value: "nats://snell:$(NATS_PASSWORD)@snell-nats:4222"}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /health, port: metrics}
            timeoutSeconds: 3
          resources:
            requests: {cpu: "2", memory: 1792Mi}
            limits: {memory: 1792Mi}
          securityContext:
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}

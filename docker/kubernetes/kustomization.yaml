# Two services, four workers and one NATS server. docs/operations.md says how to create the secret and apply this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [nats.yaml, service.yaml, workers.yaml]

images:
  # Where you pushed the image of docker/Dockerfile.
  - {name: snell, newName: snell, newTag: 0.1.0}

configMapGenerator:
  - name: snell-nats
    files: [nats.conf]

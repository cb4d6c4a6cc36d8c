apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - setup.yaml
  - projector.yaml
  - serve.yaml
  - verify.yaml
  - import.yaml
labels:
  - pairs:
      app.kubernetes.io/name: vessel-projector
    includeSelectors: true
images:
  - name: vessel-projector
    newName: registry.example.com/vessel-projector
    newTag: replace-me
configMapGenerator:
  - name: projector
    literals:
      - PROJECTOR_BROKERS=kafka:9092
      # The nodes themselves, or a headless Service. Never a Service with a cluster IP.
      - PROJECTOR_CASSANDRA=cassandra:9042
      - PROJECTOR_TOPIC=vessel-events
      - PROJECTOR_KEYSPACE=vessel

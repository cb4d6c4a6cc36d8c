# TLS and passwords on both clusters. The Secrets "projector" and
# "projector-admin" must exist, each with the four files named below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: credentials.yaml
  - path: serve.yaml
configMapGenerator:
  - name: projector
    behavior: merge
    literals:
      - PROJECTOR_KAFKA_TLS=true
      - PROJECTOR_KAFKA_CA=/credentials/kafka-ca.pem
      - PROJECTOR_KAFKA_SASL=scram-sha-512
      - PROJECTOR_KAFKA_USER=projector
      - PROJECTOR_KAFKA_PASSWORD_FILE=/credentials/kafka-password
      - PROJECTOR_CASSANDRA_TLS=true
      - PROJECTOR_CASSANDRA_CA=/credentials/cassandra-ca.pem
      - PROJECTOR_CASSANDRA_USER=projector
      - PROJECTOR_CASSANDRA_PASSWORD_FILE=/credentials/cassandra-password
      - PROJECTOR_CASSANDRA_DC=datacenter1

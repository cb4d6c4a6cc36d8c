# Only the setup job gets the credentials that can create a keyspace or a topic.
apiVersion: batch/v1
kind: Job
metadata:
  name: projector-setup
spec:
  template:
    spec:
      containers:
        - name: migrate
          env: [{ name: PROJECTOR_CASSANDRA_USER, value: projector-admin }]
          volumeMounts: [{ name: credentials, mountPath: /credentials, readOnly: true }]
      initContainers:
        - name: create-topic
          env: [{ name: PROJECTOR_KAFKA_USER, value: projector-admin }]
          volumeMounts: [{ name: credentials, mountPath: /credentials, readOnly: true }]
      volumes:
        - name: credentials
          secret: { secretName: projector-admin }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: projector
spec:
  template:
    spec:
      containers:
        - name: projector
          volumeMounts: [{ name: credentials, mountPath: /credentials, readOnly: true }]
      volumes:
        - name: credentials
          secret: { secretName: projector }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: projector-verify
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: verify
              volumeMounts: [{ name: credentials, mountPath: /credentials, readOnly: true }]
          volumes:
            - name: credentials
              secret: { secretName: projector }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: projector-import
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: import
              volumeMounts: [{ name: credentials, mountPath: /credentials, readOnly: true }]
          volumes:
            - name: credentials
              secret: { secretName: projector }

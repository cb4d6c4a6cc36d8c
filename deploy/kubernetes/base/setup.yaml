# Both commands are safe to run again. They name the replication, as the default
# would follow whichever servers are up while a cluster is still forming.
apiVersion: batch/v1
kind: Job
metadata:
  name: projector-setup
spec:
  backoffLimit: 4
  # A Job cannot be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels:
        app.kubernetes.io/component: setup
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      # First, so that a refused topic stops an upgrade while the old projectors still work.
      initContainers:
        - name: create-topic
          image: vessel-projector
          args: [create-topic, --replication, "3"]
          envFrom:
            - configMapRef: { name: projector }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            limits: { memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: migrate
          image: vessel-projector
          args: [migrate, --replication, "3"]
          envFrom:
            - configMapRef: { name: projector }
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }

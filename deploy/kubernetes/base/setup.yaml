# Both commands are safe to run again. They name the replication, as the default
# would follow whichever servers are up while a cluster is still forming.
apiVersion: batch/v1
kind: Job
metadata:
  name: projector-setup
spec:
  backoffLimit: 4
  # A failed Job's log stays for a day. A Job cannot be changed, so to upgrade
  # sooner, delete it first.
  ttlSecondsAfterFinished: 86400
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
      # First, so that a refused topic stops an upgrade before the keyspace is changed.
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

# Both commands are safe to run again.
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
      containers:
        - name: migrate
          image: vessel-projector
          args: [migrate]
          envFrom:
            - configMapRef: { name: projector }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            limits: { memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
        - name: create-topic
          image: vessel-projector
          args: [create-topic]
          envFrom:
            - configMapRef: { name: projector }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            limits: { memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }

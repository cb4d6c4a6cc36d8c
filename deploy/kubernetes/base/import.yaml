# A template for a one-off Job, which never runs by its schedule. A bulk change needs a pod
# of its own, because a container that runs out of memory loses all of its processes.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: projector-import
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      # A second pod would have no input.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/component: import
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: import
              image: vessel-projector
              args: [import, vessels, "-", --wait]
              stdin: true
              stdinOnce: true
              envFrom:
                - configMapRef: { name: projector }
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: tmp, emptyDir: {} }

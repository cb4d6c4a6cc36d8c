# The drift alerts watch this CronJob by its name.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: projector-verify
spec:
  schedule: "17 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 14400
      backoffLimit: 2
      # Status 1 is drift, which is an answer. Only failures are tried again.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { operator: In, values: [1] }
      template:
        metadata:
          labels:
            app.kubernetes.io/component: verify
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: verify
              image: vessel-projector
              args: [verify]
              envFrom:
                - configMapRef: { name: projector }
              env:
                - { name: GOMEMLIMIT, value: 800MiB }
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }

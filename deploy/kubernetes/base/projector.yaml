apiVersion: apps/v1
kind: Deployment
metadata:
  name: projector
  # An install or upgrade holds the projectors back by this label until the setup Job is done.
  labels:
    app.kubernetes.io/component: projector
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: projector
  template:
    metadata:
      labels:
        app.kubernetes.io/component: projector
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: projector
      containers:
        - name: projector
          image: vessel-projector
          args: [run, --listen, ":8080"]
          envFrom:
            - configMapRef: { name: projector }
          ports:
            - { name: metrics, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        # Small changes under kubectl exec spool their events here. For a large one, see import.yaml.
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: projector
spec:
  maxUnavailable: 1
  # While Cassandra is down no projector is ready; that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: projector

# The reads over HTTP. Its pods start only once the Secret "projector-tokens" exists.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: projector-serve
  labels:
    app.kubernetes.io/component: serve
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/component: serve
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: serve
      containers:
        - name: serve
          image: vessel-projector
          args: [serve, --listen, ":8080", --tokens, /tokens/tokens]
          envFrom:
            - configMapRef: { name: projector }
          env:
            - { name: GOMEMLIMIT, value: 800MiB }
          ports:
            - { name: api, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /livez, port: api }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            timeoutSeconds: 5
          lifecycle:
            # The Service goes on sending requests for a moment after a pod is told to stop.
            preStop: { sleep: { seconds: 5 } }
          # The limit holds a million vessels, twice during a reload, and 5,000 streams.
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # With no subPath, so that a changed Secret reaches the running pod.
            - { name: tokens, mountPath: /tokens, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: projector-tokens }
---
apiVersion: v1
kind: Service
metadata:
  name: projector-serve
spec:
  selector:
    app.kubernetes.io/component: serve
  ports:
    - { name: api, port: 8080, targetPort: api }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: projector-serve
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: serve

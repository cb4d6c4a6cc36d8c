apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: projector
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: vessel-projector
      app.kubernetes.io/component: projector
  podMetricsEndpoints:
    - port: metrics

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
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: projector-serve
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: vessel-projector
      app.kubernetes.io/component: serve
  podMetricsEndpoints:
    - port: api
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_annotation_prometheus_io_scheme]
          regex: (https)
          targetLabel: __scheme__
      # A certificate does not name a pod's address. A scrape sends no token, and gets no vessel data.
      tlsConfig: { insecureSkipVerify: true }

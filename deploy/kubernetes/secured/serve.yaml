# serve gets a Cassandra login that only reads, and none for Kafka. TLS protects its clients' tokens.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: projector-serve
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scheme: https
    spec:
      containers:
        - name: serve
          args: [serve, --listen, ":8080", --tokens, /tokens/tokens, --tls-cert, /tls/tls.crt, --tls-key, /tls/tls.key]
          env: [{ name: PROJECTOR_CASSANDRA_USER, value: reader }]
          livenessProbe: { httpGet: { scheme: HTTPS } }
          readinessProbe: { httpGet: { scheme: HTTPS } }
          volumeMounts:
            - { name: credentials, mountPath: /credentials, readOnly: true }
            - { name: tls, mountPath: /tls, readOnly: true }
      volumes:
        - name: credentials
          secret: { secretName: projector-reader }
        - name: tls
          secret: { secretName: projector-serve-tls }

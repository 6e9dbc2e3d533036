# The secrets that this names are made in docs/deploy.md.
apiVersion: core.spinkube.dev/v1alpha1
kind: SpinApp
metadata:
  name: hookspin
spec:
  image: registry.example.com/hookspin:0.2.0
  executor: containerd-shim-spin
  replicas: 3
  # Without this the network guard is off, and the component refuses to send.
  runtimeConfig:
    loadFromSecret: hookspin-runtime-config
  checks:
    liveness:
      httpGet: { path: /health }
    readiness:
      httpGet: { path: /health }
  variables:
    - name: run_seconds
      value: "75"
    - name: database_url
      valueFrom:
        secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_DATABASE_URL }
    - name: worker_key
      valueFrom:
        secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_WORKER_KEY }
    - name: api_key
      valueFrom:
        secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_API_KEY }
    - name: operator_key
      valueFrom:
        secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_OPERATOR_KEY }
    - name: sealing_key
      valueFrom:
        secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_SEALING_KEY }

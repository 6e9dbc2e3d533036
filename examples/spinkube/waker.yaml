# Wakers learn from the ledger which runs are going, so the second one is a spare and doubles nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hookspin-waker
spec:
  replicas: 2
  selector:
    matchLabels: { app: hookspin-waker }
  template:
    metadata:
      labels: { app: hookspin-waker }
    spec:
      automountServiceAccountToken: false
      # As a container's first process, the command would ignore the signal to stop.
      shareProcessNamespace: true
      containers:
        - name: wake
          image: registry.example.com/hookspin-cli:0.2.0
          args: [wake, --max-runs, "6"]
          env:
            - name: HOOKSPIN_URL
              value: http://hookspin
            - name: WEBHOOK_WORKER_SECRET
              valueFrom:
                secretKeyRef: { name: hookspin, key: SPIN_VARIABLE_WORKER_KEY }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false

# Serves the versions under model/ on the volume claim "models". Set the image to the one that you built and pushed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenon
data:
  models.config: |
    model_config_list {
      config { name: "model" base_path: "/models/model" model_platform: "tensorflow" }
    }
  monitoring.config: |
    prometheus_config { enable: true }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenon
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: tenon}
  template:
    metadata:
      labels: {app: tenon}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # More than --drain_delay and --drain together.
      containers:
        - name: tenon
          image: tenon
          imagePullPolicy: IfNotPresent
          args:
            - --model_config_file=/config/models.config
            - --model_config_file_poll_wait_seconds=10
            - --monitoring_config_file=/config/monitoring.config
            - --allow_remote_reload=false
            - --enable_grpc_healthcheck_service
            - --drain_delay=5s # Time for the Service to stop sending requests here.
            - --drain=25s
          env:
            - {name: GOMEMLIMIT, value: 1800MiB} # A swap holds two versions at once.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30 # More than --startup_wait.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tenon}
        - name: models
          persistentVolumeClaim: {claimName: models, readOnly: true}
---
apiVersion: v1
kind: Service
metadata:
  name: tenon
spec:
  selector: {app: tenon}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: http, port: 8501, targetPort: http}

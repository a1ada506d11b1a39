# Trains on four pods, with Kubeflow's training operator, which gives each its TF_CONFIG. It has not been run on a cluster.
#
#   docker build -f examples/fashion/Dockerfile -t REGISTRY/tenon-fashion . && docker push REGISTRY/tenon-fashion
#   kubectl apply -f examples/fashion/tfjob.yaml     # After naming that image twice below.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fashion-run
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: fashion
spec:
  runPolicy:
    backoffLimit: 20 # The death of one process restarts all four.
  tfReplicaSpecs:
    Chief: # Only this one reads and writes files.
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: tensorflow # The operator looks for this name.
              image: tenon-fashion
              args: [--out, /out]
              resources:
                limits: {cpu: 2, memory: 1Gi}
              volumeMounts:
                - {name: out, mountPath: /out}
          volumes:
            - name: out
              persistentVolumeClaim:
                claimName: fashion-run
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: tensorflow
              image: tenon-fashion
              resources:
                limits: {cpu: 2, memory: 1Gi}

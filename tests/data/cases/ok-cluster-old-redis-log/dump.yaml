apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    annotations:
      ray.io/ft-enabled: 'true'
    creationTimestamp: '2026-09-17T12:40:00Z'
    name: steady
    namespace: ml
    uid: 28c8f651-db48-4ee9-83be-3e7ca6378350
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - env:
            - name: RAY_REDIS_ADDRESS
              value: redis.ml.svc:6379
            image: rayproject/ray:2.9.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.9.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.9.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: steady-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-17T12:40:00Z'
    labels:
      ray.io/cluster: steady
      ray.io/group: headgroup
      ray.io/node-type: head
    name: steady-head-j8r3l
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: steady
      uid: 28c8f651-db48-4ee9-83be-3e7ca6378350
    uid: 0cca8a1c-0855-40c1-80b9-279f114314a6
  spec:
    containers:
    - env:
      - name: RAY_REDIS_ADDRESS
        value: redis.ml.svc:6379
      image: rayproject/ray:2.9.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-17T12:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-17T12:42:30Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-17T12:41:36Z'
          reason: Error
          startedAt: '2026-09-17T12:41:12Z'
      name: ray-head
      ready: true
      restartCount: 2
      state:
        running:
          startedAt: '2026-09-17T12:42:00Z'
    phase: Running
    podIP: 10.8.0.110
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-17T12:40:00Z'
    labels:
      ray.io/cluster: steady
      ray.io/group: cpu
      ray.io/node-type: worker
    name: steady-cpu-worker-q5g9z
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: steady
      uid: 28c8f651-db48-4ee9-83be-3e7ca6378350
    uid: 9fc6abb4-539c-4687-9bbb-b6209fe701dd
  spec:
    containers:
    - image: rayproject/ray:2.9.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-17T12:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-17T12:43:00Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-17T12:42:36Z'
    phase: Running
    podIP: 10.8.6.179
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-17T12:40:00Z'
    labels:
      ray.io/cluster: steady
      ray.io/node-type: head
    name: steady-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: steady
      uid: 28c8f651-db48-4ee9-83be-3e7ca6378350
    uid: 1a630f89-fd24-4aad-a646-3875d3bb1383
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: steady
      ray.io/node-type: head
kind: List

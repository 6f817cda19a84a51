apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    annotations:
      ray.io/ft-enabled: 'true'
    creationTimestamp: '2026-09-20T13:28:00Z'
    name: durable
    namespace: ml
    uid: 95be735a-f959-498d-bf75-179de8fe0647
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - env:
            - name: RAY_REDIS_ADDRESS
              value: redis.ml.svc:6380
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
    desiredWorkerReplicas: 1
    head:
      serviceName: durable-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:28:00Z'
    labels:
      ray.io/cluster: durable
      ray.io/group: headgroup
      ray.io/node-type: head
    name: durable-head-p9w4j
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: durable
      uid: 95be735a-f959-498d-bf75-179de8fe0647
    uid: 7185b09d-5ee0-415b-a31b-893feab394fd
  spec:
    containers:
    - env:
      - name: RAY_REDIS_ADDRESS
        value: redis.ml.svc:6380
      image: rayproject/ray:2.9.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:28:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:28:00Z'
      message: 'containers with unready status: [ray-head]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-20T13:57:48Z'
          reason: Error
          startedAt: '2026-09-20T13:57:24Z'
      name: ray-head
      ready: false
      restartCount: 9
      state:
        waiting:
          message: back-off 5m0s restarting failed container=ray-head
          reason: CrashLoopBackOff
    phase: Running
    podIP: 10.8.1.155
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:28:00Z'
    labels:
      ray.io/cluster: durable
      ray.io/group: cpu
      ray.io/node-type: worker
    name: durable-cpu-worker-x2d7n
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: durable
      uid: 95be735a-f959-498d-bf75-179de8fe0647
    uid: 09b614dc-01ee-45bc-9300-d03b8902b5a3
  spec:
    containers:
    - image: rayproject/ray:2.9.0
      name: ray-worker
    initContainers:
    - image: rayproject/ray:2.9.0
      name: wait-gcs-ready
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:28:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:28:00Z'
      message: 'containers with unready status: [ray-worker]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: false
      restartCount: 0
      state:
        waiting:
          reason: PodInitializing
    initContainerStatuses:
    - name: wait-gcs-ready
      ready: false
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:28:12Z'
    phase: Pending
    podIP: 10.8.0.161
- apiVersion: v1
  count: 124
  firstTimestamp: '2026-09-20T13:29:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-head}
    kind: Pod
    name: durable-head-p9w4j
    namespace: ml
    uid: 7185b09d-5ee0-415b-a31b-893feab394fd
  kind: Event
  lastTimestamp: '2026-09-20T13:59:30Z'
  message: Back-off restarting failed container ray-head in pod durable-head-p9w4j_ml(7185b09d-5ee0-415b-a31b-893feab394fd)
  metadata:
    creationTimestamp: '2026-09-20T13:29:00Z'
    name: durable-head-p9w4j.cacceb7
    namespace: ml
  reason: BackOff
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:28:00Z'
    labels:
      ray.io/cluster: durable
      ray.io/node-type: head
    name: durable-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: durable
      uid: 95be735a-f959-498d-bf75-179de8fe0647
    uid: f158c2f5-c929-4290-bc04-230c9267b4b8
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: durable
      ray.io/node-type: head
kind: List

apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:42:00Z'
    name: tiny
    namespace: ml
    uid: 8176c9be-dfbc-452e-961b-74cc46f93a29
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.46.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 512Mi
    rayVersion: 2.46.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.46.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:42:42Z'
      reason: ContainersNotReady
      status: 'False'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:42:00Z'
      reason: RayClusterPodsProvisioning
      status: 'False'
      type: RayClusterProvisioned
    desiredWorkerReplicas: 1
    head:
      serviceName: tiny-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:42:00Z'
    labels:
      ray.io/cluster: tiny
      ray.io/group: headgroup
      ray.io/node-type: head
    name: tiny-head-n6c4x
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: tiny
      uid: 8176c9be-dfbc-452e-961b-74cc46f93a29
    uid: 3b78c14a-0414-469a-b711-6bcb38dc63e2
  spec:
    containers:
    - image: rayproject/ray:2.46.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:42:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:42:00Z'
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
          startedAt: '2026-09-20T13:57:36Z'
      name: ray-head
      ready: false
      restartCount: 8
      state:
        waiting:
          message: back-off 5m0s restarting failed container=ray-head
          reason: CrashLoopBackOff
    phase: Running
    podIP: 10.8.6.174
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:42:00Z'
    labels:
      ray.io/cluster: tiny
      ray.io/group: cpu
      ray.io/node-type: worker
    name: tiny-cpu-worker-d8j3v
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: tiny
      uid: 8176c9be-dfbc-452e-961b-74cc46f93a29
    uid: 1243a65d-03f9-43e7-95cf-b49ee4eaa406
  spec:
    containers:
    - image: rayproject/ray:2.46.0
      name: ray-worker
    initContainers:
    - image: rayproject/ray:2.46.0
      name: wait-gcs-ready
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:42:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:42:00Z'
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
          startedAt: '2026-09-20T13:42:12Z'
    phase: Pending
    podIP: 10.8.7.32
- apiVersion: v1
  count: 68
  firstTimestamp: '2026-09-20T13:43:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-head}
    kind: Pod
    name: tiny-head-n6c4x
    namespace: ml
    uid: 3b78c14a-0414-469a-b711-6bcb38dc63e2
  kind: Event
  lastTimestamp: '2026-09-20T13:59:30Z'
  message: Back-off restarting failed container ray-head in pod tiny-head-n6c4x_ml(3b78c14a-0414-469a-b711-6bcb38dc63e2)
  metadata:
    creationTimestamp: '2026-09-20T13:43:00Z'
    name: tiny-head-n6c4x.cdb73a97
    namespace: ml
  reason: BackOff
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:42:00Z'
    labels:
      ray.io/cluster: tiny
      ray.io/node-type: head
    name: tiny-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: tiny
      uid: 8176c9be-dfbc-452e-961b-74cc46f93a29
    uid: f92a68bf-e92e-4f12-8b62-569162003cf4
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: tiny
      ray.io/node-type: head
kind: List

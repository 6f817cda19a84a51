apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:15:00Z'
    name: burst
    namespace: ml
    uid: 8bf91b61-b1bc-421b-928f-cd82b7ebc7ab
  spec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.38.0
            name: ray-head
            resources:
              limits:
                memory: 4Gi
              requests:
                cpu: '2'
                memory: 4Gi
    rayVersion: 2.38.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 4
      minReplicas: 0
      rayStartParams: {}
      replicas: 0
      template:
        spec:
          containers:
          - image: rayproject/ray:2.38.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    head:
      serviceName: burst-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:15:00Z'
    labels:
      ray.io/cluster: burst
      ray.io/group: headgroup
      ray.io/node-type: head
    name: burst-head-k4s8g
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: burst
      uid: 8bf91b61-b1bc-421b-928f-cd82b7ebc7ab
    uid: a000361c-08b1-487e-bd03-c02b67b10281
  spec:
    containers:
    - image: rayproject/ray:2.38.0
      name: ray-head
    - image: rayproject/ray:2.38.0
      name: autoscaler
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:15:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:57:48Z'
      message: 'containers with unready status: [autoscaler]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:15:18Z'
    - lastState:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-20T13:57:48Z'
          reason: Error
          startedAt: '2026-09-20T13:57:12Z'
      name: autoscaler
      ready: false
      restartCount: 12
      state:
        waiting:
          message: back-off 5m0s restarting failed container=autoscaler
          reason: CrashLoopBackOff
    phase: Running
    podIP: 10.8.6.194
- apiVersion: v1
  count: 172
  firstTimestamp: '2026-09-20T13:17:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{autoscaler}
    kind: Pod
    name: burst-head-k4s8g
    namespace: ml
    uid: a000361c-08b1-487e-bd03-c02b67b10281
  kind: Event
  lastTimestamp: '2026-09-20T13:59:30Z'
  message: Back-off restarting failed container autoscaler in pod burst-head-k4s8g_ml(a000361c-08b1-487e-bd03-c02b67b10281)
  metadata:
    creationTimestamp: '2026-09-20T13:17:00Z'
    name: burst-head-k4s8g.e00dbee2
    namespace: ml
  reason: BackOff
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:15:00Z'
    labels:
      ray.io/cluster: burst
      ray.io/node-type: head
    name: burst-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: burst
      uid: 8bf91b61-b1bc-421b-928f-cd82b7ebc7ab
    uid: c57d08a0-649d-4d90-95c0-a3aff454fac0
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: burst
      ray.io/node-type: head
kind: List

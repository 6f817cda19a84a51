apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:32:00Z'
    name: vision
    namespace: ml
    uid: 8bc257a9-28ba-40d2-b023-bc2ea7655a6a
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: registry.example/vision-head:stable
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.9.3
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: registry.example/vision-worker:stable
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: vision-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:32:00Z'
    labels:
      ray.io/cluster: vision
      ray.io/group: headgroup
      ray.io/node-type: head
    name: vision-head-z8m5c
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: vision
      uid: 8bc257a9-28ba-40d2-b023-bc2ea7655a6a
    uid: 48487eb5-f351-4980-86df-c33db08bb8df
  spec:
    containers:
    - image: registry.example/vision-head:stable
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:32:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:32:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:32:18Z'
    phase: Running
    podIP: 10.8.6.202
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:32:00Z'
    labels:
      ray.io/cluster: vision
      ray.io/group: cpu
      ray.io/node-type: worker
    name: vision-cpu-worker-f6q3t
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: vision
      uid: 8bc257a9-28ba-40d2-b023-bc2ea7655a6a
    uid: ffa590e6-2b01-433f-979c-96f2903960c5
  spec:
    containers:
    - image: registry.example/vision-worker:stable
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:32:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:32:00Z'
      message: 'containers with unready status: [ray-worker]'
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
      name: ray-worker
      ready: false
      restartCount: 9
      state:
        waiting:
          message: back-off 5m0s restarting failed container=ray-worker
          reason: CrashLoopBackOff
    phase: Running
    podIP: 10.8.1.92
- apiVersion: v1
  count: 104
  firstTimestamp: '2026-09-20T13:34:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-worker}
    kind: Pod
    name: vision-cpu-worker-f6q3t
    namespace: ml
    uid: ffa590e6-2b01-433f-979c-96f2903960c5
  kind: Event
  lastTimestamp: '2026-09-20T13:59:30Z'
  message: Back-off restarting failed container ray-worker in pod vision-cpu-worker-f6q3t_ml(ffa590e6-2b01-433f-979c-96f2903960c5)
  metadata:
    creationTimestamp: '2026-09-20T13:34:00Z'
    name: vision-cpu-worker-f6q3t.5e7c5a20
    namespace: ml
  reason: BackOff
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:32:00Z'
    labels:
      ray.io/cluster: vision
      ray.io/node-type: head
    name: vision-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: vision
      uid: 8bc257a9-28ba-40d2-b023-bc2ea7655a6a
    uid: 6e570379-4450-435c-b59c-99225091b03e
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: vision
      ray.io/node-type: head
kind: List

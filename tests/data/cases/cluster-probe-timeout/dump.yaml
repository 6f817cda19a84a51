apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T10:40:00Z'
    name: crunch
    namespace: ml
    uid: c64d360c-af76-4fe0-bca5-9281a99585c6
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.24.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.24.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.24.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: crunch-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T10:40:00Z'
    labels:
      ray.io/cluster: crunch
      ray.io/group: headgroup
      ray.io/node-type: head
    name: crunch-head-w5b9r
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: crunch
      uid: c64d360c-af76-4fe0-bca5-9281a99585c6
    uid: b49719fe-ba11-4839-92d2-57f6570b2355
  spec:
    containers:
    - image: rayproject/ray:2.24.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T10:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T10:40:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T10:40:18Z'
    phase: Running
    podIP: 10.8.7.225
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T10:40:00Z'
    labels:
      ray.io/cluster: crunch
      ray.io/group: cpu
      ray.io/node-type: worker
    name: crunch-cpu-worker-t7n2h
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: crunch
      uid: c64d360c-af76-4fe0-bca5-9281a99585c6
    uid: 1f027fdf-4290-4101-9500-e48220668e4f
  spec:
    containers:
    - image: rayproject/ray:2.24.0
      livenessProbe:
        exec:
          command:
          - bash
          - -c
          - wget -T 2 -q -O- http://localhost:52365/api/local_raylet_healthz | grep success
        failureThreshold: 120
        periodSeconds: 5
        timeoutSeconds: 1
      name: ray-worker
      readinessProbe:
        exec:
          command:
          - bash
          - -c
          - wget -T 2 -q -O- http://localhost:52365/api/local_raylet_healthz | grep success
        failureThreshold: 10
        periodSeconds: 5
        timeoutSeconds: 1
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T10:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:53:00Z'
      message: 'containers with unready status: [ray-worker]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: false
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T10:41:00Z'
    phase: Running
    podIP: 10.8.8.164
- apiVersion: v1
  count: 93
  firstTimestamp: '2026-09-20T13:52:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-worker}
    kind: Pod
    name: crunch-cpu-worker-t7n2h
    namespace: ml
    uid: 1f027fdf-4290-4101-9500-e48220668e4f
  kind: Event
  lastTimestamp: '2026-09-20T13:59:48Z'
  message: 'Readiness probe failed: command "bash -c wget -T 2 -q -O- http://localhost:52365/api/local_raylet_healthz | grep success" timed out'
  metadata:
    creationTimestamp: '2026-09-20T13:52:00Z'
    name: crunch-cpu-worker-t7n2h.88f943c
    namespace: ml
  reason: Unhealthy
  type: Warning
- apiVersion: v1
  count: 93
  firstTimestamp: '2026-09-20T13:52:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-worker}
    kind: Pod
    name: crunch-cpu-worker-t7n2h
    namespace: ml
    uid: 1f027fdf-4290-4101-9500-e48220668e4f
  kind: Event
  lastTimestamp: '2026-09-20T13:59:48Z'
  message: 'Liveness probe failed: command "bash -c wget -T 2 -q -O- http://localhost:52365/api/local_raylet_healthz | grep success" timed out'
  metadata:
    creationTimestamp: '2026-09-20T13:52:00Z'
    name: crunch-cpu-worker-t7n2h.14441b27
    namespace: ml
  reason: Unhealthy
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T10:40:00Z'
    labels:
      ray.io/cluster: crunch
      ray.io/node-type: head
    name: crunch-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: crunch
      uid: c64d360c-af76-4fe0-bca5-9281a99585c6
    uid: 6aee8a30-eb08-4eba-b997-403674111545
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: crunch
      ray.io/node-type: head
kind: List

apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T13:19:00Z'
    name: export
    namespace: ml
    uid: 4f8eadd3-622f-4afb-bd1d-56be6c1ca6e0
  spec:
    entrypoint: python /app/main.py
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.34.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.34.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.34.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    submitterPodTemplate:
      spec:
        containers:
        - image: rayproject/ray:2.34.0
          name: ''
  status:
    jobDeploymentStatus: Initializing
    jobId: export-r4t8w
    rayClusterName: export-raycluster-d3s7b
    startTime: '2026-09-20T13:19:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:19:00Z'
    labels:
      ray.io/originated-from-cr-name: export
      ray.io/originated-from-crd: RayJob
    name: export-raycluster-d3s7b
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: export
      uid: 4f8eadd3-622f-4afb-bd1d-56be6c1ca6e0
    uid: caf43a94-3bfd-4c63-a95d-afac655c6510
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.34.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.34.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.34.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: export-raycluster-d3s7b-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:19:00Z'
    labels:
      ray.io/cluster: export-raycluster-d3s7b
      ray.io/group: headgroup
      ray.io/node-type: head
    name: export-raycluster-d3s7b-head-v8k4n
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: export-raycluster-d3s7b
      uid: caf43a94-3bfd-4c63-a95d-afac655c6510
    uid: 967d737a-09d0-47ee-a61e-b627f34bee2f
  spec:
    containers:
    - image: rayproject/ray:2.34.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:19:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:19:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:19:18Z'
    phase: Running
    podIP: 10.8.0.200
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:19:00Z'
    labels:
      ray.io/cluster: export-raycluster-d3s7b
      ray.io/group: cpu
      ray.io/node-type: worker
    name: export-raycluster-d3s7b-cpu-worker-c2x6p
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: export-raycluster-d3s7b
      uid: caf43a94-3bfd-4c63-a95d-afac655c6510
    uid: 39af26cf-bcf5-4339-9a9a-aa12a66c32f4
  spec:
    containers:
    - image: rayproject/ray:2.34.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:19:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:19:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:19:18Z'
    phase: Running
    podIP: 10.8.8.168
- apiVersion: v1
  count: 19
  firstTimestamp: '2026-09-20T13:20:00Z'
  involvedObject:
    apiVersion: ray.io/v1
    kind: RayJob
    name: export
    namespace: ml
    uid: 4f8eadd3-622f-4afb-bd1d-56be6c1ca6e0
  kind: Event
  lastTimestamp: '2026-09-20T13:53:00Z'
  message: 'Failed to create new Kubernetes Job ml/export: Job.batch "export" is invalid: [spec.template.spec.containers[0].name: Required value, spec.template.spec.restartPolicy: Required value: valid
    values: "OnFailure", "Never"]'
  metadata:
    creationTimestamp: '2026-09-20T13:20:00Z'
    name: export.156107b1
    namespace: ml
  reason: FailedToCreateRayJobSubmitter
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:19:00Z'
    labels:
      ray.io/cluster: export-raycluster-d3s7b
      ray.io/node-type: head
    name: export-raycluster-d3s7b-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: export-raycluster-d3s7b
      uid: caf43a94-3bfd-4c63-a95d-afac655c6510
    uid: 00ad66f8-a41c-4ea5-a1f8-f2128b632514
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: export-raycluster-d3s7b
      ray.io/node-type: head
kind: List

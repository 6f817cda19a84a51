apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T13:10:00Z'
    labels:
      kueue.x-k8s.io/queue-name: team-queue
    name: tune
    namespace: ml
    uid: 75f77044-9b09-4232-8ab4-676cfe853751
  spec:
    entrypoint: python /app/main.py
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.9.0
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
    shutdownAfterJobFinishes: true
    suspend: false
  status:
    jobDeploymentStatus: Initializing
    jobId: tune-r4t8w
    rayClusterName: tune-raycluster-x5p2j
    startTime: '2026-09-20T13:10:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:10:06Z'
    labels:
      kueue.x-k8s.io/queue-name: team-queue
      ray.io/originated-from-cr-name: tune
      ray.io/originated-from-crd: RayJob
    name: tune-raycluster-x5p2j
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: tune
      uid: 75f77044-9b09-4232-8ab4-676cfe853751
    uid: 15b85980-21a9-4f06-ba67-2b6fe7e583e5
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.9.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.9.0
    suspend: true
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
    head: {}
    state: suspended
- apiVersion: kueue.x-k8s.io/v1beta1
  kind: Workload
  metadata:
    creationTimestamp: '2026-09-20T13:10:00Z'
    name: rayjob-tune-7c1e4
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: tune
      uid: 75f77044-9b09-4232-8ab4-676cfe853751
    uid: db51305f-c38d-4768-8c86-71e1276e93f3
  spec:
    active: true
    queueName: team-queue
  status:
    admission:
      clusterQueue: shared
    conditions:
    - lastTransitionTime: '2026-09-20T13:10:00Z'
      message: Quota reserved in ClusterQueue shared
      reason: QuotaReserved
      status: 'True'
      type: QuotaReserved
    - lastTransitionTime: '2026-09-20T13:10:00Z'
      message: The workload is admitted
      reason: Admitted
      status: 'True'
      type: Admitted
- apiVersion: v1
  count: 1
  firstTimestamp: '2026-09-20T13:10:00Z'
  involvedObject:
    apiVersion: ray.io/v1
    kind: RayJob
    name: tune
    namespace: ml
    uid: 75f77044-9b09-4232-8ab4-676cfe853751
  kind: Event
  lastTimestamp: '2026-09-20T13:10:00Z'
  message: Admitted by clusterQueue shared
  metadata:
    creationTimestamp: '2026-09-20T13:10:00Z'
    name: tune.583ec8b8
    namespace: ml
  reason: Started
  type: Normal
kind: List

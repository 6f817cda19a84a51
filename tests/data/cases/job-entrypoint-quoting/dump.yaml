apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T13:40:00Z'
    name: smoke
    namespace: ml
    uid: bcb51b18-1a41-4a30-84c5-d359154bb726
  spec:
    entrypoint: python -c "import ray; ray.init(); print(ray.nodes())"
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.40.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.40.0
    submissionMode: K8sJobMode
  status:
    endTime: '2026-09-20T13:42:18Z'
    failed: 1
    jobDeploymentStatus: Failed
    jobId: smoke-r4t8w
    message: 'Job submission has failed. Reason: BackoffLimitExceeded. Message: Job has reached the specified backoff limit'
    rayClusterName: smoke-raycluster-w7c5h
    reason: SubmissionFailed
    startTime: '2026-09-20T13:40:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:40:00Z'
    labels:
      ray.io/originated-from-cr-name: smoke
      ray.io/originated-from-crd: RayJob
    name: smoke-raycluster-w7c5h
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: smoke
      uid: bcb51b18-1a41-4a30-84c5-d359154bb726
    uid: 75d7ab8b-6df2-4705-b7fc-89d0aa8969cc
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.40.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.40.0
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:40:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:41:00Z'
      reason: AllPodRunningAndReadyFirstTime
      status: 'True'
      type: RayClusterProvisioned
    head:
      serviceName: smoke-raycluster-w7c5h-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:40:00Z'
    labels:
      ray.io/cluster: smoke-raycluster-w7c5h
      ray.io/group: headgroup
      ray.io/node-type: head
    name: smoke-raycluster-w7c5h-head-g6j2s
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: smoke-raycluster-w7c5h
      uid: 75d7ab8b-6df2-4705-b7fc-89d0aa8969cc
    uid: a079d88b-c548-4238-bfa6-cd2dbf531eaf
  spec:
    containers:
    - image: rayproject/ray:2.40.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:40:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:40:18Z'
    phase: Running
    podIP: 10.8.4.148
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:41:06Z'
    labels:
      batch.kubernetes.io/job-name: smoke
      job-name: smoke
    name: smoke-b8n2q
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: smoke
      uid: a604b40a-d83e-4afa-8bfe-67ffc33ff243
    uid: 0c7c71c3-9388-452a-b8e9-34734d8cdf31
  spec:
    containers:
    - image: rayproject/ray:2.40.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:41:13Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 2
          finishedAt: '2026-09-20T13:41:13Z'
          reason: Error
          startedAt: '2026-09-20T13:41:12Z'
    phase: Failed
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:41:30Z'
    labels:
      batch.kubernetes.io/job-name: smoke
      job-name: smoke
    name: smoke-f5m7k
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: smoke
      uid: a604b40a-d83e-4afa-8bfe-67ffc33ff243
    uid: 93bbaa63-3d1d-41be-ad9e-939f5545484c
  spec:
    containers:
    - image: rayproject/ray:2.40.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:41:37Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 2
          finishedAt: '2026-09-20T13:41:37Z'
          reason: Error
          startedAt: '2026-09-20T13:41:36Z'
    phase: Failed
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:42:06Z'
    labels:
      batch.kubernetes.io/job-name: smoke
      job-name: smoke
    name: smoke-z9d4t
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: smoke
      uid: a604b40a-d83e-4afa-8bfe-67ffc33ff243
    uid: 94459027-d436-45a7-917d-7db56157ba41
  spec:
    containers:
    - image: rayproject/ray:2.40.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:42:13Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 2
          finishedAt: '2026-09-20T13:42:13Z'
          reason: Error
          startedAt: '2026-09-20T13:42:12Z'
    phase: Failed
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:40:00Z'
    labels:
      ray.io/cluster: smoke-raycluster-w7c5h
      ray.io/node-type: head
    name: smoke-raycluster-w7c5h-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: smoke-raycluster-w7c5h
      uid: 75d7ab8b-6df2-4705-b7fc-89d0aa8969cc
    uid: 17f9ebf7-fc01-400b-a062-ba053edd9d5c
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: smoke-raycluster-w7c5h
      ray.io/node-type: head
kind: List

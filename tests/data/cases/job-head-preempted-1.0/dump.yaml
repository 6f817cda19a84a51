apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T12:20:00Z'
    name: embed
    namespace: ml
    uid: 0d398730-ccb1-41ba-9c8f-66876f6ee37b
  spec:
    entrypoint: python /app/main.py
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.7.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.7.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.7.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
  status:
    jobDeploymentStatus: FailedToGetJobStatus
    jobId: embed-r4t8w
    jobStatus: RUNNING
    message: Job is currently running.
    rayClusterName: embed-raycluster-l6w3c
    startTime: '2026-09-20T12:20:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T12:20:00Z'
    labels:
      ray.io/originated-from-cr-name: embed
      ray.io/originated-from-crd: RayJob
    name: embed-raycluster-l6w3c
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: embed
      uid: 0d398730-ccb1-41ba-9c8f-66876f6ee37b
    uid: 3bfed136-5032-4e8f-afdf-1be9ec3639db
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.7.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.7.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.7.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: embed-raycluster-l6w3c-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:50:00Z'
    labels:
      ray.io/cluster: embed-raycluster-l6w3c
      ray.io/group: headgroup
      ray.io/node-type: head
    name: embed-raycluster-l6w3c-head-s2n8v
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: embed-raycluster-l6w3c
      uid: 3bfed136-5032-4e8f-afdf-1be9ec3639db
    uid: 96f87985-511c-4c36-b353-ccfcc97443d8
  spec:
    containers:
    - image: rayproject/ray:2.7.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:50:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T12:50:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T12:50:18Z'
    phase: Running
    podIP: 10.8.3.116
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:20:00Z'
    labels:
      ray.io/cluster: embed-raycluster-l6w3c
      ray.io/group: cpu
      ray.io/node-type: worker
    name: embed-raycluster-l6w3c-cpu-worker-k9t4d
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: embed-raycluster-l6w3c
      uid: 3bfed136-5032-4e8f-afdf-1be9ec3639db
    uid: 790b913e-91b6-41b8-9449-e1b1ccc4b1d1
  spec:
    containers:
    - image: rayproject/ray:2.7.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:20:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T12:51:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-20T12:51:24Z'
          reason: Error
          startedAt: '2026-09-20T12:21:00Z'
      name: ray-worker
      ready: true
      restartCount: 1
      state:
        running:
          startedAt: '2026-09-20T12:51:30Z'
    phase: Running
    podIP: 10.8.8.76
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:21:30Z'
    labels:
      batch.kubernetes.io/job-name: embed
      job-name: embed
    name: embed-j5c7m
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: embed
      uid: f2de34ca-d653-4ea7-822f-94dd9b7c4a40
    uid: 5786be27-ec1a-4cc2-9dfe-8da2159f0fb9
  spec:
    containers:
    - image: rayproject/ray:2.7.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:49:48Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-20T12:49:48Z'
          reason: Error
          startedAt: '2026-09-20T12:21:36Z'
    phase: Failed
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T12:20:00Z'
    labels:
      ray.io/cluster: embed-raycluster-l6w3c
      ray.io/node-type: head
    name: embed-raycluster-l6w3c-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: embed-raycluster-l6w3c
      uid: 3bfed136-5032-4e8f-afdf-1be9ec3639db
    uid: db8032ad-4fe3-42e0-9452-288d8065ba1d
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: embed-raycluster-l6w3c
      ray.io/node-type: head
kind: List

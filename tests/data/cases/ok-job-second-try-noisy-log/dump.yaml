apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T12:30:00Z'
    name: ingest
    namespace: ml
    uid: 803c2031-35ba-4033-87ab-cd7f94ac0cb8
  spec:
    activeDeadlineSeconds: 14400
    backoffLimit: 2
    entrypoint: python /app/main.py
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.56.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.56.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.56.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
  status:
    failed: 1
    jobDeploymentStatus: Running
    jobId: ingest-r4t8w
    jobStatus: RUNNING
    message: Job is currently running.
    rayClusterName: ingest-v6h4n
    startTime: '2026-09-20T12:50:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T12:50:00Z'
    labels:
      ray.io/originated-from-cr-name: ingest
      ray.io/originated-from-crd: RayJob
    name: ingest-v6h4n
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: ingest
      uid: 803c2031-35ba-4033-87ab-cd7f94ac0cb8
    uid: a1cb57bf-b4c4-4449-819a-f039266c66f3
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.56.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.56.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.56.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    conditions:
    - lastTransitionTime: '2026-09-20T12:50:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T12:51:00Z'
      reason: AllPodRunningAndReadyFirstTime
      status: 'True'
      type: RayClusterProvisioned
    desiredWorkerReplicas: 1
    head:
      serviceName: ingest-v6h4n-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:50:00Z'
    labels:
      ray.io/cluster: ingest-v6h4n
      ray.io/group: headgroup
      ray.io/node-type: head
    name: ingest-v6h4n-head-m2t7q
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: ingest-v6h4n
      uid: a1cb57bf-b4c4-4449-819a-f039266c66f3
    uid: 9274d9ca-ba73-446f-8d64-ffd44d61640c
  spec:
    containers:
    - image: rayproject/ray:2.56.0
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
    podIP: 10.8.3.138
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:50:00Z'
    labels:
      ray.io/cluster: ingest-v6h4n
      ray.io/group: cpu
      ray.io/node-type: worker
    name: ingest-v6h4n-cpu-worker-b4w8f
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: ingest-v6h4n
      uid: a1cb57bf-b4c4-4449-819a-f039266c66f3
    uid: 002eeeb1-d1b7-4685-8164-4debd1013741
  spec:
    containers:
    - image: rayproject/ray:2.56.0
      name: ray-worker
    nodeName: node-b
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
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T12:50:18Z'
    phase: Running
    podIP: 10.8.0.60
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:51:12Z'
    labels:
      batch.kubernetes.io/job-name: ingest
      job-name: ingest
    name: ingest-c9z5k
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: ingest
      uid: 97c1b1b1-3944-4115-811f-bc7c875d429e
    uid: abe53461-7f21-48b7-ac9c-7f68e727a7ab
  spec:
    containers:
    - image: rayproject/ray:2.56.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:51:18Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T12:51:18Z'
    phase: Running
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T12:50:00Z'
    labels:
      ray.io/cluster: ingest-v6h4n
      ray.io/node-type: head
    name: ingest-v6h4n-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: ingest-v6h4n
      uid: a1cb57bf-b4c4-4449-819a-f039266c66f3
    uid: c9ac5b97-bae2-47b4-ab9e-f1f442284649
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: ingest-v6h4n
      ray.io/node-type: head
kind: List

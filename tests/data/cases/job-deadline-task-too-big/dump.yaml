apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T11:50:00Z'
    name: sweep
    namespace: ml
    uid: 50a59382-1bf0-4f99-bfc8-49049106fbdd
  spec:
    activeDeadlineSeconds: 7200
    entrypoint: python /app/main.py
    rayClusterSpec:
      enableInTreeAutoscaling: true
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.9.3
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.9.3
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 4
        minReplicas: 0
        rayStartParams: {}
        replicas: 0
        template:
          spec:
            containers:
            - image: rayproject/ray:2.9.3
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
  status:
    endTime: '2026-09-20T13:50:00Z'
    jobDeploymentStatus: Failed
    jobId: sweep-r4t8w
    jobStatus: RUNNING
    message: 'The RayJob has passed the activeDeadlineSeconds. StartTime: 2026-09-20 11:50:00 +0000 UTC. ActiveDeadlineSeconds: 7200'
    rayClusterName: sweep-raycluster-n4q8x
    reason: DeadlineExceeded
    startTime: '2026-09-20T11:50:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T11:50:00Z'
    labels:
      ray.io/originated-from-cr-name: sweep
      ray.io/originated-from-crd: RayJob
    name: sweep-raycluster-n4q8x
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: sweep
      uid: 50a59382-1bf0-4f99-bfc8-49049106fbdd
    uid: 5b3d7bb0-aded-492f-a6e2-2434e495d6a8
  spec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.9.3
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.9.3
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 4
      minReplicas: 0
      rayStartParams: {}
      replicas: 0
      template:
        spec:
          containers:
          - image: rayproject/ray:2.9.3
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    head:
      serviceName: sweep-raycluster-n4q8x-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T11:50:00Z'
    labels:
      ray.io/cluster: sweep-raycluster-n4q8x
      ray.io/group: headgroup
      ray.io/node-type: head
    name: sweep-raycluster-n4q8x-head-t5r9m
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: sweep-raycluster-n4q8x
      uid: 5b3d7bb0-aded-492f-a6e2-2434e495d6a8
    uid: 38a2d3a5-cc2d-46a9-b528-201f49019d90
  spec:
    containers:
    - image: rayproject/ray:2.9.3
      name: ray-head
    - image: rayproject/ray:2.9.3
      name: autoscaler
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T11:50:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T11:50:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T11:50:18Z'
    - name: autoscaler
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T11:50:18Z'
    phase: Running
    podIP: 10.8.6.20
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T11:51:12Z'
    labels:
      batch.kubernetes.io/job-name: sweep
      job-name: sweep
    name: sweep-h2w6c
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: sweep
      uid: 33f602de-a8ba-431b-8b83-052ea4bb5df7
    uid: 60a35a99-ccf5-453a-9baa-54da20ac1252
  spec:
    containers:
    - image: rayproject/ray:2.9.3
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T11:51:18Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T11:51:18Z'
    phase: Running
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T11:50:00Z'
    labels:
      ray.io/cluster: sweep-raycluster-n4q8x
      ray.io/node-type: head
    name: sweep-raycluster-n4q8x-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: sweep-raycluster-n4q8x
      uid: 5b3d7bb0-aded-492f-a6e2-2434e495d6a8
    uid: 1087d9b6-5eb6-4232-9c72-f4099d2b281b
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: sweep-raycluster-n4q8x
      ray.io/node-type: head
kind: List

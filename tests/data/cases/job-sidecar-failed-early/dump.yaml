apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T12:45:00Z'
    name: align
    namespace: ml
    uid: f19adcf3-25f9-477d-8085-0d97a9328264
  spec:
    entrypoint: python /app/main.py
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.54.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.54.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.54.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    shutdownAfterJobFinishes: true
    submissionMode: SidecarMode
  status:
    jobDeploymentStatus: Initializing
    jobId: align-r4t8w
    rayClusterName: align-m9f3z
    startTime: '2026-09-20T12:45:00Z'
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    annotations:
      ray.io/disable-provisioned-head-restart: 'true'
    creationTimestamp: '2026-09-20T12:45:00Z'
    labels:
      ray.io/originated-from-cr-name: align
      ray.io/originated-from-crd: RayJob
    name: align-m9f3z
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayJob
      name: align
      uid: f19adcf3-25f9-477d-8085-0d97a9328264
    uid: 78da99fb-6778-4cc4-a23b-0e5b2562129b
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.54.0
            name: ray-head
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.54.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.54.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    conditions:
    - lastTransitionTime: '2026-09-20T12:48:00Z'
      message: 'containers with unready status: [ray-job-submitter]'
      reason: Error
      status: 'False'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T12:45:00Z'
      reason: RayClusterPodsProvisioning
      status: 'False'
      type: RayClusterProvisioned
    desiredWorkerReplicas: 1
    head:
      serviceName: align-m9f3z-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:45:00Z'
    labels:
      ray.io/cluster: align-m9f3z
      ray.io/group: headgroup
      ray.io/node-type: head
    name: align-m9f3z-head-q7b5w
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: align-m9f3z
      uid: 78da99fb-6778-4cc4-a23b-0e5b2562129b
    uid: f1d00e1b-18a4-4bf2-b030-c28a72ab0049
  spec:
    containers:
    - image: rayproject/ray:2.54.0
      name: ray-head
    - image: rayproject/ray:2.54.0
      name: ray-job-submitter
    nodeName: node-a
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:45:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T12:48:00Z'
      message: 'containers with unready status: [ray-job-submitter]'
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T12:45:18Z'
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 1
          finishedAt: '2026-09-20T12:48:00Z'
          reason: Error
          startedAt: '2026-09-20T12:45:18Z'
    phase: Running
    podIP: 10.8.0.178
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:45:00Z'
    labels:
      ray.io/cluster: align-m9f3z
      ray.io/group: cpu
      ray.io/node-type: worker
    name: align-m9f3z-cpu-worker-l4g8r
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: align-m9f3z
      uid: 78da99fb-6778-4cc4-a23b-0e5b2562129b
    uid: 6932d9df-5a4e-44f6-a033-6d3b3107a645
  spec:
    containers:
    - image: rayproject/ray:2.54.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:59:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:00:00Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T12:59:30Z'
    phase: Running
    podIP: 10.8.5.175
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T12:45:00Z'
    labels:
      ray.io/cluster: align-m9f3z
      ray.io/node-type: head
    name: align-m9f3z-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: align-m9f3z
      uid: 78da99fb-6778-4cc4-a23b-0e5b2562129b
    uid: 840817fb-c1fc-44aa-8907-5cd0411308c7
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: align-m9f3z
      ray.io/node-type: head
kind: List

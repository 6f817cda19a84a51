apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    name: greet
    namespace: ml
    uid: 8ecbbc1a-8a3b-40d0-a6a3-078bbf958b95
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.41.0
              name: ray-head
              ports:
              - containerPort: 6379
                name: gcs-server
              - containerPort: 8265
                name: dashboard
              - containerPort: 8000
                name: serve
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.41.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 2
        minReplicas: 2
        rayStartParams: {}
        replicas: 2
        template:
          spec:
            containers:
            - image: rayproject/ray:2.41.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    serveConfigV2: |
      applications:
      - name: greet
        import_path: greet:app
        deployments:
        - name: Greeter
          num_replicas: 1
  status:
    activeServiceStatus:
      applicationStatuses:
        greet:
          serveDeploymentStatuses:
            Greeter:
              status: HEALTHY
          status: RUNNING
      rayClusterName: greet-raycluster-s9k2b
    conditions:
    - lastTransitionTime: '2026-09-20T13:16:00Z'
      message: Number of serve endpoints is greater than 0
      reason: NonZeroServeEndpoints
      status: 'True'
      type: Ready
    - lastTransitionTime: '2026-09-20T13:16:00Z'
      message: Active Ray cluster exists and no pending Ray cluster
      reason: NoPendingCluster
      status: 'False'
      type: UpgradeInProgress
    numServeEndpoints: 2
    pendingServiceStatus: {}
    serviceStatus: Running
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    labels:
      ray.io/originated-from-cr-name: greet
      ray.io/originated-from-crd: RayService
    name: greet-raycluster-s9k2b
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: greet
      uid: 8ecbbc1a-8a3b-40d0-a6a3-078bbf958b95
    uid: 906cac41-bc68-4c50-b1bd-6755fd829d0e
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.41.0
            name: ray-head
            ports:
            - containerPort: 6379
              name: gcs-server
            - containerPort: 8265
              name: dashboard
            - containerPort: 8000
              name: serve
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.41.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 2
      minReplicas: 2
      rayStartParams: {}
      replicas: 2
      template:
        spec:
          containers:
          - image: rayproject/ray:2.41.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 2
    conditions:
    - lastTransitionTime: '2026-09-20T13:14:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:14:00Z'
      reason: RayClusterPodsProvisioning
      status: 'False'
      type: RayClusterProvisioned
    desiredWorkerReplicas: 2
    head:
      serviceName: greet-raycluster-s9k2b-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    labels:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: greet-raycluster-s9k2b-head-g3v7d
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: greet-raycluster-s9k2b
      uid: 906cac41-bc68-4c50-b1bd-6755fd829d0e
    uid: 0d784bae-552d-43be-8a44-9194934e6e79
  spec:
    containers:
    - image: rayproject/ray:2.41.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:14:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:14:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:14:18Z'
    phase: Running
    podIP: 10.8.5.141
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    labels:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/group: cpu
      ray.io/node-type: worker
      ray.io/serve: 'true'
    name: greet-raycluster-s9k2b-cpu-worker-l2p6w
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: greet-raycluster-s9k2b
      uid: 906cac41-bc68-4c50-b1bd-6755fd829d0e
    uid: 3d3137eb-45ce-472a-aea8-d667c996997d
  spec:
    containers:
    - image: rayproject/ray:2.41.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:14:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:15:30Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:14:18Z'
    phase: Running
    podIP: 10.8.5.179
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    labels:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/group: cpu
      ray.io/node-type: worker
      ray.io/serve: 'true'
    name: greet-raycluster-s9k2b-cpu-worker-r5x8m
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: greet-raycluster-s9k2b
      uid: 906cac41-bc68-4c50-b1bd-6755fd829d0e
    uid: 3af532c9-b5b0-4dd5-9eb2-20e165e51f6d
  spec:
    containers:
    - image: rayproject/ray:2.41.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:14:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:14:00Z'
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
          startedAt: '2026-09-20T13:14:42Z'
    phase: Running
    podIP: 10.8.4.188
- apiVersion: v1
  count: 540
  firstTimestamp: '2026-09-20T13:15:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-worker}
    kind: Pod
    name: greet-raycluster-s9k2b-cpu-worker-r5x8m
    namespace: ml
    uid: 3af532c9-b5b0-4dd5-9eb2-20e165e51f6d
  kind: Event
  lastTimestamp: '2026-09-20T13:59:42Z'
  message: |
    Readiness probe failed: success
  metadata:
    creationTimestamp: '2026-09-20T13:15:00Z'
    name: greet-raycluster-s9k2b-cpu-worker-r5x8m.756eac8a
    namespace: ml
  reason: Unhealthy
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:16:00Z'
    name: greet-serve-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: greet
      uid: 8ecbbc1a-8a3b-40d0-a6a3-078bbf958b95
    uid: 4a81c776-05a1-46d3-86e5-7fe606ccaecd
  spec:
    ports:
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/serve: 'true'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:14:00Z'
    labels:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/node-type: head
    name: greet-raycluster-s9k2b-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: greet-raycluster-s9k2b
      uid: 906cac41-bc68-4c50-b1bd-6755fd829d0e
    uid: 3a416b51-f60c-4488-8c22-18b842f2dd37
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: greet-raycluster-s9k2b
      ray.io/node-type: head
kind: List

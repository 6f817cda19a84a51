apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-20T13:05:00Z'
    name: rank
    namespace: ml
    uid: 42272b51-2a46-4773-97e4-f29ee85283ff
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.46.0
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
      rayVersion: 2.46.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.46.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    serveConfigV2: |
      applications:
      - name: rank
        import_path: rank:app
        deployments:
        - name: Scorer
          ray_actor_options:
            num_cpus: 3
  status:
    activeServiceStatus: {}
    conditions:
    - lastTransitionTime: '2026-09-20T13:05:00Z'
      message: RayService is initializing
      reason: Initializing
      status: 'False'
      type: Ready
    - lastTransitionTime: '2026-09-20T13:05:00Z'
      message: RayService is initializing
      reason: Initializing
      status: 'False'
      type: UpgradeInProgress
    pendingServiceStatus:
      applicationStatuses:
        rank:
          serveDeploymentStatuses:
            Router:
              status: HEALTHY
            Scorer:
              message: 'Deployment ''Scorer'' in application ''rank'' has 1 replicas that have taken more than 30s to be scheduled. This may be due to waiting for the cluster to auto-scale or for a runtime
                environment to be installed. Resources required for each replica: {"CPU": 3.0}, total resources available: {"CPU": 3.9}. Use `ray status` for more details.'
              status: UPDATING
          status: DEPLOYING
      rayClusterName: rank-f8d5q
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:05:00Z'
    labels:
      ray.io/originated-from-cr-name: rank
      ray.io/originated-from-crd: RayService
    name: rank-f8d5q
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: rank
      uid: 42272b51-2a46-4773-97e4-f29ee85283ff
    uid: 225b2f11-8a87-4646-a134-592e9573dfa5
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.46.0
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
    rayVersion: 2.46.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.46.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    conditions:
    - lastTransitionTime: '2026-09-20T13:05:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:05:00Z'
      reason: RayClusterPodsProvisioning
      status: 'False'
      type: RayClusterProvisioned
    desiredWorkerReplicas: 1
    head:
      serviceName: rank-f8d5q-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:05:00Z'
    labels:
      ray.io/cluster: rank-f8d5q
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: rank-f8d5q-head-w4z9g
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rank-f8d5q
      uid: 225b2f11-8a87-4646-a134-592e9573dfa5
    uid: 0c0bf2f3-0d23-42e4-a28b-bc790ebc52f8
  spec:
    containers:
    - image: rayproject/ray:2.46.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:05:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:05:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:05:18Z'
    phase: Running
    podIP: 10.8.2.83
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:05:00Z'
    labels:
      ray.io/cluster: rank-f8d5q
      ray.io/group: cpu
      ray.io/node-type: worker
      ray.io/serve: 'true'
    name: rank-f8d5q-cpu-worker-n2v7b
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rank-f8d5q
      uid: 225b2f11-8a87-4646-a134-592e9573dfa5
    uid: 68d0f084-1c3e-45c6-ab35-ce2d6d5717ae
  spec:
    containers:
    - image: rayproject/ray:2.46.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:05:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:05:00Z'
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
          startedAt: '2026-09-20T13:05:42Z'
    phase: Running
    podIP: 10.8.7.157
- apiVersion: v1
  count: 648
  firstTimestamp: '2026-09-20T13:06:00Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-worker}
    kind: Pod
    name: rank-f8d5q-cpu-worker-n2v7b
    namespace: ml
    uid: 68d0f084-1c3e-45c6-ab35-ce2d6d5717ae
  kind: Event
  lastTimestamp: '2026-09-20T13:59:42Z'
  message: |
    Readiness probe failed: success
  metadata:
    creationTimestamp: '2026-09-20T13:06:00Z'
    name: rank-f8d5q-cpu-worker-n2v7b.756eac8a
    namespace: ml
  reason: Unhealthy
  type: Warning
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:05:00Z'
    labels:
      ray.io/cluster: rank-f8d5q
      ray.io/node-type: head
    name: rank-f8d5q-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rank-f8d5q
      uid: 225b2f11-8a87-4646-a134-592e9573dfa5
    uid: 4ecf09e1-e847-4c10-b476-a31ead2f5a4e
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: rank-f8d5q
      ray.io/node-type: head
kind: List

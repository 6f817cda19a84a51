apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-16T10:00:00Z'
    name: asr
    namespace: ml
    uid: c200bcb6-22e2-4a1f-b199-99ae7216254b
  spec:
    rayClusterConfig:
      enableInTreeAutoscaling: true
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.55.0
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
      rayVersion: 2.55.0
    serveConfigV2: |
      applications:
      - name: asr
        import_path: asr:app
    upgradeStrategy:
      clusterUpgradeOptions:
        gatewayClassName: istio
        intervalSeconds: 30
        maxSurgePercent: 25
        stepSizePercent: 5
      type: NewClusterWithIncrementalUpgrade
  status:
    activeServiceStatus:
      applicationStatuses:
        asr:
          serveDeploymentStatuses:
            Decoder:
              status: HEALTHY
          status: RUNNING
      lastTrafficMigratedTime: '2026-09-20T13:35:00Z'
      rayClusterName: asr-j7w5m
      targetCapacity: 100
      trafficRoutedPercent: 100
    conditions:
    - lastTransitionTime: '2026-09-16T10:05:00Z'
      message: Number of serve endpoints is greater than 0
      reason: NonZeroServeEndpoints
      status: 'True'
      type: Ready
    - lastTransitionTime: '2026-09-20T13:35:00Z'
      message: Active Ray cluster exists and no pending Ray cluster
      reason: NoPendingCluster
      status: 'False'
      type: UpgradeInProgress
    numServeEndpoints: 1
    pendingServiceStatus: {}
    serviceStatus: Running
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:00:00Z'
    labels:
      ray.io/originated-from-cr-name: asr
      ray.io/originated-from-crd: RayService
    name: asr-j7w5m
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: asr
      uid: c200bcb6-22e2-4a1f-b199-99ae7216254b
    uid: c9fd46b1-af1d-49d5-a98b-7c8809fb4df4
  spec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.55.0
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
    rayVersion: 2.55.0
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:00:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:01:00Z'
      reason: AllPodRunningAndReadyFirstTime
      status: 'True'
      type: RayClusterProvisioned
    head:
      serviceName: asr-j7w5m-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:00:00Z'
    labels:
      ray.io/cluster: asr-j7w5m
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: asr-j7w5m-head-b2f9k
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: asr-j7w5m
      uid: c9fd46b1-af1d-49d5-a98b-7c8809fb4df4
    uid: ac92666a-192c-40dc-bb05-88b7f66ff002
  spec:
    containers:
    - image: rayproject/ray:2.55.0
      name: ray-head
    - image: rayproject/ray:2.55.0
      name: autoscaler
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:00:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:00:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:00:18Z'
    - name: autoscaler
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:00:18Z'
    phase: Running
    podIP: 10.8.0.80
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-16T10:05:00Z'
    name: asr-serve-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: asr
      uid: c200bcb6-22e2-4a1f-b199-99ae7216254b
    uid: 384e77c8-14d5-4576-a0d6-c39c60b3055f
  spec:
    ports:
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: asr-q8c3d
      ray.io/serve: 'true'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:00:00Z'
    name: asr-j7w5m-serve-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: asr-j7w5m
      uid: c9fd46b1-af1d-49d5-a98b-7c8809fb4df4
    uid: 9d7d0491-85b5-41de-9c6e-35d379ec79d2
  spec:
    ports:
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: asr-j7w5m
      ray.io/serve: 'true'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:00:00Z'
    labels:
      ray.io/cluster: asr-j7w5m
      ray.io/node-type: head
    name: asr-j7w5m-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: asr-j7w5m
      uid: c9fd46b1-af1d-49d5-a98b-7c8809fb4df4
    uid: 176115bb-a8f2-4f80-be42-cf9ccea6d4c8
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: asr-j7w5m
      ray.io/node-type: head
kind: List

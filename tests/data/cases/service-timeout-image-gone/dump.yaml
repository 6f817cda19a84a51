apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    annotations:
      ray.io/initializing-timeout: 10m
    creationTimestamp: '2026-09-20T13:35:00Z'
    name: caption
    namespace: ml
    uid: 4e1d6f6f-ae79-4a34-97c8-f86566b6ad6d
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: registry.example/caption:v3.l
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
      rayVersion: 2.50.0
    serveConfigV2: |
      applications:
      - name: caption
        import_path: caption:app
  status:
    activeServiceStatus: {}
    conditions:
    - lastTransitionTime: '2026-09-20T13:35:00Z'
      message: 'RayService failed to become ready within the configured timeout of 10m0s. Time spent initializing: 10m1.4s'
      reason: InitializingTimeout
      status: 'False'
      type: Ready
    - lastTransitionTime: '2026-09-20T13:35:00Z'
      message: RayService is initializing
      reason: Initializing
      status: 'False'
      type: UpgradeInProgress
    pendingServiceStatus: {}
- apiVersion: v1
  count: 5
  firstTimestamp: '2026-09-20T13:35:06Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-head}
    kind: Pod
    name: caption-z4n7c-head-x6r2w
    namespace: ml
    uid: 093280d2-bee3-413e-a784-e63f1e108257
  kind: Event
  lastTimestamp: '2026-09-20T13:41:00Z'
  message: 'Failed to pull image "registry.example/caption:v3.l": rpc error: code = NotFound desc = failed to pull and unpack image "registry.example/caption:v3.l": failed to resolve reference "registry.example/caption:v3.l":
    registry.example/caption:v3.l: not found'
  metadata:
    creationTimestamp: '2026-09-20T13:35:06Z'
    name: caption-z4n7c-head-x6r2w.4284b676
    namespace: ml
  reason: Failed
  type: Warning
- apiVersion: v1
  count: 43
  firstTimestamp: '2026-09-20T13:35:12Z'
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{ray-head}
    kind: Pod
    name: caption-z4n7c-head-x6r2w
    namespace: ml
    uid: 093280d2-bee3-413e-a784-e63f1e108257
  kind: Event
  lastTimestamp: '2026-09-20T13:45:24Z'
  message: 'Error: ImagePullBackOff'
  metadata:
    creationTimestamp: '2026-09-20T13:35:12Z'
    name: caption-z4n7c-head-x6r2w.57e4e14a
    namespace: ml
  reason: Failed
  type: Warning
- apiVersion: v1
  count: 1
  firstTimestamp: '2026-09-20T13:35:00Z'
  involvedObject:
    apiVersion: ray.io/v1
    kind: RayService
    name: caption
    namespace: ml
    uid: 4e1d6f6f-ae79-4a34-97c8-f86566b6ad6d
  kind: Event
  lastTimestamp: '2026-09-20T13:35:00Z'
  message: Created the RayCluster ml/caption-z4n7c
  metadata:
    creationTimestamp: '2026-09-20T13:35:00Z'
    name: caption.4424f45
    namespace: ml
  reason: CreatedRayCluster
  type: Normal
- apiVersion: v1
  count: 1
  firstTimestamp: '2026-09-20T13:45:00Z'
  involvedObject:
    apiVersion: ray.io/v1
    kind: RayService
    name: caption
    namespace: ml
    uid: 4e1d6f6f-ae79-4a34-97c8-f86566b6ad6d
  kind: Event
  lastTimestamp: '2026-09-20T13:45:00Z'
  message: 'RayService initializing timeout exceeded after 10m1.4s (configured timeout: 10m0s)'
  metadata:
    creationTimestamp: '2026-09-20T13:45:00Z'
    name: caption.15fe27b
    namespace: ml
  reason: RayServiceInitializingTimeout
  type: Warning
- apiVersion: v1
  count: 1
  firstTimestamp: '2026-09-20T13:46:00Z'
  involvedObject:
    apiVersion: ray.io/v1
    kind: RayService
    name: caption
    namespace: ml
    uid: 4e1d6f6f-ae79-4a34-97c8-f86566b6ad6d
  kind: Event
  lastTimestamp: '2026-09-20T13:46:00Z'
  message: Deleted the RayCluster ml/caption-z4n7c
  metadata:
    creationTimestamp: '2026-09-20T13:46:00Z'
    name: caption.2eb2ed39
    namespace: ml
  reason: DeletedRayCluster
  type: Normal
kind: List

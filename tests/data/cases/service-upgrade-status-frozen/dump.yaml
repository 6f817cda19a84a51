apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-14T08:00:00Z'
    name: intent
    namespace: ml
    uid: e653211b-7293-4e42-bb11-2fbee5932464
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: registry.example/intent:r18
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
      - name: intent
        import_path: intent:app
  status:
    activeServiceStatus:
      rayClusterName: intent-c6k8t
    conditions:
    - lastTransitionTime: '2026-09-14T08:04:00Z'
      message: Number of serve endpoints is greater than 0
      reason: NonZeroServeEndpoints
      status: 'True'
      type: Ready
    - lastTransitionTime: '2026-09-20T11:00:00Z'
      message: Both active and pending Ray clusters exist
      reason: BothActivePendingClustersExist
      status: 'True'
      type: UpgradeInProgress
    numServeEndpoints: 1
    pendingServiceStatus:
      rayClusterName: intent-p3x7n
    serviceStatus: Running
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-14T08:00:00Z'
    labels:
      ray.io/originated-from-cr-name: intent
      ray.io/originated-from-crd: RayService
    name: intent-c6k8t
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: intent
      uid: e653211b-7293-4e42-bb11-2fbee5932464
    uid: d6e37c35-a749-45af-9e8d-ccf67befec7d
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: registry.example/intent:r17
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
    - lastTransitionTime: '2026-09-14T08:00:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-14T08:01:00Z'
      reason: AllPodRunningAndReadyFirstTime
      status: 'True'
      type: RayClusterProvisioned
    head:
      serviceName: intent-c6k8t-head-svc
    state: ready
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T11:00:00Z'
    labels:
      ray.io/originated-from-cr-name: intent
      ray.io/originated-from-crd: RayService
    name: intent-p3x7n
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: intent
      uid: e653211b-7293-4e42-bb11-2fbee5932464
    uid: 1f827976-91c8-4f78-bff0-412e0e92e21f
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: registry.example/intent:r18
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
    - lastTransitionTime: '2026-09-20T11:00:00Z'
      message: 'containers with unready status: [ray-head]'
      reason: ContainersNotReady
      status: 'False'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T11:00:00Z'
      reason: RayClusterPodsProvisioning
      status: 'False'
      type: RayClusterProvisioned
    head:
      serviceName: intent-p3x7n-head-svc
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-14T08:00:00Z'
    labels:
      ray.io/cluster: intent-c6k8t
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: intent-c6k8t-head-d9s2f
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: intent-c6k8t
      uid: d6e37c35-a749-45af-9e8d-ccf67befec7d
    uid: 8c9053a6-ac96-41dd-ae33-6460950ff775
  spec:
    containers:
    - image: registry.example/intent:r17
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-14T08:00:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-14T08:00:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-14T08:00:18Z'
    phase: Running
    podIP: 10.8.6.164
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T11:00:00Z'
    labels:
      ray.io/cluster: intent-p3x7n
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'false'
    name: intent-p3x7n-head-h5j4l
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: intent-p3x7n
      uid: 1f827976-91c8-4f78-bff0-412e0e92e21f
    uid: bfb0c4ef-ef77-42ca-a064-2d21c1145480
  spec:
    containers:
    - image: registry.example/intent:r18
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T11:00:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T11:00:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T11:00:18Z'
    phase: Running
    podIP: 10.8.5.132
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-14T08:04:00Z'
    name: intent-serve-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: intent
      uid: e653211b-7293-4e42-bb11-2fbee5932464
    uid: ba9f6244-6a34-4d80-81e8-856bde7b40d9
  spec:
    ports:
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: intent-c6k8t
      ray.io/serve: 'true'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-14T08:00:00Z'
    labels:
      ray.io/cluster: intent-c6k8t
      ray.io/node-type: head
    name: intent-c6k8t-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: intent-c6k8t
      uid: d6e37c35-a749-45af-9e8d-ccf67befec7d
    uid: 0c45a6c7-27b9-4877-8190-bcd0f8c9e5fb
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: intent-c6k8t
      ray.io/node-type: head
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T11:00:00Z'
    labels:
      ray.io/cluster: intent-p3x7n
      ray.io/node-type: head
    name: intent-p3x7n-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: intent-p3x7n
      uid: 1f827976-91c8-4f78-bff0-412e0e92e21f
    uid: 827e4dfb-ec84-4a53-b2fa-5b11dac5ca3c
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: intent-p3x7n
      ray.io/node-type: head
kind: List

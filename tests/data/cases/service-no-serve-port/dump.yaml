apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-20T13:25:00Z'
    name: ocr
    namespace: ml
    uid: 47d89b64-93fb-4583-8f2e-38cd10c0003b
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
              - containerPort: 10001
                name: client
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.41.0
    serveConfigV2: |
      applications:
      - name: ocr
        import_path: ocr:app
  status:
    activeServiceStatus: {}
    conditions:
    - lastTransitionTime: '2026-09-20T13:25:00Z'
      message: RayService is initializing
      reason: Initializing
      status: 'False'
      type: Ready
    - lastTransitionTime: '2026-09-20T13:25:00Z'
      message: RayService is initializing
      reason: Initializing
      status: 'False'
      type: UpgradeInProgress
    pendingServiceStatus:
      applicationStatuses:
        ocr:
          serveDeploymentStatuses:
            Reader:
              status: UPDATING
          status: DEPLOYING
      rayClusterName: ocr-raycluster-t2g6v
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:25:00Z'
    labels:
      ray.io/originated-from-cr-name: ocr
      ray.io/originated-from-crd: RayService
    name: ocr-raycluster-t2g6v
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: ocr
      uid: 47d89b64-93fb-4583-8f2e-38cd10c0003b
    uid: 51cc772c-b357-46af-a96b-c915ab082c72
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
            - containerPort: 10001
              name: client
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.41.0
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:25:42Z'
      reason: HeadPodRunningAndReady
      status: 'True'
      type: HeadPodReady
    - lastTransitionTime: '2026-09-20T13:26:00Z'
      reason: AllPodRunningAndReadyFirstTime
      status: 'True'
      type: RayClusterProvisioned
    head:
      serviceName: ocr-raycluster-t2g6v-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:25:00Z'
    labels:
      ray.io/cluster: ocr-raycluster-t2g6v
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: ocr-raycluster-t2g6v-head-m8b3q
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: ocr-raycluster-t2g6v
      uid: 51cc772c-b357-46af-a96b-c915ab082c72
    uid: f24bb149-0af0-4bbc-8d12-355f54359180
  spec:
    containers:
    - image: rayproject/ray:2.41.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:25:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:25:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:25:18Z'
    phase: Running
    podIP: 10.8.4.174
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:25:00Z'
    labels:
      ray.io/cluster: ocr-raycluster-t2g6v
      ray.io/node-type: head
    name: ocr-raycluster-t2g6v-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: ocr-raycluster-t2g6v
      uid: 51cc772c-b357-46af-a96b-c915ab082c72
    uid: ffefe211-68cc-4268-bf43-45812cb0e612
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: client
      port: 10001
    selector:
      ray.io/cluster: ocr-raycluster-t2g6v
      ray.io/node-type: head
kind: List

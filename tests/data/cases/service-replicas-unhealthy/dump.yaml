apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-18T13:40:00Z'
    name: rerank
    namespace: ml
    uid: 2f40502c-e57e-4bc8-96cf-25a09db933cb
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.20.0
              name: ray-head
              ports:
              - containerPort: 6379
                name: gcs-server
              - containerPort: 8265
                name: dashboard
              - containerPort: 8000
                name: serve
              - containerPort: 52365
                name: dashboard-agent
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.20.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.20.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    serveConfigV2: |
      applications:
      - name: rerank
        import_path: rerank:app
  status:
    activeServiceStatus:
      applicationStatuses:
        rerank:
          healthLastUpdateTime: '2026-09-20T13:48:00Z'
          message: The deployments ['Model'] are UNHEALTHY.
          serveDeploymentStatuses:
            Ingress:
              status: HEALTHY
            Model:
              message: A replica's health check failed. This deployment will be UNHEALTHY until the replica recovers or a new deploy happens.
              status: UNHEALTHY
          status: UNHEALTHY
      rayClusterName: rerank-raycluster-g5t9p
    pendingServiceStatus: {}
    serviceStatus: Running
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-18T13:40:00Z'
    labels:
      ray.io/originated-from-cr-name: rerank
      ray.io/originated-from-crd: RayService
    name: rerank-raycluster-g5t9p
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: rerank
      uid: 2f40502c-e57e-4bc8-96cf-25a09db933cb
    uid: 35475bbf-37c7-4b61-9ba2-c7622f110959
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: rayproject/ray:2.20.0
            name: ray-head
            ports:
            - containerPort: 6379
              name: gcs-server
            - containerPort: 8265
              name: dashboard
            - containerPort: 8000
              name: serve
            - containerPort: 52365
              name: dashboard-agent
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
    rayVersion: 2.20.0
    workerGroupSpecs:
    - groupName: cpu
      maxReplicas: 1
      minReplicas: 1
      rayStartParams: {}
      replicas: 1
      template:
        spec:
          containers:
          - image: rayproject/ray:2.20.0
            name: ray-worker
            resources:
              limits:
                cpu: '2'
                memory: 8Gi
  status:
    availableWorkerReplicas: 1
    desiredWorkerReplicas: 1
    head:
      serviceName: rerank-raycluster-g5t9p-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-18T13:40:00Z'
    labels:
      ray.io/cluster: rerank-raycluster-g5t9p
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'true'
    name: rerank-raycluster-g5t9p-head-c7l2z
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rerank-raycluster-g5t9p
      uid: 35475bbf-37c7-4b61-9ba2-c7622f110959
    uid: 99a6fd53-b0d9-46c2-b9f7-357c1fe1a8c9
  spec:
    containers:
    - image: rayproject/ray:2.20.0
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-18T13:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-18T13:40:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-18T13:40:18Z'
    phase: Running
    podIP: 10.8.6.216
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-18T13:40:00Z'
    labels:
      ray.io/cluster: rerank-raycluster-g5t9p
      ray.io/group: cpu
      ray.io/node-type: worker
      ray.io/serve: 'true'
    name: rerank-raycluster-g5t9p-cpu-worker-v3h8s
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rerank-raycluster-g5t9p
      uid: 35475bbf-37c7-4b61-9ba2-c7622f110959
    uid: d78aed2a-4839-4918-9598-2fa3ddd78b4d
  spec:
    containers:
    - image: rayproject/ray:2.20.0
      name: ray-worker
    nodeName: node-b
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-18T13:40:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-18T13:40:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-worker
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-18T13:40:18Z'
    phase: Running
    podIP: 10.8.1.9
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-18T13:44:00Z'
    name: rerank-serve-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: rerank
      uid: 2f40502c-e57e-4bc8-96cf-25a09db933cb
    uid: d0808f31-a465-4c4a-a21c-16af2330f0b9
  spec:
    ports:
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: rerank-raycluster-g5t9p
      ray.io/serve: 'true'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-18T13:40:00Z'
    labels:
      ray.io/cluster: rerank-raycluster-g5t9p
      ray.io/node-type: head
    name: rerank-raycluster-g5t9p-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: rerank-raycluster-g5t9p
      uid: 35475bbf-37c7-4b61-9ba2-c7622f110959
    uid: b89dcff7-0dc5-400b-b29c-1f923bff0d81
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    - name: dashboard-agent
      port: 52365
    selector:
      ray.io/cluster: rerank-raycluster-g5t9p
      ray.io/node-type: head
kind: List

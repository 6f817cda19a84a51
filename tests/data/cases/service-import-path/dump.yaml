apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayService
  metadata:
    creationTimestamp: '2026-09-20T13:46:00Z'
    name: calc
    namespace: ml
    uid: 34caa8e4-b9e3-4160-a3dc-6981df61c952
  spec:
    rayClusterConfig:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: registry.example/calc:bazel-41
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
      rayVersion: 2.34.0
    serveConfigV2: |
      applications:
      - name: math
        import_path: apps.bin.runfiles._main.calc.graph:app
        runtime_env:
          env_vars:
            PYTHONPATH: /
  status:
    activeServiceStatus: {}
    pendingServiceStatus:
      applicationStatuses:
        math:
          message: |
            Deploying app 'math' failed with exception:
            Traceback (most recent call last):
              File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/serve/_private/application_state.py", line 1042, in build_serve_application
                app = call_app_builder_with_args_if_necessary(import_attr(import_path), args)
              File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/_private/utils.py", line 1191, in import_attr
                module = importlib.import_module(module_name)
              File "/home/ray/anaconda3/lib/python3.9/importlib/__init__.py", line 127, in import_module
                return _bootstrap._gcd_import(name[level:], package, level)
              File "<frozen importlib._bootstrap>", line 1030, in _gcd_import
              File "<frozen importlib._bootstrap>", line 1007, in _find_and_load
              File "<frozen importlib._bootstrap>", line 1030, in _gcd_import
              File "<frozen importlib._bootstrap>", line 1007, in _find_and_load
              File "<frozen importlib._bootstrap>", line 1030, in _gcd_import
              File "<frozen importlib._bootstrap>", line 1007, in _find_and_load
              File "<frozen importlib._bootstrap>", line 1030, in _gcd_import
              File "<frozen importlib._bootstrap>", line 1007, in _find_and_load
            ModuleNotFoundError: No module named 'apps.bin'
          status: DEPLOY_FAILED
      rayClusterName: calc-raycluster-b7h2k
    serviceStatus: WaitForServeDeploymentReady
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata:
    creationTimestamp: '2026-09-20T13:46:00Z'
    labels:
      ray.io/originated-from-cr-name: calc
      ray.io/originated-from-crd: RayService
    name: calc-raycluster-b7h2k
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayService
      name: calc
      uid: 34caa8e4-b9e3-4160-a3dc-6981df61c952
    uid: 4e1ba2f0-5a17-4139-a070-4ec891c0cece
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: registry.example/calc:bazel-41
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
    rayVersion: 2.34.0
  status:
    head:
      serviceName: calc-raycluster-b7h2k-head-svc
    state: ready
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T13:46:00Z'
    labels:
      ray.io/cluster: calc-raycluster-b7h2k
      ray.io/group: headgroup
      ray.io/node-type: head
      ray.io/serve: 'false'
    name: calc-raycluster-b7h2k-head-r3m6x
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: calc-raycluster-b7h2k
      uid: 4e1ba2f0-5a17-4139-a070-4ec891c0cece
    uid: 0ce4f0cd-4dc9-4da1-b498-61726d199b65
  spec:
    containers:
    - image: registry.example/calc:bazel-41
      name: ray-head
    nodeName: node-a
    restartPolicy: Always
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T13:46:00Z'
      status: 'True'
      type: PodScheduled
    - lastTransitionTime: '2026-09-20T13:46:42Z'
      status: 'True'
      type: Ready
    containerStatuses:
    - name: ray-head
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-09-20T13:46:18Z'
    phase: Running
    podIP: 10.8.5.115
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2026-09-20T13:46:00Z'
    labels:
      ray.io/cluster: calc-raycluster-b7h2k
      ray.io/node-type: head
    name: calc-raycluster-b7h2k-head-svc
    namespace: ml
    ownerReferences:
    - apiVersion: ray.io/v1
      controller: true
      kind: RayCluster
      name: calc-raycluster-b7h2k
      uid: 4e1ba2f0-5a17-4139-a070-4ec891c0cece
    uid: 411a748b-c0bf-4d54-b836-e009f479b941
  spec:
    ports:
    - name: gcs-server
      port: 6379
    - name: dashboard
      port: 8265
    - name: serve
      port: 8000
    selector:
      ray.io/cluster: calc-raycluster-b7h2k
      ray.io/node-type: head
kind: List

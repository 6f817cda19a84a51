apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T12:25:00Z'
    name: features
    namespace: ml
    uid: a3799eef-a7a1-41aa-a432-1d15a70490ec
  spec:
    entrypoint: python -m pipeline.run
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          spec:
            containers:
            - image: rayproject/ray:2.52.0
              name: ray-head
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
      rayVersion: 2.52.0
      workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 1
        minReplicas: 1
        rayStartParams: {}
        replicas: 1
        template:
          spec:
            containers:
            - image: rayproject/ray:2.52.0
              name: ray-worker
              resources:
                limits:
                  cpu: '2'
                  memory: 8Gi
    runtimeEnvYAML: |
      working_dir: s3://example-bucket/features.zip
      uv:
        packages:
        - -r ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}/requirements_lock.txt
    shutdownAfterJobFinishes: true
  status:
    endTime: '2026-09-20T12:28:00Z'
    failed: 1
    jobDeploymentStatus: Failed
    jobId: features-r4t8w
    jobStatus: FAILED
    message: |
      runtime_env setup failed: Failed to set up runtime environment.
      Could not create the actor because its associated runtime env failed to be created.
      Traceback (most recent call last):
        File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/_private/runtime_env/agent/runtime_env_agent.py", line 387, in _create_runtime_env_with_retry
          runtime_env_context = await asyncio.wait_for(
        File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/_private/runtime_env/plugin.py", line 254, in create_for_plugin_if_needed
          size_bytes = await plugin.create(uri, runtime_env, context, logger=logger)
        File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/_private/runtime_env/uv.py", line 210, in _install_uv_packages
          await check_output_cmd(uv_install_cmd, logger=logger, cwd=cwd, env=pip_env)
        File "/home/ray/anaconda3/lib/python3.9/site-packages/ray/_private/runtime_env/utils.py", line 105, in check_output_cmd
          raise SubprocessCalledProcessError(
      ray._private.runtime_env.utils.SubprocessCalledProcessError: Run cmd[9] failed with the following details.
      Command '['python', '-m', 'uv', 'pip', 'install', '-r', 'ray_runtime_env_internal_pip_requirements.txt', '--no-cache']' returned non-zero exit status 2.
      Last 50 lines of stdout:
          error: File not found: `/requirements_lock.txt`
    rayClusterName: features-k2v9d
    reason: AppFailed
    startTime: '2026-09-20T12:25:00Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-09-20T12:26:30Z'
    labels:
      batch.kubernetes.io/job-name: features
      job-name: features
    name: features-p6xzn
    namespace: ml
    ownerReferences:
    - apiVersion: batch/v1
      controller: true
      kind: Job
      name: features
      uid: 30c3c1b8-5553-41f4-ae10-b6b953c9f964
    uid: 3a4e9254-948a-4899-af81-09dea7cc76e8
  spec:
    containers:
    - image: rayproject/ray:2.52.0
      name: ray-job-submitter
    nodeName: node-b
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: '2026-09-20T12:27:54Z'
      status: 'False'
      type: Ready
    containerStatuses:
    - name: ray-job-submitter
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 0
          finishedAt: '2026-09-20T12:27:54Z'
          reason: Completed
          startedAt: '2026-09-20T12:26:36Z'
    phase: Succeeded
kind: List

apiVersion: v1
items:
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: '2026-09-20T13:34:00Z'
    name: backfill
    namespace: ml
    uid: ec54aa89-6bfb-457b-afa6-569d472bf80f
  spec:
    clusterSelector:
      ray.io/cluster: shared-cpu
    entrypoint: python /app/main.py
  status:
    jobDeploymentStatus: Initializing
    jobId: backfill-r4t8w
    rayClusterName: shared-cpu
    startTime: '2026-09-20T13:34:00Z'
kind: List

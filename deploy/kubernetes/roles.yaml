# One role for each mode. Each holds all that its mode needs, so bind just one:
#
#   kubectl create clusterrolebinding rayflex --clusterrole rayflex-observe --user SERVICE_ACCOUNT
#
# Bound in one namespace (`kubectl create rolebinding`), it cannot list Nodes. Rayflex then works
# without them, but cannot name a taint, or find the VM under a pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rayflex-observe
rules:
  # `watch` is for `rayflex dev`.
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  - {apiGroups: [ray.io], resources: [rayjobs, rayservices], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rayflex-assist
rules:
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  - {apiGroups: [ray.io], resources: [rayjobs, rayservices], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rayflex-manage
rules:
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, watch, patch]}
  # The operator can overwrite a cluster with its RayService's counts, so those are kept in step.
  - {apiGroups: [ray.io], resources: [rayservices], verbs: [patch]}
  - {apiGroups: [ray.io], resources: [rayclusters/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  - {apiGroups: [ray.io], resources: [rayjobs, rayservices], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
---
# Only for KubeRay before 1.2, beside observe's or assist's role. Its CRD has no conditions, so they
# go in an annotation; and RBAC cannot allow that without also allowing changes to the spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rayflex-annotate
rules:
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [patch]}
---
# Optional. With it, Rayflex reads a cluster's token, its certificates and its Redis password from
# where the head does. Bind it only in Ray's namespaces, or copy it with `resourceNames`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rayflex-secrets
rules:
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get]}

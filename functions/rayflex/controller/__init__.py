"""One reconcile of a cluster, and what starts one."""

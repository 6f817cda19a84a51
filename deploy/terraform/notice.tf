# VMs that Rayflex does not launch fetch the notice script from here. Only assist and manage use it.
resource "google_compute_project_metadata_item" "notice" {
  for_each = var.vm_access == "observe" ? toset([]) : local.compute_projects
  project  = each.key
  key      = "${var.name}-notice"
  value = join("\n", [
    "topic=https://pubsub.googleapis.com/v1/${google_pubsub_topic.topic["instance"].id}:publish",
    "warning=$${1:-30}",
    file("${local.source}/rayflex/platforms/compute/launch/notice.sh"),
  ])
}

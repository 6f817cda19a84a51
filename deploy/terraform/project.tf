locals {
  compute_projects = var.compute_projects == null ? toset([var.project]) : var.compute_projects
  gke_projects     = toset(var.gke_clusters[*].project)
}

data "google_project" "own" {
  project_id = var.project
}

resource "google_project_service" "api" {
  for_each = toset([
    "artifactregistry", "cloudbilling", "cloudbuild", "cloudfunctions", "cloudresourcemanager",
    "cloudscheduler", "cloudtasks", "compute", "container", "firestore", "iam", "logging",
    "monitoring", "pubsub", "run", "secretmanager", "storage",
  ])
  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

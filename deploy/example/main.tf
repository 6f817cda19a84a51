# A read-only installation. Put these three variables in terraform.tfvars, beside this file.
# Set the other inputs below. Each has a description in ../terraform.

terraform {
  required_version = ">= 1.9"
}

variable "project" {
  description = "The project in which Rayflex runs."
  type        = string
}

variable "region" {
  description = "The region of your clusters."
  type        = string
}

variable "gke_clusters" {
  description = "The GKE clusters in which to find RayClusters."
  type        = list(object({ project = string, location = string, name = string }))
  default     = []
}

module "rayflex" {
  source       = "../terraform"
  project      = var.project
  region       = var.region
  gke_clusters = var.gke_clusters
  vm_access    = "observe"
  network      = "default"
  subnetwork   = "default"

  admins                = []
  notification_channels = []
}

output "rayflex" {
  description = "What to use next; `environment` points the command line at this installation."
  value       = module.rayflex
}

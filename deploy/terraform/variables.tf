variable "project" {
  description = "The project in which Rayflex runs."
  type        = string
}

variable "region" {
  description = "Its region: that of the subnet."
  type        = string
}

variable "timers_region" {
  description = "The region of the queues and the sweep's job. Null means `region`, or a neighbour if that lacks Cloud Tasks or Scheduler."
  type        = string
  default     = null
}

variable "name" {
  description = "The prefix of everything made here. Another name makes another installation."
  type        = string
  default     = "rayflex"
  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{2,18}[a-z0-9]$", var.name))
    error_message = "Use 4 to 20 lower-case letters, digits and hyphens."
  }
}

variable "vm_access" {
  description = "The highest mode that IAM allows on VMs. RayClusters need none of it, and each cluster's own mode is set on it."
  type        = string
  default     = "observe"
  validation {
    condition     = contains(["observe", "assist", "manage"], var.vm_access)
    error_message = "Write observe, assist or manage."
  }
}

variable "network" {
  description = "The VPC that reaches the heads: a name, or with Shared VPC its full resource name."
  type        = string
  default     = "default"
}

variable "subnetwork" {
  description = "The subnet from which the functions take their addresses; up to four for each instance. Cloud Run needs a /26, and a /24 leaves room to scale."
  type        = string
  default     = "default"
}

variable "compute_projects" {
  description = "The projects that have VM clusters. Null means Rayflex's own; [] means none."
  type        = set(string)
  default     = null
}

variable "gke_clusters" {
  description = "The GKE clusters in which to find RayClusters."
  type        = list(object({ project = string, location = string, name = string }))
  default     = []
}

variable "gke_read_access" {
  description = "Read Kubernetes objects by IAM, in every cluster of those projects. If false, only RBAC grants it."
  type        = bool
  default     = true
}

variable "namespaces" {
  description = "The namespaces to look in. None means all."
  type        = list(string)
  default     = []
}

variable "secrets" {
  description = "Further secrets that the functions may read, each as projects/P/secrets/S."
  type        = set(string)
  default     = []
}

variable "head_accounts" {
  description = "The emails of the service accounts of heads that manage may start again. The functions may act as them, and they may read Ray's token."
  type        = set(string)
  default     = []
  validation {
    condition     = alltrue([for each in var.head_accounts : can(regex("^[^:/@]+@.+[.]gserviceaccount[.]com$", each))])
    error_message = "Write each as an email, such as ray-autoscaler-sa-v1@PROJECT.iam.gserviceaccount.com."
  }
}

variable "admins" {
  description = "Who may use the command line on this installation, such as group:ray@example.com."
  type        = set(string)
  default     = []
}

variable "environment_variables" {
  description = "Further environment variables of the functions. Put no secret here."
  type        = map(string)
  default     = {}
  validation {
    condition     = !contains(keys(var.environment_variables), "RAY_AUTH_TOKEN")
    error_message = "Anyone who can view a function can read these. Name a secret in RAY_AUTH_TOKEN_PATH."
  }
}

variable "max_instances" {
  description = "Of each function. An instance runs up to 32 reconciles, or one probe, at a time."
  type        = number
  default     = 10
  validation {
    condition     = var.max_instances >= 1
    error_message = "At least 1: to Cloud Run, 0 means no limit."
  }
}

variable "notification_channels" {
  description = "Cloud Monitoring's channels to alert, each as projects/P/notificationChannels/ID."
  type        = list(string)
  default     = []
}

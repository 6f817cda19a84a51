locals {
  # Those that have both Cloud Tasks and Cloud Scheduler.
  regions_with_timers = [
    "asia-east1", "asia-east2", "asia-northeast1", "asia-northeast2", "asia-northeast3", "asia-south1",
    "asia-south2", "asia-southeast1", "asia-southeast2", "australia-southeast1", "europe-central2",
    "europe-west1", "europe-west2", "europe-west3", "europe-west6", "me-central1", "me-central2",
    "northamerica-northeast1", "northamerica-northeast2", "southamerica-east1", "us-central1",
    "us-east1", "us-east4", "us-south1", "us-west1", "us-west2", "us-west3", "us-west4",
  ]
  neighbours = {
    asia         = "asia-southeast1"
    australia    = "australia-southeast1"
    northamerica = "us-south1"
    southamerica = "southamerica-east1"
    us           = "us-central1"
  }
  timers_region = coalesce(
    var.timers_region,
    contains(local.regions_with_timers, var.region) ? var.region : null,
    lookup(local.neighbours, split("-", var.region)[0], "europe-west1"),
  )
}

# A deleted queue's name cannot be used for three days, so each new queue gets an ending of its own.
resource "terraform_data" "queues" {
  triggers_replace = [var.project, var.name, local.timers_region]
}

resource "google_cloud_tasks_queue" "queue" {
  for_each = toset(["recheck", "probe_gcs"])
  project  = var.project
  location = local.timers_region
  name     = "${var.name}-${replace(each.key, "_", "-")}-${substr(terraform_data.queues.id, 0, 8)}"

  # No more than the function takes, since each refusal slows the queue. Half of recheck is left for notices.
  rate_limits {
    max_dispatches_per_second = min(500, var.max_instances * (each.key == "recheck" ? 5 : 20))
    max_concurrent_dispatches = min(5000, var.max_instances * ceil(local.size[each.key].at_once / 2))
  }
  # A timer that is given up costs one sweep.
  retry_config {
    max_attempts = 5
    min_backoff  = "1s"
    max_backoff  = "30s"
  }

  depends_on = [google_project_service.api]
  lifecycle {
    ignore_changes       = [name] # one that exists keeps the name that it has
    replace_triggered_by = [terraform_data.queues]
  }
}

resource "google_cloud_scheduler_job" "sweep" {
  project  = var.project
  region   = local.timers_region
  name     = "${var.name}-sweep"
  schedule = "* * * * *"

  http_target {
    uri         = "${local.url["sweep"]}/"
    http_method = "POST"
    oidc_token {
      service_account_email = google_service_account.account["invoker"].email
      audience              = local.url["sweep"]
    }
  }
}

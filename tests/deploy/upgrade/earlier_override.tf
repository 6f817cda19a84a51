# A mock's state cannot pass from one module to another. So this one first makes what the earlier
# release made, and then asks for something else. Its own lifecycle rules stay in force.

resource "google_cloud_tasks_queue" "queue" {
  name = "rayflex-${replace(each.key, "_", "-")}${var.earlier ? "" : "-new"}"
}

resource "google_project_iam_custom_role" "clusters" {
  role_id = "rayflex_${dirname(each.key)}${var.earlier ? "" : "_new"}"
}

resource "google_secret_manager_secret" "ray_token" {
  replication {
    dynamic "auto" {
      for_each = var.earlier ? [1] : []
      content {}
    }
    dynamic "user_managed" {
      for_each = var.earlier ? [] : [1]
      content {
        replicas {
          location = var.region
        }
      }
    }
  }
}

resource "google_firestore_database" "store" {
  project         = var.project
  name            = var.name
  location_id     = var.region
  type            = "FIRESTORE_NATIVE"
  deletion_policy = "DELETE"
  depends_on      = [google_project_service.api]
}

resource "google_firestore_field" "expiry" {
  for_each   = toset(["clusters", "hours", "journal", "parked", "signals"])
  project    = var.project
  database   = google_firestore_database.store.name
  collection = each.key
  field      = "expires"
  ttl_config {}
  # No index: one on a rising time limits the rate of writes.
  index_config {}
}

# Made empty. Add the token with `gcloud secrets versions add`, so that it is not in the state.
resource "google_secret_manager_secret" "ray_token" {
  project   = var.project
  secret_id = "${var.name}-ray-token"
  # Automatic replication is refused where a policy restricts locations.
  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }
  depends_on = [google_project_service.api]
  lifecycle {
    ignore_changes = [replication] # a change would replace the secret, and lose its versions
  }
}

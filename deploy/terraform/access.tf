# Who may do what inside the installation. clusters.tf has what it may do to your clusters.

resource "google_service_account" "account" {
  for_each = {
    functions = "runs Rayflex's functions"
    invoker   = "calls them, for Pub/Sub, Cloud Tasks and Scheduler"
    build     = "builds them"
    worker    = "for Ray workers: reads Ray's token, and publishes notices"
  }
  project     = var.project
  account_id  = "${var.name}-${each.key}"
  description = each.value
  depends_on  = [google_project_service.api]
}

locals {
  member       = { for name, account in google_service_account.account : name => "serviceAccount:${account.email}" }
  pubsub_agent = "serviceAccount:service-${data.google_project.own.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
  store_users  = merge({ functions = local.member.functions }, { for each in var.admins : each => each })
  publishers = merge(
    { for topic in ["gcs", "output"] : "functions/${topic}" => { topic = topic, member = local.member.functions } },
    { for each in var.admins : each => { topic = "instance", member = each } },
    { for key, sink in local.sinks : key => { topic = sink.topic, member = google_logging_project_sink.sink[key].writer_identity } },
    { worker = { topic = "instance", member = local.member.worker } },
    { dead = { topic = "dead", member = local.pubsub_agent } },
  )
}

resource "google_project_iam_member" "build" {
  for_each = toset(["roles/logging.logWriter", "roles/storage.objectViewer"])
  project  = var.project
  role     = each.key
  member   = local.member.build

  dynamic "condition" {
    for_each = each.key == "roles/storage.objectViewer" ? ["only the functions' source"] : []
    content {
      title = condition.value
      expression = join(" || ", [
        for bucket in ["gcf-v2-", google_storage_bucket.source.name] :
        "resource.name.startsWith(\"projects/_/buckets/${bucket}\")"
      ])
    }
  }
}

resource "google_artifact_registry_repository_iam_member" "build" {
  project    = var.project
  location   = var.region
  repository = google_artifact_registry_repository.images.name
  role       = "roles/artifactregistry.writer"
  member     = local.member.build
}

resource "google_cloud_run_v2_service_iam_member" "invoker" {
  for_each = local.functions
  project  = var.project
  location = var.region
  name     = google_cloudfunctions2_function.function[each.key].name
  role     = "roles/run.invoker"
  member   = local.member.invoker
}

resource "google_project_iam_member" "store" {
  for_each = local.store_users
  project  = var.project
  role     = "roles/datastore.user"
  member   = each.value
  condition {
    title      = "only Rayflex's database"
    expression = "resource.name == \"projects/${var.project}/databases/${google_firestore_database.store.name}\""
  }
}

resource "google_cloud_tasks_queue_iam_member" "enqueuer" {
  for_each = {
    for pair in setproduct(keys(google_cloud_tasks_queue.queue), keys(local.store_users)) :
    join("/", pair) => { queue = pair[0], user = pair[1] }
  }
  project  = var.project
  location = local.timers_region
  name     = google_cloud_tasks_queue.queue[each.value.queue].name
  role     = "roles/cloudtasks.enqueuer"
  member   = local.store_users[each.value.user]
}

resource "google_pubsub_topic_iam_member" "publisher" {
  for_each = local.publishers
  project  = var.project
  topic    = google_pubsub_topic.topic[each.value.topic].name
  role     = "roles/pubsub.publisher"
  member   = each.value.member
}

# Pub/Sub acknowledges a dead letter in its own name, and signs each push as the invoker.
resource "google_pubsub_subscription_iam_member" "dead_letters" {
  for_each     = local.pushed_to
  project      = var.project
  subscription = google_pubsub_subscription.push[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

resource "google_service_account_iam_member" "push_tokens" {
  service_account_id = google_service_account.account["invoker"].name
  role               = "roles/iam.serviceAccountOpenIdTokenCreator"
  member             = local.pubsub_agent
  depends_on         = [google_pubsub_topic.topic]
}

resource "google_secret_manager_secret_iam_member" "reader" {
  for_each = merge(
    { for who in ["functions", "worker"] : who => { secret = google_secret_manager_secret.ray_token.id, who = who } },
    { for secret in var.secrets : secret => { secret = secret, who = "functions" } },
  )
  secret_id = each.value.secret
  role      = "roles/secretmanager.secretAccessor"
  member    = local.member[each.value.who]
}

# Cloud Tasks signs each task as the invoker, so whoever adds one must be able to act as that
# account too; all that it can do is call a function.
resource "google_service_account_iam_member" "task_tokens" {
  for_each = merge(local.store_users, {
    agent = "serviceAccount:service-${data.google_project.own.number}@gcp-sa-cloudtasks.iam.gserviceaccount.com"
  })
  service_account_id = google_service_account.account["invoker"].name
  role               = "roles/iam.serviceAccountUser"
  member             = each.value
  depends_on         = [google_cloud_tasks_queue.queue]
}

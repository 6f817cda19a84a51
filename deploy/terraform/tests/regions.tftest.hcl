mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456789012" }
  }
  mock_resource "google_logging_project_sink" {
    defaults = { writer_identity = "serviceAccount:sink@example.iam.gserviceaccount.com" }
  }
  mock_resource "google_cloudfunctions2_function" {
    defaults = { service_config = { uri = "https://function.example.run.app" } }
  }
  mock_resource "google_service_account" {
    defaults = {
      email = "account@demo-project.iam.gserviceaccount.com"
      name  = "projects/demo-project/serviceAccounts/account@demo-project.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_pubsub_topic" {
    defaults = { id = "projects/demo-project/topics/topic" }
  }
  mock_resource "google_secret_manager_secret" {
    defaults = { id = "projects/demo-project/secrets/secret" }
  }
}

variables {
  project = "demo-project"
}

run "a_region_without_tasks" {
  variables {
    region = "europe-west4"
  }
  assert {
    condition = toset(concat(
      values(google_cloud_tasks_queue.queue)[*].location,
      values(google_cloud_tasks_queue_iam_member.enqueuer)[*].location,
      [google_cloud_scheduler_job.sweep.region],
    )) == toset(["europe-west1"]) && strcontains(output.environment, "RAYFLEX_TIMERS_REGION='europe-west1'")
    error_message = "The timers must go to a neighbour, and the command line must be told."
  }
}

run "a_region_that_is_new" {
  variables {
    region = "us-north9"
  }
  assert {
    condition = toset(concat(
      values(google_cloud_tasks_queue.queue)[*].location,
      values(google_cloud_tasks_queue_iam_member.enqueuer)[*].location,
      [google_cloud_scheduler_job.sweep.region],
    )) == toset(["us-central1"]) && strcontains(output.environment, "RAYFLEX_TIMERS_REGION='us-central1'")
    error_message = "The timers must stay in that part of the world."
  }
}

run "a_region_with_both" {
  variables {
    region = "europe-west3"
  }
  assert {
    condition = toset(concat(
      values(google_cloud_tasks_queue.queue)[*].location,
      values(google_cloud_tasks_queue_iam_member.enqueuer)[*].location,
      [google_cloud_scheduler_job.sweep.region],
    )) == toset(["europe-west3"]) && strcontains(output.environment, "RAYFLEX_TIMERS_REGION='europe-west3'")
    error_message = "The timers must stay in the region."
  }
}

run "a_chosen_region" {
  variables {
    region        = "europe-west4"
    timers_region = "europe-west6"
  }
  assert {
    condition = toset(concat(
      values(google_cloud_tasks_queue.queue)[*].location,
      values(google_cloud_tasks_queue_iam_member.enqueuer)[*].location,
      [google_cloud_scheduler_job.sweep.region],
    )) == toset(["europe-west6"]) && strcontains(output.environment, "RAYFLEX_TIMERS_REGION='europe-west6'")
    error_message = "The choice must win."
  }
}

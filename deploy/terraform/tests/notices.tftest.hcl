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
  project   = "demo-project"
  region    = "us-central1"
  vm_access = "assist"
}

# The mock gives every topic one id and every function one address, so this reads the module's tables.
run "notices" {
  command = plan
  assert {
    condition     = local.publishers.worker.topic == "instance" && google_pubsub_topic.topic["instance"].name == "rayflex-instance"
    error_message = "VMs that are running publish to this topic."
  }
  assert {
    condition     = local.pushed_to.instance == "recheck"
    error_message = "Notices must go to the function that the sweep keeps warm."
  }
  assert {
    condition     = alltrue([for sink in local.sinks : local.pushed_to[sink.topic] != local.pushed_to.instance])
    error_message = "Notices must share neither a subscription nor a function with log entries."
  }
}

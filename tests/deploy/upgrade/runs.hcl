
run "installed" {
  variables {
    earlier = true
  }
}

run "upgraded" {
  variables {
    earlier = false
  }
  assert {
    condition = alltrue([
      for told in ["RECHECK_QUEUE='rayflex-recheck'", "PROBE_QUEUE='rayflex-probe-gcs'", "TIMERS_REGION='us-central1'"] :
      strcontains(output.environment, told)
    ])
    error_message = "The queues must keep their names and their place."
  }
  assert {
    condition     = google_project_iam_custom_role.clusters["compute/demo-project"].role_id == "rayflex_compute"
    error_message = "The roles must keep their ids."
  }
  assert {
    condition     = length(google_secret_manager_secret.ray_token.replication[0].auto) == 1
    error_message = "Another replication would replace the secret, and lose its versions."
  }
}

# Rounds decide what is worth an alert, and log it for as long as it holds.
# Log metrics arrive late, so Google advises windows of at least 10 minutes for alerts on them.

locals {
  our_lines = "resource.type=\"cloud_run_revision\" AND resource.labels.service_name=~\"^${var.name}-(on-|recheck|sweep)\""
  metrics = {
    alert = {
      cluster = "cluster", owner = "alert.owner", cause = "alert.cause"
      remedy  = "alert.remedy", command = "alert.command"
    }
    round  = { mode = "mode", ready = "conditions.RayClusterReady" }
    sweep  = {}
    failed = {}
  }
  # Fields of the line that is logged once for each cluster and hour.
  usage = {
    cost            = "Cost"
    spot_saved      = "Saved by spot"
    idle_cost       = "Cost of idle workers"
    unpriced_hours  = "Machine hours with no price"
    waiting_seconds = "Seconds in which work waited"
    preemptions     = "Preemptions"
  }
  series = {
    for name, metric in google_logging_metric.lines :
    name => "metric.type=\"logging.googleapis.com/user/${metric.name}\" AND resource.type=\"cloud_run_revision\""
  }
  sweeps       = "logging_googleapis_com:user_${replace(google_logging_metric.lines["sweep"].name, "-", "_")}"
  dead_letters = "metric.type=\"pubsub.googleapis.com/subscription/num_undelivered_messages\" AND resource.type=\"pubsub_subscription\" AND resource.label.subscription_id=\"${google_pubsub_subscription.dead.name}\""
  requests     = "metric.type=\"run.googleapis.com/request_count\" AND resource.type=\"cloud_run_revision\" AND resource.label.service_name=starts_with(\"${var.name}-\")"
  charts = [
    { title = "Firing alerts", filter = local.series.alert, aligner = "ALIGN_SUM", by = ["metric.label.cluster", "metric.label.cause"] },
    { title = "Reconciles, by readiness", filter = local.series.round, aligner = "ALIGN_SUM", by = ["metric.label.ready"] },
    { title = "Reconciles, by mode", filter = local.series.round, aligner = "ALIGN_SUM", by = ["metric.label.mode"] },
    { title = "Sweeps", filter = local.series.sweep, aligner = "ALIGN_SUM", by = [] },
    { title = "Requests", filter = local.requests, aligner = "ALIGN_SUM", by = ["resource.label.service_name", "metric.label.response_code_class"] },
    { title = "Dead letters", filter = local.dead_letters, aligner = "ALIGN_MAX", by = [] },
  ]
}

resource "google_logging_metric" "lines" {
  for_each         = local.metrics
  project          = var.project
  name             = "${var.name}-${each.key}"
  filter           = "${local.our_lines} AND jsonPayload.message=\"${each.key}\""
  label_extractors = { for label, field in each.value : label => "EXTRACT(jsonPayload.${field})" }
  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
    dynamic "labels" {
      for_each = each.value
      content {
        key = labels.key
      }
    }
  }
  depends_on = [google_project_service.api]
}

resource "google_logging_metric" "usage" {
  for_each         = local.usage
  project          = var.project
  name             = "${var.name}-usage-${replace(each.key, "_", "-")}"
  description      = "${each.value}, in one hour of one cluster."
  filter           = "${local.our_lines} AND jsonPayload.message=\"usage\""
  value_extractor  = "EXTRACT(jsonPayload.${each.key})"
  label_extractors = { cluster = "EXTRACT(jsonPayload.cluster)" }
  # Only a distribution can take a value from a line. Its mean is exact, whatever its buckets.
  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "DISTRIBUTION"
    labels {
      key = "cluster"
    }
  }
  bucket_options {
    explicit_buckets {
      bounds = [0]
    }
  }
  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "cluster" {
  project               = var.project
  display_name          = "${var.name}: a cluster needs you"
  combiner              = "OR"
  notification_channels = var.notification_channels
  conditions {
    display_name = "An error has lasted"
    condition_threshold {
      filter                  = local.series.alert
      comparison              = "COMPARISON_GT"
      threshold_value         = 0
      duration                = "60s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_INACTIVE"
      aggregations {
        alignment_period     = "600s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
        # A cluster's other labels do not change while it fires: one incident for each cause.
        group_by_fields = [for label in keys(local.metrics.alert) : "metric.label.${label}"]
      }
    }
  }
  alert_strategy {
    auto_close = "1800s"
  }
  documentation {
    subject   = "$${metric.label.cause}: $${metric.label.cluster}"
    mime_type = "text/markdown"
    content   = <<-END
      **$${metric.label.cause}** in `$${metric.label.cluster}` $${metric.label.owner}

      $${metric.label.remedy}

      To look further: `$${metric.label.command}`. To mute this cluster, set its policy `mute=true`.
    END
  }
}

resource "google_monitoring_alert_policy" "dead_letters" {
  project               = var.project
  display_name          = "${var.name}: events are failing"
  combiner              = "OR"
  notification_channels = var.notification_channels
  conditions {
    display_name = "There are dead letters"
    condition_threshold {
      filter          = local.dead_letters
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "300s"
    }
  }
  documentation {
    content = "Run `rayflex doctor`. Then read and clear them: `gcloud pubsub subscriptions pull ${google_pubsub_subscription.dead.name} --auto-ack --limit 1000 --format json`."
  }
}

# A round that cannot run logs no alert, so its cluster would otherwise fall silent.
resource "google_monitoring_alert_policy" "failing_rounds" {
  project               = var.project
  display_name          = "${var.name}: reconciles are failing"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "Reconciles keep failing"
    condition_threshold {
      filter                  = local.series.failed
      comparison              = "COMPARISON_GT"
      threshold_value         = 4
      duration                = "660s" # longer than one burst stays in the window
      evaluation_missing_data = "EVALUATION_MISSING_DATA_INACTIVE"
      aggregations {
        alignment_period     = "600s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }
  documentation {
    content = "Some clusters are not watched or scaled. Read the log's lines with `jsonPayload.message=\"failed\"`, and run `rayflex doctor`."
  }
}

resource "google_monitoring_alert_policy" "silent_sweep" {
  project               = var.project
  display_name          = "${var.name}: the sweep is silent"
  combiner              = "OR"
  notification_channels = var.notification_channels
  conditions {
    display_name = "No sweep for 15 minutes"
    # Unlike a condition of absence, this also fires if no sweep has ever run.
    condition_prometheus_query_language {
      query                     = "absent_over_time(${local.sweeps}{monitored_resource=\"cloud_run_revision\"}[10m])"
      duration                  = "300s" # for a new installation's first sweep to be counted
      evaluation_interval       = "60s"
      disable_metric_validation = true
    }
  }
  documentation {
    content = "Nothing watches your clusters, and managed ones do not scale. Run `rayflex doctor`."
  }
  depends_on = [google_cloud_scheduler_job.sweep]
}

resource "google_monitoring_dashboard" "overview" {
  project = var.project
  dashboard_json = jsonencode({
    displayName = var.name
    gridLayout = {
      columns = "2"
      widgets = [for chart in local.charts : {
        title = chart.title
        xyChart = { dataSets = [{
          plotType = "STACKED_BAR"
          timeSeriesQuery = { timeSeriesFilter = {
            filter = chart.filter
            aggregation = {
              alignmentPeriod    = "60s"
              perSeriesAligner   = chart.aligner
              crossSeriesReducer = "REDUCE_SUM"
              groupByFields      = chart.by
            }
          } }
        }] }
      }]
    }
  })
}

resource "google_monitoring_dashboard" "usage" {
  project = var.project
  dashboard_json = jsonencode({
    displayName = "${var.name}: cost and waiting"
    gridLayout = {
      columns = "2"
      widgets = [for field, title in local.usage : {
        title = "${title}, by hour"
        xyChart = { dataSets = [{
          plotType = "STACKED_BAR"
          timeSeriesQuery = { timeSeriesFilter = {
            filter = "metric.type=\"logging.googleapis.com/user/${google_logging_metric.usage[field].name}\" AND resource.type=\"cloud_run_revision\""
            aggregation = {
              alignmentPeriod    = "3600s"
              perSeriesAligner   = "ALIGN_SUM"
              crossSeriesReducer = "REDUCE_MEAN"
              groupByFields      = ["metric.label.cluster"]
            }
          } }
        }] }
      }]
    }
  })
}

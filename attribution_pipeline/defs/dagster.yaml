# Dagster's settings for this project. They are yours to edit.
telemetry:
  enabled: false
nux:
  enabled: false
# Runs log through Dagster's event log, so there is no output to capture.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 7
# Lets Terminate stop a run that `attribution refresh` started.
run_launcher:
  module: attribution_pipeline.defs.launching
  class: ProjectRunLauncher

# Prometheus alert rules. Scrape /metrics as the job "qcnode", with a viewer's token.
groups:
  - name: qcnode
    rules:
      - alert: QcnodeDown
        expr: up{job="qcnode"} == 0
        for: 5m
        annotations: {summary: "qcnode does not answer. Run qcnode doctor."}
      - alert: QcnodeNoWorker
        expr: time() - max(qcnode_worker_seen_timestamp_seconds) > 120 or absent(qcnode_worker_seen_timestamp_seconds)
        for: 5m
        annotations: {summary: "No worker is running. Images are kept, but not analysed."}
      - alert: QcnodeAnalysisBehind
        expr: qcnode_analysis_lag_seconds > 900
        for: 10m
        annotations: {summary: "A complete series has waited for over 15 minutes."}
      - alert: QcnodeDeliveryStuck
        expr: qcnode_delivery_lag_seconds > 1800
        annotations: {summary: "Results for {{ $labels.destination }} have waited for over 30 minutes."}
      - alert: QcnodeScannerQuiet
        expr: time() - qcnode_last_image_timestamp_seconds > 3 * 86400 < 14 * 86400
        annotations: {summary: "{{ $labels.scanner }} has sent nothing for three days."}
      - alert: QcnodeDiskLow
        expr: qcnode_disk_free_bytes < 5e9
        for: 10m
        annotations: {summary: "Retention cannot keep 5 GB free. Images will soon be refused."}
      - alert: QcnodeSeriesFailing
        expr: delta(qcnode_series{state="failed"}[1h]) > 3
        annotations: {summary: "Several series could not be analysed in the last hour."}
      - alert: QcnodeMisfiledReport
        expr: qcnode_misfiled_reports > 0
        annotations: {summary: "A report is in the archive under the wrong patient."}
      - alert: QcnodeAuditLate
        expr: time() - qcnode_audited_until_timestamp_seconds > 2 * 86400
        for: 2d
        annotations: {summary: "The nightly audit has not been made."}

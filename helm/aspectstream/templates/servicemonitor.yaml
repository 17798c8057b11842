{{- if .Values.serviceMonitor.enabled }}
{{- $worker := merge (dict "component" "worker") (pick . "Release" "Chart") -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "aspectstream.metadata" $worker | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "aspectstream.selector" $worker | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}

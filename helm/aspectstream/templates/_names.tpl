{{/* Each template here takes the root context with a `component`: worker, replay or pool. */}}

{{- define "aspectstream.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains .Chart.Name $name) }}{{ $name = printf "%s-%s" $name .Chart.Name }}{{ end -}}
{{ $name | trunc 46 | trimSuffix "-" }}-{{ .component }}
{{- end }}

{{- define "aspectstream.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "aspectstream.labels" -}}
{{ include "aspectstream.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "aspectstream.metadata" -}}
name: {{ include "aspectstream.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "aspectstream.labels" . | nindent 2 }}
{{- end }}

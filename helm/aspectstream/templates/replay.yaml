{{- define "aspectstream.replayJob" -}}
{{- $replay := .Values.replay -}}
parallelism: {{ $replay.parallelism }}
# An eviction is no failure: the next pod resumes.
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
template:
  {{- include "aspectstream.workerPod" . | nindent 2 }}
        args:
          - replay
          - {{ quote $replay.name }}
          {{- range $name, $time := pick $replay "since" "until" }}
          {{- if $time }}
          - "--{{ $name }}={{ $time }}"
          {{- end }}
          {{- end }}
          {{- range $name, $offset := pick $replay "fromOffset" "toOffset" }}
          {{- if not (kindIs "invalid" $offset) }}
          - --{{ kebabcase $name }}={{ int64 $offset }}
          {{- end }}
          {{- end }}
{{- end }}

{{- if .Values.replay.name }}
{{- $replay := merge (dict "component" "replay" "pod" .Values.worker) (pick . "Values" "Release" "Chart") -}}
{{- $job := include "aspectstream.replayJob" $replay -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "aspectstream.metadata" $replay | nindent 2 }}
data: {{- include "aspectstream.config" $replay | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's pod cannot be changed, so any change makes a new Job.
  name: {{ include "aspectstream.name" $replay }}-{{ sha256sum $job | trunc 8 }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "aspectstream.labels" $replay | nindent 4 }}
spec: {{- $job | nindent 2 }}
{{- end }}

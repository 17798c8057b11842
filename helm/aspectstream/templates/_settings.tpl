{{- define "aspectstream.poolModel" -}}
{{ .Values.settings.model | default "google/gemma-4-31B-it-qat-w4a16-ct" }}
{{- end }}

{{- define "aspectstream.config" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- if eq .Values.mode "pool" -}}
  {{- $pool := include "aspectstream.name" (set (omit . "component") "component" "pool") -}}
  {{- $_ := set $settings "server" (printf "http://%s:8000" $pool) -}}
  {{- $_ := set $settings "model" (include "aspectstream.poolModel" .) -}}
{{- end -}}
{{- if eq .component "replay" -}}
  {{- $settings = mergeOverwrite $settings .Values.replay.settings -}}
{{- end -}}
{{- include "aspectstream.checkSettings" $settings -}}
{{- merge (dict "aspectstream.toml" (include "aspectstream.toml" $settings)) .Values.files | toYaml }}
{{- end }}

{{/* toToml can write a whole number as 256.0. JSON's scalars and lists are valid TOML. */}}
{{- define "aspectstream.toml" -}}
{{- range $name, $value := . }}
{{- if kindIs "map" $value }}
{{- range $key, $inner := $value -}}
{{ $name }}.{{ $key }} = {{ kindIs "map" $inner | ternary (toJson $inner) $inner | toJson }}
{{ end }}
{{- else if not (kindIs "invalid" $value) -}}
{{ $name }} = {{ toJson $value }}
{{ end }}
{{- end }}
{{- end }}

{{- define "aspectstream.checkSettings" -}}
{{- range $name, $value := . }}
  {{- $secret := has $name (list "kafka_password" "http_token" "server_key" "webhook") }}
  {{- if or $secret (regexMatch "://[^/]*:[^/]*@|password=" (toString $value)) }}
    {{- fail (printf "settings.%s holds a secret: give it as ASPECTSTREAM_%s in the Secret that secrets.env names" $name (upper $name)) }}
  {{- end }}
  {{- if has $name (list "http_host" "http_port") }}
    {{- fail (printf "settings.%s is set by %s" $name (replace "_" "." $name)) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "cgmeter.name" -}}
{{- contains "cgmeter" .Release.Name | ternary .Release.Name (printf "%s-cgmeter" .Release.Name) -}}
{{- end }}

{{- define "cgmeter.selector" -}}
app.kubernetes.io/name: cgmeter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cgmeter.labels" -}}
{{ include "cgmeter.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "cgmeter.config" -}}
{{ merge (dict "version" 1) (.Values.config | default dict) | toPrettyJson }}
{{- end }}

{{/* "true" or empty. An upgrade with --reuse-values has no diskUsage at all. */}}
{{- define "cgmeter.diskUsage" -}}
{{- if (.Values.diskUsage | default dict).enabled }}true{{ end -}}
{{- end }}

{{/* Flags override the config file, so no flag is passed for a setting in that file. */}}
{{- define "cgmeter.args" -}}
{{- $config := .Values.config | default dict -}}
- --config.file=/etc/cgmeter/config.json
{{- range list "lifecycle" "cpu" "memory" "limits" "diskio" "filesystem" "network" "pressure" "oom" "tasks" "process" "machine" }}
{{- if not (hasKey ($config.collector | default dict) .) }}
- --collector.{{ . }}={{ or $.Values.replaceCadvisor (and (eq . "filesystem") (eq (include "cgmeter.diskUsage" $) "true")) }}
{{- end }}
{{- end }}
{{- if and .Values.bpf (not (dig "perf" "backend" "" $config)) }}
- --perf.backend=bpf
{{- end }}
{{- if ne (int .Values.port) 8080 }}
- --web.listen-address=:{{ .Values.port }}
{{- end }}
{{- if .Values.webConfig.secretName }}
- --web.config.file=/etc/cgmeter-web/web.yml
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "cgmeter.capabilities" -}}
{{- $config := .Values.config | default dict -}}
- PERFMON
- BPF
{{- /* To count the file descriptors of other users' processes, and to walk their files. */}}
{{- if or (dig "collector" "process" .Values.replaceCadvisor $config) (include "cgmeter.diskUsage" .) }}
- DAC_OVERRIDE
{{- end }}
{{- if .Values.sysAdmin }}
- SYS_ADMIN
{{- end }}
{{- end }}

{{/* The cgroups are mounted separately from /sys, as readOnly does not apply to submounts. */}}
{{- define "cgmeter.hostVolumes" -}}
- {name: proc, hostPath: {path: /proc, type: Directory}}
- {name: sys, hostPath: {path: /sys, type: Directory}}
- {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
{{- $directories := .Values.runtimeDirectories | default dict }}
{{- if include "cgmeter.diskUsage" . }}
{{- $directories = merge dict $directories (.Values.diskUsage.directories | default dict) }}
{{- end }}
{{- range $name, $path := $directories }}
{{- if $path }}
- {name: {{ quote $name }}, hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}}
{{- end }}
{{- end }}
{{- end }}

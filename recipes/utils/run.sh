#!/usr/bin/env bash
# Runs jobs on this machine, in the place of Kaldi's run.pl:
#
#   run.sh [--max-jobs-run N] [JOB=1:N] LOG COMMAND [ARGUMENT]...
#
# By default as many run at once as there are cores. Options meant for a cluster are ignored.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

# The cores that we may run on, or fewer if a container has a quota of CPU time.
usable_cores() {
  local cores quota period cgroups=/sys/fs/cgroup
  # nproc would give the number of threads that each job is meant to use.
  cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  read -r quota period _ <<<"$(cat $cgroups/cpu.max $cgroups/cpu/cpu.cfs_{quota,period}_us 2>/dev/null | xargs)"
  if [[ $quota =~ ^[0-9]+$ ]] && ((quota < cores * period)); then
    cores=$(((quota + period - 1) / period))
  fi
  echo "$cores"
}

at_once=''

# As in run.pl, the lowest of several limits holds.
take_option() {
  if [[ $1 == --max-jobs-run ]] && [[ -z $at_once || $2 -lt $at_once ]]; then
    at_once=$2
  fi
}

parse_jobs "$@"
at_once=${at_once:-$(usable_cores)}
start_logs
# Unlike the shell's background jobs, those of xargs stop at Ctrl-C. If one is killed, xargs
# leaves without the others; cat waits for them.
seq "$first" "$last" | xargs -n 1 -P "$at_once" bash -c "$(job_script "\$1")" job | cat || true
report_failures

#!/usr/bin/env bash
# Runs jobs on this machine, in the place of Kaldi's run.pl:
#
#   run.sh [--max-jobs-run N] [JOB=1:N] LOG COMMAND [ARGUMENT]...
#
# By default as many run at once as there are cores. Options meant for a cluster are ignored.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

at_once=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

take_option() {
  if [[ $1 == max-jobs-run ]]; then
    [[ $2 =~ ^[1-9][0-9]*$ ]] || die "--max-jobs-run needs a number from 1, not $2"
    at_once=$2
  fi
}

parse_jobs "$@"
start_logs
# Unlike the shell's background jobs, those of xargs stop at Ctrl-C. If one is killed, xargs
# leaves without the others; cat waits for them.
seq "$first" "$last" | xargs -n 1 -P "$at_once" bash -c "$(job_script "\$1")" job | cat || true
report_failures

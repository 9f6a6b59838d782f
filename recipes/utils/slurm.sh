#!/usr/bin/env bash
# Runs jobs as one Slurm array and waits for them, in the place of Kaldi's slurm.pl:
#
#   slurm.sh [--option value]... [JOB=1:N] LOG COMMAND [ARGUMENT]...
#
# Kaldi's --num-threads, --gpu and --max-jobs-run are translated. Any other option goes to sbatch:
# --mem 4G, --time 1:00:00, --partition short. The nodes must see the same files as this machine.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

readonly LOG_DELAY=30 # Seconds that a network file system may take to show a finished log.

options=(--export=ALL --open-mode=append)
at_once=''

take_option() {
  case $1 in
    num-threads) options+=("--cpus-per-task=$2") ;;
    gpu) [[ $2 == 0 ]] || options+=("--gres=gpu:$2") ;;
    max-jobs-run) at_once=%$2 ;;
    *) options+=("--$1=$2") ;;
  esac
}

cancel() {
  scancel --user="$(id -u)" --name="$name"
  exit "$1"
}

parse_jobs "$@"
command -v sbatch >/dev/null || die "sbatch is not on the PATH; without Slurm, use run.sh"

# Slurm's own words (time limit, out of memory) go to the job's log too. It writes %a for JOB.
number %a "${log//%/%%}"
[[ $log == /* ]] || numbered=${PWD//%/%%}/$numbered
[[ $numbered != *\\* ]] || die "$log: Slurm cannot write to a path with a backslash; rename it"
options+=("--output=$numbered")

start_logs
name=${log##*/}
name=${name//[^A-Za-z0-9._-]/_}.$$.$RANDOM
trap 'cancel 129' HUP
trap 'cancel 130' INT
trap 'cancel 143' TERM
job_script "\$SLURM_ARRAY_TASK_ID" |
  sbatch --wait --quiet --job-name="$name" --array="$first-$last$at_once" "${options[@]}" &

# The logs decide: sbatch also reports success for a job that was cancelled before it began.
if wait $!; then
  for ((waited = 0; waited < LOG_DELAY; waited++)); do
    find_failures
    ((${#failed[@]} > 0)) || break
    sleep 1
  done
fi
report_failures

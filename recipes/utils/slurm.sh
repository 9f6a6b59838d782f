#!/usr/bin/env bash
# Runs jobs as Slurm arrays and waits for them, in the place of Kaldi's slurm.pl:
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
    --num-threads) options+=("--cpus-per-task=$2") ;;
    --gpu) [[ $2 == 0 ]] || options+=("--gres=gpu:$2") ;;
    --max-jobs-run) at_once=%$2 ;;
    -V | -cwd) ;; # GridEngine's words for what Slurm does anyway.
    --*) options+=("$1${2+=$2}") ;;
    *) options+=("$@") ;;
  esac
}

cancel() {
  scancel --user="$(id -u)" --name="$name"
  exit "$1"
}

# The most jobs that one array may hold. Its numbers must also be lower than this.
array_limit() {
  { scontrol show config 2>/dev/null || true; } |
    sed -nE 's/^MaxArraySize *= *([0-9]+).*/\1/p; s/.*max_array_tasks=([0-9]+).*/\1/p' |
    sort -n | sed -n 1p
}

# Runs the jobs $1 to $2 as one array, whose own numbers are lower by $3.
run_array() {
  local output job status=0
  # Slurm's own words (time limit, out of memory) go to the job's log too. It writes %a for JOB,
  # but cannot add, so those of a renumbered array first go beside that array's first log.
  if (($3 == 0)); then
    number %a "${log//%/%%}"
  else
    number "$1" "${log//%/%%}"
    numbered+=.slurm.%a
  fi
  [[ $log == /* ]] && output=$numbered || output=${PWD//%/%%}/$numbered
  job_script "\$((SLURM_ARRAY_TASK_ID + $3))" |
    sbatch --wait --quiet --job-name="$name" --array="$(($1 - $3))-$(($2 - $3))$at_once" \
      "${options[@]}" --output="$output" &
  wait $! || status=$?
  for ((job = $1; $3 > 0 && job <= $2; job++)); do
    number "$1" "$log"
    output=$numbered.slurm.$((job - $3))
    number "$job" "$log"
    [[ ! -f $output ]] || { cat -- "$output" >>"$numbered" && rm -- "$output"; }
  done
  return $status
}

parse_jobs "$@"
command -v sbatch >/dev/null || die "sbatch is not on the PATH; without Slurm, use run.sh"
[[ $log == /* ]] && place=$log || place=$PWD/$log
[[ $place != *\\* ]] || die "$log: Slurm cannot write to a path with a backslash; rename it"

start_logs
name=${log##*/}
name=${name//[^A-Za-z0-9._-]/_}.$$.$RANDOM
trap 'cancel 129' HUP
trap 'cancel 130' INT
trap 'cancel 143' TERM
limit=$(array_limit)
((${limit:-0} > 1)) || limit=1001 # Slurm's default.
all_ended=true
for ((start = first; start <= last; start += limit - 1)); do
  end=$((start + limit - 2 < last ? start + limit - 2 : last))
  run_array $start $end $((end < limit ? 0 : start - 1)) || all_ended=false
done

# The logs decide: sbatch also reports success for a job that was cancelled before it began.
if $all_ended; then
  for ((waited = 0; waited < LOG_DELAY; waited++)); do
    find_failures
    ((${#failed[@]} > 0)) || break
    sleep 1
  done
fi
report_failures

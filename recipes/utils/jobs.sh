# shellcheck shell=bash
# What the job runners, run.sh and slurm.sh, share. Both follow Kaldi's convention:
#
#   RUNNER [--option value]... [JOB=FIRST:LAST] LOG COMMAND [ARGUMENT]...
#
# There is one job for each number, with JOB replaced by that number in the log's name and in the
# command. The command never passes through a shell, so every argument arrives as it was given.

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Options of sbatch and of Kaldi's runners that take no value.
readonly FLAGS=' -V -cwd -H -k -O -Q -s -W --contiguous --exclusive --hold --no-kill --no-requeue
  --overcommit --oversubscribe --quiet --requeue --spread-job --use-min-nodes --verbose --wait '

# Sets `used` to the number of words that the option $1 takes up, and calls the runner's
# `take_option OPTION [VALUE]` with it.
parse_option() {
  local option=$1 value=${2-}
  used=2
  case $1 in
    --*=*) option=${1%%=*} value=${1#*=} used=1 ;;
    -tc) option=--max-jobs-run ;;
    -pe) option=--num-threads value=${3-} used=3 ;; # As in -pe smp 4.
    -sync) return ;;                                # The runners always wait.
    *)
      if [[ $FLAGS == *[[:space:]]"$1"[[:space:]]* || $1 == -[!-]?* ]]; then # Or as in -pshort.
        used=1
        take_option "$1"
        return
      fi
      ;;
  esac
  local no_value='^(--|JOB=|[A-Za-z_0-9]+=[0-9]+:[0-9]+$|$)'
  if ((used > 1)) && [[ $value =~ $no_value ]]; then
    die "$1 needs a value"
  fi
  if [[ $option == --max-jobs-run && ! $value =~ ^[1-9][0-9]*$ ]]; then
    die "$1 needs a number from 1, not $value"
  fi
  take_option "$option" "$value"
}

# Sets variable (empty without a range), first, last, log and command.
parse_jobs() {
  local used
  variable='' first=1 last=1
  while (($# > 0)); do
    if [[ $1 == -?* && $1 != -- && $# -ge 2 ]]; then
      parse_option "$@"
      shift "$used"
    elif [[ -z $variable && $1 =~ ^([A-Za-z_][A-Za-z0-9_]*)=([0-9]+)(:([0-9]+))?$ ]]; then
      variable=${BASH_REMATCH[1]}
      first=$((10#${BASH_REMATCH[2]}))
      last=$((10#${BASH_REMATCH[4]:-$first}))
      ((1 <= first && first <= last)) || die "$1: a range starts at 1 or more and does not fall"
      shift
    else
      break
    fi
  done
  if (($# < 2)) || [[ $1 == -* || $1 =~ ^[A-Za-z_][A-Za-z0-9_]*=[^/]*$ ]]; then
    die "usage: ${0##*/} [--option value]... [JOB=1:N] LOG COMMAND [ARGUMENT]..."
  fi
  log=$1
  command=("${@:2}")
  if ((first < last)) && [[ $log != *"$variable"* ]]; then
    die "$log: the jobs would share this log; put $variable in its name"
  fi
}

# Sets `numbered` to the text $2 with job number $1 in it.
number() {
  numbered=$2
  [[ -z $variable ]] || numbered=${2//"$variable"/$1}
}

# Starts every log afresh, so that an earlier run's success cannot be taken for this one's.
start_logs() {
  local job
  for ((job = first; job <= last; job++)); do
    number "$job" "$log"
    mkdir -p -- "$(dirname -- "$numbered")"
    echo "# Queued at $(date)" >"$numbered"
  done
}

run_job() {
  local word words=() status=0
  for word in "${command[@]}"; do
    number "$1" "$word"
    words+=("$numbered")
  done
  number "$1" "$log"
  {
    echo "#$(printf ' %q' "${words[@]}")"
    echo "# Started at $(date) on $HOSTNAME"
    (exec -- "${words[@]}") || status=$?
    printf '\n# Ended (code %d) at %s, after %d s\n' "$status" "$(date)" "$SECONDS"
  } </dev/null >>"$numbered" 2>&1
  ((status == 0))
}

# Prints a script that needs no other file and runs the job whose number is the shell text $1.
job_script() {
  echo '#!/usr/bin/env bash'
  declare -p variable log command
  declare -f number run_job
  echo "run_job $1"
}

# Sets `failed` to the logs of the jobs that did not end well, or did not end at all.
find_failures() {
  local job
  failed=()
  for ((job = first; job <= last; job++)); do
    number "$job" "$log"
    if [[ $(grep -a '^# Ended (code ' -- "$numbered" | tail -n 1) != '# Ended (code 0)'* ]]; then
      failed+=("$numbered")
    fi
  done
}

report_failures() {
  find_failures
  ((${#failed[@]} > 0)) || return 0
  tail -n 8 -- "${failed[0]}" | sed -e '/^# /d' -e '/^$/d' -e 's/^/  /' >&2
  die "${#failed[@]} of $((last - first + 1)) jobs failed; see ${failed[*]}"
}

# shellcheck shell=bash
# What every recipe shares. A recipe sets its defaults, sources this file, calls parse_options,
# and then sets $exp, the experiment's folder.

utils=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
stage=0
stop_stage=100
nj=  # Worker processes, by default one for each core; with --cmd, the number of shards.
cmd= # A job runner in Kaldi's manner, such as recipes/utils/slurm.sh.
exp=

die() {
  echo "$0: error: $*" >&2
  exit 1
}

# The comment at the top of the recipe.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# parse_options "NAME..." COUNT "$@": --some-name VALUE sets $some_name, for the NAMEs and the
# four options above. The COUNT other arguments are left in the array $arguments.
parse_options() {
  local known=" stage stop_stage nj cmd $1 " count=$2 name
  shift 2
  arguments=()
  while (($#)); do
    case $1 in
      -h | --help) usage && exit 0 ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
      --*)
        name=${1#--}
        name=${name//-/_}
        [[ $known == *" $name "* ]] || die "no option $1; see --help"
        (($# > 1)) || die "$1 needs a value"
        printf -v "$name" %s "$2"
        shift 2
        ;;
      *) arguments+=("$1") && shift ;;
    esac
  done
  ((${#arguments[@]} == count)) || die "expected $count arguments, not ${#arguments[@]}; see --help"
  [[ $stage =~ ^[0-9]+$ && $stop_stage =~ ^[0-9]+$ ]] || die "a stage is a whole number"
  [[ $nj =~ ^([1-9][0-9]*)?$ ]] || die "--nj must be a whole number from 1, not $nj"
  [[ -z $cmd || -n $nj ]] || die "--cmd needs --nj, the number of jobs"
  command -v sidtool >/dev/null || die "sidtool is not on PATH; install it, or run this through make"
}

# stage N TITLE: true, and announced, if stage N is to run.
stage() {
  ((10#$stage <= $1 && $1 <= 10#$stop_stage)) && echo "stage $1: $2" >&2
}

# network_of PEOPLE: the speaker network of an archive from `enroll`: CAM++, "your own" or none.
network_of() {
  sidtool info --json "$1" | python3 -c 'import json, sys; print(json.load(sys.stdin)["network"])'
}

# step OUTPUT COMMAND...: run COMMAND, which writes OUTPUT, unless that is up to date: the command,
# sidtool itself, every file and folder that the command names, and OUTPUT are as they were when it
# last succeeded. Its messages go to a log under $exp/log.
step() {
  _once _logged "$@"
}

# capture OUTPUT COMMAND...: as step, for a command whose standard output is the result.
capture() {
  _once _captured "$@"
}

# shardable OUTPUT sidtool extract|train|score ARGUMENT...: as step, with OUTPUT added as the last
# argument. With --cmd it runs as $nj shards, of which a rerun repeats only the missing ones.
shardable() {
  _once _in_shards "$@"
}

_once() {
  local run=$1 output=$2 name log stamp key
  shift 2
  name=${output#"$exp"/}
  name=${name//\//_}
  log=$exp/log/$name.log
  stamp=$exp/log/.$name.done
  mkdir -p "$exp/log" "$(dirname "$output")"
  key=$(python3 "$utils/fingerprint.py" "$output" "$@")
  [[ -f $stamp && $(<"$stamp") == "$key" ]] && return
  rm -f "$stamp"
  "$run" "$@"
  echo "${key% *} $(python3 "$utils/fingerprint.py" "$output")" >"$stamp"
}

# The rest see _once's variables.
_logged() {
  echo "# $(printf '%q ' "$@")" >"$log"
  "$@" >>"$log" 2>&1 || _failed
}

_captured() {
  echo "# $(printf '%q ' "$@")" >"$log"
  "$@" >"$output.partial" 2>>"$log" || { rm -f "$output.partial" && _failed; }
  mv "$output.partial" "$output"
}

_failed() {
  tail -n +2 "$log" | tail -n 20 >&2
  die "could not make $output; see $log"
}

_in_shards() {
  if [[ -z $cmd ]]; then
    _logged "$@" ${nj:+--jobs "$nj"} "$output"
    return
  fi
  local folder=$exp/shards/$name/${key% *}-$nj shards=() runner first='' job
  [[ $exp != *JOB* ]] || die "the runner would replace JOB in $exp; choose another folder"
  [[ -d $folder ]] || rm -rf "${folder%/*}" # Shards of other inputs.
  mkdir -p "$folder"
  # Runners pass a command through a shell again, so the arguments travel in a script.
  echo "exec $(printf '%q ' "$@")--jobs 1 --shard \"\$1/$nj\" $(printf %q "$folder")/\"\$1.h5\"" \
    >"$folder/job.sh"
  read -ra runner <<<"$cmd"
  for ((job = 1; job <= nj + 1; job++)); do
    if ((job <= nj)) && [[ ! -f $folder/$job.h5 ]]; then
      first=${first:-$job}
    elif [[ -n $first ]]; then
      "${runner[@]}" "JOB=$first:$((job - 1))" "$exp/log/$name.JOB.log" bash "$folder/job.sh" JOB ||
        die "could not make $output; see $exp/log/$name.*.log"
      first=
    fi
    ((job > nj)) || shards+=("$folder/$job.h5")
  done
  _logged sidtool merge "${shards[@]}" "$output"
  rm -rf "${folder%/*}"
}
